#include "guest/ledger/store.h"

#include "format/directory.h"
#include "guest/ledger/pages.h"

enum { PAGE_BITS = 16, PAGE = 1 << PAGE_BITS, MOST_PARTS = 15, TALLY_BUCKETS = 1024 };
enum { MOST_REGIONS = 3 * MOST_PARTS + 1 };

_Static_assert(MOST_REGIONS + 3 <= WS_MAX_REGIONS, "with the log, the repeats and the turn");
_Static_assert(sizeof(ws_ledger_stack) == 64 && sizeof(ws_ledger_block) == 32 &&
                   sizeof(ws_ledger_tally) == 32,
               "no record crosses a cache line, or the end of a part");

/* An array in parts of 1, 2, 4... pages. */
typedef struct shelf {
    uint32_t origins[MOST_PARTS]; /* a part's address, less its position */
    uint32_t part_count, size, used;
} shelf;

block_table ledger_blocks, ledger_handles;
static shelf stacks, blocks, tallies;
static uint32_t unused, tally_buckets[TALLY_BUCKETS];
static ws_guest_region regions[MOST_REGIONS];
static uint32_t region_count, published_count;

static void add_region(uint32_t id, void *begin, uint32_t size, uint32_t position)
{
    regions[region_count++] =
        (ws_guest_region){id, WS_REGION_LEDGER, begin, (uint8_t *)begin + size, position};
    if (published_count)
        published_count = region_count;
}

COLD static bool extend(shelf *s, uint32_t region)
{
    uint32_t size = (uint32_t)PAGE << s->part_count;
    uint8_t *part = s->part_count < MOST_PARTS ? pages_take(size) : NULL;
    if (!part)
        return false;
    add_region(region, part, size, s->size);
    s->origins[s->part_count++] = (uintptr_t)part - s->size;
    s->size += size;
    return true;
}

static inline void *at_position(const shelf *s, uint32_t position)
{
    return linked(s->origins[31 - __builtin_clz((position >> PAGE_BITS) + 1)] + position);
}

static void *take(shelf *s, uint32_t region, uint32_t bytes)
{
    if (s->used == s->size && !extend(s, region))
        return NULL;
    s->used += bytes;
    return at_position(s, s->used - bytes);
}

HOT ws_ledger_stack *store_stack(uint32_t id)
{
    return at_position(&stacks, id * sizeof(ws_ledger_stack));
}

/* Neighbours in memory are neighbours in the table, which keeps it in the cache. */
static inline uint32_t *bucket_of(const block_table *table, uint32_t address)
{
    return &table->buckets[((address >> 4) + (address >> 18) * 0x9e5) & (table->size - 1)];
}

HOT uint32_t *store_link(const block_table *table, uint32_t address)
{
    uint32_t *link = bucket_of(table, address);
    for (ws_ledger_block *b; (b = linked(*link)) && b->address != address;)
        link = &b->link;
    return link;
}

HOT void store_warm_up_stack(uint32_t id)
{
    ws_guest_touch(linked(unused));
    if (id < stacks.size / sizeof(ws_ledger_stack))
        ws_guest_touch(store_stack(id));
}

HOT void store_warm_up_address(const block_table *table, uint32_t address, bool live)
{
    if (table->size)
        ws_guest_touch(live ? linked(*bucket_of(table, address)) : bucket_of(table, address));
}

static bool grow_table(block_table *table)
{
    block_table old = *table;
    uint32_t size = old.size ? 4 * old.size : PAGE / sizeof *old.buckets;
    uint32_t *buckets = size >> 30 ? NULL : pages_take(size * sizeof *buckets);
    if (!buckets)
        return false;
    *table = (block_table){buckets, size, old.count};
    for (uint32_t i = 0; i < old.size; i++)
        for (ws_ledger_block *b = linked(old.buckets[i]), *next; b; b = next) {
            uint32_t *bucket = bucket_of(table, b->address);
            next = linked(b->link);
            b->link = *bucket;
            *bucket = (uintptr_t)b;
        }
    return true;
}

static inline bool is_crowded(const block_table *table)
{
    return table->count >= table->size / 4;
}

COLD static bool make_room(block_table *table, uint32_t stack)
{
    while (stack >= stacks.size / sizeof(ws_ledger_stack))
        if (!extend(&stacks, WS_LEDGER_STACKS))
            return false;
    if (!unused)
        unused = (uintptr_t)take(&blocks, WS_LEDGER_BLOCKS, sizeof(ws_ledger_block));
    return unused && (!is_crowded(table) || grow_table(table));
}

HOT bool store_has_room(block_table *table, uint32_t stack)
{
    return (unused && !is_crowded(table) && stack < stacks.size / sizeof(ws_ledger_stack)) ||
           make_room(table, stack);
}

HOT ws_ledger_block *store_add(block_table *table, uint32_t *link)
{
    ws_ledger_block *b = linked(*link = unused);
    unused = b->link;
    b->link = 0;
    table->count++;
    return b;
}

HOT void store_remove(block_table *table, uint32_t *link)
{
    ws_ledger_block *b = linked(*link);
    *link = b->link;
    *b = (ws_ledger_block){.link = unused};
    unused = (uintptr_t)b;
    table->count--;
}

ws_ledger_tally *store_tally(ws_ledger_kind kind, uint32_t stack, uint32_t class_id)
{
    uint32_t *link = &tally_buckets[((class_id + stack) * 0x9e3779b1u >> 16) % TALLY_BUCKETS];
    ws_ledger_tally *tally;
    for (; (tally = linked(*link)); link = &tally->link)
        if (tally->class_id == class_id && tally->stack == stack && tally->kind == kind)
            return tally;
    tally = take(&tallies, WS_LEDGER_TALLIES, sizeof *tally);
    if (tally)
        *tally = (ws_ledger_tally){.stack = stack, .kind = kind, .class_id = class_id};
    *link = (uintptr_t)tally;
    return tally;
}

void store_publish(ws_ledger_totals *totals)
{
    for (uint32_t id = 0; id < stacks.size / sizeof(ws_ledger_stack); id++) {
        ws_ledger_stack *stack = store_stack(id);
        if (stack->allocations)
            stack->bytes = stack->allocations = stack->short_lived = 0;
    }
    for (uint32_t at = 0; at < tallies.used; at += sizeof(ws_ledger_tally)) {
        ws_ledger_tally *tally = at_position(&tallies, at);
        tally->count = tally->bytes = 0;
    }
    totals->counts = (ws_ledger_counts){0};
    add_region(WS_LEDGER_TOTALS, totals, sizeof *totals, 0);
    published_count = region_count;
}

static void list_region(ws_guest_region region)
{
    uint32_t *count = (uint32_t *)(host_base() + WS_DIRECTORY);
    ((ws_guest_region *)(host_base() + WS_DIRECTORY_ENTRIES))[*count] = region;
    __atomic_store_n(count, *count + 1, __ATOMIC_RELEASE);
}

COLD static void list_regions(ledger_writer *w)
{
    if (!w->listed)
        list_region((ws_guest_region){WS_LEDGER_TURN, WS_REGION_LEDGER, (uint8_t *)&w->turn,
                                      (uint8_t *)(&w->turn + 1)});
    while (w->listed < published_count)
        list_region(regions[w->listed++]);
}

HOT void store_list(ledger_writer *w)
{
    if (w->listed != published_count)
        list_regions(w);
}
