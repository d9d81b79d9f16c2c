/* Adds up the steps of WS_CALLS_TIMES_REGION. */
#ifndef WS_ANALYSIS_CALLS_CLOCK_H
#define WS_ANALYSIS_CALLS_CLOCK_H

#include "recording/region.h"

/* A zeroed one stands still. */
typedef struct ws_calls_clock {
    uint64_t time; /* 0 while it is unknown */
    ws_stream stream;
    ws_bytes steps; /* what is left of a chunk */
} ws_calls_clock;

void ws_calls_clock_open(ws_calls_clock *clock, ws_recording *recording, uint32_t instance);
void ws_calls_clock_close(ws_calls_clock *clock);

void ws_calls_clock_set(ws_calls_clock *clock, uint64_t time, uint64_t position);
/* Until it is set again. */
void ws_calls_clock_stop(ws_calls_clock *clock);
/* For ws_calls_clock_step. */
bool ws_calls_clock_refill(ws_calls_clock *clock);

/* Of the next step. */
static inline uint64_t ws_calls_clock_position(const ws_calls_clock *clock)
{
    return clock->stream.position - clock->steps.len;
}

/* The time of the next entry or return, or 0. */
static inline uint64_t ws_calls_clock_step(ws_calls_clock *clock)
{
    if (clock->steps.len < 2 && !ws_calls_clock_refill(clock))
        return 0;
    clock->time += clock->steps.data[0] | (unsigned)clock->steps.data[1] << 8;
    clock->steps = (ws_bytes){clock->steps.data + 2, clock->steps.len - 2};
    return clock->time;
}

#endif
