/* Whether two recordings can settle `diff --fail-above`. */
#ifndef WS_REPORT_GATE_H
#define WS_REPORT_GATE_H

#include "analysis/analysis.h"

typedef struct ws_gated_run {
    ws_analysis *analysis;
    bool counted; /* the part that is compared has some weight */
} ws_gated_run;

/* Fails if either run counted nothing or ended in a trap, or if the outcome `over` may come only
 * from a run that stopped early. */
bool ws_gate_can_decide(ws_gated_run before, ws_gated_run after, bool over, ws_error *err);

#endif
