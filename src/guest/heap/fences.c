/* Poisons what surrounds each block.
 *
 * A block keeps the address that the allocator gave it. Its red zone comes after it, and what lies
 * before it is a header and the red zone of its neighbour. So allocator code that was inlined, or
 * that we do not know, can still work on any pointer. */
#include "guest/heap/runtime.h"

enum { MAX_RED_ZONE = 2048, POISON_AHEAD = 1 << 16, MOST_SLACK = 128, PAGE = 1 << 16 };

static uint32_t poisoned_to;
static uint64_t live_bytes, zone_bytes;
static bool any_unfenced;

uint64_t fenced_bytes(void)
{
    return live_bytes + zone_bytes;
}

/* A live block's red zone cannot be taken back, so the memory must never depend on that. */
HOT uint32_t red_zone_for(thread *t, const ws_heap_family *family, uint64_t bytes)
{
    uint32_t least = family->red_zone;
    if (!least || bytes > UINT32_MAX - 2 * PAGE)
        return 0;
    if (zone_bytes + least > t->config.zone_budget) {
        log_note(t, WS_NOTE_ZONES_SPENT);
        return 0;
    }
    if (family->flags & WS_FAMILY_FIXED_ZONE || bytes / 4 <= least ||
        zone_bytes > t->config.zone_budget / 2)
        return least;
    uint32_t most = least > MAX_RED_ZONE ? least : MAX_RED_ZONE;
    return bytes / 4 < most ? (uint32_t)bytes / 4 : most;
}

/* What follows the block is the allocator's if it is a free chunk. Each byte is poisoned once. */
static void poison_ahead(uint32_t next)
{
    uint32_t head = guest_load32(next - 4), size = head & ~7u;
    if (head & CHUNK_IN_USE || size < 16 || (uint64_t)next + size > guest_size())
        return;
    uint32_t from = next > poisoned_to ? next : poisoned_to;
    uint32_t to = next - 8 + (size < POISON_AHEAD ? size : POISON_AHEAD);
    if (from < to) {
        shadow_set(from, to - from, true);
        poisoned_to = to;
    }
}

static HOT void fence(const thread *t, uint32_t flags, const block *b)
{
    uint32_t extent = b->size + b->red_zone, before = 0;
    any_unfenced |= b->red_zone < 4;
    if (flags & WS_FAMILY_HEADERS) {
        uint32_t chunk = chunk_size(flags, b->address);
        if (chunk >= extent && chunk - extent < MOST_SLACK) {
            extent = chunk;
            /* Another thread could be taking that chunk. */
            if (flags & WS_FAMILY_DLMALLOC && flags & WS_FAMILY_ALLOCS_SEEN &&
                !(t->config.mode & WS_MODE_THREADS))
                poison_ahead(b->address + chunk);
        }
        before = 4;
    } else if ((flags & (WS_FAMILY_ALLOCS_SEEN | WS_FAMILY_PRIMED)) == WS_FAMILY_ALLOCS_SEEN &&
               !any_unfenced && !b->family && b->address % PAGE) {
        /* No block ends there, since each has a red zone. A page may be another allocator's. */
        before = 4;
    }
    shadow_fence(b->address - before, b->address, b->size, b->address + extent);
}

HOT block *add_fenced(thread *t, uint32_t family, uint32_t address, uint32_t bytes,
                      uint32_t red_zone)
{
    block *b = block_add(t, address, bytes, family);
    if (!b) {
        heap_distrusted = true;
        return NULL;
    }
    b->red_zone = (uint16_t)red_zone;
    live_bytes += bytes;
    zone_bytes += red_zone;
    fence(t, t->config.families[family].flags, b);
    return b;
}

HOT void drop_fences(const block *b)
{
    live_bytes -= b->size;
    zone_bytes -= b->red_zone;
}

void open_chunk(const thread *t, block *b)
{
    drop_fences(b);
    uint32_t flags = t->config.families[b->family].flags;
    b->size = flags & WS_FAMILY_HEADERS ? chunk_room(flags, b->address) : b->size + b->red_zone;
    b->red_zone = 0;
    b->exact = b->passed_on = b->sealed = false;
    live_bytes += b->size;
    shadow_set(b->address, b->size, false);
}

void forget_fences(void)
{
    poisoned_to = 0;
    live_bytes = zone_bytes = 0;
}
