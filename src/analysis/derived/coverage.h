/* What ran and what did not, by source line, for every function of a `count` recording. */
#ifndef WS_ANALYSIS_DERIVED_COVERAGE_H
#define WS_ANALYSIS_DERIVED_COVERAGE_H

#include "analysis/model/selection.h"

typedef enum ws_covered_kind {
    WS_COVERED_FUNCTION,
    WS_COVERED_ARM,
    WS_COVERED_LINE
} ws_covered_kind;

typedef struct ws_covered {
    uint32_t file, line;
    ws_covered_kind kind;
    uint32_t id;  /* a function, or a branch's number on its line */
    uint32_t arm; /* of that branch */
    bool reached; /* whether the branch itself ran */
    /* For a line, the count of its most-run instruction, summed over the functions that have it. */
    uint64_t count;
} ws_covered;

typedef WS_VEC(ws_covered) ws_coverage;

/* Fills an empty vector, sorted by file, kind and line. Needs ws_selection_has_counts. */
void ws_coverage_of(const ws_selection *selection, ws_coverage *coverage);

#endif
