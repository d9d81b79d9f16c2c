#include "report/view/trace_memory.h"

/* Of a long access, only the first LONGEST_SURVEY bytes bring new blocks in. */
enum { BLOCK = 64, MAX_BLOCKS = 16384, LONGEST_SURVEY = 16 << 10 };

static bool is_access(const ws_effect *effect)
{
    return effect->size &&
           (effect->kind == WS_EFFECT_MEMORY_READ || effect->kind == WS_EFFECT_MEMORY_WRITE);
}

static uint32_t find_block(ws_window_memory *memory, ws_memory_block block, bool add)
{
    uint64_t key[] = {block.memory, block.address};
    ws_str text = {(const char *)key, sizeof key};
    uint32_t id = add ? ws_intern(&memory->known, text) : ws_interner_find(&memory->known, text);
    if (id == memory->blocks.len)
        WS_PUSH(&memory->blocks, block);
    return id;
}

void ws_window_memory_survey(ws_window_memory *memory, const ws_row *row)
{
    WS_EACH (effect, &row->effects) {
        if (!is_access(effect))
            continue;
        memory->cut |= effect->size > LONGEST_SURVEY;
        uint64_t end = effect->address + WS_MIN(effect->size, LONGEST_SURVEY);
        for (uint64_t at = effect->address / BLOCK * BLOCK; at < end; at += BLOCK) {
            bool room = memory->blocks.len < MAX_BLOCKS;
            memory->cut |=
                find_block(memory, (ws_memory_block){effect->index, at}, room) == WS_NONE;
        }
    }
}

/* What lies past the end is zero once the memory has grown. */
static void copy_bytes(ws_series *series, ws_bytes memory, uint64_t from, uint64_t to)
{
    for (uint64_t at = from; at < to; at++)
        ws_series_number(series, at < memory.len ? memory.data[at] : 0);
}

void ws_window_memory_start(ws_window_memory *memory, const ws_trace *trace)
{
    WS_EACH (block, &memory->blocks)
        copy_bytes(&memory->first_bytes, ws_trace_memory(trace, block->memory), block->address,
                   block->address + BLOCK);
}

static void add_piece(ws_window_memory *memory, const ws_trace *trace, const ws_effect *effect,
                      uint32_t id, size_t row_number)
{
    ws_memory_block block = memory->blocks.items[id];
    uint64_t from = WS_MAX(effect->address, block.address);
    uint64_t to = WS_MIN(effect->address + effect->size, block.address + BLOCK);
    if (block.memory != effect->index || from >= to)
        return;
    bool writes = effect->kind == WS_EFFECT_MEMORY_WRITE;
    ws_series_delta(&memory->rows, (int64_t)row_number);
    ws_series_id(&memory->block_ids, id);
    ws_series_number(&memory->offsets, from - block.address);
    ws_series_number(&memory->sizes, to - from);
    ws_series_number(&memory->writes, writes);
    if (writes)
        copy_bytes(&memory->bytes, ws_trace_memory(trace, block.memory), from, to);
}

void ws_window_memory_record(ws_window_memory *memory, const ws_trace *trace, const ws_row *row,
                             size_t row_number)
{
    WS_EACH (effect, &row->effects) {
        if (!is_access(effect))
            continue;
        if (effect->size / BLOCK > memory->blocks.len) {
            for (uint32_t id = 0; id < memory->blocks.len; id++)
                add_piece(memory, trace, effect, id, row_number);
            continue;
        }
        uint64_t end = effect->address + effect->size;
        for (uint64_t at = effect->address / BLOCK * BLOCK; at < end; at += BLOCK) {
            uint32_t id = find_block(memory, (ws_memory_block){effect->index, at}, false);
            if (id != WS_NONE)
                add_piece(memory, trace, effect, id, row_number);
        }
    }
}

void ws_window_memory_put(ws_window_memory *memory, ws_view *view)
{
    ws_series indices = {0}, addresses = {0};
    WS_EACH (block, &memory->blocks) {
        ws_series_id(&indices, block->memory);
        ws_series_number(&addresses, block->address);
    }
    ws_json_object(view->json, "memory");
    ws_json_u64(view->json, "blockSize", BLOCK);
    ws_payload_series(view->payload, "index", &indices);
    ws_payload_series(view->payload, "address", &addresses);
    ws_payload_series(view->payload, "firstBytes", &memory->first_bytes);
    ws_payload_series(view->payload, "row", &memory->rows);
    ws_payload_series(view->payload, "block", &memory->block_ids);
    ws_payload_series(view->payload, "offset", &memory->offsets);
    ws_payload_series(view->payload, "size", &memory->sizes);
    ws_payload_series(view->payload, "writes", &memory->writes);
    ws_payload_series(view->payload, "bytes", &memory->bytes);
    ws_json_object_end(view->json);
    if (memory->cut)
        ws_view_note(view,
                     "the page has only a part of the memory that these steps touch; "
                     "`wasmscope query RECORDING state STEP --memory ADDRESS+SIZE` shows any");
    WS_FREE(&memory->blocks);
    ws_interner_free(&memory->known);
}
