/* The kernel's sampler: perf_event_open, its rings, and the records that come out of them. */
#ifndef WS_OS_PERF_PERF_H
#define WS_OS_PERF_PERF_H

#include "base/error.h"
#include "base/vec.h"
#include "os/inspect.h"
#include "os/snapshot.h"

typedef struct ws_perf ws_perf;

typedef enum ws_perf_kind {
    WS_PERF_SAMPLE,
    WS_PERF_MAP,
    WS_PERF_NAME,
    WS_PERF_EXEC,
    WS_PERF_FORK,
    WS_PERF_EXIT,
} ws_perf_kind;

typedef struct ws_perf_event {
    ws_perf_kind kind;
    uint32_t process, thread;
    uint64_t time;
    uint32_t parent_process, parent_thread; /* of a fork */
    const char *name;                       /* of the thread, or of the new program */
    ws_map_event map;
    bool in_kernel, has_snapshot; /* of a sample */
    uint64_t pc;
    ws_snapshot snapshot;
} ws_perf_event;

typedef struct ws_perf_totals {
    uint64_t cpu_time; /* of all that was watched, sampled or not */
    uint64_t lost;     /* records */
    bool throttled, sees_kernel;
    uint32_t stack_bytes; /* copied for each sample, at most */
} ws_perf_totals;

/* Whether the kernel lets us sample our own processes. If not, `err` says what to change. */
bool ws_perf_is_allowed(ws_error *err);

/* Samples `threads`, and the threads and processes that they start, every `period` nanoseconds of
 * CPU time: from their next exec if `at_exec`, or else from now. On failure returns NULL, and `err`
 * says what to change. */
ws_perf *ws_perf_open(const ws_u32_vec *threads, bool at_exec, uint64_t period, ws_error *err);

/* Hands over, in order of time, the events up to a moment ago. An event lasts for that call. */
void ws_perf_read(ws_perf *perf, void (*visit)(void *context, const ws_perf_event *event),
                  void *context);
/* Ends sampling. The next read then gives all that is left. */
void ws_perf_stop(ws_perf *perf);
/* After that read. */
ws_perf_totals ws_perf_sum(const ws_perf *perf);
void ws_perf_free(ws_perf *perf);

#endif
