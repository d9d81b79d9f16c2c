#include "replay/blocks.h"

#include <string.h>

#include "base/output.h"
#include "replay/cursor.h"
#include "symbols/path.h"

/* Past the most blocks, addresses get no name. */
enum { MOST_BLOCKS = 1 << 21, SITE_DEPTH = 32, MEMOS = 256 };

/* The answer for an address, among the first `searched` blocks. */
typedef struct memo {
    uint32_t address, searched, found; /* `found` is an index plus 1, or 0 */
} memo;

typedef struct follower {
    ws_trace_extra extra;
    ws_trace *cursor; /* NULL until it has to move */
    ws_allocator_calls calls;
    bool *is_call; /* by function */
    bool has_ended;
    uint64_t covered, saved;       /* steps; no call of the allocator is under way at either */
    WS_VEC(ws_trace_block) blocks; /* in order of allocation */
    uint64_t low, high;            /* of all their addresses */
    ws_map live;                   /* by address, an index */
    ws_map is_own;                 /* by offset */
    ws_u32_vec stack;
    memo memos[MEMOS];
    char *path; /* in the cache, or NULL */
} follower;

bool ws_own_frame_at(ws_symbols *symbols, uint32_t offset, ws_source_frame *frame)
{
    ws_source_frames frames = {0};
    ws_symbols_frames(symbols, offset, &frames);
    bool found = false;
    WS_EACH (each, &frames) {
        if (!found && each->at.file && !ws_is_library_path(each->at.file)) {
            *frame = *each;
            found = true;
        }
    }
    WS_FREE(&frames);
    return found;
}

/* ---- Following the allocator. ---- */

static void add_block(follower *f, ws_trace_block block)
{
    f->low = WS_MIN(f->low, block.address);
    f->high = WS_MAX(f->high, (uint64_t)block.address + block.size);
    if (block.freed == UINT64_MAX)
        *ws_map_at(&f->live, block.address, NULL) = f->blocks.len;
    WS_PUSH(&f->blocks, block);
}

static void end_block(follower *f, uint64_t address, uint64_t step)
{
    const uint64_t *index = ws_map_find(&f->live, address);
    if (!index)
        return;
    f->blocks.items[*index].freed = step;
    ws_map_remove(&f->live, address);
}

static uint32_t site_of_call(follower *f)
{
    ws_trace_stack(f->cursor, SITE_DEPTH, &f->stack);
    for (size_t i = 1; i < f->stack.len; i++) {
        bool added;
        uint64_t *own = ws_map_at(&f->is_own, f->stack.items[i], &added);
        if (added)
            *own = ws_own_frame_at(ws_trace_module(f->cursor)->symbols, f->stack.items[i],
                                   &(ws_source_frame){0});
        if (*own)
            return f->stack.items[i];
    }
    return f->stack.len > 1 ? f->stack.items[1] : 0;
}

/* Runs the call that has just begun to its end. False if it has none. */
static bool finish_call(ws_trace *cursor, uint64_t *result)
{
    ws_machine *m = &cursor->m;
    uint32_t height = (uint32_t)m->frames.len;
    const ws_activation call = WS_LAST(&m->frames);
    if (height > 1 && m->frames.items[height - 2].kind == WS_IN_CODE) {
        if (!ws_trace_skip_to_height(cursor, height - 1, UINT64_MAX))
            return false;
        *result = m->slots.items[call.base].bits;
        return true;
    }
    m->left_result = 0;
    while (m->phase != WS_OVER && m->frames.len >= height &&
           m->frames.items[height - 1].step == call.step)
        ws_trace_run(cursor, m->r.step + 1);
    *result = m->left_result;
    return true;
}

static uint64_t argument(const ws_machine *m, const ws_allocator_call *call, char letter,
                         uint64_t otherwise)
{
    const char *at = strchr(call->params, letter);
    return at ? m->slots.items[WS_LAST(&m->frames).base + (at - call->params)].bits : otherwise;
}

static void follow_call(follower *f)
{
    const ws_machine *m = &f->cursor->m;
    const ws_allocator_call *call = f->calls.items;
    while (call->func != WS_LAST(&m->frames).func)
        call++;
    uint64_t old = argument(m, call, 'p', 0), out = argument(m, call, 'r', 0);
    uint64_t size = argument(m, call, 's', 0) * argument(m, call, 'n', 1), address;
    uint32_t site = call->role == WS_ROLE_FREE ? 0 : site_of_call(f);
    if (call->role == WS_ROLE_FREE)
        end_block(f, old, m->r.step);
    if (!finish_call(f->cursor, &address) || call->role == WS_ROLE_FREE ||
        call->role == WS_ROLE_USABLE_SIZE)
        return;
    ws_bytes memory = ws_trace_memory(f->cursor, 0);
    if (out) {
        uint32_t stored = 0;
        if (!address && ws_range_fits(out, sizeof stored, memory.len))
            memcpy(&stored, memory.data + out, sizeof stored);
        address = stored;
    }
    if (call->role == WS_ROLE_RESIZE && address)
        address = old;
    if (call->role == WS_ROLE_DUPLICATE && address < memory.len)
        size = strnlen((const char *)memory.data + address, memory.len - address) + 1;
    else if (call->role != WS_ROLE_ALLOC && (address || !size))
        end_block(f, old, m->r.step);
    if (address && ws_range_fits(address, size, WS_MIN(memory.len, UINT32_MAX)))
        add_block(f, (ws_trace_block){m->r.step, UINT64_MAX, (uint32_t)address, (uint32_t)size,
                                      site, !call->sees_all});
}

static bool start_cursor(follower *f, const ws_trace *trace)
{
    const ws_trace_source *source = &trace->source;
    source->find_allocator(source->loaded, &f->calls);
    f->is_call = ws_alloc(source->loaded->module->funcs.len + 1, sizeof *f->is_call);
    WS_EACH (call, &f->calls)
        f->is_call[call->func] = true;
    ws_error ignored;
    f->cursor = f->calls.len ? ws_trace_open(source, &ignored) : NULL;
    return f->cursor && ws_trace_seek(f->cursor, f->covered);
}

static void follow(follower *f, const ws_trace *trace, uint64_t until)
{
    f->has_ended |= f->blocks.len >= MOST_BLOCKS;
    if (f->covered >= until || f->has_ended)
        return;
    f->has_ended = !f->cursor && !start_cursor(f, trace);
    if (f->has_ended)
        return;
    while (f->blocks.len < MOST_BLOCKS && ws_trace_position(f->cursor) < until &&
           ws_trace_skip_to_function(f->cursor, f->is_call, until))
        follow_call(f);
    f->covered = ws_trace_position(f->cursor);
}

/* ---- The cache. Its file has a hash, the steps covered, and the blocks. ---- */

static void load(follower *f)
{
    ws_error ignored;
    ws_file file;
    if (!f->path || !ws_file_open(&file, f->path, &ignored))
        return;
    ws_cursor c = ws_cursor_of(file.bytes, 0);
    uint64_t hash = ws_cursor_u64(&c), covered = ws_cursor_u64(&c);
    if (!c.error && hash == ws_hash(c.data + c.pos, ws_cursor_left(&c), covered)) {
        f->covered = f->saved = covered;
        for (ws_trace_block block; ws_cursor_left(&c) >= sizeof block; c.pos += sizeof block) {
            memcpy(&block, c.data + c.pos, sizeof block);
            add_block(f, block);
        }
    }
    ws_file_close(&file);
}

static void save(const follower *f)
{
    ws_error ignored;
    ws_buf file = {0};
    size_t bytes = f->blocks.len * sizeof *f->blocks.items;
    ws_buf_put_u64(&file, ws_hash(f->blocks.items, bytes, f->covered));
    ws_buf_put_u64(&file, f->covered);
    ws_buf_put(&file, f->blocks.items, bytes);
    ws_file_write(f->path, ws_buf_bytes(&file), 0600, &ignored);
    ws_buf_free(&file);
}

static void close_follower(ws_trace_extra *extra)
{
    follower *f = (follower *)extra;
    if (f->path && f->covered - f->saved >= WS_INDEX_INTERVAL)
        save(f);
    ws_trace_close(f->cursor);
    WS_FREE(&f->calls);
    WS_FREE(&f->blocks);
    WS_FREE(&f->stack);
    ws_map_free(&f->live);
    ws_map_free(&f->is_own);
    free(f->is_call);
    free(f->path);
    free(f);
}

static follower *follower_of(ws_trace *trace)
{
    if (trace->blocks)
        return (follower *)trace->blocks;
    follower *f = ws_alloc(1, sizeof *f);
    f->extra.close = close_follower;
    f->low = UINT64_MAX;
    /* The sites depend on the lines, which --symbols may add. */
    bool has_lines = ws_symbols_has_lines(ws_trace_module(trace)->symbols);
    if (ws_trace_may_be_long(trace))
        f->path = ws_trace_cache_path(trace, has_lines ? "blocks" : "bare-blocks");
    load(f);
    trace->blocks = &f->extra;
    return f;
}

/* ---- Looking up. ---- */

static uint32_t blocks_up_to(const follower *f, uint64_t step)
{
    size_t low = 0, high = f->blocks.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (f->blocks.items[middle].allocated <= step)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static const ws_trace_block *latest_with(follower *f, uint32_t address, uint32_t count)
{
    memo *known = &f->memos[address / 8 % MEMOS];
    if (known->address != address || known->found > count)
        *known = (memo){address};
    for (uint32_t i = count; i > known->searched; i--) {
        if (address - f->blocks.items[i - 1].address < f->blocks.items[i - 1].size) {
            known->found = i;
            break;
        }
    }
    known->searched = WS_MAX(known->searched, count);
    return known->found ? &f->blocks.items[known->found - 1] : NULL;
}

const ws_trace_block *ws_trace_block_at(ws_trace *trace, uint64_t address)
{
    if (!trace->source.find_allocator || ws_trace_is_threaded(trace))
        return NULL;
    follower *f = follower_of(trace);
    uint64_t step = ws_trace_position(trace);
    follow(f, trace, step);
    if (f->covered < step || address < f->low || address >= f->high)
        return NULL;
    const ws_trace_block *block = latest_with(f, (uint32_t)address, blocks_up_to(f, step));
    return block && block->freed < step && block->may_be_reused ? NULL : block;
}
