/* An entry is a u64 question, a ULEB answer, and the writes: each a ULEB length, a ULEB address and
 * the bytes. A length of 0 ends them. */
#include "engine/baseline/journal.h"

#include <string.h>

#include "base/cursor.h"
#include "base/map.h"

enum { IOVEC_SIZE = 8 };

void ws_wasi_call_take_args(ws_wasi_call *call, const wasmtime_val_raw_t *values)
{
    ws_type storage[WS_WASI_MAX_PARAMS];
    ws_types params = ws_wasi_params(call->wasi, storage);
    for (size_t i = 0; i < params.len; i++)
        call->args[i] =
            params.items[i] == WS_I64 ? (uint64_t)values[i].i64 : (uint32_t)values[i].i32;
}

/* As much of the range as lies in the memory. */
static ws_bytes range_at(const ws_wasi_call *call, uint64_t address, uint64_t length)
{
    if (address >= call->size)
        return (ws_bytes){0};
    return (ws_bytes){call->memory + address, WS_MIN(length, call->size - address)};
}

static uint32_t u32_at(const ws_wasi_call *call, uint64_t address)
{
    ws_cursor c = ws_cursor_of(range_at(call, address, sizeof(uint32_t)), 0);
    return ws_cursor_u32(&c);
}

/* What a pointer parameter points to, or its first `most` items. */
static ws_bytes items_of(const ws_wasi_call *call, uint32_t param, uint64_t most)
{
    ws_wasi_kind kind = call->wasi->params[param].kind;
    uint64_t count = kind >= WS_ARG_OUT_COUNT
                         ? 1
                         : WS_MIN(call->args[ws_wasi_find(call->wasi, WS_ARG_LENGTH, param)], most);
    return range_at(call, call->args[param], count * ws_wasi_item_size(kind, call->unstable));
}

static ws_bytes next_buffer(const ws_wasi_call *call, ws_cursor *iovecs, uint64_t most)
{
    uint32_t address = ws_cursor_u32(iovecs), length = ws_cursor_u32(iovecs);
    return range_at(call, address, WS_MIN(length, most));
}

static uint64_t mix(uint64_t hash, ws_bytes bytes)
{
    return ws_hash(bytes.data, bytes.len, hash);
}

uint64_t ws_wasi_call_question(const ws_wasi_call *call)
{
    uint64_t hash = ws_hash(call->args, sizeof call->args, call->wasi->id);
    for (uint32_t i = 0; call->wasi->params[i].name; i++) {
        ws_wasi_kind kind = call->wasi->params[i].kind;
        if (kind < WS_ARG_PATH || kind > WS_ARG_OUT_IOVECS)
            continue;
        ws_bytes items = items_of(call, i, UINT32_MAX);
        hash = mix(hash, items);
        ws_cursor iovecs = ws_cursor_of(items, 0);
        while (kind == WS_ARG_IOVECS && ws_cursor_left(&iovecs) >= IOVEC_SIZE)
            hash = mix(hash, next_buffer(call, &iovecs, UINT32_MAX));
    }
    return hash;
}

static void put_write(ws_buf *out, const ws_wasi_call *call, ws_bytes written)
{
    if (!written.len)
        return;
    ws_buf_put_uleb(out, written.len);
    ws_buf_put_uleb(out, (uint64_t)(written.data - call->memory));
    ws_buf_put(out, written.data, written.len);
}

/* A call that failed may have written a part. To keep too much does no harm, since the second
 * instance has the same bytes there. */
static void put_writes(ws_buf *out, const ws_wasi_call *call, bool failed)
{
    uint32_t counter = ws_wasi_find(call->wasi, WS_ARG_OUT_COUNT, 0);
    uint64_t count = failed || counter == WS_NONE ? UINT32_MAX : u32_at(call, call->args[counter]);
    for (uint32_t i = 0; call->wasi->params[i].name; i++) {
        ws_wasi_kind kind = call->wasi->params[i].kind;
        if (kind > WS_ARG_OUT_IOVECS)
            put_write(out, call, items_of(call, i, count));
        if (kind != WS_ARG_OUT_IOVECS || failed)
            continue;
        ws_cursor iovecs = ws_cursor_of(items_of(call, i, UINT32_MAX), 0);
        for (uint64_t left = count; left && ws_cursor_left(&iovecs) >= IOVEC_SIZE;) {
            ws_bytes filled = next_buffer(call, &iovecs, left);
            put_write(out, call, filled);
            left -= filled.len;
        }
    }
}

void ws_journal_add(ws_journal *journal, uint64_t question, uint64_t answer,
                    const ws_wasi_call *call)
{
    ws_buf_put_u64(&journal->bytes, question);
    ws_buf_put_uleb(&journal->bytes, answer);
    if (call)
        put_writes(&journal->bytes, call, answer != 0);
    ws_buf_put_uleb(&journal->bytes, 0);
}

bool ws_journal_follow(ws_journal *journal, uint64_t question, uint64_t *answer,
                       const ws_wasi_call *call)
{
    ws_cursor c = ws_cursor_of(ws_buf_bytes(&journal->bytes), 0);
    ws_cursor_bytes(&c, journal->followed);
    if (ws_cursor_u64(&c) != question || c.error)
        return false;
    *answer = ws_cursor_uleb(&c);
    for (uint64_t length; (length = ws_cursor_uleb(&c));) {
        uint64_t address = ws_cursor_uleb(&c);
        if (!call || range_at(call, address, length).len != length)
            return false;
        memcpy(call->memory + address, ws_cursor_bytes(&c, length).data, length);
    }
    journal->followed = ws_cursor_offset(&c);
    return true;
}
