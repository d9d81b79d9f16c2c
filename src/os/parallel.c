#include "os/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/str.h"

typedef struct pool {
    void (*job)(void *context, size_t item, size_t worker);
    void *context;
    size_t count;
    atomic_size_t next_item, next_worker;
} pool;

static void *work(void *argument)
{
    pool *p = argument;
    size_t worker = p->next_worker++;
    for (size_t item = p->next_item++; item < p->count; item = p->next_item++)
        p->job(p->context, item, worker);
    return NULL;
}

size_t ws_core_count(void)
{
    uint64_t jobs = 0;
    cpu_set_t cpus;
    if (!ws_str_to_u64(ws_str_of(getenv("WASMSCOPE_JOBS")), &jobs))
        jobs = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint64_t)CPU_COUNT(&cpus) : 1;
    return WS_MIN(jobs, WS_MAX_WORKERS);
}

void ws_parallel(size_t count, void (*job)(void *context, size_t item, size_t worker),
                 void *context)
{
    pool p = {.job = job, .context = context, .count = count};
    pthread_t threads[WS_MAX_WORKERS];
    size_t limit = count > 1 ? ws_core_count() : 1;
    size_t started = 0;
    /* Where a thread cannot start, the others take its share. */
    while (started + 1 < WS_MIN(limit, count) &&
           pthread_create(&threads[started], NULL, work, &p) == 0)
        started++;
    work(&p);
    while (started)
        pthread_join(threads[--started], NULL);
}
