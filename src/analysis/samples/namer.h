/* Names the places of a native run while it goes on, so that the recording needs none of the files
 * that it ran. */
#ifndef WS_ANALYSIS_SAMPLES_NAMER_H
#define WS_ANALYSIS_SAMPLES_NAMER_H

#include "recording/samples.h"

typedef struct ws_namer ws_namer;

/* Borrows the log. */
ws_namer *ws_namer_new(ws_sample_log *log);
void ws_namer_free(ws_namer *namer);

ws_code_finder ws_namer_finder(ws_namer *namer);
/* Reads what processes have added to their JIT maps. Those have no times, so the more often this is
 * called, the better a reused address is told from its earlier use. */
void ws_namer_poll(ws_namer *namer);
/* Logs the function of each new place. This is quick. */
void ws_namer_update(ws_namer *namer);
/* Logs the rest, with lines and inlined frames, and warns of what has no name. */
void ws_namer_finish(ws_namer *namer);

#endif
