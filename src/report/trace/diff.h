#ifndef WS_REPORT_TRACE_DIFF_H
#define WS_REPORT_TRACE_DIFF_H

#include "report/report.h"

/* The `diff` hook of a trace's reporter. */
ws_verdict ws_trace_diff(ws_analysis *before, ws_analysis *after, ws_out *out, ws_error *err);

#endif
