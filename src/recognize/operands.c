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

static void add_join(ws_operands *v, uint32_t position)
{
    if (v->joins.len && position == v->region)
        return;
    size_t at = v->joins.len;
    WS_PUSH(&v->joins, position);
    for (uint32_t *joins = v->joins.items; at && joins[(at - 1) / 2] > position; at = (at - 1) / 2)
        joins[at] = joins[(at - 1) / 2];
    v->joins.items[at] = position;
    v->region = v->joins.items[0];
}

static void drop_nearest_join(ws_operands *v)
{
    uint32_t *joins = v->joins.items, moving = WS_POP(&v->joins);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < v->joins.len; at = child) {
        child += child + 1 < v->joins.len && joins[child + 1] < joins[child];
        if (joins[child] >= moving)
            break;
        joins[at] = joins[child];
    }
    joins[at] = moving;
    v->region = joins[0];
}

void ws_operands_start(ws_operands *v, const ws_body *body, uint32_t stack_pointer,
                       const int8_t *adders)
{
    v->body = body;
    v->stack_pointer = stack_pointer;
    v->adders = adders;
    v->position = v->last_id = 0;
    v->joins.len = v->loops.len = 0;
    v->follows_branches = false;
    add_join(v, (uint32_t)body->insns.len);
    WS_RESERVE(&v->stack, (size_t)body->max_height + 1);
    WS_RESERVE(&v->next_sets, body->insns.len);
    v->locals.len = 0;
    for (size_t i = 0; i < body->locals.len; i++)
        WS_PUSH(&v->locals, (local_value){unknown(v), v->region, 0, WS_NONE});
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
    WS_FREE(&v->loops);
    WS_FREE(&v->joins);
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

/* `opener` is that of a label. */
static void add_jump(ws_operands *v, uint32_t opener)
{
    const ws_insn *insns = v->body->insns.items;
    if (opener != WS_NONE && insns[opener].op != WS_OP_LOOP)
        add_join(v, insns[opener].target);
}

static void add_jumps(ws_operands *v, const ws_insn *insn)
{
    ws_imm imm = ws_insn_info(insn)->imm;
    if (imm == WS_IMM_LABELS || imm == WS_IMM_TRY_TABLE)
        for (uint32_t i = 0; i < insn->index; i++)
            add_jump(v, v->body->branches.items[insn->list + i].target);
    else if (insn->op == WS_OP_BR || ws_op_has(insn->op, WS_FLAG_BRANCHES))
        add_jump(v, insn->target);
}

/* The position of what ends the arm that starts here. */
static uint32_t end_of_arm(const ws_operands *v, const ws_insn *insn)
{
    if (insn->op == WS_OP_IF && insn->index2)
        return insn->index2;
    if (insn->op != WS_OP_TRY && insn->op != WS_OP_CATCH)
        return insn->target;
    const ws_insn *insns = v->body->insns.items;
    uint32_t at = v->position + 1;
    while (at < insn->target && !starts_arm(insns[at].op))
        at = (ws_op_has(insns[at].op, WS_FLAG_OPENS) ? insns[at].target : at) + 1;
    return at;
}

static bool step_control(ws_operands *v, const ws_insn *insn)
{
    bool closes = insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE;
    bool opens = ws_op_has(insn->op, WS_FLAG_OPENS) || starts_arm(insn->op);
    while (v->region == v->position)
        drop_nearest_join(v);
    if (opens && !(v->follows_branches && (insn->op == WS_OP_BLOCK || insn->op == WS_OP_LOOP)))
        add_join(v, end_of_arm(v, insn));
    if (v->follows_branches && !insn->dead)
        add_jumps(v, insn);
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
