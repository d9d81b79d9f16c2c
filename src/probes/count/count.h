/* Shared by the files of the `count` pass.
 *
 * Only the edges outside a spanning tree of each function's flow graph get a counter; analysis
 * derives the rest, since what enters a node leaves it. */
#ifndef WS_PROBES_COUNT_COUNT_H
#define WS_PROBES_COUNT_COUNT_H

#include "os/parallel.h"
#include "plans/count.h"
#include "probes/kit/catch_all.h"
#include "probes/kit/goroutines.h"
#include "wasm/flow.h"

/* What a first look at a function finds. */
typedef struct ws_count_survey {
    uint32_t counters; /* no fewer than it needs */
    uint32_t indirects;
} ws_count_survey;

/* Scratch space for choosing one function's counted edges. */
typedef struct ws_count_placement {
    ws_flow flow;
    ws_u32_vec counters; /* for each edge, or WS_NONE */
    uint32_t counted;

    WS_VEC(float) frequencies;
    WS_VEC(uint8_t) fates;
    ws_u64_vec order, sorted;
    ws_u32_vec parents;
} ws_count_placement;

/* The counters to bump around one instruction, or WS_NONE. */
typedef struct ws_count_marks {
    uint32_t before, after, branch;
} ws_count_marks;

typedef struct ws_count_worker {
    ws_count_placement placement;
    WS_VEC(ws_count_marks) marks;
    ws_buf edges;
    ws_arena arena; /* holds ws_count_func.edges */
} ws_count_worker;

typedef struct ws_count {
    ws_probe *probe;
    ws_count_plan plan;
    ws_count_survey *surveys;
    ws_code_survey code;

    uint32_t first_global;    /* with a single memory: counter 0 */
    uint32_t bump;            /* function (base, offset): adds 1 to a counter, for huge bodies */
    uint32_t retarget, enter; /* functions of the run-time */
    uint32_t site, root;      /* with --stacks: a global, and its first value */
    const ws_go_table *go;    /* NULL unless it is Go with --stacks */
    uint32_t suspend, resume; /* functions of the run-time */
    uint32_t loop_site;       /* the value of `site` when Go's loop calls a function */
    ws_count_worker workers[WS_MAX_WORKERS];
} ws_count;

/* Fills in the surveys, and the plan's `returns` and `tables_written`. */
bool ws_count_survey_module(ws_count *count, ws_error *err);

/* Builds the flow graph, and numbers the edges that get a counter. */
void ws_count_place(ws_count_placement *placement, const ws_body *body, const bool *returns);
void ws_count_placement_free(ws_count_placement *placement);

/* A ws_body_rewriter over a ws_count. */
bool ws_count_rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker,
                      ws_error *err);

/* Keeps track of the calling context in one function, for --stacks.
 *
 * A caller points the `site` global at one of its context's sites, and the callee finds its own
 * context there. Nothing is undone on return, so exceptions and tail calls need no care. Only a
 * function that the host may call puts the global back, for the host's next call. */
typedef struct ws_count_frame {
    uint32_t context; /* local */
    uint32_t entry;   /* local: the site that it was called from; WS_NONE if not needed */
    uint32_t func, sites, next_site;
    ws_go_place place; /* its `goroutine` is WS_NONE unless Go may resume the function */
    bool restores, catches;
    ws_catch_all handler;
} ws_count_frame;

void ws_count_frame_open(ws_count_frame *frame, const ws_count *count, ws_emitter *e,
                         const ws_body *body, uint32_t counters);
void ws_count_frame_before(ws_count_frame *frame, const ws_count *count, ws_emitter *e,
                           const ws_insn *insn);
void ws_count_frame_close(const ws_count_frame *frame, const ws_count *count, ws_emitter *e);

/* goroutines.c. They emit code for a function's entry, and for its result on the stack. */
void ws_count_resume(ws_count_frame *frame, const ws_count *count, ws_emitter *e);
void ws_count_suspend(const ws_count_frame *frame, const ws_count *count, ws_emitter *e);

#endif
