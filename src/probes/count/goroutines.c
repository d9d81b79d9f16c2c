/* With --stacks, keeps the calling contexts of Go's goroutines.
 *
 * To switch goroutines, every function on the wasm stack returns 1. Later a loop calls each again,
 * one at a time, where it left off. So a function that returns 1 notes the site that had called it,
 * under its place on the goroutine's stack, and takes that site back when the loop calls it. */
#include "probes/count/count.h"
#include "symbols/go_table.h"

enum { STACK_TOP = 8 }; /* the offset of stack.hi in a goroutine */

void ws_count_find_goroutines(ws_count *count)
{
    const ws_module *module = count->probe->module;
    ws_symbols *symbols = count->probe->request->symbols;
    const ws_go_table *go = symbols && count->plan.stacks ? ws_symbols_go(symbols) : NULL;
    if (!go)
        return;
    count->go_frames = ws_alloc(module->funcs.len, sizeof *count->go_frames);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        const ws_type_def *type = ws_func_type(module, func);
        if (ws_str_starts(ws_go_name(go, func), "wasm_pc_f_loop"))
            count->go_frames[func].is_loop = true;
        else if (ws_go_number(go, func) != WS_NONE && ws_is_go_signature(type))
            count->go_frames[func] = (ws_count_go_frame){true, false, ws_go_frame_size(go, func)};
    }
}

static void push_place(const ws_count_frame *frame, ws_emitter *e)
{
    ws_emit_get(e, frame->goroutine);
    ws_emit_get(e, frame->depth);
    ws_emit_i32(e, frame->func);
}

void ws_count_resume(ws_count_frame *frame, const ws_count *count, ws_emitter *e)
{
    if (!count->go_frames || !count->go_frames[frame->func].can_resume)
        return;
    frame->goroutine = ws_emit_local(e, WS_I32);
    frame->depth = ws_emit_local(e, WS_I32);
    /* Stacks move as they grow, so the place counts from the top. A function that resumes has its
     * frame already; its parameter is then not 0. */
    ws_emit_index(e, WS_OP_GLOBAL_GET, WS_GO_G);
    ws_emit(e, WS_OP_I32_WRAP_I64);
    ws_emit_tee(e, frame->goroutine);
    ws_emit_mem(e, WS_OP_I32_LOAD, 0, STACK_TOP);
    ws_emit_index(e, WS_OP_GLOBAL_GET, WS_GO_SP);
    ws_emit(e, WS_OP_I32_SUB);
    ws_emit_i32(e, 0);
    ws_emit_i32(e, count->go_frames[frame->func].size);
    ws_emit_get(e, 0);
    ws_emit(e, WS_OP_SELECT);
    ws_emit(e, WS_OP_I32_ADD);
    ws_emit_set(e, frame->depth);

    ws_emit_index(e, WS_OP_GLOBAL_GET, count->site);
    ws_emit_op_i32(e, WS_OP_I32_EQ, count->loop_site);
    ws_emit_unlikely(e);
    push_place(frame, e);
    ws_emit_call(e, count->resume);
    ws_emit_index(e, WS_OP_GLOBAL_SET, count->site);
    ws_emit(e, WS_OP_END);
}

void ws_count_suspend(const ws_count_frame *frame, const ws_count *count, ws_emitter *e)
{
    if (frame->goroutine == WS_NONE)
        return;
    uint32_t unwinds = ws_emit_scratch(e, WS_I32, 0);
    ws_emit_tee(e, unwinds);
    ws_emit_get(e, unwinds);
    ws_emit_unlikely(e);
    push_place(frame, e);
    ws_emit_get(e, frame->entry);
    ws_emit_call(e, count->suspend);
    ws_emit(e, WS_OP_END);
}
