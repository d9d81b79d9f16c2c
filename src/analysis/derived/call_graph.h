/* Who calls whom, from a selection's stacks and from the calls that were counted. */
#ifndef WS_ANALYSIS_DERIVED_CALL_GRAPH_H
#define WS_ANALYSIS_DERIVED_CALL_GRAPH_H

#include "analysis/model/selection.h"

typedef struct ws_arc {
    uint32_t caller, callee;
    uint64_t address; /* of the call, or WS_NO_ADDRESS */
    uint64_t calls;   /* 0 if they were not counted */
    uint64_t total;   /* 0 without stacks; the arcs into a function count no recursion twice */
} ws_arc;

typedef WS_VEC(ws_arc) ws_arcs;

/* Fills an empty vector, heaviest first. Release it with WS_FREE. */
void ws_call_graph(const ws_selection *selection, ws_arcs *arcs);
/* For WS_SORT. */
int ws_arc_heaviest_first(const void *left, const void *right);

/* For a profile without stacks: gives each arc a share of its callee's total, as though every call
 * cost the same. A call that closes a cycle gets none. It reorders the arcs. */
void ws_estimate_totals(const ws_selection *selection, ws_arcs *arcs);

#endif
