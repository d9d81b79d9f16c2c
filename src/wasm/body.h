/* A function's code, decoded and validated, with the types of every operand. */
#ifndef WS_WASM_BODY_H
#define WS_WASM_BODY_H

#include "wasm/insn.h"
#include "wasm/module.h"

/* A zeroed ws_body is ready to use, and reading into it again reuses its memory. */
typedef struct ws_body {
    const ws_module *module;
    uint32_t func;
    ws_u32_vec locals;     /* ws_type of each, parameters first */
    WS_VEC(ws_insn) insns; /* up to and including the last `end` */
    ws_branch_vec branches;
    ws_u32_vec types;
    /* Ascending positions. All that lies between two is plain: locals, constants, `drop`, `select`,
     * arithmetic, and loads and stores of memory 0. */
    ws_u32_vec landmarks;
    uint32_t max_height; /* of the operand stack */
    uint32_t features;   /* 1 << ws_feature, for each that its instructions use */
    struct ws_validator *validator;
} ws_body;

/* `func` must not be an import. The error reads "offset 0x...: cause in function N". */
bool ws_body_read(ws_body *body, const ws_module *module, uint32_t func, ws_error *err);
void ws_body_free(ws_body *body);

/* The operands that the validation rule pops, deepest first, and the results that it pushes. So a
 * br_if lists its label's values in both, and a block its parameters. Both are as they were on the
 * stack: an operand may have a subtype of what the instruction asks for. */
static inline ws_types ws_insn_inputs(const ws_body *body, const ws_insn *insn)
{
    return (ws_types){body->types.items + insn->types, insn->pops};
}

static inline ws_types ws_insn_outputs(const ws_body *body, const ws_insn *insn)
{
    return (ws_types){body->types.items + insn->types + insn->pops, insn->pushes};
}

/* The position of the instruction that holds a file offset, or WS_NONE. */
uint32_t ws_body_find(const ws_body *body, uint32_t offset);

/* Reads every body and calls `visit` (which may be NULL), on all cores: see ws_parallel for
 * `worker`. The body lasts until `visit` returns. The error is that of the first bad function. */
typedef bool ws_body_visitor(void *context, const ws_body *body, size_t worker, ws_error *err);
typedef bool ws_body_reader(ws_body *body, const ws_module *module, uint32_t func, ws_error *err);
bool ws_module_walk(const ws_module *module, ws_body_reader *read, ws_body_visitor *visit,
                    void *context, ws_error *err);

static inline bool ws_module_each_body(const ws_module *module, ws_body_visitor *visit,
                                       void *context, ws_error *err)
{
    return ws_module_walk(module, ws_body_read, visit, context, err);
}

static inline bool ws_module_validate(const ws_module *module, ws_error *err)
{
    return ws_module_each_body(module, NULL, NULL, err);
}

#endif
