/* Private to this folder. */
#ifndef WS_OS_PERF_RINGS_H
#define WS_OS_PERF_RINGS_H

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>

#include "os/perf/perf.h"

typedef struct ws_perf_ring {
    int fd;
    struct perf_event_mmap_page *page; /* the data follows it */
} ws_perf_ring;

typedef struct ws_perf_record {
    uint64_t time, serial;
    struct perf_event_header *header; /* owned; a sample's unused stack space is cut off */
    size_t size;
} ws_perf_record;

typedef WS_VEC(ws_perf_record) ws_perf_records;

struct ws_perf {
    WS_VEC(int) fds;
    WS_VEC(ws_perf_ring) rings; /* one for each CPU */
    size_t ring_bytes;
    ws_perf_totals totals;

    /* A thread only empties the rings, so that they do not overflow while a big file is read. */
    pthread_t drainer;
    int wake_fd;
    bool draining;
    atomic_size_t backlog; /* bytes drained and not yet handed over */
    uint64_t serial, dropped;

    pthread_mutex_t lock; /* of the next two */
    ws_perf_records drained;
    uint64_t drained_until;

    ws_perf_records waiting; /* the reader's: too recent to be sure of their order */
};

bool ws_perf_start_draining(ws_perf *perf);
/* Also takes what is left in the rings. */
void ws_perf_stop_draining(ws_perf *perf);

#endif
