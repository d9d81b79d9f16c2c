/* Turns a function's body into the checker's ops. */
#include "deep/checker.h"

/* Only so many operands from the top may wait outside their own cells. */
enum { WAITING_DEPTH = 16, MOST_CELL_BYTES = 1 << 28 };

/* A value on the operand stack. It is in `cell`, which may be a local's, or it is a constant. */
typedef struct operand {
    uint32_t home, size; /* its own cell */
    uint32_t cell;       /* WS_NONE for a constant */
    uint32_t object;
    uint64_t bits;
} operand;

typedef struct condition {
    ws_op op; /* a comparison of i32 */
    uint32_t a, b;
    bool is_constant, is_set;
} condition;

typedef struct label {
    uint32_t op, step;
} label;

typedef struct translation {
    ws_checker *c;
    const ws_body *body;
    const ws_code *code;
    ws_deep_func *func;
    ws_deep_notes notes;
    uint32_t position, step, machine_op;
    uint32_t zero; /* a cell that always holds 0 */
    WS_VEC(operand) stack;
    condition pending; /* a comparison that the next branch makes itself */
    label *labels;     /* by position */
    ws_u32_vec jumps;  /* ops whose `to` is still a position; so is each landing's `op` */
    ws_u32_vec opens;  /* the positions of the open blocks */
    uint64_t scope;
    bool knows_scope;
} translation;

static const ws_insn *insn_at(const translation *t, uint32_t position)
{
    return &t->body->insns.items[position];
}

static ws_deep_op *emit(translation *t, unsigned code, uint32_t to, uint32_t a, uint32_t b,
                        uint64_t imm)
{
    const ws_insn *insn = insn_at(t, t->position);
    WS_PUSH(&t->func->ops,
            (ws_deep_op){(uint16_t)code, insn->op, to, a, b, imm, insn->offset, t->step});
    return &WS_LAST(&t->func->ops);
}

/* ---- Operands. ---- */

static uint32_t home_at(const translation *t, size_t height)
{
    const operand *below = height ? &t->stack.items[height - 1] : NULL;
    return below ? below->home + below->size : t->func->local_bytes;
}

static void move(translation *t, uint32_t to, const operand *from)
{
    if (from->cell == WS_NONE)
        emit(t, from->size == WS_NARROW_CELL ? WS_CODE_CONSTANT : WS_CODE_WIDE_CONSTANT, to, 0,
             from->object, from->bits);
    else if (from->cell != to)
        emit(t,
             from->size == WS_NARROW_CELL ? WS_CODE_COPY
             : from->size == WS_WIDE_CELL ? WS_CODE_WIDE_COPY
                                          : WS_CODE_VECTOR_COPY,
             to, from->cell, 0, 0);
}

static void settle(translation *t, operand *value)
{
    move(t, value->home, value);
    value->cell = value->home;
}

static void settle_top(translation *t, size_t count)
{
    for (size_t i = t->stack.len - WS_MIN(WS_MIN(count, WAITING_DEPTH), t->stack.len);
         i < t->stack.len; i++)
        settle(t, &t->stack.items[i]);
}

static void settle_copies_of(translation *t, uint32_t cell)
{
    for (size_t i = t->stack.len - WS_MIN(WAITING_DEPTH, t->stack.len); i < t->stack.len; i++)
        if (t->stack.items[i].cell == cell)
            settle(t, &t->stack.items[i]);
}

static operand *push(translation *t, uint32_t size)
{
    if (t->stack.len >= WAITING_DEPTH)
        settle(t, &t->stack.items[t->stack.len - WAITING_DEPTH]);
    uint32_t home = home_at(t, t->stack.len);
    WS_PUSH(&t->stack, (operand){home, size, home});
    /* One more cell, for a test or an address. */
    t->func->cell_bytes = WS_MAX(t->func->cell_bytes, home + size + WS_VECTOR_CELL);
    return &WS_LAST(&t->stack);
}

static void push_types(translation *t, ws_types types)
{
    for (size_t i = 0; i < types.len; i++)
        push(t, ws_cell_size(types.items[i]));
}

static uint32_t cell_of(translation *t, operand *value)
{
    if (value->cell == WS_NONE)
        settle(t, value);
    return value->cell;
}

static uint32_t pop_cell(translation *t)
{
    return cell_of(t, &WS_POP(&t->stack));
}

/* Pushes the instruction's result, and gives its cell: the local's, if one is about to take it. */
static uint32_t destination(translation *t)
{
    const ws_insn *insn = insn_at(t, t->position), *next = insn + 1;
    uint32_t size = ws_cell_size(ws_insn_outputs(t->body, insn).items[0]);
    if ((next->op != WS_OP_LOCAL_SET && next->op != WS_OP_LOCAL_TEE) ||
        t->notes.items[t->position + 1].inlined.step)
        return push(t, size)->cell;
    settle_copies_of(t, t->func->locals.items[next->index]);
    return push(t, size)->cell = t->func->locals.items[next->index];
}

static ws_types keep(translation *t, ws_types types)
{
    if (!types.len)
        return WS_NO_TYPES;
    return (ws_types){ws_arena_copy(&t->c->arena, types.items, types.len, sizeof(ws_type)),
                      types.len};
}

static uint32_t add_detail(translation *t)
{
    const ws_insn *insn = insn_at(t, t->position);
    WS_PUSH(&t->func->details, (ws_deep_detail){*insn, keep(t, ws_insn_inputs(t->body, insn)),
                                                keep(t, ws_insn_outputs(t->body, insn))});
    return (uint32_t)t->func->details.len - 1;
}

/* For an op that takes its operands in their own cells, and leaves its results there. */
static ws_deep_op *emit_in_place(translation *t, unsigned code, uint32_t b)
{
    const ws_insn *insn = insn_at(t, t->position);
    settle_top(t, insn->pops);
    t->stack.len -= insn->pops;
    uint32_t first = home_at(t, t->stack.len);
    push_types(t, ws_insn_outputs(t->body, insn));
    while (t->code->ops.items[t->machine_op].offset < insn->offset)
        t->machine_op++;
    return emit(t, code, t->machine_op, first, b, add_detail(t));
}

/* ---- Branches. ---- */

static void place_label(translation *t)
{
    t->labels[t->position] = (label){(uint32_t)t->func->ops.len, t->step};
    t->knows_scope = false;
}

static void aim(translation *t, ws_deep_op *jump, uint32_t position)
{
    jump->to = position;
    jump->imm = t->step + !ws_op_has(jump->op, WS_FLAG_FREE);
    WS_PUSH(&t->jumps, (uint32_t)(jump - t->func->ops.items));
}

typedef struct target {
    uint32_t position, home, count;
} target;

static target target_of(const translation *t, uint32_t opener)
{
    if (opener == WS_NONE)
        return (target){(uint32_t)t->body->insns.len - 1, home_at(t, 0),
                        (uint32_t)t->code->results.len};
    const ws_insn *block = insn_at(t, opener);
    ws_type single;
    ws_types params, results;
    ws_block_signature(t->body->module, block->value, &single, &params, &results);
    bool loops = block->op == WS_OP_LOOP;
    return (target){loops ? opener : block->target, home_at(t, block->height - block->pops),
                    (uint32_t)(loops ? params : results).len};
}

/* The values are settled, and lie under `above` others. */
static bool needs_moves(const translation *t, target to, uint32_t above)
{
    return to.count && home_at(t, t->stack.len - above - to.count) != to.home;
}

static void jump(translation *t, target to, uint32_t above)
{
    const operand *values = t->stack.items + t->stack.len - above - to.count;
    for (uint32_t i = 0, home = to.home; i < to.count; home += values[i++].size)
        move(t, home, &values[i]);
    aim(t, emit(t, WS_CODE_JUMP, 0, 0, 0, 0), to.position);
}

static ws_op opposite(ws_op op)
{
    static const ws_op pairs[][2] = {{WS_OP_I32_EQ, WS_OP_I32_NE},
                                     {WS_OP_I32_LT_S, WS_OP_I32_GE_S},
                                     {WS_OP_I32_LT_U, WS_OP_I32_GE_U},
                                     {WS_OP_I32_GT_S, WS_OP_I32_LE_S},
                                     {WS_OP_I32_GT_U, WS_OP_I32_LE_U}};
    size_t i = 0;
    while (pairs[i][0] != op && pairs[i][1] != op)
        i++;
    return pairs[i][pairs[i][0] == op];
}

static condition take_condition(translation *t)
{
    condition test =
        t->pending.is_set ? t->pending : (condition){WS_OP_I32_NE, pop_cell(t), 0, true};
    t->pending.is_set = false;
    return test;
}

static ws_deep_op *emit_test(translation *t, condition test, bool holds)
{
    ws_op op = holds ? test.op : opposite(test.op);
    return emit(t, op + (test.is_constant ? WS_FORM_BRANCH_CONSTANT : WS_FORM_BRANCH), 0, test.a,
                test.b, 0);
}

static void branch_if(translation *t, condition test, uint32_t above)
{
    target to = target_of(t, insn_at(t, t->position)->target);
    settle_top(t, to.count + above);
    if (!needs_moves(t, to, above)) {
        aim(t, emit_test(t, test, true), to.position);
        return;
    }
    size_t skip = t->func->ops.len;
    emit_test(t, test, false);
    jump(t, to, above);
    t->func->ops.items[skip].to = (uint32_t)(t->func->ops.len - skip);
}

static void branch_on_reference(translation *t, const ws_insn *insn)
{
    settle_top(t, insn->pops);
    uint32_t flag = home_at(t, t->stack.len);
    emit(t, WS_CODE_TEST, flag, WS_LAST(&t->stack).cell, 0, 0);
    branch_if(t, (condition){WS_OP_I32_NE, flag, 0, true}, insn->op == WS_OP_BR_ON_NULL);
    t->stack.len -= insn->op == WS_OP_BR_ON_NON_NULL;
}

static void branch_by_table(translation *t, const ws_insn *insn)
{
    const ws_branch *branches = t->body->branches.items + insn->list;
    uint32_t index = pop_cell(t);
    settle_top(t, target_of(t, branches->target).count);
    emit(t, WS_CODE_TABLE, 0, index, insn->index - 1, 0);
    size_t first = t->func->ops.len;
    for (uint32_t i = 0; i < insn->index; i++)
        emit(t, WS_CODE_JUMP, 0, 0, 0, 0);
    for (uint32_t i = 0; i < insn->index; i++) {
        target to = target_of(t, branches[i].target);
        if (!needs_moves(t, to, 0)) {
            aim(t, &t->func->ops.items[first + i], to.position);
            continue;
        }
        t->func->ops.items[first + i].to = (uint32_t)(t->func->ops.len - first - i);
        jump(t, to, 0);
    }
}

static void emit_return(translation *t, uint32_t steps)
{
    uint32_t count = (uint32_t)t->code->results.len, first = 0;
    if (count == 1) {
        first = cell_of(t, &WS_LAST(&t->stack));
        if (t->func->is_main)
            emit(t, WS_CODE_STATUS, 0, first, 0, 0);
    } else {
        settle_top(t, count);
        first = home_at(t, t->stack.len - count);
    }
    emit(t, WS_CODE_RETURN, 0, first, ws_cells_size(t->code->results), 0)->step += steps;
}

/* ---- Blocks. ---- */

static void open_block(translation *t, const ws_insn *insn)
{
    condition test = insn->op == WS_OP_IF ? take_condition(t) : (condition){0};
    settle_top(t, t->stack.len);
    if (insn->op == WS_OP_IF) {
        bool has_else = insn->index2 > t->position && insn->index2 < insn->target;
        aim(t, emit_test(t, test, false), has_else ? insn->index2 : insn->target);
    } else if (insn->op == WS_OP_LOOP) {
        place_label(t);
        emit(t, WS_CODE_TICK, 0, 0, 0, 0);
    }
    for (uint32_t i = 0; insn->op == WS_OP_TRY_TABLE && i < insn->index; i++) {
        target to = target_of(t, t->body->branches.items[insn->list + i].target);
        WS_PUSH(&t->func->landings, (ws_landing){insn->offset, i, to.position, 0, to.home});
    }
}

/* For `else`, `catch`, `catch_all`, `delegate` and `end`. */
static void close_arm(translation *t, const ws_insn *insn)
{
    bool closes = insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE;
    const ws_insn *opener = t->opens.len ? insn_at(t, WS_LAST(&t->opens)) : NULL;
    t->opens.len -= closes && opener;
    if (opener && opener->dead)
        return;
    if (!insn->dead)
        settle_top(t, t->stack.len);
    if (!insn->dead && !closes)
        aim(t, emit(t, WS_CODE_JUMP, 0, 0, 0, 0), insn->target);
    place_label(t);
    ws_type single;
    ws_types params = WS_NO_TYPES, results = t->code->results;
    if (opener)
        ws_block_signature(t->body->module, opener->value, &single, &params, &results);
    t->stack.len = opener ? opener->height - opener->pops : 0;
    if (!closes && insn->op != WS_OP_ELSE)
        WS_PUSH(&t->func->landings,
                (ws_landing){insn->offset, 0, t->position, 0, home_at(t, t->stack.len)});
    push_types(t, closes                   ? results
                  : insn->op == WS_OP_ELSE ? params
                                           : ws_insn_outputs(t->body, insn));
    if (!opener)
        emit_return(t, 0);
}

static void emit_call(translation *t, const ws_insn *insn)
{
    const ws_machine *m = &t->c->m;
    if (insn->op == WS_OP_CALL && insn->index >= m->module->imported[WS_FUNC] &&
        !m->plan.foreign[WS_FUNC][insn->index]) {
        emit_in_place(t, WS_CODE_CALL, insn->index);
    } else {
        bool is_plain = insn->op == WS_OP_CALL_INDIRECT && !m->plan.open;
        emit_in_place(t, is_plain ? WS_CODE_INDIRECT : WS_CODE_TRANSFER,
                      insn->pops ? WS_LAST(&t->stack).home : 0);
    }
    if (m->plan.ticks_after_calls && !ws_op_has(insn->op, WS_FLAG_STOPS))
        emit(t, WS_CODE_TICK, 0, 0, 0, 0)->step++;
}

/* ---- Data. ---- */

static void emit_access(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    uint32_t value = insn->pushes ? 0 : pop_cell(t);
    operand address = WS_POP(&t->stack);
    bool is_safe = note->flags & WS_SITE_UNCHECKED;
    uint64_t offset = insn->value;
    if (address.cell == WS_NONE && is_safe) {
        offset += address.bits;
        address.cell = t->zero;
    } else if (note->object) {
        emit(t, WS_CODE_STATIC, address.home, cell_of(t, &address), note->object, 0);
        address.cell = address.home;
    }
    uint32_t from = cell_of(t, &address);
    unsigned code = insn->op == WS_OP_V128_LOAD    ? WS_CODE_VECTOR_LOAD
                    : insn->op == WS_OP_V128_STORE ? WS_CODE_VECTOR_STORE
                                                   : insn->op + (is_safe ? WS_FORM_SAFE : 0u);
    emit(t, code, insn->pushes ? destination(t) : value, from, note->flags, offset);
}

static bool commutes(ws_op op)
{
    return op == WS_OP_I32_ADD || op == WS_OP_I32_AND || op == WS_OP_I32_OR ||
           op == WS_OP_I32_MUL || op == WS_OP_I32_EQ || op == WS_OP_I32_NE;
}

static bool feeds_branch(const translation *t, const ws_insn *insn)
{
    const ws_insn *next = insn + 1 + (insn[1].op == WS_OP_I32_EQZ);
    return insn->op >= WS_OP_I32_EQZ && insn->op <= WS_OP_I32_GE_U && !t->c->m.plan.all_values &&
           (next->op == WS_OP_BR_IF || next->op == WS_OP_IF);
}

static void emit_unary(translation *t, const ws_insn *insn)
{
    if (t->pending.is_set) {
        t->pending.op = opposite(t->pending.op);
        return;
    }
    uint32_t a = pop_cell(t);
    if (feeds_branch(t, insn))
        t->pending = (condition){WS_OP_I32_EQ, a, 0, true, true};
    else
        emit(t, insn->op, destination(t), a, 0, 0);
}

static void emit_binary(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    operand b = WS_POP(&t->stack), a = WS_POP(&t->stack);
    if (note->role == WS_IS_DERIVED) {
        uint32_t base = cell_of(t, note->operand ? &b : &a);
        emit(t, WS_CODE_DERIVE, destination(t), base, note->anchor, note->value);
        return;
    }
    if (a.cell == WS_NONE && commutes(insn->op) && note->role == WS_IS_PLAIN) {
        operand first = a;
        a = b;
        b = first;
    }
    bool is_constant = b.cell == WS_NONE && (!b.object || insn->op == WS_OP_I32_ADD) &&
                       note->role != WS_IS_LOWERING;
    uint32_t x = cell_of(t, &a), y = is_constant ? 0 : cell_of(t, &b);
    if (note->role == WS_IS_ROUNDING)
        emit(t, WS_CODE_ROUNDS, 0, x, note->value, 0);
    if (feeds_branch(t, insn))
        t->pending =
            (condition){insn->op, x, is_constant ? (uint32_t)b.bits : y, is_constant, true};
    else if (note->role == WS_IS_LOWERING)
        emit(t, WS_CODE_LOWER, destination(t), x, y, ws_pair(note->operand, note->value));
    else if (is_constant && b.object)
        emit(t, WS_CODE_STATIC, destination(t), x, b.object, b.bits);
    else
        emit(t, insn->op + (is_constant ? WS_FORM_CONSTANT : 0u), destination(t), x, y,
             is_constant ? b.bits : 0);
}

static void emit_local(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    uint32_t cell = t->func->locals.items[insn->index];
    if (insn->op != WS_OP_LOCAL_GET) {
        operand value = WS_POP(&t->stack);
        if (value.cell != cell)
            settle_copies_of(t, cell);
        move(t, cell, &value);
    }
    if (note->is_base)
        emit(t, WS_CODE_DERIVE, destination(t), cell, note->anchor, 0)->op = WS_OP_I32_ADD;
    else if (insn->op != WS_OP_LOCAL_SET)
        push(t, ws_cell_size(t->body->locals.items[insn->index]))->cell = cell;
}

static void emit_global(translation *t, const ws_insn *insn)
{
    const ws_checker *c = t->c;
    ws_type type = c->m.module->globals.items[insn->index].type;
    if (type != WS_I32)
        emit_in_place(t, WS_CODE_DETAILED, 0);
    else if (insn->op == WS_OP_GLOBAL_GET)
        emit(t, WS_CODE_GLOBAL_GET, destination(t), 0, insn->index, 0);
    else
        emit(t,
             insn->index == c->found->facts.stack_pointer ? WS_CODE_STACK_SET : WS_CODE_GLOBAL_SET,
             0, pop_cell(t), insn->index, 0);
}

static void emit_select(translation *t)
{
    uint32_t size = t->stack.items[t->stack.len - 2].size;
    if (size == WS_VECTOR_CELL) {
        emit_in_place(t, WS_CODE_DETAILED, 0);
        return;
    }
    uint32_t test = pop_cell(t), b = pop_cell(t), a = pop_cell(t);
    emit(t, size == WS_NARROW_CELL ? WS_CODE_SELECT : WS_CODE_WIDE_SELECT, destination(t), a, b,
         test);
}

static bool is_scalar(ws_op op)
{
    static const bool listed[WS_OP_COUNT] = {
        [WS_OP_I64_EXTEND_I32_U] = true,
#define SCALAR(kind, op, ...) [WS_OP_##op] = true,
#include "replay/scalar.def"
#undef SCALAR
    };
    return listed[op];
}

static void emit_vector(translation *t, const ws_insn *insn)
{
    uint32_t index = add_detail(t);
    ws_deep_detail *detail = &t->func->details.items[index];
    detail->a_size = (uint8_t)(insn->pops ? ws_cell_size(detail->inputs.items[0]) : 0);
    detail->b_size = (uint8_t)(insn->pops > 1 ? ws_cell_size(detail->inputs.items[1]) : 0);
    detail->to_size = (uint8_t)ws_cells_size(detail->outputs);
    detail->may_give_nan = ws_trace_nan_type(insn->op) != 0;
    uint32_t b = insn->pops > 1 ? pop_cell(t) : t->zero, a = insn->pops ? pop_cell(t) : t->zero;
    emit(t, WS_CODE_VECTOR, destination(t), a, b, index);
}

static void emit_computation(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    const uint32_t special = WS_SITE_ALLOCATOR | WS_SITE_READS_SIZE | WS_SITE_MISSES;
    bool is_trusted =
        ws_is(t->c->found, t->func->index, WS_PART_INTERNAL | WS_PART_COPIES | WS_PART_FILLS);
    bool accesses = ws_insn_info(insn)->access != WS_ACCESS_NONE;
    bool has_op =
        is_scalar(insn->op) || insn->op == WS_OP_V128_LOAD || insn->op == WS_OP_V128_STORE;
    if (ws_insn_info(insn)->feature == WS_FEATURE_SIMD && !accesses && insn->pops <= 2)
        emit_vector(t, insn);
    else if (!has_op || (accesses && (insn->index || t->c->wide || note->flags & special)))
        emit_in_place(t, WS_CODE_DETAILED, note->flags | (is_trusted ? WS_SITE_UNCHECKED : 0u))
            ->to = note->object;
    else if (accesses)
        emit_access(t, insn, note);
    else if (insn->pops == 1)
        emit_unary(t, insn);
    else
        emit_binary(t, insn, note);
}

static void emit_step(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    operand *value;
    switch (insn->op) {
    case WS_OP_I32_CONST:
    case WS_OP_I64_CONST:
    case WS_OP_F32_CONST:
    case WS_OP_F64_CONST:
        value = push(t, ws_cell_size(ws_insn_outputs(t->body, insn).items[0]));
        *value = (operand){value->home, value->size, WS_NONE, note->object, insn->value};
        break;
    case WS_OP_I32_REINTERPRET_F32:
    case WS_OP_I64_REINTERPRET_F64:
    case WS_OP_F32_REINTERPRET_I32:
    case WS_OP_F64_REINTERPRET_I64:
        break;
    case WS_OP_DROP:
        t->stack.len--;
        break;
    case WS_OP_SELECT:
    case WS_OP_SELECT_T:
        emit_select(t);
        break;
    case WS_OP_LOCAL_GET ... WS_OP_LOCAL_TEE:
        emit_local(t, insn, note);
        break;
    case WS_OP_GLOBAL_GET:
    case WS_OP_GLOBAL_SET:
        emit_global(t, insn);
        break;
    case WS_OP_BR:
        jump(t, target_of(t, insn->target), 0);
        break;
    case WS_OP_BR_IF:
        branch_if(t, take_condition(t), 0);
        break;
    case WS_OP_BR_TABLE:
        branch_by_table(t, insn);
        break;
    case WS_OP_RETURN:
        emit_return(t, 1);
        break;
    default:
        if (ws_op_has(insn->op, WS_FLAG_BRANCHES))
            branch_on_reference(t, insn);
        else if (ws_op_has(insn->op, WS_FLAG_CALLS | WS_FLAG_STOPS))
            emit_call(t, insn);
        else
            emit_computation(t, insn, note);
    }
}

static void emit_before(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    if (note->inlined.step == WS_STEP_FREE)
        emit(t, WS_CODE_FREE, 0, t->func->locals.items[note->inlined.local], note->inlined.header,
             note->operand);
    bool may_use = ws_op_has(insn->op, WS_FLAG_CALLS | WS_FLAG_BULK) ||
                   (ws_insn_info(insn)->access && !(note->flags & WS_SITE_UNCHECKED));
    if (may_use && t->func->scope_bits && !(t->knows_scope && t->scope == note->out_of_scope)) {
        emit(t, WS_CODE_SCOPE, 0, 0, 0, note->out_of_scope);
        t->scope = note->out_of_scope;
        t->knows_scope = true;
    }
}

static void emit_after(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    if (note->role == WS_IS_FRAME || note->role == WS_IS_ROOT)
        emit(t, note->role == WS_IS_FRAME ? WS_CODE_FRAME : WS_CODE_ROOT, 0,
             WS_LAST(&t->stack).cell, 0, 0);
    if (note->role == WS_IS_DESTRUCTION)
        emit(t, WS_CODE_DESTROYED, 0, WS_LAST(&t->stack).cell, 0, 0);
    if (note->role == WS_IS_ALIAS)
        emit(t, WS_CODE_ALIAS, 0, WS_LAST(&t->stack).cell, 0, 0);
    if ((note->role == WS_IS_FRAME || note->role == WS_IS_ALIAS) && note->is_base)
        emit(t, WS_CODE_DERIVE, WS_LAST(&t->stack).cell, WS_LAST(&t->stack).cell, note->anchor, 0)
            ->op = WS_OP_I32_ADD;
    if (!ws_trace_logs_check(&t->c->m.plan, t->body->module, insn))
        return;
    settle_top(t, insn->pushes);
    emit(t, WS_CODE_CHECK, 0, home_at(t, t->stack.len - insn->pushes), 0, add_detail(t))->step++;
}

static void translate_insn(translation *t, const ws_insn *insn, const ws_deep_note *note)
{
    bool is_marker = ws_op_has(insn->op, WS_FLAG_FREE);
    if (ws_op_has(insn->op, WS_FLAG_OPENS)) {
        if (!insn->dead)
            open_block(t, insn);
        WS_PUSH(&t->opens, t->position);
    } else if (is_marker && insn->op != WS_OP_NOP) {
        close_arm(t, insn);
    } else if (!is_marker && !insn->dead) {
        emit_before(t, insn, note);
        emit_step(t, insn, note);
        emit_after(t, insn, note);
    }
    t->step += !is_marker;
}

static void link(translation *t)
{
    WS_EACH (index, &t->jumps) {
        ws_deep_op *op = &t->func->ops.items[*index];
        label to = t->labels[op->to];
        op->to = to.op - *index;
        op->imm -= to.step;
    }
    WS_EACH (landing, &t->func->landings) {
        landing->step = t->labels[landing->op].step;
        landing->op = t->labels[landing->op].op;
    }
}

static void lay_out_locals(translation *t)
{
    ws_deep_func *func = t->func;
    for (size_t i = 0; i < t->body->locals.len; i++) {
        WS_PUSH(&func->locals, func->local_bytes);
        func->local_bytes += ws_cell_size(t->body->locals.items[i]);
    }
    func->param_bytes = ws_cells_size(ws_func_type(t->body->module, func->index)->params);
    t->zero = func->local_bytes;
    func->cell_bytes = func->local_bytes += WS_NARROW_CELL;
}

ws_deep_func *ws_deep_translate(ws_checker *c, uint32_t index)
{
    const ws_code *code = ws_machine_code(&c->m, index);
    const ws_body *body = &c->m.scratch;
    ws_error cannot_fail;
    if (!code ||
        (body->func != index && !ws_body_read(&c->m.scratch, c->m.module, index, &cannot_fail)))
        return NULL;
    if (((uint64_t)body->locals.len + body->max_height) * WS_VECTOR_CELL > MOST_CELL_BYTES) {
        ws_machine_fail(&c->m, "function %u has more locals than any engine allows", index);
        return NULL;
    }
    ws_deep_func *func = c->funcs[index] = ws_alloc(1, sizeof *func);
    *func = (ws_deep_func){index, c->m.module->funcs.items[index].type};
    translation t = {c,
                     body,
                     code,
                     func,
                     .machine_op = 1,
                     .labels = ws_alloc(body->insns.len, sizeof *t.labels)};
    lay_out_locals(&t);
    ws_deep_survey(c, body, func, &t.notes);
    emit(&t, WS_CODE_TICK, 0, 0, 0, 0)->site = code->ops.items[0].offset;
    if (ws_is_hooked(c, index))
        emit(&t, WS_CODE_HOOK, 0, 0, 0, 0);
    for (; t.position < body->insns.len; t.position++)
        translate_insn(&t, insn_at(&t, t.position), &t.notes.items[t.position]);
    link(&t);
    free(t.labels);
    WS_FREE(&t.notes);
    WS_FREE(&t.stack);
    WS_FREE(&t.jumps);
    WS_FREE(&t.opens);
    return func;
}

void ws_deep_func_free(ws_deep_func *func)
{
    if (!func)
        return;
    WS_FREE(&func->locals);
    WS_FREE(&func->ops);
    WS_FREE(&func->details);
    WS_FREE(&func->landings);
    WS_FREE(&func->places);
    ws_frame_storage_free(&func->storage);
    free(func->fresh);
    free(func);
}
