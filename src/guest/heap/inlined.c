/* Follows dlmalloc's code where an optimiser has inlined it into the program. */
#include "guest/heap/runtime.h"

enum { MIN_CHUNK = 16, MOST_CODE_BETWEEN = 400 };

WS_GUEST_EXPORT void heap_header(thread *t, frame *top, uint32_t header, uint32_t site);
WS_GUEST_EXPORT void heap_request(thread *t, frame *top, uint32_t bytes, uint32_t site);
WS_GUEST_EXPORT void heap_size(thread *t, frame *top, uint32_t header, uint32_t site);

bool header_read(const thread *t, uint32_t header, bool size)
{
    lock(t);
    block *b = block_find(header + 4, 0);
    bool live = b && b->state == BLOCK_LIVE;
    if (live && size) {
        b->size = chunk_size(b->address) - 4;
        b->red_zone = 0;
        shadow_set(b->address, b->size, false);
    }
    unlock(t);
    return live;
}

/* The chunk whose header is at `header` has been marked as in use: a block has been resized in
 * place, or an aligned one cut from the block just allocated. */
void heap_header(thread *t, frame *top, uint32_t header, uint32_t site)
{
    uint32_t address = header + 4, usable = chunk_size(address) - 4;
    if (address & 7 || !(guest_load32(header) & CHUNK_IN_USE) || in_allocator(t, top))
        return;
    uint32_t bytes = usable - t->last_request < 64 ? t->last_request : usable;
    uint32_t was = address - t->last_block < t->last_size ? t->last_block : address;
    heap_adjusted(t, stack_child(t, stack_below(t, top), site), was, address, bytes);
}

/* A realloc that its chunk already suits stores nothing. It shows only as two steps close together:
 * it reads the chunk's size, and rounds the request up. Where the allocator checks the sizes that
 * it is told, the read comes first. */
static bool reads_first(const thread *t)
{
    return t->config.families[0].flags & WS_FAMILY_FIXED_ZONE;
}

static bool second_step(thread *t, frame *top, uint32_t site)
{
    bool follows = t->half_resize && site - t->half_resize < MOST_CODE_BETWEEN;
    t->half_resize = 0;
    if (!follows)
        return false;
    uint64_t needed = ((uint64_t)t->last_request + 11) & ~UINT64_C(7);
    if (chunk_size(t->last_header + 4) - (needed < MIN_CHUNK ? MIN_CHUNK : needed) < MIN_CHUNK)
        heap_header(t, top, t->last_header, site);
    else
        header_read(t, t->last_header, true); /* a move copies the whole chunk */
    return true;
}

void heap_request(thread *t, frame *top, uint32_t bytes, uint32_t site)
{
    t->last_request = bytes;
    if (reads_first(t))
        second_step(t, top, site);
    else
        t->half_resize = site;
}

void heap_size(thread *t, frame *top, uint32_t header, uint32_t site)
{
    rewind_noticed(t);
    t->last_header = header;
    if (reads_first(t))
        t->half_resize = site;
    else if (!second_step(t, top, site))
        header_read(t, header, true);
}
