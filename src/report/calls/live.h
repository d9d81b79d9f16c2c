/* Prints calls while they are being recorded. One thread at a time may use it. */
#ifndef WS_REPORT_CALLS_LIVE_H
#define WS_REPORT_CALLS_LIVE_H

#include "analysis/analysis.h"

typedef struct ws_live ws_live;

ws_live *ws_live_new(int fd);
/* Prints what is still held back. */
void ws_live_free(ws_live *live);

/* Takes the whole chunks at the start of `bytes`, and gives their size. */
size_t ws_live_chunks(ws_live *live, ws_bytes bytes);
/* Bytes of a stream that no chunk has brought.  */
void ws_live_data(ws_live *live, ws_origin origin, uint64_t position, ws_bytes bytes);

/* A call is held back in the hope of printing it on one line with its results. Call this every few
 * hundredths of a second: it prints a call that was already waiting last time. */
void ws_live_tick(ws_live *live);

#endif
