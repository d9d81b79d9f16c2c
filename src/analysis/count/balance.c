/* Notices traps that no host saw.
 *
 * Each function's counts are derived on their own, so functions can be checked against each other:
 * one that only direct calls reach starts as often as it is called, and returns as often as those
 * calls resume. A trap inside it leaves one of the two wrong. */
#include "analysis/count/counts.h"

typedef struct tally {
    uint64_t entries, returns; /* the function's own figures, less its callers' */
    bool unknown;
} tally;

static void tally_function(tally *tallies, const ws_count_model *model, uint32_t func)
{
    tallies[func].entries += model->edge_counts.items[0];
    for (size_t i = 0; i < model->edges.len; i++) {
        const ws_edge *edge = &model->edges.items[i];
        const ws_count_step *step = ws_count_step_at(model, model->edge_offsets.items[i]);
        if (edge->kind == WS_EDGE_RESUME && step->op == WS_OP_CALL)
            tallies[step->operand].returns -= model->edge_counts.items[i];
        else if (edge->to == WS_FLOW_OUTSIDE && edge->kind != WS_EDGE_CALL &&
                 edge->kind != WS_EDGE_ABORT)
            tallies[func].returns += model->edge_counts.items[i];
    }
    WS_EACH (step, &model->steps) {
        if (step->op == WS_OP_CALL)
            tallies[step->operand].entries -= step->count;
        if (step->op == WS_OP_RETURN_CALL)
            tallies[step->operand].unknown = true;
        /* A tail call, or a handler that names the function's own label, returns without an edge.
         */
        tallies[func].unknown |=
            step->op == WS_OP_TRY_TABLE ||
            (ws_op_has(step->op, WS_FLAG_CALLS) && ws_op_has(step->op, WS_FLAG_STOPS));
    }
}

bool ws_count_is_balanced(const ws_count_module *module)
{
    const ws_module *code = module->loaded->module;
    tally *tallies = ws_alloc(code->funcs.len, sizeof *tallies);
    for (uint32_t func = 0; func < code->funcs.len; func++) {
        if (module->models[func] && module->models[func]->function != WS_NONE)
            tally_function(tallies, module->models[func], func);
    }
    bool balanced = true;
    for (uint32_t func = code->imported[WS_FUNC]; func < code->funcs.len; func++) {
        const ws_func *own = &code->funcs.items[func];
        if (!own->exported && !own->referenced && func != code->start && !tallies[func].unknown)
            balanced &=
                !tallies[func].entries && (module->plan.returns[func] || !tallies[func].returns);
    }
    free(tallies);
    return balanced;
}
