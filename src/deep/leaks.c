/* Finds the blocks that nothing reaches. A word holds a block if it is defined, and points into the
 * block or to its end, unless its provenance is another's. */
#include "deep/checker.h"

/* Marks. A block that is not being sought has none. */
enum { UNREACHED = 1, DIRECT, INDIRECT, REACHED, HELD };
enum { FREE_SCANS = 1 << 26, SCAN_BUDGET = 1 << 30 }; /* in bytes */
#define LOSES UINT64_MAX                              /* in ws_checker.survivals */

typedef struct search {
    ws_checker *c;
    ws_u32_vec pending;
    uint32_t leader;   /* the lost block being followed, which adopts those that it reaches; or 0 */
    uint8_t mark;      /* for what is reached from no such block */
    ws_u32_vec listed; /* the blocks being sought that have no granules, by address */
} search;

static uint32_t listed_around(const search *s, uint32_t value)
{
    const ws_deep_object *objects = s->c->objects.items;
    size_t below = WS_COUNT_WHILE(id, s->listed.items, s->listed.len, objects[*id].start <= value);
    uint32_t id = below ? s->listed.items[below - 1] : 0;
    return id && value - objects[id].start <= objects[id].size ? id : 0;
}

static void reach_block(search *s, uint32_t id)
{
    ws_deep_object *block = &s->c->objects.items[id];
    if (!block->mark || block->mark >= REACHED || id == s->leader)
        return;
    if (block->mark == UNREACHED)
        WS_PUSH(&s->pending, id);
    block->mark = s->leader ? INDIRECT : s->mark;
}

/* Without provenance, these are more likely a size, a limit, or dlmalloc's pointer to the chunk
 * after the block. */
static bool is_chance(const ws_checker *c, const ws_deep_object *block, uint32_t value)
{
    uint32_t depth = value - block->start;
    if (depth && ws_family_flags(c, block->family) & WS_FAMILY_DLMALLOC &&
        depth + 4 == ws_chunk_room(c, block->family, block->start))
        return true;
    return depth >= WS_PAGE / 16 && depth != block->size &&
           (value == block->size || (depth > WS_PAGE && !(value & (value - 1))));
}

static void reach(search *s, uint32_t value, ws_shadow shadow)
{
    const ws_checker *c = s->c;
    if (ws_undefined(shadow) || !value)
        return;
    uint32_t from = ws_provenance(shadow), id = ws_block_around(c, value);
    const ws_deep_object *object = &c->objects.items[from];
    reach_block(s, listed_around(s, value));
    if (object->kind == WS_OBJECT_BLOCK && object->state == WS_LIVE)
        reach_block(s, from);
    else if (object->kind == WS_OBJECT_BLOCK && object->state == WS_DEAD &&
             !ws_checks(c, WS_DEEP_FOREIGN))
        return;
    else if (id && !is_chance(c, &c->objects.items[id], value))
        reach_block(s, id);
}

static void follow(search *s)
{
    const ws_checker *c = s->c;
    while (s->pending.len) {
        const ws_deep_object *block = &c->objects.items[WS_POP(&s->pending)];
        uint64_t end = (uint64_t)block->start + block->size;
        for (uint64_t at = (block->start + UINT64_C(3)) & ~UINT64_C(3); at + 4 <= end; at += 4)
            reach(s, ws_guest_word(c, at), c->words[at >> 2]);
    }
}

/* Tables and texts are full of numbers that lie within some large block. */
static bool is_unchanged(const ws_checker *c, uint64_t at)
{
    const ws_memory_map *map = &c->found->map;
    return c->first_data && at >= map->data_start && at + 4 <= map->data_end &&
           memcmp(c->first_data + (at - map->data_start), c->bytes + at, 4) == 0;
}

/* All the memory but the blocks being sought, what is free, and the allocator's variables. */
static void scan_the_rest(search *s, uint64_t end)
{
    const ws_checker *c = s->c;
    uint32_t pointer = ws_stack_pointer(c), base = 0;
    ws_bounds unused = {c->main_stack.start, ws_bounds_hold(c->main_stack, pointer, 0)
                                                 ? pointer - c->main_stack.start
                                                 : 0};
    if (c->found->facts.memory_base != WS_NONE)
        base = (uint32_t)c->m.globals[c->found->facts.memory_base].bits;
    for (uint64_t at = 0; at + 4 <= end; at += 4) {
        uint32_t value = ws_guest_word(c, at);
        if (!value || ws_bounds_hold(unused, at, 4))
            continue;
        uint32_t owner = c->owners[at >> WS_GRANULE_SHIFT];
        const ws_deep_object *block = &c->objects.items[owner];
        if (owner >= WS_FIRST_OBJECT && (block->mark || block->state != WS_LIVE))
            continue;
        uint32_t listed = s->listed.len ? listed_around(s, (uint32_t)at) : 0;
        if ((listed && at - c->objects.items[listed].start < c->objects.items[listed].size) ||
            is_unchanged(c, at) || ws_set_has(&c->found->private_statics, (uint32_t)at - base))
            continue;
        reach(s, value, c->words[at >> 2]);
    }
}

static void reach_globals(search *s)
{
    const ws_checker *c = s->c;
    for (size_t i = 0; i < c->m.module->globals.len; i++)
        if (c->m.module->globals.items[i].is_mutable &&
            c->m.module->globals.items[i].type == c->found->facts.address)
            reach(s, (uint32_t)c->m.globals[i].bits, c->globals[i].first);
    WS_EACH (root, &c->roots)
        reach(s, *root, 0);
    WS_EACH (root, &c->local_roots)
        reach(s, *root, 0);
}

static int by_start(const void *left, const void *right, void *objects)
{
    const ws_deep_object *all = objects;
    return WS_ORDER(all[*(const uint32_t *)left].start, all[*(const uint32_t *)right].start);
}

static search begin(ws_checker *c, const ws_u32_vec *blocks)
{
    search s = {c, .mark = REACHED};
    WS_EACH (id, blocks) {
        c->objects.items[*id].mark = UNREACHED;
        if (c->objects.items[*id].listed)
            WS_PUSH(&s.listed, *id);
    }
    if (s.listed.len)
        qsort_r(s.listed.items, s.listed.len, sizeof *s.listed.items, by_start, c->objects.items);
    return s;
}

static void end(search *s, ws_u32_vec *blocks)
{
    WS_EACH (id, blocks)
        s->c->objects.items[*id].mark = 0;
    blocks->len = 0;
    WS_FREE(&s->pending);
    WS_FREE(&s->listed);
}

/* How much of the memory to read; 0 for none. That takes time, so a stack whose blocks prove
 * reachable is tried ever less often. What lies above the heap is large and seldom used, and is
 * read only until a stack is known to lose blocks. */
static uint64_t extent_of_scan(ws_checker *c)
{
    uint64_t end = 0;
    WS_EACH (id, &c->newborn) {
        uint64_t *times = ws_map_at(&c->survivals, c->objects.items[*id].allocated, NULL);
        if (*times == LOSES)
            end = WS_MAX(end, c->heap_end);
        else if (__builtin_popcountll(++*times) == 1 || c->bytes_scanned < FREE_SCANS)
            end = c->size;
    }
    return c->bytes_scanned + end <= SCAN_BUDGET ? end : 0;
}

/* The host learns of a block from a result, from an import's arguments, or by reading memory while
 * it has control. */
void ws_deep_sort_newborn(ws_checker *c)
{
    size_t kept = 0;
    WS_EACH (id, &c->newborn) {
        const ws_deep_object *block = &c->objects.items[*id];
        if (block->state == WS_LIVE && !block->exposed && block->born == c->host_runs)
            c->newborn.items[kept++] = *id;
    }
    c->newborn.len = kept;
    search s = begin(c, &c->newborn);
    uint64_t extent = extent_of_scan(c);
    if (extent) {
        c->bytes_scanned += extent;
        reach_globals(&s);
        scan_the_rest(&s, extent);
        follow(&s);
        WS_EACH (id, &c->newborn) {
            ws_deep_object *block = &c->objects.items[*id];
            block->unseen = block->mark == UNREACHED;
            if (block->unseen)
                *ws_map_at(&c->survivals, block->allocated, NULL) = LOSES;
        }
    }
    end(&s, &c->newborn);
}

/* Code that is not optimised keeps its variables in memory, and stale copies in its locals. */
void ws_deep_root_locals(ws_checker *c)
{
    c->local_roots.len = 0;
    WS_EACH (call, &c->calls) {
        bool keeps = call->func && call->func->optimised;
        for (size_t i = 0; keeps && i < call->func->locals.len; i++) {
            const ws_cell *cell = ws_cell_at(ws_cells_of(c, call), call->func->locals.items[i]);
            if (cell->bits <= UINT32_MAX && ws_block_around(c, cell->bits))
                WS_PUSH(&c->local_roots, (uint32_t)cell->bits);
        }
    }
}

static void log_verdicts(search *s, const ws_u32_vec *blocks)
{
    ws_checker *c = s->c;
    WS_EACH (id, blocks) {
        if (c->objects.items[*id].mark != UNREACHED)
            continue;
        c->objects.items[*id].mark = DIRECT;
        s->leader = *id;
        WS_PUSH(&s->pending, *id);
        follow(s);
    }
    WS_EACH (id, blocks) {
        const ws_deep_object *block = &c->objects.items[*id];
        if (block->mark != REACHED)
            ws_deep_event(c, block->mark == HELD ? WS_EVENT_HELD : WS_EVENT_LOST, 0, block->start,
                          block->mark == INDIRECT);
    }
}

void ws_deep_find_leaks(ws_checker *c)
{
    bool is_library = !(c->results.plan.flags & WS_PLAN_PROGRAM);
    if (is_library && !ws_checks(c, WS_DEEP_FOREIGN))
        return;
    ws_u32_vec blocks = {0};
    for (uint32_t id = WS_FIRST_OBJECT; id < c->objects.len; id++)
        if (c->objects.items[id].kind == WS_OBJECT_BLOCK && c->objects.items[id].state == WS_LIVE)
            WS_PUSH(&blocks, id);
    search s = begin(c, &blocks);
    reach_globals(&s);
    scan_the_rest(&s, c->found->heap_base ? WS_MIN(c->found->heap_base, c->size) : c->size);
    follow(&s);
    s.mark = HELD;
    WS_EACH (id, &blocks) {
        const ws_deep_object *block = &c->objects.items[*id];
        if ((block->held || block->exposed || is_library) && !block->unseen)
            reach_block(&s, *id);
    }
    follow(&s);
    log_verdicts(&s, &blocks);
    ws_deep_event(c, WS_EVENT_SCANNED, is_library ? 0 : c->exit_stack, is_library, 0);
    end(&s, &blocks);
    WS_FREE(&blocks);
}
