/* The decoder's code, memories, tables and slots: making them, sizing them and writing to them. */
#include <string.h>

#include "os/memory.h"
#include "replay/machine.h"

/* Far above what an engine allows, and low enough that a hostile recording cannot exhaust us. */
enum { MAX_PAGES = 1 << 20, MAX_TABLE = 1 << 25, MAX_SLOTS = 1 << 26 };

ws_code *ws_machine_code(ws_machine *m, uint32_t func)
{
    if (m->code[func])
        return m->code[func];
    ws_error err;
    if (!ws_body_read(&m->scratch, m->module, func, &err)) {
        ws_machine_fail(m, "the recorded module is invalid: %s", err.message);
        return NULL;
    }
    return m->code[func] = ws_code_new(&m->scratch, &m->plan, &m->arena);
}

const ws_body *ws_machine_body(ws_machine *m, uint32_t func)
{
    ws_code *code = m->code[func];
    if (!code->body) {
        ws_error cannot_fail;
        code->body = ws_alloc(1, sizeof *code->body);
        ws_body_read(code->body, m->module, func, &cannot_fail);
    }
    return code->body;
}

bool ws_machine_reserve(ws_machine *m, uint64_t slots)
{
    if (slots <= m->slots.len)
        return true;
    if (slots > MAX_SLOTS) {
        ws_machine_fail(m, "the call stack is deeper than any engine allows");
        return false;
    }
    WS_RESIZE(&m->slots, slots);
    return true;
}

static bool extend(uint8_t **map, uint64_t from, uint64_t to)
{
    uint8_t *larger = ws_extend_mapping(*map, from, to);
    if (larger)
        *map = larger;
    return larger != NULL;
}

bool ws_machine_resize_memory(ws_machine *m, uint32_t memory, uint64_t pages)
{
    ws_image *image = &m->memories[memory];
    uint64_t size = pages * WS_PAGE;
    if (pages <= MAX_PAGES && size <= image->size)
        return true;
    if (pages > MAX_PAGES ||
        !extend(&image->words, image->size / WS_WORD_BYTES, size / WS_WORD_BYTES) ||
        !extend(&image->bytes, image->size, size)) {
        ws_machine_fail(m, "the replay cannot allocate a memory of %llu pages",
                        (unsigned long long)pages);
        return false;
    }
    image->blocks = ws_realloc(image->blocks, size >> WS_BLOCK_SHIFT, 1);
    memset(image->blocks + (image->size >> WS_BLOCK_SHIFT), WS_BLOCK_UNTOUCHED,
           (size - image->size) >> WS_BLOCK_SHIFT);
    image->size = size;
    return true;
}

bool ws_machine_resize_table(ws_machine *m, uint32_t table, uint64_t size, uint64_t ref)
{
    ws_u64_vec *entries = &m->tables[table];
    if (size <= entries->len)
        return true;
    uint64_t all = WS_MIN(size, (uint64_t)MAX_TABLE + 1);
    for (size_t i = 0; i < m->module->tables.len; i++)
        all += i == table ? 0 : m->tables[i].len;
    if (all > MAX_TABLE) {
        ws_machine_fail(m, "the replay cannot allocate a table of %llu entries",
                        (unsigned long long)size);
        return false;
    }
    while (entries->len < size)
        WS_PUSH(entries, ref);
    return true;
}

bool ws_machine_reaches(ws_machine *m, uint32_t memory, uint64_t address, uint64_t size)
{
    const ws_limits *limits = &m->module->memories.items[memory];
    if (ws_range_fits(address, size, m->memories[memory].size))
        return true;
    /* A trap would be followed by a record from the host's side, and that by the true size. */
    unsigned tag = m->log.tag;
    bool host_is_next = m->log.clock == m->r.clock && tag != WS_LOG_VALUE && tag != WS_LOG_NAN &&
                        tag != WS_LOG_WRITE && tag != WS_LOG_GLOBAL && tag != WS_LOG_NONE;
    if (!limits->shared || host_is_next || limits->max > UINT64_MAX / WS_PAGE ||
        !ws_range_fits(address, size, limits->max * WS_PAGE))
        return false;
    return ws_machine_resize_memory(m, memory, (address + size + WS_PAGE - 1) / WS_PAGE);
}

void ws_machine_write(ws_machine *m, uint32_t memory, uint64_t address, uint64_t size,
                      const uint8_t *source, uint8_t fill, bool host)
{
    if (!size)
        return;
    ws_image *image = &m->memories[memory];
    ws_note_memory(m, WS_EFFECT_MEMORY_WRITE, memory, address, size, host);
    if (source)
        memmove(image->bytes + address, source, size);
    else
        memset(image->bytes + address, fill, size);
    ws_note_written(m);
    for (uint64_t block = address >> WS_BLOCK_SHIFT; block << WS_BLOCK_SHIFT < address + size;
         block++)
        image->blocks[block] = WS_BLOCK_CHANGED;
    uint64_t first = address / WS_WORD_BYTES;
    memset(image->words + first, 1, (address + size - 1) / WS_WORD_BYTES + 1 - first);
}
