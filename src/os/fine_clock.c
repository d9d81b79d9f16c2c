#include "os/fine_clock.h"

#include <stdatomic.h>

#include "base/file.h"
#include "os/clock.h"
#include "os/cpu.h"

enum {
    RATE_BITS = 24,
    /* In ticks, of which there are a few to the nanosecond. */
    LONGEST_SPAN = 2000000,
    SHORTEST_BASE = 50000,  /* from which a rate is taken */
    LONGEST_READING = 1000, /* a reading of the kernel's clock that took longer was interrupted */
};

static atomic_bool trusts_ticks;

static _Thread_local struct {
    uint64_t ticks, time; /* when the two clocks were last compared */
    uint64_t rate;        /* nanoseconds a tick, with RATE_BITS bits of fraction */
    uint64_t span;        /* for how many ticks that may be relied on */
} fine;

void ws_fine_clock_start(void)
{
    static const char path[] = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    const char *wanted = WS_CPU_CLOCK_SOURCE;
    ws_file source = {0};
    if (wanted && ws_file_open(&source, path, &(ws_error){0})) {
        ws_str name = {(const char *)source.bytes.data, source.bytes.len};
        trusts_ticks = ws_str_is(ws_str_trim(name), wanted);
    }
    ws_file_close(&source);
}

/* A rate is relied on for no longer than it was measured over, which bounds its error. */
__attribute__((noinline)) static uint64_t compare_clocks(uint64_t before)
{
    uint64_t time = ws_now();
    if (!trusts_ticks)
        return time;
    uint64_t took = ws_cpu_ticks() - before, ticks = before + took / 2, base = ticks - fine.ticks;
    if (took > LONGEST_READING || base < SHORTEST_BASE)
        return time;
    if (fine.time && ticks > fine.ticks) {
        fine.rate = (uint64_t)((double)(time - fine.time) / (double)base * (1 << RATE_BITS));
        fine.span = WS_MIN(base, LONGEST_SPAN);
    }
    fine.ticks = ticks;
    fine.time = time;
    return time;
}

double ws_fine_clock_read(void)
{
    uint64_t ticks = ws_cpu_ticks(), since = ticks - fine.ticks;
    uint64_t time =
        since < fine.span ? fine.time + (since * fine.rate >> RATE_BITS) : compare_clocks(ticks);
    return (double)(int64_t)time;
}
