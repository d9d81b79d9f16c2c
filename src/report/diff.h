/* `diff`: what changed between two recordings, by function name. */
#ifndef WS_REPORT_DIFF_H
#define WS_REPORT_DIFF_H

#include "report/report.h"

/* The options are those of `after`. WS_VERDICT_FOUND means that --fail-above was exceeded. */
ws_verdict ws_report_diff(ws_analysis *before, ws_analysis *after, ws_out *out, ws_error *err);

#endif
