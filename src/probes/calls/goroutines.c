/* Makes each of Go's goroutines a stack of calls, which last while it is suspended.
 *
 * A function that returns 1 notes that it is suspended, in place of its return. Go's loop notes the
 * goroutine that it goes on with, and how much of that one's stack is left. */
#include "probes/calls/tracer.h"

enum { LOOP_SITE = 1 << WS_CALLS_FORM_BITS }; /* no instruction has that offset */

static void set_global(ws_emitter *e, uint32_t global, uint32_t value)
{
    ws_emit_i32(e, value);
    ws_emit_index(e, WS_OP_GLOBAL_SET, global);
}

/* The operand is on the stack. */
static void note(const ws_calls_tracer *t, ws_emitter *e, ws_calls_note kind)
{
    ws_emit_i32(e, kind);
    ws_emit_call(e, t->note);
}

static void add_settle(ws_calls_tracer *t)
{
    ws_rewriter *rw = t->probe->rw;
    t->go.settle =
        ws_add_func(rw, ws_add_type(rw, WS_TYPES(WS_I32), WS_NO_TYPES), "wasmscope.goroutine");
    ws_emitter *e = ws_begin_func(rw, t->go.settle);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->go.ended);
    ws_emit_unlikely(e);
    ws_emit_i32(e, WS_GONE_WITH_GOROUTINE);
    note(t, e, WS_NOTE_GONE);
    set_global(e, t->go.ended, false);
    ws_emit(e, WS_OP_END);

    ws_emit_goroutine(e);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->go.running);
    ws_emit(e, WS_OP_I32_NE);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_goroutine(e);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->go.running);
    ws_emit_goroutine(e);
    note(t, e, WS_NOTE_SWITCH);
    ws_emit(e, WS_OP_END);

    ws_emit_go_depth(e);
    ws_emit_get(e, 0);
    ws_emit(e, WS_OP_I32_ADD);
    note(t, e, WS_NOTE_GONE);
    ws_end_func(e);
}

void ws_calls_follow_goroutines(ws_calls_tracer *t)
{
    if (!t->plan.goroutines)
        return;
    t->go.table = ws_probe_go(t->probe);
    t->go.running = ws_add_global(t->probe->rw, WS_I32, 0);
    t->go.ended = ws_add_global(t->probe->rw, WS_I32, 0);
    add_settle(t);
}

ws_go_place ws_calls_go_begin(const ws_calls_tracer *t, ws_emitter *e, uint32_t func)
{
    ws_go_role role = ws_go_role_of(t->go.table, func);
    if (role == WS_GO_ENDS)
        set_global(e, t->go.ended, true);
    if (!t->plan.traced[func] || (role != WS_GO_PLAIN && role != WS_GO_BOTTOM))
        return (ws_go_place){WS_NONE};
    ws_go_place place = ws_emit_go_place(e, t->go.table, func);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->site);
    ws_emit_op_i32(e, WS_OP_I32_EQ, LOOP_SITE);
    ws_emit_unlikely(e);
    ws_emit_get(e, place.depth);
    note(t, e, WS_NOTE_RESUME);
    ws_emit(e, WS_OP_END);
    return place;
}

void ws_calls_go_suspend(const ws_calls_tracer *t, ws_emitter *e, ws_go_place place, uint32_t level)
{
    uint32_t unwinds = ws_emit_scratch(e, WS_I32, 0);
    ws_emit_tee(e, unwinds);
    ws_emit_get(e, unwinds);
    ws_emit_unlikely(e);
    /* What runs on the system stack never resumes. */
    ws_emit_get(e, place.goroutine);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->go.running);
    ws_emit(e, WS_OP_I32_EQ);
    ws_emit_get(e, level);
    ws_emit_op_i32(e, WS_OP_I32_NE, WS_CALLS_SKIPPED);
    ws_emit(e, WS_OP_I32_AND);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_get(e, place.depth);
    note(t, e, WS_NOTE_SUSPEND);
    ws_emit_get(e, level);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->depth);
    ws_emit_get(e, unwinds);
    ws_emit(e, WS_OP_RETURN);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
}

void ws_calls_go_loop(const ws_calls_tracer *t, ws_emitter *e, const ws_body *body)
{
    ws_label end = ws_emit_body_block(e);
    WS_EACH (insn, &body->insns) {
        if (insn->op == WS_OP_CALL_INDIRECT) {
            /* A function that starts again has the very depth at which it began. */
            ws_emit_i32(e, WS_GO_WORD | WS_GONE_BY_PANIC);
            ws_emit_call(e, t->go.settle);
            set_global(e, t->site, LOOP_SITE);
        }
        if (insn->op == WS_OP_RETURN)
            ws_emit_br(e, WS_OP_BR, end);
        else
            ws_emit_original(e, insn);
    }
    /* To pause, Go drops the frames that the host's call had made. */
    set_global(e, t->site, 0);
    ws_emit_i32(e, WS_GONE_BY_RETURN);
    ws_emit_call(e, t->go.settle);
}
