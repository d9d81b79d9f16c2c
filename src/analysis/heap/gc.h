/* What `heap` and `check` found out about a heap that has a collector. */
#ifndef WS_ANALYSIS_HEAP_GC_H
#define WS_ANALYSIS_HEAP_GC_H

#include "base/vec.h"
#include "format/ledger.h"

/* Its bytes are the collector's own total: managed objects with their headers and padding. */
typedef struct ws_gc_pause {
    uint64_t start, end; /* equal if it was not timed */
    uint64_t bytes_before, bytes_after;
    uint32_t stack;
    bool full;  /* a call of __collect, and not a step of the incremental collector */
    bool timed; /* its start was seen */
} ws_gc_pause;

typedef struct ws_heap_class {
    const char *name;
    uint32_t id; /* or WS_UNMANAGED */
    uint64_t allocations, bytes, live_blocks, live_bytes;
} ws_heap_class;

typedef struct ws_gc {
    bool present;     /* the collector was followed */
    bool pauses_seen; /* if not, the steps of the incremental collector are missing */
    uint64_t collections;
    WS_VEC(ws_gc_pause) pauses;    /* in order */
    WS_VEC(ws_heap_class) classes; /* the most live bytes first */
    struct {
        uint64_t count, total, longest, by_length[WS_PAUSE_RANGES];
        uint32_t longest_stack;
    } later; /* the timed pauses after the event log was cut */
} ws_gc;

/* Of the timed pauses, in nanoseconds. */
typedef struct ws_pause_summary {
    uint64_t count, total, median, p90, p99, longest;
    uint32_t longest_stack;
} ws_pause_summary;

ws_pause_summary ws_summarize_pauses(const ws_gc *gc);

#endif
