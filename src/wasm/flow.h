/* A function's control-flow graph, in which flow is conserved however the function ends.
 *
 * Node 0 is everything outside the function. A call leaves to it and comes back from it, so the
 * graph stays balanced when the callee throws, exits or never returns. Only a trap in the middle of
 * a node breaks the balance.
 *
 * Recordings name edges by their index here: docs/formats/count.md fixes the order. */
#ifndef WS_WASM_FLOW_H
#define WS_WASM_FLOW_H

#include "wasm/body.h"

enum { WS_FLOW_OUTSIDE = 0 };

typedef enum ws_edge_kind {
    WS_EDGE_ENTRY,
    WS_EDGE_JUMP,    /* unconditional: a fall into a label, a br or a return */
    WS_EDGE_TAKEN,   /* arm 0 of a two-way branch */
    WS_EDGE_UNTAKEN, /* arm 1, always the next edge */
    WS_EDGE_TABLE,   /* one for each distinct label of a br_table */
    WS_EDGE_LOOP,    /* from a loop's label into its body */
    WS_EDGE_CALL,
    WS_EDGE_RESUME, /* after a call, always the next edge */
    WS_EDGE_ABORT,  /* unreachable, or a throw */
    WS_EDGE_CAUGHT,
} ws_edge_kind;

/* Where code runs once for each pass along an edge, relative to the instruction at `site`. */
typedef enum ws_site_kind {
    WS_SITE_ENTRY,
    WS_SITE_BEFORE,
    WS_SITE_AFTER,
    WS_SITE_ELSE,    /* in the missing else of the `if` that this `end` closes */
    WS_SITE_BRANCH,  /* on the way to its label: there is no such place until one is made */
    WS_SITE_NOWHERE, /* from a try_table's handler. No two of these share a target. */
} ws_site_kind;

typedef struct ws_edge {
    uint32_t from, to;
    uint32_t insn; /* the position of the instruction that makes it */
    uint32_t arm;  /* of a branch: 0, 1, or a position among a br_table's labels */
    uint32_t site;
    uint8_t kind;      /* ws_edge_kind */
    uint8_t site_kind; /* ws_site_kind */
    bool backward, leaves_loop;
} ws_edge;

/* A zeroed ws_flow is ready to use, and building again reuses its memory. */
typedef struct ws_flow {
    bool skips_nodes; /* set by a user that has no need of `nodes` */
    uint32_t node_count;
    /* In order of the code, so all but backward edges come before those that leave their target. */
    WS_VEC(ws_edge) edges;
    /* Each instruction's node, or WS_FLOW_OUTSIDE if it cannot run. A marker such as `loop` or
     * `end` is in the node that falls into it. */
    ws_u32_vec nodes;
    ws_u32_vec table_edges; /* beside ws_body.branches: the edge of each label of a br_table */

    WS_VEC(struct ws_flow_block) blocks; /* private */
} ws_flow;

/* A direct call of a function marked in `returns` stays inside its node. */
void ws_flow_build(ws_flow *flow, const ws_body *body, const bool *returns);
void ws_flow_free(ws_flow *flow);

#endif
