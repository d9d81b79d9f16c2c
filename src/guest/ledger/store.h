/* Where the ledger keeps its records. Nothing moves, since a host may be saving it at any time. */
#ifndef WS_GUEST_LEDGER_STORE_H
#define WS_GUEST_LEDGER_STORE_H

#include "guest/ledger/ledger.h"

#define HOT __attribute__((always_inline))
#define COLD __attribute__((noinline))

typedef struct block_table {
    uint32_t *buckets;
    uint32_t size, count;
} block_table;

extern block_table ledger_blocks, ledger_handles;

/* Makes sure that the calls below have the memory for one event on that stack. */
bool store_has_room(block_table *table, uint32_t stack);

ws_ledger_stack *store_stack(uint32_t id);
/* Where the link to the block at that address is; it holds 0 if there is none. */
uint32_t *store_link(const block_table *table, uint32_t address);
/* Adds a record at a link that holds 0. The caller fills in all but its `link`. */
ws_ledger_block *store_add(block_table *table, uint32_t *link);
void store_remove(block_table *table, uint32_t *link);
/* Read what an allocation on that stack, or an event at that address, will need. */
void store_warm_up_stack(uint32_t id);
void store_warm_up_address(const block_table *table, uint32_t address, bool live);
/* NULL without memory. */
ws_ledger_tally *store_tally(ws_ledger_kind kind, uint32_t stack, uint32_t class_id);

/* Clears what is counted from the cut on, and has the host save the ledger from now on. */
void store_publish(ws_ledger_totals *totals);
/* After a change: adds the regions that the instance's directory lacks. */
void store_list(ledger_writer *w);

static inline void *linked(uint32_t link)
{
    return (void *)(uintptr_t)link; // NOLINT(performance-no-int-to-ptr)
}

#endif
