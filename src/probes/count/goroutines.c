/* With --stacks, keeps the calling contexts of Go's goroutines.
 *
 * A function that returns 1, to be suspended, notes the site that had called it under its place on
 * the goroutine's stack. It takes that site back when the loop calls it again. */
#include "probes/count/count.h"

static void push_place(const ws_count_frame *frame, ws_emitter *e)
{
    ws_emit_get(e, frame->place.goroutine);
    ws_emit_get(e, frame->place.depth);
    ws_emit_i32(e, frame->func);
}

void ws_count_resume(ws_count_frame *frame, const ws_count *count, ws_emitter *e)
{
    if (!count->go || ws_go_role_of(count->go, frame->func) < WS_GO_PLAIN)
        return;
    frame->place = ws_emit_go_place(e, count->go, frame->func);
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
    if (frame->place.goroutine == WS_NONE)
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
