/* What ws_analysis_build finds in a trace, beside the profile. */
#ifndef WS_ANALYSIS_TRACE_TOOL_H
#define WS_ANALYSIS_TRACE_TOOL_H

#include "analysis/analysis.h"
#include "replay/trace.h"

/* One instance's steps. If it was not decoded, only the first three members are set. */
typedef struct ws_trace_sequence {
    uint32_t instance;
    uint64_t ticks, log_bytes; /* the bytes are as stored, compressed */
    uint64_t steps, entries;
    ws_trace_ending ending;
    bool confirmed, trapped;
} ws_trace_sequence;

/* ws_analysis.results. */
typedef struct ws_trace_results {
    bool decoded; /* not so for the summary of a long run, whose profile is empty */
    WS_VEC(ws_trace_sequence) sequences;
} ws_trace_results;

extern const ws_analyzer ws_trace_analyzer;

#endif
