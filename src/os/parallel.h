/* Spreads independent jobs over the machine's cores. */
#ifndef WS_OS_PARALLEL_H
#define WS_OS_PARALLEL_H

#include <stddef.h>

enum { WS_MAX_WORKERS = 32 };

/* How many threads ws_parallel uses. */
size_t ws_core_count(void);

/* Calls `job` once for each item below `count`, and returns when all are done. `worker` is below
 * WS_MAX_WORKERS and no two running jobs share one, so it can index scratch space. A single item
 * runs on the calling thread. $WASMSCOPE_JOBS sets the number of threads. */
void ws_parallel(size_t count, void (*job)(void *context, size_t item, size_t worker),
                 void *context);

#endif
