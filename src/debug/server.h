/* A debugger for a trace, behind the Debug Adapter Protocol:
 * https://microsoft.github.io/debug-adapter-protocol/specification */
#ifndef WS_DEBUG_SERVER_H
#define WS_DEBUG_SERVER_H

#include <stdio.h>

#include "analysis/analysis.h"

/* Answers requests, one at a time, until the client disconnects. `analysis` need not be built. */
bool ws_debug_serve(ws_analysis *analysis, FILE *in, FILE *out, ws_error *err);

#endif
