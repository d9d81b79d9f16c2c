/* Which instance of a trace to replay. An instance is an index into ws_recording.instances. */
#ifndef WS_ANALYSIS_TRACE_INSTANCES_H
#define WS_ANALYSIS_TRACE_INSTANCES_H

#include "analysis/analysis.h"
#include "replay/trace.h"

/* The one that ran longest, or WS_NONE if there is none. */
uint32_t ws_trace_main_instance(ws_analysis *analysis);
/* The one that --instance or --thread asks for, or else the main one; WS_NONE sets `err`. */
uint32_t ws_trace_choose_instance(ws_analysis *analysis, ws_error *err);

/* Borrows `analysis`, which need not be built. NULL on failure. */
ws_trace *ws_open_instance_trace(ws_analysis *analysis, uint32_t instance, ws_error *err);
/* Free `script` whether or not this succeeds. */
bool ws_instance_script(ws_analysis *analysis, uint32_t instance, ws_script *script, ws_error *err);
/* Appends the module that plays the instance's script: see repeat/standalone.h. */
bool ws_instance_standalone(ws_analysis *analysis, uint32_t instance, const ws_script *script,
                            ws_buf *out, ws_error *err);

#endif
