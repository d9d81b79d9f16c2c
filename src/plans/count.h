/* Where the `count` pass put its counters. docs/formats/count.md has the encoding. */
#ifndef WS_PLANS_COUNT_H
#define WS_PLANS_COUNT_H

#include "plans/weights.h"
#include "wasm/body.h"

enum { WS_COUNT_REGION = 0 };

/* A function's counters are one for each counted edge, then one for each length that is not a
 * constant. They lie in each of its contexts with --stacks, and else at `first_counter`. */
typedef struct ws_count_func {
    uint32_t first_counter;
    uint32_t first_indirect; /* the number of indirect calls in the functions before it */
    ws_bytes edges;          /* the counted ones, ascending, as ULEB differences */
} ws_count_func;

/* The value of a global that places an element segment, saved in a counter. */
typedef struct ws_count_base {
    uint32_t global, counter;
} ws_count_base;

typedef struct ws_count_plan {
    bool stacks;
    ws_str weights;     /* for ws_weights_parse */
    uint32_t address;   /* of the region */
    uint32_t counters;  /* flat ones */
    uint32_t indirects; /* 0 if their targets are not counted */
    WS_VEC(ws_count_base) bases;
    bool *tables_written; /* for each table: some instruction changes it */
    bool *returns;        /* for each function: see ws_flow_build */
    ws_count_func *funcs;
} ws_count_plan;

/* Allocates the arrays. */
void ws_count_plan_init(ws_count_plan *plan, const ws_module *module);
void ws_count_plan_write(const ws_count_plan *plan, const ws_module *module, ws_buf *out);
/* Borrows `bytes`. Free the plan whether or not this succeeds. */
bool ws_count_plan_read(ws_count_plan *plan, const ws_module *module, ws_bytes bytes);
void ws_count_plan_free(ws_count_plan *plan);

/* The instructions that have state of their own, which is numbered in their order. */

static inline bool ws_count_is_site(const ws_insn *insn)
{
    return !insn->dead && ws_op_has(insn->op, WS_FLAG_CALLS) && !ws_op_has(insn->op, WS_FLAG_STOPS);
}

static inline bool ws_count_is_indirect(const ws_insn *insn)
{
    return !insn->dead && ws_insn_info(insn)->imm == WS_IMM_TYPE_TABLE;
}

/* A live one has operands, so something comes before it. */
static inline bool ws_count_has_length(const ws_insn *insn)
{
    return !insn->dead && ws_has_length(insn->op) && insn[-1].op != WS_OP_I32_CONST &&
           insn[-1].op != WS_OP_I64_CONST;
}

#endif
