/* Reads an instance's log, one record ahead. format/trace.h has the records. */
#ifndef WS_REPLAY_LOG_H
#define WS_REPLAY_LOG_H

#include "base/cursor.h"
#include "format/trace.h"
#include "recording/region.h"

enum {
    WS_LOG_NONE = 0,    /* the tag past the last record */
    WS_LOG_BROKEN = 255 /* and of one that cannot be read */
};

/* Enough to read a record again. */
typedef struct ws_log_place {
    uint64_t position, clock_before;
} ws_log_place;

typedef struct ws_log {
    /* The next record. Its first field is read, and `rest` is at the others. A value has the clock
     * of the last stamped record. */
    unsigned tag;
    uint64_t clock, field;
    ws_cursor rest;
    ws_log_place place;

    ws_log_progress progress;
    ws_stream stream;
    uint8_t *window;
} ws_log;

ws_log_progress ws_log_read_progress(ws_recording *recording, uint32_t instance);

void ws_log_open(ws_log *log, ws_recording *recording, uint32_t instance);
void ws_log_close(ws_log *log);
void ws_log_seek(ws_log *log, ws_log_place place);
/* Moves on, once all of `rest` that belongs to the record has been read. */
void ws_log_advance(ws_log *log);

#endif
