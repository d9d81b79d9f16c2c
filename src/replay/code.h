/* A function as the decoder runs it: markers removed, and branches resolved. */
#ifndef WS_REPLAY_CODE_H
#define WS_REPLAY_CODE_H

#include "plans/trace.h"

/* The most common instructions stand for themselves, by their ws_op. These stand for the rest. */
enum {
#define FUSED(first, second) WS_DO_##first##_##second,
    WS_DO_BREAK = WS_OP_COUNT, /* put in for a moment, to stop before a step */
#include "replay/fused.def"
#undef FUSED
    WS_DO_VECTOR_GET, /* local.get, local.set and local.tee of a v128 */
    WS_DO_VECTOR_SET,
    WS_DO_VECTOR_TEE,
    WS_DO_VECTOR,        /* SIMD that touches no memory */
    WS_DO_VECTOR_ACCESS, /* SIMD that does */
    WS_DO_ATOMIC,
    WS_DO_CONTROL, /* calls, returns, throws, and branches that move values */
    WS_DO_STORAGE, /* bulk memory, tables, references, and all that logs its result */

    /* From here on, they are no steps. */
    WS_DO_TICK,
    WS_DO_JUMP,
    WS_DO_LEAVE, /* the function's last `end` */
    WS_DO_CHECK, /* of the results before it, under --all-values */
    WS_DO_COUNT
};

/* Steps are counted by the *run*: ops of the inner loop, up to and including a branch. */
typedef struct ws_code_op {
    uint16_t action; /* a ws_op, or one of the above */
    uint16_t op;     /* ws_op */
    /* A local, global or memory; the op that a plain branch goes to; a br_table's first target; or
     * for the actions from WS_DO_VECTOR to WS_DO_STORAGE, and for a check, its ws_code_detail. */
    uint32_t a;
    /* A constant or an address's offset; a br_table's last label; or how often a plain branch
     * jumped. */
    uint64_t b;
    uint32_t offset; /* in the original file */
    uint32_t run;    /* the steps from here to the end of its run */
    /* How much more often it ran than the op before it, modulo 2^64; or, after a branch or an op
     * that is in no run, how often it ran. */
    uint64_t hits;
} ws_code_op;

typedef struct ws_code_target {
    uint32_t to;     /* an op */
    uint32_t height; /* where its values go, counted from the frame's first local */
    bool moves;      /* they are not there already */
    ws_types types;
    uint64_t taken;
} ws_code_target;

typedef struct ws_code_detail {
    ws_insn insn;
    ws_types outputs;
    uint32_t target;  /* of a branch */
    ws_type nan_type; /* as ws_trace_nan_type */
} ws_code_detail;

/* A clause of a try_table, or a catch. Sorted by site and clause. */
typedef struct ws_code_handler {
    uint32_t site, clause;
    uint32_t begin, end; /* the offsets that it guards */
    uint32_t target;
    bool has_ref; /* the last of the target's values is the exception */
} ws_code_handler;

/* A `try` that ends with `delegate`: what is thrown in it passes over the handlers of the blocks
 * that open after the offset `resumes`. */
typedef struct ws_code_delegation {
    uint32_t begin, end, resumes;
} ws_code_delegation;

typedef struct ws_code {
    uint32_t param_count, local_count, max_height;
    ws_types results;
    WS_VEC(ws_code_op) ops;
    WS_VEC(ws_code_target) targets;
    WS_VEC(ws_code_detail) details;
    WS_VEC(ws_code_handler) handlers;
    WS_VEC(ws_code_delegation) delegations; /* inner ones first */
    uint64_t calls;
    ws_body *body; /* read again when a row or a frame first needs it */
} ws_code;

/* The result borrows from `arena`. */
ws_code *ws_code_new(const ws_body *body, const ws_trace_plan *plan, ws_arena *arena);
/* Accepts NULL. */
void ws_code_free(ws_code *code);
/* NULL if there is none. */
const ws_code_handler *ws_code_handler_at(const ws_code *code, uint64_t site, uint64_t clause);
/* Whether an exception from the instruction at `offset` comes to the handler. */
bool ws_code_guards(const ws_code *code, const ws_code_handler *handler, uint32_t offset);

/* Turns each op's `hits` into a plain count. The code must not run afterwards. */
void ws_code_sum_hits(ws_code *code);

static inline bool ws_code_is_in_run(const ws_code_op *op)
{
    return op->action < WS_DO_CONTROL || op->action == WS_DO_TICK || op->action == WS_DO_JUMP;
}

/* Takes back the count of a run from this op on, and returns the steps that are thereby unused. */
static inline uint32_t ws_code_leave_run(ws_code_op *op)
{
    op->hits--;
    return op->run;
}

static inline bool ws_code_is_step(const ws_code_op *op)
{
    return op->action < WS_DO_TICK;
}

#endif
