/* The four call trees.
 *
 * A node stands for a run of adjacent frames. Its `total` is the weight of the stacks that have
 * that run, each counted once however often it recurs, and its `self` that of the stacks that end
 * with it. In top-down the run must start the stack, and in bottom-up it must end it. */
#ifndef WS_ANALYSIS_DERIVED_TREE_H
#define WS_ANALYSIS_DERIVED_TREE_H

#include "analysis/model/selection.h"

typedef enum ws_tree_kind { WS_TOP_DOWN, WS_BOTTOM_UP, WS_CALLEES, WS_CALLERS } ws_tree_kind;

typedef struct ws_tree_line {
    uint32_t file, line;
    uint64_t self, total;
} ws_tree_line;

/* Children and lines are each side by side, heaviest first. */
typedef struct ws_tree_node {
    uint32_t function, depth;
    uint32_t first_child, child_count, first_line, line_count;
    uint64_t self, total;
    bool pruned; /* it has children that are left out */
} ws_tree_node;

typedef struct ws_tree {
    WS_VEC(ws_tree_node) nodes; /* the first has no function, and the roots are its children */
    WS_VEC(ws_tree_line) lines;
    bool upwards; /* a node's children are its callers */
    bool cut;     /* it outgrew our limits, and the lightest nodes were not expanded */
} ws_tree;

typedef struct ws_tree_options {
    ws_tree_kind kind;
    uint64_t min_weight;
    size_t max_depth, max_roots;
} ws_tree_options;

ws_tree ws_tree_of(const ws_selection *selection, ws_tree_options options);
void ws_tree_free(ws_tree *tree);

#endif
