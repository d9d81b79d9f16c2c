/* What a pass must know of all of a module's code before it rewrites any. */
#ifndef WS_PROBES_KIT_SURVEY_H
#define WS_PROBES_KIT_SURVEY_H

#include "wasm/body.h"

typedef struct ws_func_uses {
    bool makes_tail_calls;
    bool tail_called; /* by a return_call */
    bool in_table;    /* a reference to it exists */
} ws_func_uses;

typedef struct ws_code_survey {
    uint32_t features; /* as ws_body.features, of all bodies */
    bool calls_indirectly;
    ws_func_uses *funcs; /* imports included; release it with free */
} ws_code_survey;

/* Skims every body (wasm/skim.h), and shows each to `visit` too unless that is NULL. Free `funcs`
 * whether or not this succeeds. */
bool ws_survey_code(ws_code_survey *survey, const ws_module *module, ws_body_visitor *visit,
                    void *context, ws_error *err);

static inline bool ws_code_uses(const ws_code_survey *survey, ws_feature feature)
{
    return survey->features >> feature & 1;
}

static inline bool ws_is_tail_call(const ws_insn *insn)
{
    return ws_op_has(insn->op, WS_FLAG_CALLS) && ws_op_has(insn->op, WS_FLAG_STOPS);
}

/* Whether `func` is an import that ends the program: WASI's, or Emscripten's. Under JavaScript it
 * does so with an exception. */
bool ws_is_exit(const ws_module *module, uint32_t func);

#endif
