/* Keeps the checker's calls in step with the machine's frames, wherever the log has a say. The
 * machine's slots only carry values to it and back. */
#include "deep/checker.h"
#include "wasm/layout.h"

enum { MOST_CALLS = 1 << 24 };
#define MOST_CELL_BYTES (UINT64_C(1) << 31)

static uint32_t find_op(const ws_code *code, uint32_t site, unsigned action)
{
    size_t at = WS_COUNT_WHILE(op, code->ops.items, code->ops.len, op->offset < site);
    while (action && code->ops.items[at].action != action)
        at++;
    return (uint32_t)at;
}

static void give_frames(ws_checker *c)
{
    ws_machine *m = &c->m;
    for (size_t i = m->frames.len - 1; i < c->calls.len; i++) {
        const ws_call *call = &c->calls.items[i];
        if (i == m->frames.len)
            WS_PUSH(&m->frames, (ws_activation){.kind = WS_IN_CODE,
                                                .func = call->func->index,
                                                .type = call->func->type,
                                                .level = m->r.level,
                                                .context = WS_NONE});
        m->frames.items[i].op = call->pc->to;
    }
}

static void give_values(ws_checker *c, const uint8_t *cells, ws_types types)
{
    ws_machine *m = &c->m;
    uint32_t base = WS_LAST(&m->frames).base;
    if (!ws_machine_reserve(m, (uint64_t)base + types.len + 2))
        return;
    for (size_t i = 0; i < types.len; cells += ws_cell_size(types.items[i++])) {
        const ws_cell *cell = (const ws_cell *)cells;
        m->slots.items[base + i] =
            (ws_slot){cell->bits, types.items[i] == WS_V128 ? cell->high : 0};
    }
    m->r.top = base + (uint32_t)types.len;
}

void ws_deep_hand_over(ws_checker *c, unsigned action, const uint8_t *cells, ws_types types)
{
    const ws_call *call = ws_top_call(c);
    give_frames(c);
    WS_LAST(&c->m.frames).op = find_op(c->m.code[call->func->index], call->pc->site, action);
    c->m.r.step = c->step_base + call->pc->step;
    give_values(c, cells, types);
}

/* With `known`, a value that the cell holds already keeps its shadow. */
static void take_values(const ws_slot *slots, uint8_t *cells, ws_types types, bool known)
{
    for (size_t i = 0; i < types.len; cells += ws_cell_size(types.items[i++])) {
        ws_cell value = {slots[i].bits, .high = slots[i].high};
        if (!known || ws_cell_at(cells, 0)->bits != value.bits)
            memcpy(cells, &value, ws_cell_size(types.items[i]));
    }
}

void ws_deep_take_back(ws_checker *c, uint8_t *cells, ws_types types)
{
    take_values(c->m.slots.items + c->m.r.top - types.len, cells, types, false);
}

bool ws_deep_reserve(ws_checker *c, uint64_t end)
{
    if (end > MOST_CELL_BYTES || c->calls.len >= MOST_CALLS) {
        ws_machine_fail(&c->m, "the call stack is deeper than --deep can follow");
        return false;
    }
    /* A cell is sometimes read whole, whatever its size. */
    if (end + WS_VECTOR_CELL > c->cells.len)
        WS_RESIZE(&c->cells, WS_MAX(end + WS_VECTOR_CELL, 2 * c->cells.len));
    WS_RESERVE(&c->calls, c->calls.len + 1);
    return true;
}

static const ws_type_def *type_of(const ws_checker *c, const ws_activation *frame)
{
    return &c->m.module->types.items[frame->type];
}

/* Adds the call for the machine's next frame, whose arguments are at `cells`. */
static bool push_call(ws_checker *c, uint32_t cells)
{
    const ws_activation *frame = &c->m.frames.items[c->calls.len];
    ws_call call = {.cells = cells};
    if (frame->kind == WS_IN_CODE) {
        call.func =
            c->funcs[frame->func] ? c->funcs[frame->func] : ws_deep_translate(c, frame->func);
        if (!call.func || !ws_deep_reserve(c, (uint64_t)cells + call.func->cell_bytes))
            return false;
        call.pc = call.func->ops.items;
        call.flags = !c->calls.len || !ws_top_call(c)->func ? WS_CALL_BY_MACHINE : 0;
        memset(c->cells.items + cells + call.func->param_bytes, 0,
               call.func->local_bytes - call.func->param_bytes);
        c->step_base = c->m.r.step;
    } else {
        const ws_type_def *type = type_of(c, frame);
        call.cell_bytes = WS_MAX(ws_cells_size(type->params), ws_cells_size(type->results));
        if (!ws_deep_reserve(c, (uint64_t)cells + call.cell_bytes))
            return false;
    }
    WS_PUSH(&c->calls, call);
    return true;
}

/* The program may end here, and the host go on to call the module. */
static void note_exit(ws_checker *c)
{
    c->exit_stack = ws_deep_stack(c);
    ws_deep_root_locals(c);
}

/* For calls that an exception or a trap has ended. */
static void drop_calls(ws_checker *c, size_t keep)
{
    if (keep >= c->calls.len)
        return;
    if (!keep && !c->in_library_call)
        note_exit(c);
    ws_deep_leave_hooked(c, keep, NULL);
    ws_frames_end(c, keep, WS_DEAD);
    for (; c->calls.len > keep; c->calls.len--)
        if (ws_top_call(c)->flags & WS_CALL_BY_HOST)
            ws_host_left(c, c->calls.len - 1, false);
}

/* The new call takes the place of the old one, and answers to the same caller. */
static ws_call replace_call(ws_checker *c, uint32_t arguments, uint32_t bytes)
{
    ws_call old = *ws_top_call(c);
    memmove(ws_cells_of(c, &old), ws_cells_of(c, &old) + arguments, bytes);
    ws_frames_end(c, --c->calls.len, WS_DEAD);
    return old;
}

void ws_deep_transfer(ws_checker *c, const ws_deep_op *op)
{
    ws_machine *m = &c->m;
    ws_call old = *ws_top_call(c);
    const ws_deep_detail *detail = &old.func->details.items[op->imm];
    uint8_t *cells = ws_cells_of(c, &old);
    bool by_table = ws_insn_info(&detail->insn)->imm == WS_IMM_TYPE_TABLE;
    if (by_table && ws_undefined(ws_cell_at(cells, op->b)->first))
        ws_deep_undefined(c, ws_cell_at(cells, op->b)->first, WS_USE_ADDRESS, NULL);
    ws_deep_hand_over(c, 0, cells + op->a, detail->inputs);
    if (m->phase == WS_RUNNING)
        ws_machine_handle(m, WS_PAUSE_OTHER);
    if (m->phase == WS_OVER || m->phase == WS_UNWINDING)
        return;
    bool is_tail = ws_op_has(op->op, WS_FLAG_STOPS);
    if (is_tail)
        old = replace_call(c, op->a, ws_cells_size(detail->inputs));
    size_t first = c->calls.len;
    while (c->calls.len < m->frames.len)
        if (!push_call(c, old.cells + (is_tail ? 0 : op->a)))
            return;
    if (is_tail && m->phase == WS_RUNNING) {
        c->calls.items[first].flags |= old.flags & (WS_CALL_HOOKED | WS_CALL_BY_HOST);
        c->calls.items[first].entry_pointer = old.entry_pointer;
    } else if (is_tail) {
        ws_deep_leave_hooked(c, first, NULL);
    }
    if (m->phase == WS_WAITING && c->calls.len > first)
        ws_host_called(c, WS_LAST(&m->frames).func, type_of(c, &WS_LAST(&m->frames))->params);
    else if (m->phase == WS_WAITING)
        ws_host_called_unseen(c, ws_cells_of(c, &old), detail->inputs);
}

static void resume(ws_checker *c, uint64_t step)
{
    ws_call *call = ws_top_call(c);
    c->step_base = step - (call->pc->step + 1);
    call->pc++;
}

void ws_deep_return(ws_checker *c)
{
    ws_machine *m = &c->m;
    ws_call *call = ws_top_call(c);
    size_t position = c->calls.len - 1;
    uint64_t step = c->step_base + call->pc->step;
    if (call->flags & WS_CALL_HOOKED)
        ws_deep_leave_hooked(c, position, ws_cell_at(ws_cells_of(c, call), 0));
    if (call->flags & WS_CALL_BY_HOST)
        ws_host_resumed(c);
    /* Asyncify returns from a function that it will enter again, and keeps its frame. */
    if (call->flags & WS_CALL_OWNS)
        ws_frames_end(c, position,
                      call->low && ws_stack_pointer(c) <= call->low ? WS_FORGIVEN : WS_DEAD);
    if (call->flags & WS_CALL_BY_HOST)
        ws_host_left(c, position, true);
    if (!(call->flags & WS_CALL_BY_MACHINE)) {
        c->calls.len = position;
        m->frames.len = WS_MIN(m->frames.len, position);
        resume(c, step);
        return;
    }
    give_values(c, ws_cells_of(c, call), m->code[call->func->index]->results);
    m->r.step = step;
    if (m->phase == WS_OVER)
        return;
    ws_machine_leave(m);
    c->calls.len = position;
    if (position && call[-1].cells == call->cells && !(call->flags & WS_CALL_BY_HOST))
        call[-1].flags |= WS_CALL_ANSWERED;
}

/* ---- What follows each record from the host's side. ---- */

static void after_entry(ws_checker *c)
{
    const ws_activation *frame = &WS_LAST(&c->m.frames);
    drop_calls(c, c->m.frames.len - 1);
    if (c->calls.len)
        ws_top_call(c)->flags &= ~(uint32_t)WS_CALL_ANSWERED;
    if (!push_call(c, ws_cells_end(c)))
        return;
    take_values(c->m.slots.items + frame->base, ws_cells_of(c, ws_top_call(c)),
                type_of(c, frame)->params, false);
    ws_host_entered(c);
}

static void after_return(ws_checker *c)
{
    ws_machine *m = &c->m;
    /* The machine has only just dropped that frame. */
    ws_types results = type_of(c, &m->frames.items[m->frames.len])->results;
    drop_calls(c, m->frames.len + 1);
    ws_call pending = WS_POP(&c->calls);
    take_values(m->slots.items + m->r.top - results.len, ws_cells_of(c, &pending), results,
                pending.flags & WS_CALL_ANSWERED);
    if (m->phase == WS_RUNNING)
        resume(c, m->r.step);
}

static void after_catch(ws_checker *c, ws_cursor record)
{
    uint64_t site = ws_cursor_uleb(&record), clause = ws_cursor_uleb(&record);
    drop_calls(c, c->m.frames.len);
    ws_call *call = ws_top_call(c);
    const ws_code *code = c->m.code[call->func->index];
    ws_types payload = code->targets.items[ws_code_handler_at(code, site, clause)->target].types;
    WS_EACH (landing, &call->func->landings) {
        if (landing->site != site || landing->clause != clause)
            continue;
        ws_deep_take_back(c, ws_cells_of(c, call) + landing->payload, payload);
        call->pc = call->func->ops.items + landing->op;
        c->step_base = c->m.r.step - landing->step;
    }
}

/* The variables of a stack that is set aside are no longer checked. */
static void park(ws_checker *c, uint64_t stack)
{
    if (!c->calls.len)
        return;
    ws_deep_leave_hooked(c, 0, NULL);
    ws_frames_end(c, 0, WS_FORGIVEN);
    ws_parked parked = {stack};
    WS_EACH (call, &c->calls)
        WS_PUSH(&parked.calls, *call);
    ws_buf_put(&parked.cells, c->cells.items, ws_cells_end(c));
    WS_PUSH(&c->parked, parked);
    c->calls.len = 0;
}

static void after_switch(ws_checker *c, uint64_t old_stack)
{
    park(c, old_stack);
    WS_EACH (parked, &c->parked) {
        if (parked->stack != c->m.r.stack)
            continue;
        for (size_t i = 0; i < WS_MIN(parked->calls.len, c->m.frames.len); i++) {
            WS_PUSH(&c->calls, parked->calls.items[i]);
            WS_LAST(&c->calls).flags &= ~(uint32_t)WS_CALL_BY_HOST;
        }
        if (parked->cells.len)
            memcpy(c->cells.items, parked->cells.data, parked->cells.len);
        WS_FREE(&parked->calls);
        ws_buf_free(&parked->cells);
        *parked = WS_POP(&c->parked);
        break;
    }
    if (c->calls.len != c->m.frames.len)
        ws_machine_diverge(&c->m, "the log switches to a stack that was left by a trap");
}

void ws_deep_follow_host(ws_checker *c)
{
    ws_machine *m = &c->m;
    while (m->phase == WS_WAITING || m->phase == WS_UNWINDING) {
        ws_log_tag tag = m->log.tag;
        ws_cursor record = m->log.rest;
        uint64_t stack = m->r.stack;
        c->trapped |= tag == WS_LOG_END && m->log.field == WS_ENDING_TRAP;
        ws_machine_follow_host(m);
        if (m->phase == WS_OVER || !ws_deep_fit_memory(c))
            return;
        if (tag == WS_LOG_ENTER)
            after_entry(c);
        else if (tag == WS_LOG_RETURN)
            after_return(c);
        else if (tag == WS_LOG_THROW)
            drop_calls(c, m->frames.len);
        else if (tag == WS_LOG_CATCH)
            after_catch(c, record);
        else if (tag == WS_LOG_SWITCH)
            after_switch(c, stack);
    }
}

void ws_deep_end_calls(ws_checker *c)
{
    if (c->calls.len)
        note_exit(c);
}
