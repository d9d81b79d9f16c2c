/* The clock of every recording. */
#ifndef WS_OS_CLOCK_H
#define WS_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

/* CLOCK_MONOTONIC in nanoseconds, which perf events and Node's hrtime share. Safe in a signal
 * handler. */
static inline uint64_t ws_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* Where a date, such as a file's, falls on that clock. */
static inline int64_t ws_time_of_date(struct timespec date)
{
    struct timespec today;
    clock_gettime(CLOCK_REALTIME, &today);
    int64_t seconds = date.tv_sec - today.tv_sec, limit = INT32_MAX;
    seconds = seconds > limit ? limit : seconds < -limit ? -limit : seconds;
    return (int64_t)ws_now() + seconds * 1000000000 + (date.tv_nsec - today.tv_nsec);
}

/* When that clock was 0, in milliseconds since 1970, as JavaScript counts time. */
static inline double ws_clock_epoch_ms(void)
{
    return (double)-ws_time_of_date((struct timespec){0}) / 1e6;
}

#endif
