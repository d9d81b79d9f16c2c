/* The table of blocks, live and freed. */
#include "guest/heap/runtime.h"

enum { FIRST_BUCKETS = 1 << 14, POOL_BYTES = 1 << 20, NEAR = 4096 };

/* Records are given out a tray at a time, so blocks of one age have theirs together. They tend to
 * be freed and released together too. A list of single records would cost a cache miss for each. */
typedef struct tray {
    uint64_t unused;   /* a bit for each record */
    struct tray *next; /* among those that have an unused record */
    _Alignas(sizeof(block)) block records[63];
} tray;

_Static_assert(POOL_BYTES % sizeof(tray) == 0, "a tray is aligned to its size");

static block **buckets;
static tray *open_trays, *pool, *pool_end;
static uint32_t bucket_count, count;

/* Neighbours in memory are neighbours in the table, which keeps it in the cache. */
static inline block **bucket_of(uint32_t address)
{
    return &buckets[((address >> 5) + (address >> 19) * 0x9e5) & (bucket_count - 1)];
}

static void link_block(block *b)
{
    block **bucket = bucket_of(b->address);
    b->chain = *bucket;
    *bucket = b;
}

COLD static bool grow_buckets(thread *t)
{
    block **old = buckets;
    uint32_t old_count = bucket_count, wanted = old ? old_count * 4 : FIRST_BUCKETS;
    block **larger = take_memory(t, wanted * sizeof(block *));
    if (!larger)
        return false;
    buckets = larger;
    bucket_count = wanted;
    for (uint32_t i = 0; i < old_count; i++)
        for (block *b = old[i], *next; b; b = next) {
            next = b->chain;
            link_block(b);
        }
    return true;
}

static inline tray *tray_at(void *within)
{
    return (tray *)((uint8_t *)within - (uintptr_t)within % sizeof(tray));
}

COLD static bool add_tray(thread *t)
{
    if (pool == pool_end) {
        uint8_t *memory = take_memory(t, POOL_BYTES);
        if (!memory)
            return false;
        pool = tray_at(memory + sizeof(tray) - 1);
        pool_end = tray_at(memory + POOL_BYTES);
    }
    open_trays = pool++;
    open_trays->unused = UINT64_MAX >> 1;
    return true;
}

static inline block *new_block(thread *t)
{
    if (!open_trays && !add_tray(t))
        return NULL;
    tray *from = open_trays;
    block *b = &from->records[__builtin_ctzll(from->unused)];
    from->unused &= from->unused - 1;
    if (!from->unused)
        open_trays = from->next;
    return b;
}

HOT block *block_find(uint32_t address, uint32_t family)
{
    block *b = buckets ? *bucket_of(address) : NULL;
    while (b && (b->address != address || b->family != family))
        b = b->chain;
    return b;
}

/* One that is in the quarantine stays there, as BLOCK_UNUSED, until its turn. */
HOT void block_remove(block *b)
{
    block **link = bucket_of(b->address);
    while (*link != b)
        link = &(*link)->chain;
    *link = b->chain;
    count--;
    b->state = BLOCK_UNUSED;
    if (!b->waiting)
        block_recycle(b);
}

HOT void block_recycle(block *b)
{
    tray *home = tray_at(b);
    if (!home->unused) {
        home->next = open_trays;
        open_trays = home;
    }
    home->unused |= UINT64_C(1) << (b - home->records);
}

HOT void block_warm_up(uint32_t address, bool live)
{
    if (buckets)
        ws_guest_touch(live ? (void *)*bucket_of(address) : (void *)bucket_of(address));
}

/* Each step along a chain is a cache miss. With a bucket for each 32 bytes there are few. */
static inline bool is_crowded(void)
{
    return count >= bucket_count / 4 && (count >= bucket_count || bucket_count < guest_size() / 32);
}

HOT block *block_add(thread *t, uint32_t address, uint32_t size, uint32_t family)
{
    block *b = block_find(address, family);
    if (b)
        block_remove(b);
    if (is_crowded() && !grow_buckets(t))
        return NULL;
    b = new_block(t);
    if (!b)
        return NULL;
    *b = (block){.address = address, .size = size, .state = BLOCK_LIVE, .family = family != 0};
    link_block(b);
    count++;
    return b;
}

block *block_next(const block *b)
{
    if (b && b->chain)
        return b->chain;
    for (block **at = b ? bucket_of(b->address) + 1 : buckets; at < buckets + bucket_count; at++)
        if (*at)
            return *at;
    return NULL;
}

uint32_t block_count(void)
{
    return count;
}

/* 0 inside. Overflows are commoner than underflows, and live blocks likelier than freed ones. */
static uint64_t distance(const block *b, uint32_t address)
{
    if (address - b->address < b->size)
        return 0;
    uint64_t bytes = address < b->address ? 2 * (uint64_t)(b->address - address)
                                          : (uint64_t)(address - b->address - b->size) + 1;
    return b->state == BLOCK_LIVE ? bytes : bytes + 32;
}

static block *nearer(block *a, block *b, uint32_t address)
{
    if (!a || !b)
        return a ? a : b;
    uint64_t to_a = distance(a, address), to_b = distance(b, address);
    return to_b < to_a || (to_b == to_a && b->size < a->size) ? b : a;
}

block *block_starting_at(uint32_t address)
{
    block *b = block_find(address, 1);
    return b ? b : block_find(address, 0);
}

COLD block *block_near(uint32_t address)
{
    /* A loop that runs off a large block asks again and again. */
    static block *last;
    if (last && last->state != BLOCK_UNUSED && last->size > NEAR && distance(last, address) < 16)
        return last;
    block *before = NULL, *after = NULL;
    for (uint32_t back = 0; back <= NEAR && !before; back += 4)
        before = block_starting_at((address & ~3u) - back);
    for (uint32_t ahead = 4; ahead <= 256 && !after; ahead += 4)
        after = block_starting_at((address & ~3u) + ahead);
    /* Far from any start, the next address of a runaway loop has the same answer. */
    static uint32_t last_address;
    if (!before && last && last->state != BLOCK_UNUSED && address - last_address + 64 <= 128)
        before = last;
    last_address = address;
    if (!before)
        for (block *b = block_next(NULL); b; b = block_next(b))
            before = nearer(before, b, address);
    return last = nearer(before, after, address);
}
