#include "replay/log.h"

#include <string.h>

enum { WINDOW = 4 * WS_LOG_MAX_RECORD };

ws_log_progress ws_log_read_progress(ws_recording *recording, uint32_t instance)
{
    ws_buf bytes = {0};
    ws_snapshot_read(recording, instance, WS_TRACE_REGION_PROGRESS, sizeof(ws_log_progress),
                     &bytes);
    ws_cursor c = ws_cursor_of(ws_buf_bytes(&bytes), 0);
    ws_log_progress progress;
    progress.clock = ws_cursor_u64(&c);
    progress.logged = ws_cursor_u64(&c);
    progress.stopped = ws_cursor_u64(&c);
    ws_buf_free(&bytes);
    return progress;
}

void ws_log_open(ws_log *log, ws_recording *recording, uint32_t instance)
{
    *log = (ws_log){.progress = ws_log_read_progress(recording, instance),
                    .window = ws_alloc(WINDOW, 1)};
    ws_stream_open(&log->stream, recording, instance, WS_TRACE_REGION_LOG);
}

void ws_log_close(ws_log *log)
{
    if (!log->window)
        return;
    ws_stream_close(&log->stream);
    free(log->window);
}

void ws_log_seek(ws_log *log, ws_log_place place)
{
    ws_stream_seek(&log->stream, place.position);
    size_t len = ws_stream_read(&log->stream, log->window, WINDOW);
    log->rest = ws_cursor_of((ws_bytes){log->window, len}, place.position);
    log->clock = place.clock_before;
    ws_log_advance(log);
}

/* Keeps a whole record in the window. One that is not full holds the end of the log. */
static void refill(ws_log *log)
{
    size_t left = ws_cursor_left(&log->rest);
    if (left >= WS_LOG_MAX_RECORD || log->rest.len < WINDOW)
        return;
    memmove(log->window, log->window + log->rest.pos, left);
    left += ws_stream_read(&log->stream, log->window + left, WINDOW - left);
    log->rest = ws_cursor_of((ws_bytes){log->window, left}, ws_cursor_offset(&log->rest));
}

void ws_log_advance(ws_log *log)
{
    ws_cursor *c = &log->rest;
    if (c->error) {
        log->tag = WS_LOG_BROKEN;
        return;
    }
    refill(log);
    log->place = (ws_log_place){ws_cursor_offset(c), log->clock};
    if (!ws_cursor_left(c)) {
        log->tag = WS_LOG_NONE;
        return;
    }
    log->tag = ws_cursor_u8(c);
    bool overflow = log->tag != WS_LOG_VALUE &&
                    __builtin_add_overflow(log->clock, ws_cursor_uleb(c), &log->clock);
    log->field = log->tag == WS_LOG_START || log->tag == WS_LOG_STOP ? 0 : ws_cursor_uleb(c);
    if (c->error || overflow || log->tag < WS_LOG_VALUE || log->tag > WS_LOG_SWITCH)
        log->tag = WS_LOG_BROKEN;
}
