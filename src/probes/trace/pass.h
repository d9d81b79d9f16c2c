/* The pass of `trace`. Its settings are --max-size, --all-values and --foreign-writes. */
#ifndef WS_PROBES_TRACE_PASS_H
#define WS_PROBES_TRACE_PASS_H

#include "probes/probe.h"

extern const ws_pass ws_trace_pass;

#endif
