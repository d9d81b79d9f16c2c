#include "engine/trap.h"

#include <string.h>

#include "engine/guest_thread.h"

enum { WASMTIME_FRAMES = 20 };

static ws_str after(ws_str text, size_t count)
{
    return (ws_str){text.data + count, text.len - count};
}

/* The message is a backtrace and then a chain of causes, numbered if there are several. */
void ws_unwound_cause(const ws_unwound *unwound, ws_buf *cause)
{
    wasm_name_t message;
    if (unwound->trap)
        ws_wt.wasm_trap_message(unwound->trap, &message);
    else
        ws_wt.wasmtime_error_message(unwound->error, &message);
    ws_str rest = {message.data, message.size - (unwound->trap && message.size)}, line, last = {0};
    while (ws_str_split(&rest, '\n', &line)) {
        if (ws_str_trim(line).len)
            last = ws_str_trim(line);
    }
    if (last.len > 3 && last.data[0] >= '0' && last.data[0] <= '9' && last.data[1] == ':')
        last = after(last, 3);
    if (ws_str_starts(last, "wasm trap: "))
        last = after(last, strlen("wasm trap: "));
    if (ws_str_is(last, "thrown Wasm exception"))
        last = ws_str_of("uncaught exception");
    ws_buf_put(cause, last.data, last.len);
    ws_wt.wasm_byte_vec_delete(&message);
}

static bool add_outer_frames(ws_u32_vec *offsets)
{
    ws_u32_vec seen = {0};
    bool whole = ws_guest_thread_fault(&seen);
    /* The innermost frame may be in a prologue, where the two differ. */
    bool same = seen.len >= offsets->len &&
                memcmp(seen.items + 1, offsets->items + 1, (offsets->len - 1) * 4) == 0;
    for (size_t i = offsets->len; same && i < seen.len; i++) {
        if (seen.items[i] != WS_NONE)
            WS_PUSH(offsets, seen.items[i]);
    }
    WS_FREE(&seen);
    return same && whole;
}

bool ws_unwound_stack(const ws_unwound *unwound, ws_u32_vec *offsets)
{
    wasm_frame_vec_t frames;
    if (unwound->trap)
        ws_wt.wasm_trap_trace(unwound->trap, &frames);
    else
        ws_wt.wasmtime_error_wasm_trace(unwound->error, &frames);
    for (size_t i = 0; i < frames.size; i++) {
        size_t offset = ws_wt.wasm_frame_module_offset(frames.data[i]);
        WS_PUSH(offsets, offset < WS_NONE ? (uint32_t)offset : 0);
    }
    ws_wt.wasm_frame_vec_delete(&frames);
    return offsets->len < WASMTIME_FRAMES || add_outer_frames(offsets);
}

void ws_unwound_free(ws_unwound *unwound)
{
    if (unwound->error)
        ws_wt.wasmtime_error_delete(unwound->error);
    if (unwound->trap)
        ws_wt.wasm_trap_delete(unwound->trap);
    *unwound = (ws_unwound){0};
}
