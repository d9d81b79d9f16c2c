/* What building a `calls` profile finds besides: ws_analysis.results. */
#ifndef WS_ANALYSIS_CALLS_SUMMARY_H
#define WS_ANALYSIS_CALLS_SUMMARY_H

#include "analysis/calls/decoder.h"

enum { WS_CALLS_KEPT_FAILURES = 20 };

typedef struct ws_kept_call {
    ws_call call;
    ws_buf in, out; /* hold its values */
} ws_kept_call;

typedef struct ws_calls_summary {
    ws_calls_modules modules;
    uint64_t calls;
    uint64_t outcomes[WS_CALL_SUSPENDED + 1];
    /* WASI calls that gave an errno. Number N is at N % WS_CALLS_KEPT_FAILURES, so the last are
     * kept. */
    uint64_t failures;
    ws_kept_call failed[WS_CALLS_KEPT_FAILURES];
} ws_calls_summary;

#endif
