/* Finds the first step at which two traces part. */
#ifndef WS_REPLAY_COMPARE_H
#define WS_REPLAY_COMPARE_H

#include "replay/trace.h"

typedef struct ws_trace_split {
    uint64_t step; /* if they never part, the number of steps */
    /* What differs first: "instruction", "inputs", "outputs", "effects", "trap" or "length". NULL
     * if nothing does. */
    const char *what;
    const ws_row *rows[2]; /* NULL for a trace that has ended */
} ws_trace_split;

/* Both must be before step 0. */
ws_trace_split ws_trace_compare(ws_trace *a, ws_trace *b);

#endif
