/* Shared by the files that turn `count`'s counters into a profile. */
#ifndef WS_ANALYSIS_COUNT_COUNTS_H
#define WS_ANALYSIS_COUNT_COUNTS_H

#include "analysis/analysis.h"
#include "plans/count.h"
#include "wasm/flow.h"

/* An instruction that can run. */
typedef struct ws_count_step {
    uint32_t offset, node;
    uint32_t place;   /* in ws_count_model.places; WS_NONE until it has had weight */
    uint32_t operand; /* a call's callee or type; the counter of a length that is not constant */
    uint16_t op;
    uint64_t length;        /* a constant one */
    uint64_t count, weight; /* over the whole recording */
} ws_count_step;

typedef struct ws_count_indirect {
    uint32_t step; /* WS_NONE if it cannot run */
    uint32_t table;
} ws_count_indirect;

/* An edge whose count follows from the others at `leaf`. */
typedef struct ws_count_derivation {
    uint32_t edge, leaf;
} ws_count_derivation;

/* One function that ran: how to read its counters, and their sums so far. */
typedef struct ws_count_model {
    uint32_t function; /* in the profile */
    uint32_t counters; /* how many it has */
    uint32_t node_count;
    WS_VEC(ws_edge) edges;
    ws_u32_vec edge_offsets; /* of each edge's instruction */
    ws_u32_vec counted;      /* the edge of each counter */
    WS_VEC(ws_count_derivation) derivations;
    WS_VEC(ws_count_step) steps; /* in order of offset */
    ws_u32_vec node_steps;       /* each node's first step; its others follow */
    ws_u32_vec sites;            /* the offset of each ws_count_is_site */
    WS_VEC(ws_count_indirect) indirects;
    /* Instructions with the same source frames share a location, so that there are few samples. */
    ws_u32_vec places;
    ws_map place_by_frames;
    ws_u64_vec edge_counts;
} ws_count_model;

typedef struct ws_count_module {
    const ws_loaded_module *loaded; /* NULL if it cannot be read */
    ws_count_plan plan;
    ws_weights weights;
    ws_count_model **models; /* for each function; NULL until it is needed */
    /* Calls through a table: from ws_pair(function, step) and then the callee, in the profile. */
    ws_map indirect_sites;
    WS_VEC(ws_map) indirect_calls;
    uint32_t deepest; /* of its contexts; the release that recorded it chose the limit */
    bool lost_trap, folded, overflowed;
    uint64_t unsplit; /* the weight of light contexts that were kept whole */
} ws_count_module;

/* Flow that a trap took out of the middle of a node, after the instruction at `offset` started. */
typedef struct ws_count_cut {
    uint64_t owner; /* ws_pair(function, the address of its context or 0) */
    uint32_t offset;
} ws_count_cut;

typedef WS_VEC(ws_count_cut) ws_count_cuts;

/* The reading of one instance's snapshot. */
typedef struct ws_count_reader {
    ws_analysis *analysis;
    ws_count_module *module;
    uint32_t instance;
    ws_buf snapshot;
    ws_count_cuts cuts; /* sorted by owner, then offset */

    /* Scratch space. */
    ws_body body;
    ws_flow flow;
    ws_u64_vec flows, balances, inflows, place_weights;
    ws_source_frames frames;
    bool crowded; /* the instance has too many contexts to split each by line */
} ws_count_reader;

/* NULL, with a warning, if the plan does not fit the function. */
ws_count_model *ws_count_model_of(ws_count_reader *reader, uint32_t func);
void ws_count_model_free(ws_count_model *model);
/* The step at an offset, or NULL. */
const ws_count_step *ws_count_step_at(const ws_count_model *model, uint32_t offset);

/* Adds one set of a function's counters, `model->counters` of them at `counters`, to its sums and
 * to the samples. `context` is as in ws_count_cut, and `caller` is the stack that called it. */
void ws_count_attribute(ws_count_reader *reader, ws_count_model *model, uint32_t func,
                        uint32_t context, const uint8_t *counters, uint32_t caller);

/* The frames of a trap that are in this module, innermost first. Release with WS_FREE. */
typedef struct ws_count_trap_frame {
    uint32_t func, offset;
    bool cuts;
} ws_count_trap_frame;

typedef WS_VEC(ws_count_trap_frame) ws_count_trap_frames;

ws_count_trap_frames ws_count_read_trap(ws_count_reader *reader, const ws_recorded_trap *trap);
void ws_count_sort_cuts(ws_count_cuts *cuts);

/* Reads the calling contexts of --stacks. `traps` are the instance's. */
void ws_count_read_contexts(ws_count_reader *reader, const ws_u32_vec *traps);

/* Notes the targets of the snapshot's indirect calls. */
void ws_count_read_targets(ws_count_reader *reader);
/* Adds a finished function's calls to the profile's edges. */
void ws_count_add_edges(ws_profile *profile, ws_count_module *module, uint32_t func);

/* Whether the finished functions agree on their calls of each other. Running out of stack upsets
 * that too, since it stops a call before its callee starts. */
bool ws_count_is_balanced(const ws_count_module *module);

/* Where the arena starts in the snapshot. */
size_t ws_count_arena_start(const ws_count_plan *plan);
/* The size of the link or context at `at` in the snapshot; 0 at the end, or after damage. */
size_t ws_count_arena_item(const ws_buf *snapshot, size_t at);

#endif
