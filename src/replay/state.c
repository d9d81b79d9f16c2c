/* The decoder's state, as a debugger would show it. */
#include "replay/cursor.h"
#include "wasm/names.h"

/* The operand stack's types before an instruction. */
static void find_stack_types(const ws_body *body, uint32_t position, ws_u32_vec *types)
{
    types->len = 0;
    for (const ws_insn *insn = body->insns.items; insn < body->insns.items + position; insn++) {
        ws_types outputs = ws_insn_outputs(body, insn);
        WS_RESIZE(types, insn[1].height);
        for (size_t i = 1; i <= outputs.len && i <= types->len; i++)
            types->items[types->len - i] = outputs.items[outputs.len - i];
    }
}

static const ws_code_op *op_of(const ws_machine *m, const ws_activation *activation)
{
    return &m->code[activation->func]->ops.items[activation->op];
}

bool ws_trace_point_above(ws_trace *trace, uint32_t height, ws_trace_point *point)
{
    ws_machine *m = &trace->m;
    ws_machine_settle(m);
    bool found = false;
    for (uint32_t i = (uint32_t)m->frames.len; i > 0 && (!found || i > height); i--) {
        const ws_activation *frame = &m->frames.items[i - 1];
        if (frame->kind != WS_IN_CODE)
            continue;
        *point = (ws_trace_point){frame->func, op_of(m, frame)->offset, i, frame->step};
        found = true;
    }
    return found;
}

void ws_trace_stack(ws_trace *trace, size_t most, ws_u32_vec *offsets)
{
    ws_machine *m = &trace->m;
    ws_machine_settle(m);
    offsets->len = 0;
    ws_go_calls callers = {0};
    size_t first = ws_goroutine_callers(m, most, &callers);
    for (size_t i = m->frames.len; offsets->len < most && i-- > first;)
        if (m->frames.items[i].kind == WS_IN_CODE)
            WS_PUSH(offsets, op_of(m, &m->frames.items[i])->offset);
    for (size_t i = 0; offsets->len < most && i < callers.len; i++)
        WS_PUSH(offsets, callers.items[i].offset);
    WS_FREE(&callers);
}

void ws_trace_each_frame(ws_trace *trace, ws_trace_frame_visitor *visit, void *context)
{
    ws_machine *m = &trace->m;
    ws_machine_settle(m);
    ws_trace_frame frame = {0};
    ws_u32_vec types = {0};
    bool more = true;
    ws_go_calls callers = {0};
    size_t first = ws_goroutine_callers(m, SIZE_MAX, &callers);
    uint32_t hidden = first ? m->frames.items[first].depth : 0;
    for (size_t i = m->frames.len; more && i-- > first;) {
        const ws_activation *activation = &m->frames.items[i];
        if (activation->kind != WS_IN_CODE)
            continue;
        const ws_body *body = ws_machine_body(m, activation->func);
        const ws_code_op *op = op_of(m, activation);
        size_t slot = activation->base, end = i + 1 < m->frames.len ? activation[1].base : m->r.top;
        frame.func = activation->func;
        frame.offset = op->offset;
        frame.depth = activation->depth - hidden + (uint32_t)callers.len;
        frame.call_id = activation->call_id;
        frame.began = activation->step;
        frame.body = body;
        frame.slot = activation->base;
        frame.locals.len = frame.operands.len = 0;
        WS_EACH (type, &body->locals)
            WS_PUSH(&frame.locals, ws_slot_value(m->slots.items[slot++], *type));
        find_stack_types(body, activation->op ? ws_body_find(body, op->offset) : 0, &types);
        for (size_t j = 0; j < types.len && slot < end; j++)
            WS_PUSH(&frame.operands, ws_slot_value(m->slots.items[slot++], types.items[j]));
        more = visit(context, &frame);
    }
    /* Wasm has no locals for these, and when they began is unknown. */
    for (size_t i = 0; more && i < callers.len; i++) {
        ws_go_call call = callers.items[i];
        more =
            (m->code[call.func] || ws_machine_code(m, call.func)) &&
            visit(context, &(ws_trace_frame){call.func, call.offset, frame.depth - 1 - (uint32_t)i,
                                             frame.call_id, .body = ws_machine_body(m, call.func)});
    }
    WS_FREE(&callers);
    WS_FREE(&types);
    WS_FREE(&frame.locals);
    WS_FREE(&frame.operands);
}

ws_value ws_trace_global(const ws_trace *trace, uint32_t global)
{
    return ws_slot_value(trace->m.globals[global], trace->m.module->globals.items[global].type);
}

ws_bytes ws_trace_memory(const ws_trace *trace, uint32_t memory)
{
    return (ws_bytes){trace->m.memories[memory].bytes, trace->m.memories[memory].size};
}

uint64_t ws_trace_table_size(const ws_trace *trace, uint32_t table)
{
    return trace->m.tables[table].len;
}

ws_value ws_trace_table_entry(const ws_trace *trace, uint32_t table, uint64_t entry)
{
    return (ws_value){trace->m.module->tables.items[table].element,
                      trace->m.tables[table].items[entry]};
}

bool ws_trace_next_data(const ws_trace *trace, uint32_t memory, uint64_t *address, ws_bytes *data)
{
    enum { LONGEST_GAP = 64 };
    const ws_image *image = &trace->m.memories[memory];
    uint64_t begin = *address;
    while (begin < image->size) {
        if (image->blocks[begin >> WS_BLOCK_SHIFT] == WS_BLOCK_UNTOUCHED)
            begin = (begin | (WS_BLOCK_BYTES - 1)) + 1;
        else if (!image->bytes[begin])
            begin++;
        else
            break;
    }
    if (begin >= image->size)
        return false;
    uint64_t end = begin + 1;
    for (uint64_t at = end; at < image->size && at - end < LONGEST_GAP; at++)
        if (image->bytes[at])
            end = at + 1;
    *address = begin;
    *data = (ws_bytes){image->bytes + begin, end - begin};
    return true;
}

bool ws_trace_each_body(ws_trace *trace, ws_trace_body_visitor *visit, void *context, ws_error *err)
{
    ws_machine *m = &trace->m;
    for (uint32_t func = m->module->imported[WS_FUNC]; func < m->module->funcs.len; func++) {
        if (!ws_body_read(&m->scratch, m->module, func, err))
            return false;
        visit(context, &m->scratch);
    }
    return true;
}

ws_str ws_trace_global_name(ws_trace *trace, uint32_t global)
{
    const ws_module *module = trace->m.module;
    if (trace->global_names)
        return trace->global_names[global];
    ws_str *names = ws_names_read(module, WS_NAMES_GLOBAL, module->globals.len, NULL);
    WS_EACH (import, &module->imports)
        if (import->kind == WS_GLOBAL && !names[import->index].len)
            names[import->index] = import->name;
    WS_EACH (export, &module->exports)
        if (export->kind == WS_GLOBAL && !names[export->index].len)
            names[export->index] = export->name;
    trace->global_names = names;
    return names[global];
}
