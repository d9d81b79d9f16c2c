#include "recognize/operands.h"

typedef struct ws_local_value {
    ws_operand value;
    uint32_t region, since; /* where the value became known */
    uint32_t next_set;      /* position, or WS_NONE */
} local_value;

static ws_operand unknown(ws_operands *v)
{
    return (ws_operand){.id = ++v->last_id, .local = WS_NONE};
}

static void open_region(ws_operands *v)
{
    v->region = (uint32_t)v->open.len;
    WS_PUSH(&v->open, true);
    WS_PUSH(&v->regions, v->region);
}

static void close_region(ws_operands *v)
{
    v->open.items[WS_POP(&v->regions)] = false;
    v->region = v->regions.len ? WS_LAST(&v->regions) : 0;
}

void ws_operands_start(ws_operands *v, const ws_body *body, uint32_t stack_pointer,
                       const int8_t *adders)
{
    v->body = body;
    v->stack_pointer = stack_pointer;
    v->adders = adders;
    v->position = v->last_id = 0;
    v->regions.len = v->loops.len = v->open.len = 0;
    open_region(v);
    WS_RESERVE(&v->stack, (size_t)body->max_height + 1);
    WS_RESERVE(&v->next_sets, body->insns.len);
    v->locals.len = 0;
    for (size_t i = 0; i < body->locals.len; i++)
        WS_PUSH(&v->locals, (local_value){.value = unknown(v), .next_set = WS_NONE});
    for (uint32_t at = (uint32_t)body->insns.len; at-- > 0;) {
        const ws_insn *insn = &body->insns.items[at];
        if (insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE) {
            v->next_sets.items[at] = v->locals.items[insn->index].next_set;
            v->locals.items[insn->index].next_set = at;
        }
    }
}

void ws_operands_free(ws_operands *v)
{
    WS_FREE(&v->stack);
    WS_FREE(&v->locals);
    WS_FREE(&v->next_sets);
    WS_FREE(&v->regions);
    WS_FREE(&v->loops);
    WS_FREE(&v->open);
}

/* What is known of a local lapses when its region ends, and in a loop that may set it later. */
ws_operand ws_operands_read(ws_operands *v, uint32_t index)
{
    local_value *local = &v->locals.items[index];
    bool looped = v->loops.len && local->since <= WS_LAST(&v->loops) &&
                  local->next_set < v->body->insns.items[v->loops.items[0]].target;
    if (looped || !ws_operands_within(v, local->region))
        *local = (local_value){unknown(v), v->region, v->position, local->next_set};
    ws_operand value = local->value;
    value.local = index;
    return value;
}

uint32_t ws_operands_local(ws_operands *v, ws_operand value)
{
    if (value.local == WS_NONE)
        return WS_NONE;
    ws_operand now = ws_operands_read(v, value.local);
    return now.id == value.id && now.addend == value.addend ? value.local : WS_NONE;
}

ws_operand ws_operands_at(const ws_operands *v, uint32_t which)
{
    const ws_insn *insn = &v->body->insns.items[v->position];
    return v->stack.items[insn->height - insn->pops + which];
}

static ws_operand moved(ws_operand value, uint64_t by, bool wide)
{
    value.addend += by;
    if (!wide)
        value.addend = (uint64_t)(int64_t)(int32_t)(uint32_t)value.addend;
    value.local = WS_NONE;
    if (value.kind == WS_OPERAND_ROUNDED && by % 16)
        value.kind = WS_OPERAND_OTHER;
    return value;
}

static ws_operand of_kind(ws_operands *v, ws_operand_kind kind)
{
    ws_operand value = unknown(v);
    value.kind = kind;
    return value;
}

static ws_operand global_value(ws_operands *v, uint32_t global)
{
    if (global == v->stack_pointer)
        return of_kind(v, WS_OPERAND_STACK);
    const ws_global *about = &v->body->module->globals.items[global];
    return of_kind(v, about->is_mutable ? WS_OPERAND_OTHER : WS_OPERAND_RELOCATED);
}

static ws_operand result_of(ws_operands *v, const ws_insn *insn, const ws_operand *in)
{
    const ws_operand zero = {.local = WS_NONE, .kind = WS_OPERAND_CONSTANT};
    switch (insn->op) {
    case WS_OP_I32_CONST:
    case WS_OP_I64_CONST:
        return moved(zero, insn->value, insn->op == WS_OP_I64_CONST);
    case WS_OP_LOCAL_GET:
    case WS_OP_LOCAL_TEE:
        return ws_operands_read(v, insn->index);
    case WS_OP_GLOBAL_GET:
        return global_value(v, insn->index);
    case WS_OP_CALL:
        return v->adders[insn->index] ? moved(in[0], (uint64_t)v->adders[insn->index], false)
                                      : unknown(v);
    case WS_OP_I32_ADD:
    case WS_OP_I64_ADD:
        if (in[0].kind == WS_OPERAND_CONSTANT)
            return moved(in[1], in[0].addend, insn->op == WS_OP_I64_ADD);
        if (in[1].kind == WS_OPERAND_CONSTANT)
            return moved(in[0], in[1].addend, insn->op == WS_OP_I64_ADD);
        return unknown(v);
    case WS_OP_I32_SUB:
    case WS_OP_I64_SUB:
        if (in[1].kind == WS_OPERAND_CONSTANT)
            return moved(in[0], -in[1].addend, insn->op == WS_OP_I64_SUB);
        return in[0].kind == WS_OPERAND_STACK && in[1].kind == WS_OPERAND_ROUNDED
                   ? of_kind(v, WS_OPERAND_STACK)
                   : unknown(v);
    case WS_OP_I32_AND:
    case WS_OP_I64_AND:
        if (in[1].kind == WS_OPERAND_CONSTANT && in[1].addend % 16 == 0 &&
            (int64_t)in[1].addend < 0)
            return of_kind(v,
                           in[0].kind == WS_OPERAND_STACK ? WS_OPERAND_STACK : WS_OPERAND_ROUNDED);
        return unknown(v);
    case WS_OP_I32_SHL:
    case WS_OP_I64_SHL:
        return in[1].kind == WS_OPERAND_CONSTANT && in[1].addend >= 4
                   ? of_kind(v, WS_OPERAND_ROUNDED)
                   : unknown(v);
    default:
        return unknown(v);
    }
}

static bool starts_arm(unsigned op)
{
    return op == WS_OP_ELSE || op == WS_OP_CATCH || op == WS_OP_CATCH_ALL;
}

static bool step_control(ws_operands *v, const ws_insn *insn)
{
    bool closes = insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE;
    bool opens = ws_op_has(insn->op, WS_FLAG_OPENS) || starts_arm(insn->op);
    if (closes || starts_arm(insn->op))
        close_region(v);
    if (opens)
        open_region(v);
    if (insn->op == WS_OP_LOOP)
        WS_PUSH(&v->loops, v->position);
    else if (closes && v->loops.len && WS_LAST(&v->loops) == insn->target)
        v->loops.len--;
    return closes || opens;
}

void ws_operands_step(ws_operands *v)
{
    const ws_insn *insn = &v->body->insns.items[v->position];
    bool control = step_control(v, insn);
    ws_operand *in = insn->dead ? NULL : v->stack.items + insn->height - insn->pops;
    if (insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE)
        v->locals.items[insn->index] = (local_value){in ? in[0] : unknown(v), v->region,
                                                     v->position, v->next_sets.items[v->position]};
    if (control && v->position + 1 < v->body->insns.len) {
        /* The height before a dead `end` says nothing, so count back from the next one's. */
        for (uint32_t i = 0; i < insn->pushes && i < insn[1].height; i++)
            v->stack.items[insn[1].height - 1 - i] = unknown(v);
    } else if (in && !control) {
        for (uint32_t i = 0; i < insn->pushes; i++)
            in[i] = insn->pushes == 1 ? result_of(v, insn, in) : unknown(v);
    }
    v->position++;
}
