/* The blocks of the heap, and which of them an address belongs to. */
#include "deep/checker.h"

enum { CHUNK_IN_USE = 2, HEADER = 4, LEAST_CHUNK = 16, MOST_SLACK = 128 };

static uint32_t owner_of(const ws_checker *c, uint64_t address)
{
    uint32_t id = address < c->size ? c->owners[address >> WS_GRANULE_SHIFT] : 0;
    return id >= WS_FIRST_OBJECT ? id : 0;
}

uint32_t ws_block_at(const ws_checker *c, uint32_t family, uint64_t address)
{
    if (address > UINT32_MAX)
        return 0;
    uint32_t id = family ? 0 : owner_of(c, address);
    if (id && c->objects.items[id].start == address)
        return id;
    const uint64_t *listed = ws_map_find(&c->listed, ws_pair(family, (uint32_t)address));
    return listed ? (uint32_t)*listed : 0;
}

static bool is_around(const ws_checker *c, uint32_t id, uint64_t address)
{
    const ws_deep_object *block = &c->objects.items[id];
    return id && block->state == WS_LIVE && address - block->start <= block->size;
}

uint32_t ws_block_around(const ws_checker *c, uint64_t address)
{
    uint32_t id = owner_of(c, address);
    if (is_around(c, id, address))
        return id;
    for (uint32_t family = 0; c->listed.entries.len && family < WS_MAX_FAMILIES; family++)
        if (is_around(c, id = ws_block_at(c, family, address), address))
            return id;
    id = owner_of(c, address - 1);
    return is_around(c, id, address) ? id : 0;
}

uint32_t ws_chunk_room(const ws_checker *c, uint32_t family, uint64_t address)
{
    uint32_t flags = ws_family_flags(c, family);
    if (!(flags & WS_FAMILY_HEADERS) || address < HEADER || address > c->size)
        return 0;
    bool is_dlmalloc = flags & WS_FAMILY_DLMALLOC;
    uint32_t header = ws_guest_word(c, address - HEADER),
             chunk = header & (is_dlmalloc ? ~7u : ~3u);
    if (chunk < LEAST_CHUNK || address - HEADER + chunk > c->size ||
        (is_dlmalloc && !(header & CHUNK_IN_USE)))
        return 0;
    return chunk - (is_dlmalloc ? HEADER : 2 * HEADER);
}

static void set_owners(ws_checker *c, uint64_t from, uint64_t to, uint32_t id)
{
    for (uint64_t granule = from >> WS_GRANULE_SHIFT; granule << WS_GRANULE_SHIFT < to; granule++)
        c->owners[granule] = id;
}

/* A block of the first family owns its granules, and those of its chunk. One that shares a granule
 * with its neighbour leaves that to nobody, and is listed by its address. */
static void claim(ws_checker *c, uint32_t id)
{
    ws_deep_object *block = &c->objects.items[id];
    uint64_t start = block->start, end = start + block->size;
    c->heap_end = WS_MAX(c->heap_end, end);
    c->unaligned |= !block->family && start % WS_GRANULE;
    block->listed = block->family || c->unaligned || !block->size;
    if (block->listed)
        *ws_map_at(&c->listed, ws_pair(block->family, block->start), NULL) = id;
    if (block->family)
        return;
    uint32_t room = ws_chunk_room(c, 0, start);
    if (room >= block->size && room - block->size < MOST_SLACK)
        end = WS_MIN(start + room + HEADER, c->size);
    set_owners(c, start, end, id);
    if (c->unaligned && start % WS_GRANULE)
        set_owners(c, start, start + 1, 0);
    if (c->unaligned && end % WS_GRANULE)
        set_owners(c, end - 1, end, 0);
}

/* Where frees go unseen, the memory of a block that seems live may have become anything. */
static ws_bounds bounds_of(const ws_checker *c, const ws_deep_object *block)
{
    return ws_family_flags(c, block->family) & WS_FAMILY_FREES_SEEN
               ? (ws_bounds){block->start, block->size}
               : WS_ANYWHERE;
}

uint32_t ws_block_add(ws_checker *c, ws_deep_object block)
{
    uint32_t stale = ws_block_at(c, block.family, block.start);
    if (stale && c->objects.items[stale].state == WS_LIVE)
        ws_block_end(c, stale, 0, WS_FORGIVEN);
    if (stale && c->objects.items[stale].listed)
        ws_map_remove(&c->listed, ws_pair(block.family, block.start));
    block.kind = WS_OBJECT_BLOCK;
    block.born = c->host_runs;
    block.pioneer = block.start >= c->heap_end;
    uint32_t id = ws_object_add(c, block, bounds_of(c, &block));
    claim(c, id);
    return c->last_block = id;
}

void ws_block_end(ws_checker *c, uint32_t id, uint32_t stack, ws_object_state state)
{
    ws_deep_object *block = &c->objects.items[id];
    uint32_t flags = ws_family_flags(c, block->family);
    /* Copies of its undefined bytes outlive it, and whether the host could reach it is then lost.
     */
    block->exposed |= block->born != c->host_runs;
    block->freed = stack;
    ws_object_end(c, id, flags & WS_FAMILY_FREES_SEEN ? state : WS_FORGIVEN);
    if (!block->family && !(flags & WS_FAMILY_ALLOCS_SEEN))
        set_owners(c, block->start, (uint64_t)block->start + block->size, 0);
}

static void reshape(ws_checker *c, uint32_t id, uint32_t start, uint32_t size)
{
    ws_deep_object *block = &c->objects.items[id];
    uint64_t old_end = (uint64_t)block->start + block->size;
    if (block->listed)
        ws_map_remove(&c->listed, ws_pair(block->family, block->start));
    if (!block->family)
        set_owners(c, block->start, old_end, 0);
    if ((uint64_t)start + size > old_end)
        ws_shadow_fill(c->words, old_end, (uint64_t)start + size - old_end, 0);
    block->start = start;
    block->size = size;
    block->exact = block->passed_on = false;
    c->bounds.items[id] = bounds_of(c, block);
    claim(c, id);
}

void ws_block_grow(ws_checker *c, uint32_t id, uint64_t size)
{
    const ws_deep_object *block = &c->objects.items[id];
    if (size > block->size && size <= UINT32_MAX && ws_range_fits(block->start, size, c->size))
        reshape(c, id, block->start, (uint32_t)size);
}

static uint32_t live_block_at(const ws_checker *c, uint64_t address)
{
    uint32_t id = ws_block_at(c, 0, address);
    return id && c->objects.items[id].state == WS_LIVE ? id : 0;
}

/* An inlined realloc may leave a block in its chunk, or copy all of that. Of an allocator that we
 * do not know, we cannot tell where that ends. */
bool ws_header_was_read(ws_checker *c, uint64_t header, bool for_size)
{
    const ws_family *family = &c->found->families[0];
    uint64_t address =
        header + (family->headers || !family->size_word ? HEADER : family->size_word);
    uint32_t id = live_block_at(c, address);
    if (!id || !for_size)
        return id != 0;
    c->last_header = (uint32_t)header;
    c->objects.items[id].exact = c->objects.items[id].passed_on = false;
    if (family->headers)
        ws_block_grow(c, id, ws_chunk_room(c, 0, address));
    else
        c->bounds.items[id] = WS_ANYWHERE;
    return true;
}

/* An inlined realloc has resized a block, or an inlined memalign has cut one from the last. */
void ws_header_was_written(ws_checker *c, uint64_t header)
{
    uint64_t address = header + HEADER;
    uint32_t room = ws_chunk_room(c, 0, address);
    if (c->asked.entry || !room || address % WS_GRANULE ||
        (ws_family_flags(c, 0) & WS_FAMILY_FOOTERS && header != c->last_header))
        return;
    const ws_deep_object *last = &c->objects.items[c->last_block];
    bool in_last = c->last_block && last->state == WS_LIVE && address - last->start < last->size;
    uint32_t id = in_last ? c->last_block : live_block_at(c, address);
    if (!id)
        return;
    uint32_t stack = ws_deep_stack(c), was = c->objects.items[id].start;
    if (was != address)
        ws_deep_event(c, WS_EVENT_RESIZE_FROM, stack, was, 0);
    ws_deep_event(c, was != address ? WS_EVENT_RESIZE_TO : WS_EVENT_ADJUST, stack,
                  (uint32_t)address, room);
    c->objects.items[id].interface = WS_VIA_UNKNOWN;
    reshape(c, id, (uint32_t)address, room);
}

void ws_forget_blocks(ws_checker *c, ws_heap_note why)
{
    c->distrusted |= why != WS_NOTE_REWOUND;
    c->rewound |= why == WS_NOTE_REWOUND;
    c->last_block = 0;
    ws_deep_note_heap(c, why);
    for (uint32_t id = WS_FIRST_OBJECT; id < c->objects.len; id++) {
        ws_deep_object *block = &c->objects.items[id];
        if (block->kind != WS_OBJECT_BLOCK || block->state == WS_FORGIVEN)
            continue;
        block->exposed = true;
        ws_object_end(c, id, WS_FORGIVEN);
    }
}
