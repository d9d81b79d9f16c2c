/* The table of objects, and the shadows of the memory. A dead object stays for as long as some
 * shadow names it, so that a stale pointer is known however late it is used. */
#include "deep/checker.h"
#include "os/memory.h"

/* A sweep reads all the shadows, so it waits for an object to every so many bytes of memory. */
enum { FIRST_SWEEP = 1 << 17, BYTES_PER_OBJECT = 128 };

void ws_objects_start(ws_checker *c)
{
    WS_RESIZE(&c->objects, WS_FIRST_OBJECT);
    for (size_t i = 0; i < WS_FIRST_OBJECT; i++)
        WS_PUSH(&c->bounds, i == WS_NULL_PAGE ? (ws_bounds){0} : WS_ANYWHERE);
    c->sweep_at = FIRST_SWEEP;
}

uint32_t ws_cells_end(const ws_checker *c)
{
    if (!c->calls.len)
        return 0;
    const ws_call *call = ws_top_call(c);
    return call->cells + (call->func ? call->func->cell_bytes : call->cell_bytes);
}

/* Cells mix bits with shadows, so some numbers are taken for objects. That only keeps them. */
static void mark_words(ws_checker *c, const void *from, size_t bytes)
{
    const uint64_t *words = from;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        if (words[i] && (uint32_t)words[i] < c->objects.len)
            c->objects.items[(uint32_t)words[i]].mark = 1;
}

static void sweep(ws_checker *c)
{
    mark_words(c, c->words, c->size / 4 * sizeof *c->words);
    mark_words(c, c->cells.items, ws_cells_end(c));
    mark_words(c, c->globals, c->m.module->globals.len * sizeof *c->globals);
    WS_EACH (parked, &c->parked)
        mark_words(c, parked->cells.data, parked->cells.len);
    for (uint64_t granule = 0; granule < c->size >> WS_GRANULE_SHIFT; granule++)
        c->objects.items[c->owners[granule]].mark = 1;
    WS_EACH (owned, &c->owned)
        c->objects.items[owned->object].mark = 1;
    WS_EACH (entry, &c->listed.entries)
        c->objects.items[entry->value].mark = 1;
    WS_EACH (id, &c->newborn)
        c->objects.items[*id].mark = 1;
    c->objects.items[c->asked.block].mark = c->objects.items[c->last_block].mark = 1;
    for (uint32_t id = (uint32_t)c->objects.len; id-- > 0;) {
        ws_deep_object *object = &c->objects.items[id];
        if (!object->mark && object->state != WS_LIVE) {
            *object = (ws_deep_object){0};
            WS_PUSH(&c->unused, id);
        }
        object->mark = 0;
    }
    size_t kept = c->objects.len - c->unused.len;
    c->sweep_at = kept + WS_MAX(WS_MAX(kept / 4, FIRST_SWEEP), c->size / BYTES_PER_OBJECT);
}

uint32_t ws_object_add(ws_checker *c, ws_deep_object object, ws_bounds bounds)
{
    if (!c->unused.len && c->objects.len >= c->sweep_at)
        sweep(c);
    if (!c->unused.len) {
        WS_PUSH(&c->objects, object);
        WS_PUSH(&c->bounds, bounds);
        return (uint32_t)c->objects.len - 1;
    }
    uint32_t id = WS_POP(&c->unused);
    c->objects.items[id] = object;
    c->bounds.items[id] = bounds;
    return id;
}

void ws_object_end(ws_checker *c, uint32_t id, ws_object_state state)
{
    c->objects.items[id].state = (uint8_t)state;
    c->bounds.items[id] = state == WS_FORGIVEN ? WS_ANYWHERE : (ws_bounds){0};
}

/* Each map has a page to spare, so that neither is ever empty. */
static size_t words_bytes(uint64_t size)
{
    return size / 4 * sizeof(ws_shadow) + WS_PAGE;
}

static size_t owners_bytes(uint64_t size)
{
    return (size >> WS_GRANULE_SHIFT) * sizeof(uint32_t) + WS_PAGE;
}

/* NULL on failure, and the old map is then gone. */
static void *remap(void *old, size_t old_bytes, size_t bytes)
{
    void *map = ws_extend_mapping(old, old_bytes, bytes);
    if (!map)
        ws_free_mapping(old, old_bytes);
    return map;
}

bool ws_deep_fit_memory(ws_checker *c)
{
    uint64_t size = c->m.memories[0].size, before = c->size;
    c->bytes = c->m.memories[0].bytes;
    if (size == before && c->words)
        return true;
    if (size > UINT64_C(1) << 32) {
        ws_machine_fail(&c->m, "the memory grew beyond 4 GiB, which --deep cannot follow");
        return false;
    }
    c->words = remap(c->words, words_bytes(before), words_bytes(size));
    c->owners = remap(c->owners, owners_bytes(before), owners_bytes(size));
    c->size = size;
    if (!c->words || !c->owners) {
        ws_machine_fail(&c->m, "there is no room for the shadow of a memory of %llu pages",
                        (unsigned long long)(size / WS_PAGE));
        return false;
    }
    /* The machine hashes only the blocks that it knows to have changed. */
    if (size > before)
        memset(c->m.memories[0].blocks + (before >> WS_BLOCK_SHIFT), WS_BLOCK_CHANGED,
               (size - before) >> WS_BLOCK_SHIFT);
    bool by_module = c->m.phase == WS_RUNNING && c->calls.len && ws_top_call(c)->func;
    if (by_module && !c->asked.entry && ws_family_flags(c, 0) & WS_FAMILY_FREES_SEEN &&
        ws_top_call(c)->pc->op == WS_OP_MEMORY_GROW && !ws_checks(c, WS_DEEP_THREADS) &&
        !ws_is(c->found, ws_top_call(c)->func->index, WS_PART_INTERNAL))
        ws_deep_note_heap(c, WS_NOTE_GREW_ITSELF);
    ws_deep_event(c, WS_EVENT_MEMORY, by_module ? ws_deep_stack(c) : 0,
                  (uint32_t)(before / WS_PAGE), (uint32_t)(size / WS_PAGE));
    return true;
}

void ws_objects_free(ws_checker *c)
{
    ws_free_mapping(c->words, words_bytes(c->size));
    ws_free_mapping(c->owners, owners_bytes(c->size));
    WS_FREE(&c->objects);
    WS_FREE(&c->bounds);
    WS_FREE(&c->unused);
}
