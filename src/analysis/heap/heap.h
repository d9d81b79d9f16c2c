/* What `heap` and `check` found out about the heap: ws_analysis.results for both tools.
 *
 * Stacks are the profile's, or WS_NONE. Bytes are those requested. Times are on the recording's
 * clock. With several heaps (processes, or modules with a memory each) the figures are sums. The
 * peak and the size of the memory are the greatest sums over the heaps that existed at one time. */
#ifndef WS_ANALYSIS_HEAP_HEAP_H
#define WS_ANALYSIS_HEAP_HEAP_H

#include "analysis/analysis.h"
#include "analysis/heap/gc.h"
#include "plans/deep.h"

/* The profile's metrics, in order. */
typedef enum ws_heap_metric {
    WS_METRIC_BYTES,       /* allocated in all; a resize counts with its new size */
    WS_METRIC_ALLOCATIONS, /* resizes included */
    WS_METRIC_PEAK,        /* bytes live at the moment of the peak */
    WS_METRIC_LIVE,        /* bytes live at the end */
    WS_METRIC_LIVE_BLOCKS,
    WS_METRIC_SHORT_LIVED, /* blocks freed before anything else was allocated */
    WS_METRIC_GROWTH,      /* bytes by which the memory grew */
    WS_HEAP_METRICS
} ws_heap_metric;

typedef struct ws_heap_site {
    uint32_t stack;
    uint64_t weights[WS_HEAP_METRICS];
    uint64_t between_bytes, between_blocks; /* allocated between the two marks, and still live */
    uint64_t held_bytes, held_blocks;       /* live, and only JavaScript can still reach them */
    bool growing;                           /* its live blocks rose in number up to the end */
    uint32_t bare;                          /* private: `stack` without its JavaScript */
    bool unsampled;                         /* private: its JavaScript was not taken */
    uint64_t most_blocks, rose_first, rose_last; /* private; the last two count allocations */
    uint64_t ended_bytes;                        /* private: live in heaps that have ended */
    uint64_t peak_epoch;                         /* private */
    bool collected;                              /* private: in a heap of Go, TinyGo or wasm GC */
} ws_heap_site;

typedef struct ws_heap_point {
    uint64_t time, live_bytes, memory_bytes;
    uint64_t most_bytes; /* the most that were live since the point before */
} ws_heap_point;

typedef struct ws_heap_growth {
    uint64_t time, from_bytes, to_bytes, live_bytes;
    uint32_t stack; /* WS_NONE if the host or a collector grew the memory */
} ws_heap_growth;

typedef struct ws_heap_mark {
    const char *name;
    uint64_t time, live_bytes;
} ws_heap_mark;

typedef enum ws_growth_cause {
    WS_GROWTH_NONE,
    WS_GROWTH_LIVE,  /* data that is still live */
    WS_GROWTH_PEAK,  /* a peak that has passed: a memory never shrinks */
    WS_GROWTH_WASTE, /* the allocator's overhead and fragmentation, or memory taken past it */
} ws_growth_cause;

typedef struct ws_finding {
    ws_finding_kind kind;
    ws_action action;
    uint64_t count;          /* repeats; for a leak, blocks */
    uint64_t address, bytes; /* of the first access; for a leak, the first block and all bytes */
    uint64_t first_bad;
    bool has_block;
    uint64_t block, block_size; /* for a stack overflow, the stack */
    uint32_t stack, allocated, freed;
    uint32_t module;          /* of its heap */
    uint64_t indirect_blocks; /* of a leak: those that only other lost blocks point to */
    uint32_t detail[3];
    ws_noticed noticed;
    bool is_live;           /* a leak only by --leaks=live */
    const char *class_name; /* NULL unless `detail` has an AssemblyScript header */

    /* `check --deep` only. The block of an uninitialised value is its origin. */
    bool has_step;
    uint64_t step;
    uint32_t instance;
    ws_storage storage;
    const char *variable; /* may be NULL, like the next two */
    ws_source_line declared;
    const char *callee; /* the import that was given an uninitialised value */
} ws_finding;

typedef WS_VEC(ws_finding) ws_finding_vec;

/* A function of an allocator that was watched. */
typedef struct ws_heap_entry {
    const char *module;
    uint32_t func;
    const char *role, *evidence; /* "alloc", "free", ...; "name", "trial", "shape" or "option" */
    const char *params;          /* a letter each: see docs/formats/heap.md */
} ws_heap_entry;

/* The handles of one resource that a component obtained on one stack. */
typedef struct ws_handle_site {
    const char *resource;
    uint32_t stack;
    uint64_t opened, open; /* in all, and still at the end */
} ws_handle_site;

typedef struct ws_heap {
    bool watched;         /* an allocator was found; without one, only findings and growth hold */
    bool whole;           /* in every heap, and all of it */
    bool some_unwatched;  /* some heap has no known allocator */
    bool deep;            /* it is of `check --deep` */
    bool some_unsearched; /* for leaks */
    bool some_unexamined; /* and has a trace that was not checked */
    bool frees_seen;      /* if not, "live" means "allocated" */
    bool red_zones;       /* every block of every watched heap had one, under `check` */
    WS_VEC(ws_heap_entry) entries;
    ws_text_vec allocators;                      /* descriptions */
    uint64_t allocations, frees, resizes, moves; /* a move is a resize that changed the address */
    uint64_t bytes, short_lived;
    uint64_t peak_bytes, peak_time, live_blocks, live_bytes;
    uint64_t first_memory_bytes, memory_bytes;
    uint64_t failures, failed_bytes; /* refused requests; the size and stack are the first one's */
    uint32_t failed_stack;
    bool is_cut;              /* some event log is; the figures here are those of the whole run */
    uint64_t events_left_out; /* of the logs */
    ws_growth_cause cause;
    WS_VEC(ws_heap_site) sites;
    WS_VEC(ws_heap_point) timeline; /* at most a few thousand */
    WS_VEC(ws_heap_growth) growths;
    WS_VEC(ws_heap_mark) marks;
    const char *from_mark, *to_mark; /* see ws_heap_site; either may be NULL */

    bool has_handles;
    WS_VEC(ws_handle_site) handles; /* those with some still open, the most first */

    bool has_callers;                 /* some stack has JavaScript frames */
    uint64_t held_blocks, held_bytes; /* see ws_heap_site; `check` only */

    ws_gc gc;
    bool collected;        /* some heap is of Go, TinyGo or wasm GC */
    bool allocations_only; /* no heap shows its frees, so nothing is known to be live */
    bool walked;           /* the live blocks were listed at the end, and nothing else is known */

    /* `check` only. */
    ws_finding_vec findings; /* in order of occurrence, then leaks, the largest first */
    ws_finding_vec unmerged; /* the same, before those with one place became one */
    uint64_t suppressed;
    ws_text_vec checked, unchecked; /* "the heap of app.wasm, for leaks" */
    uint64_t steps;                 /* that --deep has checked */
    bool leaks_checked;
    uint64_t lost_blocks, lost_bytes; /* the other live ones are reachable, or may be */
} ws_heap;

/* One event of the log, for `query`. */
typedef struct ws_heap_row {
    const char *event; /* alloc, free, resize, move, failed, grow, mark, live, pause, resume,
                          collect or cut */
    uint64_t time, address, old_address, bytes;
    uint32_t stack;
    const char *name;       /* of a mark */
    const char *class_name; /* of a new AssemblyScript block */
    bool is_cut;
    uint64_t left_out; /* by that cut: events; 0 if the recording does not say */
} ws_heap_row;

/* Builds the analysis, and shows `visit` each event in order until it returns false. */
typedef bool ws_heap_visitor(void *context, const ws_heap_row *row);
bool ws_heap_replay(ws_analysis *analysis, ws_heap_visitor *visit, void *context, ws_error *err);

/* As in reports and suppression files: "heap-overflow". */
const char *ws_finding_name(ws_finding_kind kind);
/* Appends one sentence that says what happened: "write of 4 bytes, 0 bytes after a 40-byte block".
 */
void ws_finding_describe(const ws_finding *finding, ws_buf *out);
/* The stack that names a finding's place. */
static inline uint32_t ws_finding_stack(const ws_finding *finding)
{
    return finding->kind == WS_LEAK || finding->noticed ? finding->allocated : finding->stack;
}

/* What its `allocated` stack is. */
static inline const char *ws_origin_title(const ws_finding *finding)
{
    return finding->storage == WS_IN_FRAME ? "in the frame of" : "allocated at";
}

/* Appends the frames of that stack. Returns the position of the module's innermost that is the
 * program's own, and not a library's. */
size_t ws_finding_frames(ws_profile *profile, const ws_finding *finding, ws_stack_frames *frames);
/* Drops the JavaScript frames, unless there are no others. */
void ws_keep_module_frames(ws_stack_frames *frames);
/* Whether, in code without lines, all the accesses that one call makes to a block are one finding,
 * as those of memset are. */
static inline bool ws_finding_spans_accesses(const ws_finding *finding)
{
    return finding->has_block && finding->action != WS_FREES;
}

/* Makes one finding of those that have one kind and place, and puts the leaks in order. */
void ws_merge_findings(ws_profile *profile, ws_finding_vec *findings);
/* What `check` concludes if it has no finding: "No findings", or that it did not check. */
const char *ws_check_verdict(const ws_heap *heap);

#endif
