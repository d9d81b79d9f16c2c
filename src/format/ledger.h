/* The ledger of `heap` and `check`: what the events add up to. It is saved only if the event log is
 * cut. docs/formats/heap.md describes it for readers. */
#ifndef WS_FORMAT_LEDGER_H
#define WS_FORMAT_LEDGER_H

#include <stdint.h>

/* Snapshots. Each instance that changes the ledger after the cut saves all of them. */
enum {
    WS_LEDGER_TURN = 2, /* a u64: ws_ledger_totals.events at the instance's last change */
    WS_LEDGER_TOTALS,
    WS_LEDGER_STACKS, /* by stack id */
    WS_LEDGER_BLOCKS,
    WS_LEDGER_TALLIES,
};

/* As a limit on the events in the log: there is none, and no ledger is kept. */
#define WS_ALL_EVENTS UINT32_MAX

/* Pauses are counted by their length in nanoseconds, in 8 steps for each power of two. */
enum { WS_PAUSE_STEPS = 8, WS_PAUSE_RANGES = 40 * WS_PAUSE_STEPS };

static inline uint32_t ws_pause_range(uint64_t length)
{
    uint32_t shift = 60 - (uint32_t)__builtin_clzll(length | WS_PAUSE_STEPS);
    uint32_t range = shift * WS_PAUSE_STEPS + (uint32_t)(length >> shift);
    return range < WS_PAUSE_RANGES ? range : WS_PAUSE_RANGES - 1;
}

static inline uint64_t ws_middle_of_pause_range(uint32_t range)
{
    if (range < WS_PAUSE_STEPS)
        return range;
    uint64_t step = WS_PAUSE_STEPS + range % WS_PAUSE_STEPS;
    return (2 * step + 1) << (range / WS_PAUSE_STEPS - 1) >> 1;
}

/* What is counted from the cut on, so that it adds to what the log has. Sums wrap around. */
typedef struct ws_ledger_counts {
    uint64_t allocations, frees, resizes, moves, failures;
    uint64_t collections, pause_total, longest_pause, longest_pause_stack;
    uint64_t pauses[WS_PAUSE_RANGES];
} ws_ledger_counts;

typedef struct ws_ledger_totals {
    uint64_t events, logged_events; /* of the kinds that the cut leaves out */
    uint64_t time;                  /* the last reading of the clock, plus 1 at each mark */
    uint64_t earlier_allocations;   /* before the cut */
    uint64_t live_bytes, peak_bytes, peak_time;
    uint32_t peaks, earlier_peaks; /* how often the peak rose: in all, and before the cut */
    uint32_t reissued;             /* 1 if a live block was allocated again */
    uint32_t class_id;             /* of the last WS_EVENT_CLASS */
    ws_ledger_counts counts;
} ws_ledger_totals;

typedef struct ws_ledger_stack {
    uint64_t bytes, allocations, short_lived; /* from the cut on */
    uint64_t rose_first, rose_last;           /* the heap's allocations when `most_blocks` rose */
    uint32_t live_bytes, live_blocks, most_blocks;
    /* Its share of the peak is `peak_bytes` if `peaks` is the heap's, and otherwise `live_bytes`.
     */
    uint32_t peak_bytes, peaks;
    uint32_t trims; /* 1 if an inlined memalign trims its block here */
} ws_ledger_stack;

typedef enum ws_ledger_kind {
    WS_LEDGER_UNUSED,
    WS_LEDGER_BLOCK,
    WS_LEDGER_OBJECT, /* a block with a class */
    WS_LEDGER_HANDLE,
} ws_ledger_kind;

/* A live block or an open handle. */
typedef struct ws_ledger_block {
    uint32_t address, size;
    uint32_t stack, kind;
    uint64_t time;
    uint32_t class_id; /* for a handle, the hash of its resource's name */
    uint32_t link;     /* the run-time's own */
} ws_ledger_block;

/* The objects of one class, or the handles of one resource and stack, made from the cut on. */
typedef struct ws_ledger_tally {
    uint64_t count, bytes;
    uint32_t stack, kind, class_id;
    uint32_t link;
} ws_ledger_tally;

#endif
