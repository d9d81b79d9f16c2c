/* Makes the row of one step, by looking at the decoder before and after it. */
#include "replay/cursor.h"

static void capture(const ws_machine *m, uint32_t first, ws_types types, ws_values *values)
{
    for (uint32_t i = 0; i < types.len; i++)
        WS_PUSH(values, ws_slot_value(m->slots.items[first + i], types.items[i]));
}

static ws_value global_value(const ws_machine *m, uint32_t global)
{
    return ws_slot_value(m->globals[global], m->module->globals.items[global].type);
}

/* Notes the access of a load, a store or an atomic instruction. Returns whether it writes. */
static bool note_access(ws_machine *m, const ws_insn *insn)
{
    ws_access access = ws_insn_info(insn)->access;
    ws_access_range range;
    if (access == WS_ACCESS_NONE || ws_machine_op(m)->action == WS_DO_STORAGE ||
        !ws_machine_next_access(m, &range) ||
        !ws_machine_reaches(m, range.memory, range.address, range.size))
        return false;
    if (ws_insn_info(insn)->feature == WS_FEATURE_THREADS && range.address % range.size)
        return false;
    if (access != WS_ACCESS_WRITE)
        ws_note_memory(m, WS_EFFECT_MEMORY_READ, range.memory, range.address, range.size, false);
    if (access != WS_ACCESS_READ)
        ws_note_memory(m, WS_EFFECT_MEMORY_WRITE, range.memory, range.address, range.size, false);
    return access != WS_ACCESS_READ;
}

static void note_variable(ws_machine *m, const ws_body *body, const ws_insn *insn)
{
    if (ws_insn_info(insn)->imm == WS_IMM_LOCAL)
        ws_note_slots(m, insn->op == WS_OP_LOCAL_GET ? WS_EFFECT_SLOT_READ : WS_EFFECT_SLOT_WRITE,
                      WS_LAST(&m->frames).base + insn->index,
                      (ws_types){&body->locals.items[insn->index], 1});
    else if (insn->op == WS_OP_GLOBAL_GET)
        ws_note(m, (ws_effect){WS_EFFECT_GLOBAL_READ, .index = insn->index,
                               .value = global_value(m, insn->index)});
}

static void run_step(ws_machine *m, ws_row *row, const ws_body *body)
{
    const ws_insn *insn = row->insn;
    uint32_t first = m->r.top - insn->pops;
    capture(m, first, ws_insn_inputs(body, insn), &row->inputs);
    ws_note_slots(m, WS_EFFECT_SLOT_READ, first, ws_insn_inputs(body, insn));
    if (insn->op == WS_OP_GLOBAL_SET)
        ws_note(m, (ws_effect){WS_EFFECT_GLOBAL_WRITE, .index = insn->index,
                               .old = global_value(m, insn->index), .value = row->inputs.items[0]});
    bool writes = note_access(m, insn);
    ws_machine_step(m);
    if (writes)
        ws_note_written(m);
    if (m->phase != WS_RUNNING || ws_op_has(insn->op, WS_FLAG_CALLS | WS_FLAG_STOPS))
        return;
    note_variable(m, body, insn);
    /* A branch that was taken has carried its values off, unless it is a br_if. */
    ws_types outputs = ws_insn_outputs(body, insn);
    if (insn->op == WS_OP_BR_IF || m->r.top == first + outputs.len)
        capture(m, m->r.top - (uint32_t)outputs.len, outputs, &row->outputs);
    if (!ws_op_has(insn->op, WS_FLAG_BRANCHES | WS_FLAG_OPENS))
        ws_note_slots(m, WS_EFFECT_SLOT_WRITE, first, outputs);
}

static uint32_t find_position(const ws_body *body, uint32_t guess, uint32_t offset)
{
    bool right = guess < body->insns.len && body->insns.items[guess].offset == offset;
    return right ? guess : ws_body_find(body, offset);
}

const ws_row *ws_trace_next(ws_trace *trace)
{
    ws_machine *m = &trace->m;
    ws_row *row = m->row = &trace->row;
    row->inputs.len = row->outputs.len = row->effects.len = m->row_bytes.len = 0;
    row->effects_cut = false;
    ws_machine_settle(m);
    ws_machine_take_news(m);
    row->step = m->r.step;
    if (m->phase == WS_RUNNING) {
        const ws_activation *frame = &WS_LAST(&m->frames);
        const ws_body *body = ws_machine_body(m, frame->func);
        row->call_id = frame->call_id;
        row->depth = frame->depth;
        row->func = frame->func;
        trace->position = find_position(body, trace->position + 1, ws_machine_op(m)->offset);
        row->insn = &body->insns.items[trace->position];
        row->branches = body->branches.items;
        run_step(m, row, body);
        ws_machine_settle(m);
    }
    ws_note_finish(m);
    row->trap = ws_trace_trap(trace);
    return m->r.step > row->step ? row : NULL;
}

const char *ws_trace_trap(const ws_trace *trace)
{
    return trace->m.trap_step == trace->m.r.step ? trace->m.trap : NULL;
}
