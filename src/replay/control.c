/* Calls, returns, exceptions, and the branches that move values.
 *
 * A call whose results come from the log leaves a frame that waits for them. The callee, if it is
 * the module's own, and any entries from the host are stacked above that frame. */
#include <string.h>

#include "replay/scripting.h"

enum { MAX_FRAMES = 1 << 24 };

/* Who is calling: what a new frame takes from the old one, which a tail call has removed. */
typedef struct caller {
    uint64_t call_id;
    uint32_t site; /* WS_NONE for the host */
} caller;

static const ws_type_def *type_at(const ws_machine *m, uint32_t type)
{
    return &m->module->types.items[type];
}

/* Moves the top values down to `to`, and drops what was between. */
static void move_values(ws_machine *m, uint32_t to, ws_types types)
{
    uint32_t from = m->r.top - (uint32_t)types.len;
    m->r.top = to + (uint32_t)types.len;
    if (from == to)
        return;
    ws_slot *slots = m->slots.items;
    for (uint32_t i = 0; i < types.len; i++) {
        slots[to + i].bits = slots[from + i].bits;
        if (types.items[i] == WS_V128)
            slots[to + i].high = slots[from + i].high;
    }
    if (m->row)
        ws_note_slots(m, WS_EFFECT_SLOT_WRITE, to, types);
}

/* Its arguments are on top of the stack. */
static ws_activation *push_frame(ws_machine *m, ws_activation_kind kind, uint32_t func,
                                 uint32_t type, caller from)
{
    if (m->frames.len >= MAX_FRAMES) {
        ws_machine_fail(m, "the call stack is deeper than any engine allows");
        return NULL;
    }
    ws_activation frame = {.call_id = from.call_id,
                           .step = m->r.step,
                           .kind = kind,
                           .func = func,
                           .type = type,
                           .base = m->r.top - (uint32_t)type_at(m, type)->params.len,
                           .level = m->r.level,
                           .context = WS_NONE};
    if (m->frames.len) {
        const ws_activation *below = &WS_LAST(&m->frames);
        frame.depth = below->depth + (below->kind == WS_IN_CODE);
        frame.context = below->context;
    }
    bool from_loop = m->go && kind == WS_IN_CODE && ws_goroutine_enter(m, &frame);
    if (m->contexts) {
        ws_step_tree_charge(m);
        if (func != WS_NONE && !from_loop)
            frame.context = ws_step_tree_enter(m->contexts, &frame, from.site);
    }
    WS_PUSH(&m->frames, frame);
    m->phase = kind == WS_IN_CODE ? WS_RUNNING : WS_WAITING;
    return &WS_LAST(&m->frames);
}

static void pop_frames(ws_machine *m, size_t keep)
{
    if (m->contexts)
        ws_step_tree_charge(m);
    m->frames.len = keep;
}

static void call(ws_machine *m, uint32_t func, caller from)
{
    const ws_func *info = &m->module->funcs.items[func];
    if (m->phase == WS_OVER)
        return;
    if (info->import != WS_NONE) {
        push_frame(m, WS_IN_HOST, func, info->type, from);
        return;
    }
    ws_code *code = m->code[func] ? m->code[func] : ws_machine_code(m, func);
    if (!code || !ws_machine_reserve(m, (uint64_t)m->r.top + code->local_count + code->max_height +
                                            code->results.len + 1))
        return;
    if (!push_frame(m, WS_IN_CODE, func, info->type, from))
        return;
    uint32_t fresh = code->local_count - code->param_count;
    memset(m->slots.items + m->r.top, 0, fresh * sizeof(ws_slot));
    if (m->row && m->options.slots) {
        const ws_body *body = ws_machine_body(m, func);
        ws_note_slots(m, WS_EFFECT_SLOT_WRITE, m->r.top,
                      fresh ? (ws_types){body->locals.items + code->param_count, fresh}
                            : WS_NO_TYPES);
    }
    m->r.top += fresh;
    code->calls++;
}

/* Removes the top frame, whose results are in place. */
static void resume_caller(ws_machine *m)
{
    pop_frames(m, m->frames.len - 1);
    bool in_code = m->frames.len && WS_LAST(&m->frames).kind == WS_IN_CODE;
    m->phase = in_code ? WS_RUNNING : WS_WAITING;
    if (in_code)
        WS_LAST(&m->frames).op++;
}

void ws_machine_leave(ws_machine *m)
{
    uint32_t base = WS_LAST(&m->frames).base;
    if (m->go)
        ws_goroutine_leave(m);
    move_values(m, base, ws_machine_running(m)->results);
    resume_caller(m);
    if (m->phase == WS_WAITING)
        m->left_result = m->slots.items[base].bits;
}

static bool has_type(const ws_machine *m, uint32_t func, uint32_t type)
{
    uint32_t own = m->module->funcs.items[func].type;
    return own == type ||
           ws_type_matches(m->module, ws_ref_type(own, false), ws_ref_type(type, false));
}

static bool is_own_function(const ws_machine *m, uint64_t func)
{
    return func >= m->module->imported[WS_FUNC] && func < m->module->funcs.len;
}

/* If the next record enters a function with this call's type and arguments, that is its target:
 * takes the record and gives the function. Otherwise the call went to the host. */
static uint32_t take_target(ws_machine *m, uint32_t type)
{
    uint32_t func = (uint32_t)m->log.field;
    if (!ws_machine_is_next(m, WS_LOG_ENTER) || !is_own_function(m, m->log.field) ||
        !has_type(m, func, type))
        return WS_NONE;
    ws_types params = type_at(m, type)->params;
    const ws_slot *arguments = m->slots.items + m->r.top - params.len;
    ws_cursor c = m->log.rest;
    for (size_t i = 0; i < params.len; i++) {
        ws_slot logged = arguments[i];
        ws_machine_read_field(&c, params.items[i], &logged, true);
        if (logged.bits != arguments[i].bits || logged.high != arguments[i].high)
            return WS_NONE;
    }
    m->log.rest = c;
    ws_machine_next_record(m);
    return func;
}

static caller begin_call(ws_machine *m, const ws_insn *insn, uint32_t type)
{
    const ws_activation *frame = &WS_LAST(&m->frames);
    caller from = {frame->call_id, insn->offset};
    if (ws_op_has(insn->op, WS_FLAG_STOPS)) {
        move_values(m, frame->base, type_at(m, type)->params);
        pop_frames(m, m->frames.len - 1);
    }
    return from;
}

/* After a tail call that may leave the module, the frame below waits for the results. */
static void tail_call_outside(ws_machine *m, bool to_host)
{
    m->phase = WS_WAITING;
    if (m->frames.len && WS_LAST(&m->frames).kind == WS_IN_CODE)
        ws_machine_diverge(m,
                           "the log cannot have the results of a tail call that leaves the module");
    else if (m->frames.len && to_host)
        WS_LAST(&m->frames).kind = WS_IN_HOST;
}

static void call_known(ws_machine *m, const ws_insn *insn, uint32_t func)
{
    uint32_t type = m->module->funcs.items[func].type;
    caller from = begin_call(m, insn, type);
    if (ws_trace_leaves_by(&m->plan, m->module, insn)) {
        if (m->contexts)
            ++*ws_map_at(&m->contexts->edges, ws_pair(from.site, func), NULL);
        tail_call_outside(m, true);
        return;
    }
    if (insn->op == WS_OP_CALL && m->plan.foreign[WS_FUNC][func])
        push_frame(m, WS_IN_OWN, WS_NONE, type, from);
    call(m, func, from);
}

/* `expected` is what the decoder takes the reference for. Returns what it proves to be. */
static uint64_t call_open(ws_machine *m, const ws_insn *insn, uint64_t expected)
{
    bool tail = ws_op_has(insn->op, WS_FLAG_STOPS);
    bool to_import =
        ws_ref_kind_of(expected) == WS_REF_IS_FUNC && !is_own_function(m, (uint32_t)expected);
    uint32_t func = to_import ? WS_NONE : take_target(m, insn->index);
    if (m->phase == WS_OVER)
        return expected;
    caller from = begin_call(m, insn, insn->index);
    m->phase = WS_WAITING;
    if (!tail)
        push_frame(m, func == WS_NONE ? WS_IN_HOST : WS_IN_OWN,
                   to_import ? (uint32_t)expected : WS_NONE, insn->index, from);
    else
        tail_call_outside(m, func == WS_NONE);
    if (func == WS_NONE)
        return to_import ? expected : ws_pair(WS_REF_IS_UNKNOWN, 0);
    m->r.level++;
    call(m, func, from);
    return ws_pair(WS_REF_IS_FUNC, func);
}

/* Why a call of that reference traps, or NULL. */
static const char *call_fault(const ws_machine *m, const ws_insn *insn, uint64_t ref)
{
    bool by_table = ws_insn_info(insn)->imm == WS_IMM_TYPE_TABLE;
    if (!ref)
        return by_table ? "uninitialized element" : "null function reference";
    if (ws_ref_kind_of(ref) == WS_REF_IS_FUNC)
        return has_type(m, (uint32_t)ref, insn->index) ? NULL : "indirect call type mismatch";
    return m->plan.open ? NULL : ws_trap_unexplained;
}

static void call_indirect(ws_machine *m, const ws_insn *insn)
{
    uint32_t table = ws_insn_info(insn)->imm == WS_IMM_TYPE_TABLE ? insn->index2 : WS_NONE;
    uint64_t operand = m->slots.items[m->r.top - 1].bits;
    uint64_t ref = operand;
    const char *fault = NULL;
    if (table != WS_NONE) {
        bool inside = operand < m->tables[table].len;
        ref = inside ? m->tables[table].items[operand] : ws_pair(WS_REF_IS_UNKNOWN, 0);
        fault = inside ? NULL : "undefined element";
    }
    if (!fault)
        fault = call_fault(m, insn, ref);
    bool foreign = table != WS_NONE && m->plan.foreign[WS_TABLE][table];
    /* A foreign table may hold anything by now, unless the run ends here. */
    if (fault &&
        (!foreign || !m->plan.open || (ws_machine_is_next(m, WS_LOG_END) && m->fatal_trap))) {
        ws_machine_trap(m, fault);
        return;
    }
    m->r.top--;
    uint64_t target = ref;
    if (m->plan.open)
        target = call_open(m, insn, fault ? 0 : ref);
    else
        call_known(m, insn, (uint32_t)ref);
    if (foreign && target != ref && ws_ref_kind_of(target) == WS_REF_IS_FUNC)
        ws_machine_set_entry(m, table, operand, target, true);
    else if (foreign && ws_ref_kind_of(target) == WS_REF_IS_UNKNOWN)
        ws_script_host_entry(m->scripting, table, operand, insn->index);
    if (m->row)
        ws_note(m, (ws_effect){.kind = WS_EFFECT_CALL,
                               .index = table,
                               .address = table == WS_NONE ? 0 : operand,
                               .value = {ws_ref_type(WS_HEAP_FUNC, true), target}});
}

static void branch(ws_machine *m, ws_code_target *target)
{
    ws_activation *frame = &WS_LAST(&m->frames);
    move_values(m, frame->base + target->height, target->types);
    frame->op = target->to;
    target->taken++;
}

/* Pops what the instruction consumes on the path that it takes. */
static bool is_taken(ws_machine *m, ws_op op)
{
    if (op == WS_OP_BR)
        return true;
    bool is_set = m->slots.items[m->r.top - 1].bits != 0;
    if (op == WS_OP_BR_ON_CAST || op == WS_OP_BR_ON_CAST_FAIL) {
        ws_slot fits = {0};
        ws_machine_read_value(m, WS_I32, &fits, false);
        return (fits.bits != 0) == (op == WS_OP_BR_ON_CAST);
    }
    m->r.top -= op == WS_OP_BR_IF || !is_set;
    return is_set != (op == WS_OP_BR_ON_NULL);
}

void ws_machine_control(ws_machine *m, ws_code *code, const ws_code_op *op)
{
    if (op->op == WS_OP_BR_TABLE) {
        uint64_t label = m->slots.items[--m->r.top].bits;
        branch(m, &code->targets.items[op->a + WS_MIN(label, op->b)]);
        return;
    }
    const ws_code_detail *detail = &code->details.items[op->a];
    if (op->op == WS_OP_CALL || op->op == WS_OP_RETURN_CALL)
        call_known(m, &detail->insn, detail->insn.index);
    else if (op->op == WS_OP_RETURN)
        ws_machine_leave(m);
    else if (ws_op_has(op->op, WS_FLAG_CALLS))
        call_indirect(m, &detail->insn);
    else if (op->op == WS_OP_UNREACHABLE)
        ws_machine_trap(m, "unreachable");
    else if (op->op == WS_OP_THROW_REF && !m->slots.items[m->r.top - 1].bits)
        ws_machine_trap(m, "null exception reference");
    else if (op->op != WS_OP_BR && ws_op_has(op->op, WS_FLAG_STOPS))
        m->phase = WS_UNWINDING;
    else if (is_taken(m, op->op))
        branch(m, &code->targets.items[detail->target]);
    else
        WS_LAST(&m->frames).op++;
}

/* ---- Records from the host's side. ---- */

/* Reads values from the record into the slots from `first`, which end the stack. */
static bool take_values(ws_machine *m, uint32_t first, ws_types types, bool known)
{
    if (!ws_machine_reserve(m, (uint64_t)first + types.len + 1))
        return false;
    for (size_t i = 0; i < types.len; i++)
        ws_machine_read_field(&m->log.rest, types.items[i], &m->slots.items[first + i], known);
    m->r.top = first + (uint32_t)types.len;
    if (m->row)
        ws_note_slots(m, WS_EFFECT_SLOT_WRITE, first, types);
    return true;
}

/* The host has control. If it has caught a trap or an exception, this ends the calls that it left.
 */
static void unwind(ws_machine *m)
{
    size_t keep = m->frames.len;
    while (m->phase == WS_UNWINDING && keep && m->frames.items[keep - 1].kind != WS_IN_HOST)
        keep--;
    pop_frames(m, keep);
}

static void take_entry(ws_machine *m)
{
    if (!is_own_function(m, m->log.field)) {
        ws_machine_diverge(
            m, "the log says that the host called a function which the module does not have");
        return;
    }
    uint32_t func = (uint32_t)m->log.field;
    unwind(m);
    uint32_t base = 0;
    if (m->frames.len) {
        ws_activation *pending = &WS_LAST(&m->frames);
        pending->kind = WS_IN_HOST;
        base = pending->base + (uint32_t)type_at(m, pending->type)->params.len;
    }
    if (!take_values(m, base, ws_func_type(m->module, func)->params, false))
        return;
    ws_script_enter(m->scripting, func, base);
    m->r.level++;
    call(m, func, (caller){m->r.entries++, WS_NONE});
    ws_machine_next_record(m);
}

/* Makes the top frame the waiting one that the record answers. */
static ws_activation *find_pending(ws_machine *m)
{
    m->r.level -= (uint32_t)m->log.field;
    for (size_t i = m->frames.len; i-- > 0;) {
        ws_activation *frame = &m->frames.items[i];
        if (frame->kind == WS_IN_CODE || frame->level != m->r.level)
            continue;
        if (i + 1 < m->frames.len)
            frame->kind = WS_IN_HOST;
        ws_script_abandon(m->scripting, i + 1);
        pop_frames(m, i + 1);
        return frame;
    }
    ws_machine_diverge(m, "the log has the return of a call that is not under way; the host may "
                          "have switched stacks (JSPI)");
    return NULL;
}

static void take_return(ws_machine *m)
{
    const ws_activation *pending = find_pending(m);
    if (!pending)
        return;
    ws_types results = type_at(m, pending->type)->results;
    if (!take_values(m, pending->base, results, pending->kind == WS_IN_OWN && !m->log.field))
        return;
    if (m->row && pending->step == m->r.step && pending->kind == WS_IN_HOST)
        for (size_t i = 0; i < results.len; i++)
            WS_PUSH(&m->row->outputs,
                    ws_slot_value(m->slots.items[pending->base + i], results.items[i]));
    if (pending->kind == WS_IN_HOST)
        ws_script_return(m->scripting, results, pending->base);
    resume_caller(m);
    ws_machine_next_record(m);
}

static void take_throw(ws_machine *m)
{
    if (!find_pending(m))
        return;
    ws_script_abandon(m->scripting, m->frames.len - 1);
    pop_frames(m, m->frames.len - 1);
    m->phase = WS_UNWINDING;
    ws_machine_next_record(m);
}

/* The innermost frame of that level that the handler guards. */
static const ws_code_handler *find_handler(ws_machine *m, uint64_t site, uint64_t clause)
{
    for (size_t i = m->frames.len; i-- > 0;) {
        const ws_activation *frame = &m->frames.items[i];
        if (frame->kind != WS_IN_CODE || frame->level != m->r.level)
            continue;
        const ws_code *code = m->code[frame->func];
        const ws_code_handler *handler = ws_code_handler_at(code, site, clause);
        if (handler && ws_code_guards(code, handler, code->ops.items[frame->op].offset)) {
            ws_script_abandon(m->scripting, i + 1);
            pop_frames(m, i + 1);
            return handler;
        }
    }
    ws_machine_diverge(
        m, "the log says that an exception was caught, but no matching handler is active");
    return NULL;
}

static void take_catch(ws_machine *m)
{
    m->r.level -= (uint32_t)m->log.field;
    uint64_t site = ws_cursor_uleb(&m->log.rest);
    const ws_code_handler *handler = find_handler(m, site, ws_cursor_uleb(&m->log.rest));
    if (!handler)
        return;
    ws_activation *frame = &WS_LAST(&m->frames);
    const ws_code_target *target = &ws_machine_running(m)->targets.items[handler->target];
    ws_types payload = {target->types.items, target->types.len - handler->has_ref};
    if (!take_values(m, frame->base + target->height, payload, false))
        return;
    if (handler->has_ref) {
        m->slots.items[m->r.top].bits = ws_pair(WS_REF_IS_OBJECT, 0);
        ws_note_slots(m, WS_EFFECT_SLOT_WRITE, m->r.top++,
                      (ws_types){payload.items + payload.len, 1});
    }
    frame->op = target->to;
    m->phase = WS_RUNNING;
    ws_machine_next_record(m);
}

void ws_machine_follow_host(ws_machine *m)
{
    if (ws_machine_stop_at_end(m))
        return;
    switch (m->log.clock == m->r.clock ? m->log.tag : WS_LOG_BROKEN) {
    case WS_LOG_ENTER:
        take_entry(m);
        break;
    case WS_LOG_RETURN:
        take_return(m);
        break;
    case WS_LOG_THROW:
        take_throw(m);
        break;
    case WS_LOG_CATCH:
        take_catch(m);
        break;
    case WS_LOG_SWITCH:
        unwind(m);
        ws_machine_switch(m);
        break;
    case WS_LOG_WRITE:
        ws_machine_host_write(m);
        break;
    case WS_LOG_SIZE:
        ws_machine_take_sizes(m);
        break;
    case WS_LOG_END:
        ws_machine_take_end(m);
        break;
    default:
        ws_machine_diverge(
            m, "the replay is waiting for the host, but the next record is not from the host");
    }
}
