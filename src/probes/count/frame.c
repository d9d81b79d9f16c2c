/* The code that follows calling contexts: see ws_count_frame. */
#include <stddef.h>

#include "format/count.h"
#include "probes/count/count.h"

static void restore_site(const ws_count_frame *frame, const ws_count *count, ws_emitter *e)
{
    ws_emit_get(e, frame->entry);
    ws_emit_index(e, WS_OP_GLOBAL_SET, count->site);
}

static void find_context(const ws_count_frame *frame, const ws_count *count, ws_emitter *e,
                         uint32_t func, uint32_t counters)
{
    uint32_t memory = count->probe->memory;
    ws_emit_index(e, WS_OP_GLOBAL_GET, count->site);
    if (frame->entry != WS_NONE)
        ws_emit_tee(e, frame->entry);
    ws_emit_mem(e, WS_OP_I32_LOAD, memory, offsetof(ws_count_site, callee));
    ws_emit_tee(e, frame->context);
    ws_emit_mem(e, WS_OP_I32_LOAD, memory, offsetof(ws_count_context, tag)); /* address 0 holds 0 */
    ws_emit_op_i32(e, WS_OP_I32_NE, func + 1);
    ws_emit_unlikely(e);
    ws_emit_index(e, WS_OP_GLOBAL_GET, count->site);
    ws_emit_i32(e, func + 1);
    ws_emit_i32(e, frame->sites);
    ws_emit_i32(e, (uint32_t)(sizeof(ws_count_context) + frame->sites * sizeof(ws_count_site) +
                              counters * sizeof(uint64_t)));
    ws_emit_call(e, count->enter);
    ws_emit_set(e, frame->context);
    ws_emit(e, WS_OP_END);
}

void ws_count_frame_open(ws_count_frame *frame, const ws_count *count, ws_emitter *e,
                         const ws_body *body, uint32_t counters)
{
    const ws_func *func = &body->module->funcs.items[body->func];
    *frame = (ws_count_frame){.context = ws_emit_local(e, WS_I32),
                              .entry = WS_NONE,
                              .func = body->func,
                              .place = {WS_NONE}};
    WS_EACH (insn, &body->insns)
        frame->sites += ws_count_is_site(insn);
    frame->restores =
        frame->sites && (func->exported || func->referenced || body->func == body->module->start ||
                         count->code.funcs[body->func].tail_called);
    /* Only JavaScript goes on after an exception has left the module. */
    frame->catches = frame->restores && func->exported && !count->plan.returns[body->func] &&
                     count->probe->request->host == WS_HOST_JS;
    if (frame->restores || count->code.funcs[body->func].makes_tail_calls)
        frame->entry = ws_emit_local(e, WS_I32);
    ws_count_resume(frame, count, e);
    find_context(frame, count, e, body->func, counters);
    if (frame->catches)
        frame->handler = ws_catch_all_open(e, &count->code, count->probe);
    if (frame->restores)
        ws_emit_body_block(e);
}

void ws_count_frame_before(ws_count_frame *frame, const ws_count *count, ws_emitter *e,
                           const ws_insn *insn)
{
    if (insn->op == WS_OP_RETURN && frame->restores)
        ws_count_suspend(frame, count, e);
    if (insn->op == WS_OP_CALL_INDIRECT && count->go &&
        ws_go_role_of(count->go, frame->func) == WS_GO_LOOP) {
        frame->next_site++;
        ws_emit_i32(e, count->loop_site);
        ws_emit_index(e, WS_OP_GLOBAL_SET, count->site);
    } else if (ws_count_is_site(insn)) {
        ws_emit_get(e, frame->context);
        ws_emit_op_i32(
            e, WS_OP_I32_ADD,
            (uint32_t)(sizeof(ws_count_context) + frame->next_site++ * sizeof(ws_count_site)));
        ws_emit_index(e, WS_OP_GLOBAL_SET, count->site);
    } else if (insn->op == WS_OP_UNREACHABLE) { /* a panic, which JavaScript may survive */
        ws_emit_i32(e, count->root);
        ws_emit_index(e, WS_OP_GLOBAL_SET, count->site);
    } else if (insn->op == WS_OP_RETURN ? frame->restores : ws_op_has(insn->op, WS_FLAG_CALLS)) {
        restore_site(frame, count, e); /* a tail call takes its caller's place */
    }
}

void ws_count_frame_close(const ws_count_frame *frame, const ws_count *count, ws_emitter *e)
{
    if (frame->catches) {
        ws_catch_all_handle(e, frame->handler);
        restore_site(frame, count, e);
        ws_catch_all_close(e, frame->handler);
    }
    if (frame->restores) {
        ws_count_suspend(frame, count, e);
        restore_site(frame, count, e);
    }
}
