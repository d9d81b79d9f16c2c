/* The freed blocks that the allocator does not have back yet, oldest first. */
#include "guest/heap/runtime.h"

enum { FIRST_SLOTS = 1 << 14, BLOCK_OVERHEAD = 64, BATCH = 32, EXCESS_SHARE = 4 };

static block **ring;
static uint32_t slots, oldest, end; /* the last two count on past `slots` */
static uint64_t bytes;

static inline block **slot_at(uint32_t position)
{
    return &ring[position & (slots - 1)];
}

COLD static bool grow(thread *t)
{
    uint32_t wanted = slots ? slots * 2 : FIRST_SLOTS;
    block **larger = take_memory(t, wanted * sizeof(block *));
    if (!larger)
        return false;
    for (uint32_t at = oldest; at != end; at++)
        larger[at & (wanted - 1)] = *slot_at(at);
    ring = larger;
    slots = wanted;
    return true;
}

HOT void quarantine_push(thread *t, block *b)
{
    if (end - oldest == slots && !grow(t))
        return;
    *slot_at(end++) = b;
    b->waiting = true;
    bytes += (uint64_t)b->size + BLOCK_OVERHEAD;
}

uint64_t quarantine_bytes(void)
{
    return bytes;
}

/* Blocks that go back together merge into long free runs, which the allocator then gives out in
 * order. One by one, they would scatter the live blocks, and each call would miss the cache. */
HOT bool quarantine_is_full(const thread *t)
{
    uint32_t limit = t->config.quarantine;
    return bytes > (uint64_t)limit + (t->config.mode & WS_MODE_TIGHT ? 0 : limit / EXCESS_SHARE);
}

/* Blocks leave the quarantine long after they left the cache. Reading what a batch of them will
 * need, the allocator's headers on both sides included, lets those misses overlap. */
COLD static void warm_up(void)
{
    uint64_t size = guest_size();
    for (uint32_t i = 0; i < BATCH; i++)
        ws_guest_touch(*slot_at(oldest + i));
    for (uint32_t i = 0; i < BATCH; i++) {
        const block *b = *slot_at(oldest + i);
        uint64_t after = (uint64_t)b->address + b->size + b->red_zone + 8;
        block_warm_up(b->address, false);
        if (after < size) {
            guest_load8(b->address - 1);
            guest_load8(after);
        }
    }
}

HOT void quarantine_pop(void)
{
    if (oldest % BATCH == 0 && end - oldest >= BATCH)
        warm_up();
    block *b = *slot_at(oldest++);
    b->waiting = false;
    bytes -= (uint64_t)b->size + BLOCK_OVERHEAD;
}

HOT block *quarantine_oldest(uint32_t limit)
{
    /* The newest stays even if it is larger than the limit. */
    while (bytes > limit && end - oldest > (limit != 0)) {
        block *b = *slot_at(oldest);
        if (b->state == BLOCK_FREED)
            return b;
        quarantine_pop();
        block_recycle(b);
    }
    return NULL;
}
