#include "analysis/calls/clock.h"

#include "format/calls.h"

void ws_calls_clock_open(ws_calls_clock *clock, ws_recording *recording, uint32_t instance)
{
    *clock = (ws_calls_clock){0};
    ws_stream_open(&clock->stream, recording, instance, WS_CALLS_TIMES_REGION);
}

void ws_calls_clock_close(ws_calls_clock *clock)
{
    ws_stream_close(&clock->stream);
}

void ws_calls_clock_set(ws_calls_clock *clock, uint64_t time, uint64_t position)
{
    if (!time || position != ws_calls_clock_position(clock)) {
        ws_calls_clock_stop(clock);
        ws_stream_seek(&clock->stream, position);
    }
    clock->time = time;
}

void ws_calls_clock_stop(ws_calls_clock *clock)
{
    clock->time = 0;
    clock->steps = (ws_bytes){0};
}

bool ws_calls_clock_refill(ws_calls_clock *clock)
{
    if (clock->time && ws_stream_next(&clock->stream, &clock->steps) && !clock->stream.gap &&
        clock->steps.len >= 2)
        return true;
    ws_calls_clock_stop(clock);
    return false;
}
