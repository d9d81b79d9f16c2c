/* The pass of `calls`. */
#ifndef WS_PROBES_CALLS_PASS_H
#define WS_PROBES_CALLS_PASS_H

#include "probes/probe.h"

typedef struct ws_calls_options {
    ws_text_vec only, skip, signatures;
    bool all, imports, no_time, live;
    ws_number depth, max_bytes, js_stacks;
} ws_calls_options;

extern const ws_pass ws_calls_pass;

#endif
