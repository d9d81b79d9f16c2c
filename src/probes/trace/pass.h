/* The pass of `trace`. */
#ifndef WS_PROBES_TRACE_PASS_H
#define WS_PROBES_TRACE_PASS_H

#include "probes/probe.h"

typedef struct ws_tracing_options {
    ws_number max_size;
    bool all_values, foreign_writes;
} ws_tracing_options;

extern const ws_pass ws_trace_pass;

#endif
