#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/perf/rings.h"

enum {
    KIB = 1024,
    LARGEST_RING = 8192 * KIB,
    SMALLEST_RING = 64 * KIB,
    ALL_RINGS = 64 * KIB * KIB,
    LARGEST_STACK = 60 * KIB, /* a whole record must stay under 64 KiB */
    SMALLEST_STACK = 8 * KIB,
    SAMPLES_IN_A_RING = 32,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static struct perf_event_attr describe(const ws_perf *perf, bool at_exec, uint64_t period)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = ws_cpu_perf_mask(),
        .sample_stack_user = perf->totals.stack_bytes,
        .disabled = 1,
        .enable_on_exec = at_exec,
        .inherit = 1,
        .exclude_kernel = !perf->totals.sees_kernel,
        .exclude_hv = 1,
        .exclude_callchain_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(perf->ring_bytes / 4),
    };
}

static void close_events(ws_perf *perf)
{
    WS_EACH (ring, &perf->rings)
        munmap(ring->page, page_size() + perf->ring_bytes);
    WS_EACH (fd, &perf->fds)
        close(*fd);
    perf->rings.len = perf->fds.len = 0;
}

typedef enum outcome { OPENED, NO_EVENT, NO_RING } outcome;

/* An inherited event can have a ring only if it is bound to one CPU. Leaves errno set. */
static outcome open_on_cpu(ws_perf *perf, struct perf_event_attr *attr, const ws_u32_vec *threads,
                           int cpu)
{
    int ring_fd = -1;
    WS_EACH (thread, threads) {
        int fd = (int)syscall(SYS_perf_event_open, attr, *thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && (errno == ESRCH || errno == ENODEV))
            continue; /* the thread has ended, or the CPU is offline */
        if (fd < 0)
            return NO_EVENT;
        WS_PUSH(&perf->fds, fd);
        if (ring_fd >= 0) {
            if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) != 0)
                return NO_EVENT;
            continue;
        }
        void *page =
            mmap(NULL, page_size() + perf->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page == MAP_FAILED)
            return NO_RING;
        WS_PUSH(&perf->rings, (ws_perf_ring){fd, page});
        ring_fd = fd;
    }
    return OPENED;
}

static bool read_setting(const char *name, long *value)
{
    char *path = ws_format("/proc/sys/kernel/%s", name);
    FILE *file = fopen(path, "re");
    free(path);
    bool found = file && fscanf(file, "%ld", value) == 1;
    if (file)
        fclose(file);
    return found;
}

static void explain_refusal(outcome result, int cause, bool at_exec, ws_error *err)
{
    long paranoid = 0;
    bool supported = read_setting("perf_event_paranoid", &paranoid);
    if (result == NO_RING) {
        ws_fail(err, "the kernel allows no more locked memory for samples (%s)", strerror(cause));
        ws_advise(err, "raise kernel.perf_event_mlock_kb or `ulimit -l`");
    } else if (cause != EACCES && cause != EPERM && cause != ENOSYS)
        ws_fail(err, "perf_event_open failed: %s", strerror(cause));
    else if (!supported)
        ws_fail(err,
                "this kernel or sandbox offers no perf_event_open (%s), and has no setting "
                "kernel.perf_event_paranoid",
                strerror(cause));
    else if (paranoid > 2) {
        ws_fail(err, "the kernel refuses perf_event_open, as kernel.perf_event_paranoid is %ld",
                paranoid);
        ws_advise(err, "run `sudo sysctl kernel.perf_event_paranoid=2`");
    } else
        ws_fail(err,
                "the kernel refuses perf_event_open (%s), though kernel.perf_event_paranoid is %ld "
                "and 2 is enough; %sa seccomp or security policy forbids it (in Docker, add "
                "`--cap-add PERFMON`)",
                strerror(cause), paranoid,
                at_exec ? "" : "either the process is another user's, which needs root, or ");
}

bool ws_perf_is_allowed(ws_error *err)
{
    struct perf_event_attr attr = describe(&(ws_perf){0}, false, 1000000);
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        explain_refusal(NO_EVENT, errno, true, err);
    else
        close(fd);
    return fd >= 0;
}

/* Asks for the most first: kernel samples, and rings that can hold many deep stacks. */
static bool open_events(ws_perf *perf, const ws_u32_vec *threads, bool at_exec, uint64_t period,
                        ws_error *err)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    perf->totals.sees_kernel = true;
    perf->ring_bytes = LARGEST_RING;
    while (perf->ring_bytes * (size_t)cpus > ALL_RINGS && perf->ring_bytes > 512 * KIB)
        perf->ring_bytes /= 2;
    for (;;) {
        size_t stack = WS_MIN(perf->ring_bytes / SAMPLES_IN_A_RING, LARGEST_STACK);
        perf->totals.stack_bytes = (uint32_t)WS_MAX(stack, SMALLEST_STACK);
        struct perf_event_attr attr = describe(perf, at_exec, period);
        outcome result = OPENED;
        for (int cpu = 0; cpu < cpus && result == OPENED; cpu++)
            result = open_on_cpu(perf, &attr, threads, cpu);
        if (result == OPENED)
            return perf->rings.len || ws_fail(err, "the process has ended");
        int cause = errno;
        close_events(perf);
        if (result == NO_EVENT && perf->totals.sees_kernel) {
            perf->totals.sees_kernel = false;
        } else if (result == NO_RING && perf->ring_bytes > SMALLEST_RING) {
            perf->ring_bytes /= 2;
        } else {
            explain_refusal(result, cause, at_exec, err);
            return false;
        }
    }
}

ws_perf *ws_perf_open(const ws_u32_vec *threads, bool at_exec, uint64_t period, ws_error *err)
{
    ws_perf *perf = ws_alloc(1, sizeof *perf);
    pthread_mutex_init(&perf->lock, NULL);
    if (!open_events(perf, threads, at_exec, period, err) ||
        !(ws_perf_start_draining(perf) || ws_fail(err, "cannot start a thread"))) {
        ws_perf_free(perf);
        return NULL;
    }
    if (!at_exec) {
        WS_EACH (fd, &perf->fds)
            ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    return perf;
}

void ws_perf_stop(ws_perf *perf)
{
    WS_EACH (fd, &perf->fds) {
        uint64_t count;
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(*fd, &count, sizeof count) == sizeof count)
            perf->totals.cpu_time += count;
    }
    ws_perf_stop_draining(perf);
}

ws_perf_totals ws_perf_sum(const ws_perf *perf)
{
    ws_perf_totals totals = perf->totals;
    totals.lost += perf->dropped;
    return totals;
}

static void free_records(ws_perf_records *records)
{
    WS_EACH (record, records)
        free(record->header);
    WS_FREE(records);
}

void ws_perf_free(ws_perf *perf)
{
    ws_perf_stop_draining(perf);
    close_events(perf);
    WS_FREE(&perf->fds);
    WS_FREE(&perf->rings);
    free_records(&perf->drained);
    free_records(&perf->waiting);
    pthread_mutex_destroy(&perf->lock);
    free(perf);
}
