/* Suppression files. Each line is KIND:FRAME, or KIND:FRAME < CALLER < ...; docs/check.md has more.
 */
#ifndef WS_ANALYSIS_HEAP_SUPPRESS_H
#define WS_ANALYSIS_HEAP_SUPPRESS_H

#include "analysis/heap/heap.h"

/* Appends the rules of each file that --suppressions names. Errors name the file and the line. */
bool ws_suppressions_load(const ws_text_vec *paths, ws_buf *rules, ws_error *err);
/* 1 << kind, for each kind that some rule is about. */
uint32_t ws_suppressed_kinds(ws_str rules);
/* Drops the findings that a rule matches, and counts them. */
void ws_suppress(ws_profile *profile, ws_heap *heap, ws_str rules);
/* Appends a rule that matches the finding, without a newline. */
void ws_suppression_for(ws_profile *profile, const ws_finding *finding, ws_buf *out);
/* Appends its kind and the names of its place, which stay the same from build to build. */
void ws_finding_signature(ws_profile *profile, const ws_finding *finding, ws_buf *out);

#endif
