/* Finds where a trap stopped each frame in the middle of a node. */
#include "analysis/count/counts.h"

static bool cuts_node(ws_count_reader *reader, const ws_count_step *step, bool innermost)
{
    if (step->op == WS_OP_CALL) /* any other call had left its node already */
        return reader->module->plan.returns[step->operand];
    return innermost && ws_op_has(step->op, WS_FLAG_TRAPS) &&
           !ws_op_has(step->op, WS_FLAG_CALLS | WS_FLAG_STOPS);
}

ws_count_trap_frames ws_count_read_trap(ws_count_reader *reader, const ws_recorded_trap *trap)
{
    const ws_loaded_module *loaded = reader->module->loaded;
    ws_count_trap_frames frames = {0};
    for (size_t i = 0; i < trap->frame_count; i++) {
        if (trap->frames[i].module != loaded->index)
            continue;
        uint32_t offset = ws_original_offset(loaded, trap->frames[i].offset);
        uint32_t func = ws_module_func_at(loaded->module, offset);
        const ws_count_model *model = func == WS_NONE ? NULL : ws_count_model_of(reader, func);
        /* With no step, the stack ran out before the function started. */
        const ws_count_step *step = model ? ws_count_step_at(model, offset) : NULL;
        if (step)
            WS_PUSH(&frames, (ws_count_trap_frame){func, offset, cuts_node(reader, step, i == 0)});
    }
    return frames;
}

static int by_owner(const void *left, const void *right)
{
    const ws_count_cut *a = left, *b = right;
    return a->owner != b->owner ? WS_ORDER(a->owner, b->owner) : WS_ORDER(a->offset, b->offset);
}

void ws_count_sort_cuts(ws_count_cuts *cuts)
{
    WS_SORT(cuts, by_owner);
}
