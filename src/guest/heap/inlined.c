/* Follows the allocator's code where an optimiser has inlined it into the program. */
#include "guest/heap/runtime.h"

enum { MIN_CHUNK = 16, MOST_SLACK = 64, MOST_CODE_BETWEEN = 400 };

/* The pass calls each of these with what the step works on, its place, and the family. */
#define STEP(name, subject)                                                           \
    WS_GUEST_EXPORT void name(thread *t, frame *top, uint32_t subject, uint32_t site, \
                              uint32_t family);                                       \
    void name(thread *t, frame *top, uint32_t subject, uint32_t site, uint32_t family)

bool header_read(thread *t, uint32_t header, bool size)
{
    if (!lock(t))
        return true;
    block *b = block_starting_at(header + 4);
    bool live = b && b->state == BLOCK_LIVE;
    if (live && size)
        open_chunk(t, b);
    unlock(t);
    return live;
}

/* The block at `was` has been resized in place, or the one at `address` has been cut from it. What
 * its chunk has to spare becomes its red zone. */
static void adjust(thread *t, uint32_t stack, uint32_t family, uint32_t was, uint32_t address,
                   uint32_t bytes)
{
    if (was != address) {
        log_event(t, WS_EVENT_RESIZE_FROM, stack, was, 0);
        log_result(t, stack, WS_EVENT_RESIZE_TO, address, bytes);
    } else if (t->resized != address) {
        log_event(t, WS_EVENT_ADJUST, stack, address, bytes);
    }
    if (address == t->last_block)
        t->last_size = bytes;
    if (!checking(t) || !lock(t))
        return;
    block *b = block_find(was, family);
    if (b && b->state == BLOCK_LIVE) {
        uint32_t spare = chunk_room(t->config.families[family].flags, address) - bytes;
        drop_fences(b);
        block_remove(b);
        b = add_fenced(t, family, address, bytes, spare < UINT16_MAX ? spare : UINT16_MAX);
        if (b) {
            b->allocated = stack;
            b->held = is_for_host(t);
            b->interface = WS_VIA_UNKNOWN;
        }
    }
    unlock(t);
}

static uint32_t stack_at(thread *t, frame *top, uint32_t site)
{
    return stack_sampled(t, stack_child(t, stack_below(t, top), site), t->last_request);
}

/* A store may have marked the chunk with that header as in use. */
STEP(heap_inlined_header, header)
{
    uint32_t flags = t->config.families[family].flags, address = header + 4;
    uint32_t chunk = chunk_size(flags, address), room = chunk_room(flags, address);
    if (address & 7 || chunk < MIN_CHUNK || (uint64_t)header + chunk > guest_size() ||
        in_allocator(t, top) ||
        !(flags & WS_FAMILY_DLMALLOC ? guest_load32(header) & CHUNK_IN_USE
                                     : header == t->last_header))
        return;
    uint32_t bytes = room - t->last_request < MOST_SLACK ? t->last_request : room;
    uint32_t was = address - t->last_block < t->last_size ? t->last_block : address;
    adjust(t, stack_at(t, top, site), family, was, address, bytes);
}

/* A realloc that its chunk already suits may store nothing. It shows only as two steps close
 * together: it reads the chunk's size, and rounds the request up. Where the allocator checks the
 * sizes that it is told, the read comes first. */
static bool reads_first(const thread *t, uint32_t family)
{
    return t->config.families[family].flags & WS_FAMILY_VALIDATES;
}

static bool second_step(thread *t, frame *top, uint32_t site, uint32_t family)
{
    bool follows = t->half_resize && site - t->half_resize < MOST_CODE_BETWEEN;
    uint32_t address = t->last_header + 4;
    t->half_resize = 0;
    if (!follows)
        return false;
    if (t->last_request <= chunk_room(t->config.families[family].flags, address)) {
        adjust(t, stack_at(t, top, site), family, address, address, t->last_request);
        t->resized = address;
    } else {
        header_read(t, t->last_header, true); /* a move copies the whole chunk */
    }
    return true;
}

STEP(heap_inlined_request, bytes)
{
    t->last_request = bytes;
    t->resized = 0;
    if (reads_first(t, family))
        second_step(t, top, site, family);
    else
        t->half_resize = site;
}

STEP(heap_inlined_size, header)
{
    rewind_noticed(t);
    /* emmalloc goes on to read the sizes of the block's neighbours. */
    if (t->half_resize || t->config.families[family].flags & WS_FAMILY_DLMALLOC)
        t->last_header = header;
    if (reads_first(t, family))
        t->half_resize = site;
    else if (!second_step(t, top, site, family))
        header_read(t, header, true);
}

/* The block is freed whatever we find. */
STEP(heap_inlined_free, address)
{
    if (!address || in_allocator(t, top))
        return;
    call c = {t, &t->config.families[family], WS_ROLE_FREE | family << WS_ENTRY_FAMILY_SHIFT,
              stack_at(t, top, site), address};
    /* If it is no block at all, the code is not what it seemed, and other frees may go unseen. */
    if (checking(t) && !heap_rewound && lock(t)) {
        heap_distrusted = !block_find(address, family);
        unlock(t);
        if (heap_distrusted)
            log_note(t, WS_NOTE_WRONG_GUESS);
    }
    block old;
    verdict verdict = examine(&c, &old);
    if (verdict != BAD)
        log_free(t, c.stack, address);
    if (verdict == KNOWN)
        retire(&c, UINT32_MAX);
}
