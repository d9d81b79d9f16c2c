/* Keeps a heap's event log short. Every event goes through the ledger, which adds it up as
 * src/analysis/heap would. Once the log has its limit of events it is cut: from then on the ledger
 * is saved, and the log gets only those events that cannot go on for ever.
 *
 * This folder is part of both run-times that write such a log. */
#ifndef WS_GUEST_LEDGER_LEDGER_H
#define WS_GUEST_LEDGER_LEDGER_H

#include "format/heap.h"
#include "format/ledger.h"
#include "guest/abi.h"

enum { LEDGER_MOST_DUE = 3 };

/* One instance's state. It starts as zeros. */
typedef struct ledger_writer {
    uint64_t turn;
    uint32_t listed; /* how many of the ledger's regions its directory has */
    uint32_t fresh;  /* the block that its last call allocated, or 0 */
    bool aligning;   /* an inlined memalign has moved the start of that block */
    ws_ledger_block resizing;
    uint32_t due_count;
    ws_heap_event due[LEDGER_MOST_DUE];
} ledger_writer;

/* For the heap's first instance, before any event. `limit` may be WS_ALL_EVENTS. */
void ledger_start(uint32_t limit, bool threads, bool frees);

/* Gives whether the event belongs in the log. Either way the caller must then log what is `due`
 * before it, and clear `due_count`. A WS_EVENT_LEVEL only makes the last reading of the clock due.
 */
bool ledger_enter(ledger_writer *w, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
                  uint32_t size);
/* The same for a WS_EVENT_HANDLE. `name` is the hash of its resource's. */
bool ledger_enter_handle(ledger_writer *w, uint32_t stack, uint32_t handle, uint32_t name,
                         bool opens);

/* These start the cache misses of an event that is about to come, so that they overlap. They take
 * no lock, so they are not for a heap with threads. */
void ledger_warm_up_stack(uint32_t stack);
void ledger_warm_up_address(uint32_t address, bool live);

#endif
