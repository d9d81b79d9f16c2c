#include "probes/kit/survey.h"

#include "wasm/skim.h"

typedef struct job {
    ws_code_survey *survey;
    ws_body_visitor *visit;
    void *context;
} job;

static void raise_flag(bool *flag)
{
    __atomic_store_n(flag, true, __ATOMIC_RELAXED);
}

static bool survey_body(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    const job *j = context;
    ws_func_uses *funcs = j->survey->funcs;
    bool indirect = false, tail = false;
    WS_EACH (insn, &body->insns) {
        if (insn->op == WS_OP_REF_FUNC)
            raise_flag(&funcs[insn->index].in_table);
        else if (insn->op == WS_OP_RETURN_CALL)
            raise_flag(&funcs[insn->index].tail_called);
        tail |= ws_is_tail_call(insn);
        indirect |= ws_op_has(insn->op, WS_FLAG_CALLS) && ws_insn_info(insn)->imm != WS_IMM_FUNC;
    }
    if (indirect)
        raise_flag(&j->survey->calls_indirectly);
    funcs[body->func].makes_tail_calls = tail;
    /* The opcode table lists return_call_ref under another feature. */
    uint32_t features = body->features | (uint32_t)tail << WS_FEATURE_TAIL_CALL;
    __atomic_fetch_or(&j->survey->features, features, __ATOMIC_RELAXED);
    return !j->visit || j->visit(j->context, body, worker, err);
}

bool ws_survey_code(ws_code_survey *survey, const ws_module *module, ws_body_visitor *visit,
                    void *context, ws_error *err)
{
    *survey = (ws_code_survey){.funcs = ws_alloc(module->funcs.len, sizeof *survey->funcs)};
    for (size_t func = 0; func < module->funcs.len; func++)
        survey->funcs[func].in_table = module->funcs.items[func].referenced;
    return ws_module_skim(module, survey_body, &(job){survey, visit, context}, err);
}

bool ws_is_exit(const ws_module *module, uint32_t func)
{
    if (func >= module->imported[WS_FUNC])
        return false;
    const ws_import *import = &module->imports.items[module->funcs.items[func].import];
    return ws_str_is(import->name, "proc_exit") || ws_str_starts(import->module, "wasi:cli/exit") ||
           (ws_str_is(import->module, "env") &&
            (ws_str_is(import->name, "exit") || ws_str_is(import->name, "_exit")));
}
