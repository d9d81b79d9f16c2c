/* The checker's inner loop. Each op has a quick way, for values that are defined and accesses that
 * are within their object. One long function, so that its state stays in registers. */
#include "deep/checker.h"
#include "replay/scalar_types.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((noinline)) static
#define QUICK __attribute__((always_inline)) static inline
#define CELL(member) ws_cell_at(cells, (u32)pc->member)
#define IS_WIDE(type) (sizeof(type) == 8)
#define DISPATCH() goto *actions[pc->code]
#define NEXT() goto *actions[(++pc)->code]
#define JUMP()                   \
    do {                         \
        c->step_base += pc->imm; \
        pc += (i32)pc->to;       \
        DISPATCH();              \
    } while (0)

COLD void propagate(ws_checker *c, const ws_deep_op *pc, uint8_t *cells)
{
    const ws_cell constant = {pc->imm, pc->code == WS_CODE_STATIC ? pc->b : 0};
    bool is_unary = pc->code < WS_FORM_CONSTANT && ws_ops[pc->op].signature[1] == ':';
    ws_deep_propagate(c, pc->code == WS_CODE_STATIC ? WS_OP_I32_ADD : pc->op, CELL(a),
                      is_unary                      ? NULL
                      : pc->code < WS_FORM_CONSTANT ? CELL(b)
                                                    : &constant,
                      CELL(to));
}

static void report_branch(ws_checker *c, const ws_deep_op *pc, ws_shadow shadow)
{
    ws_top_call(c)->pc = pc;
    ws_deep_undefined(c, shadow, WS_USE_BRANCH, NULL);
}

COLD void check_branch(ws_checker *c, const ws_deep_op *pc, uint8_t *cells)
{
    bool is_constant = pc->code >= WS_FORM_BRANCH_CONSTANT;
    ws_cell result;
    ws_deep_propagate(c, (ws_op)(pc->code % WS_OP_COUNT), CELL(a),
                      is_constant ? &(ws_cell){pc->b} : CELL(b), &result);
    if (ws_undefined(result.first))
        report_branch(c, pc, result.first);
}

/* Every index beyond the table leads to its last label. */
COLD void check_table(ws_checker *c, const ws_deep_op *pc, const ws_cell *index)
{
    if ((index->bits & ~(u64)ws_undefined(index->first)) < pc->b)
        report_branch(c, pc, index->first);
}

/* The shadow of a result of i32 whose operands have no undefined bits, or UINT64_MAX if that takes
 * more thought. */
QUICK ws_shadow quick_shadow(ws_op op, u32 a, u32 b, ws_shadow x, ws_shadow y)
{
    if (ws_undefined(x | y))
        return UINT64_MAX;
    if (op == WS_OP_I32_ADD && !(x && y))
        return x | y;
    if (op >= WS_OP_I32_EQZ && op <= WS_OP_I32_GE_U && (a != b || x == y || !a))
        return WS_PLAIN_VALUE;
    if (op == WS_OP_I32_SUB && x == y && x != WS_UNSURE_VALUE)
        return WS_PLAIN_VALUE;
    if (op == WS_OP_I32_AND && !y && b <= UINT16_MAX)
        return WS_PLAIN_VALUE;
    bool scrambles = op == WS_OP_I32_MUL || (op >= WS_OP_I32_XOR && op <= WS_OP_I32_ROTR);
    return scrambles && (x | y) == WS_UNSURE_VALUE ? WS_UNSURE_VALUE : UINT64_MAX;
}

/* Sets the result's shadow. `B` is the second operand's cell, and `b_bits` its value. */
#define SHADOW(op, in, out, B, b_bits)                                                    \
    ws_cell *to = CELL(to);                                                               \
    const ws_shadow x = CELL(a)->first, y = (B)->first;                                   \
    ws_shadow shadow = x | y | (IS_WIDE(in) ? CELL(a)->second | (B)->second : 0);         \
    if (WS_OP_##op == WS_OP_I32_ADD ? shadow != 0 : UNLIKELY(shadow))                     \
        shadow = IS_WIDE(in) || IS_WIDE(out)                                              \
                     ? UINT64_MAX                                                         \
                     : quick_shadow(WS_OP_##op, (u32)CELL(a)->bits, (u32)(b_bits), x, y); \
    if (UNLIKELY(shadow == UINT64_MAX)) {                                                 \
        propagate(c, pc, cells);                                                          \
    } else {                                                                              \
        to->first = shadow;                                                               \
        if (IS_WIDE(out))                                                                 \
            to->second = 0;                                                               \
    }
#define TRAP_IF(condition, why)              \
    if (UNLIKELY(condition) && (trap = why)) \
    goto trapped
#define NAN_IF(condition)    \
    if (UNLIKELY(condition)) \
    goto not_a_number

/* The bodies of the kinds in scalar.def. Those with two operands have a second form. */
#define ONE(op, in, out, checks, finish) \
    op: {                                \
        in a = as_##in(CELL(a)->bits);   \
        checks;                          \
        SHADOW(op, in, out, &plain, 0);  \
        finish;                          \
        NEXT();                          \
    }
#define TWO_AS(label, op, in, out, B, b_bits, checks, finish) \
    label: {                                                  \
        in a = as_##in(CELL(a)->bits), b = as_##in(b_bits);   \
        checks;                                               \
        SHADOW(op, in, out, B, b_bits);                       \
        finish;                                               \
        NEXT();                                               \
    }
#define TWO(op, in, out, checks, finish)                            \
    TWO_AS(op, op, in, out, CELL(b), CELL(b)->bits, checks, finish) \
    TWO_AS(op##_SECOND, op, in, out, &plain, pc->imm, checks, finish)
#define SET(out, result)       \
    out value = (out)(result); \
    to->bits = value
#define SET_FLOAT(out, result)       \
    out value = (out)(result);       \
    to->bits = bits_of_##out(value); \
    NAN_IF(isnan(value))
#define CHECK_DIVISION(overflows)              \
    TRAP_IF(b == 0, "integer divide by zero"); \
    TRAP_IF(overflows, "integer overflow")
#define CHECK_TRUNCATION(fits)                          \
    TRAP_IF(isnan(a), "invalid conversion to integer"); \
    TRAP_IF(!(fits), "integer overflow")

#define UNARY(op, in, out, result) ONE(op, in, out, , SET(out, result))
#define BINARY(op, in, out, result) TWO(op, in, out, , SET(out, result))
#define FLOAT1(op, in, out, result) ONE(op, in, out, , SET_FLOAT(out, result))
#define FLOAT2(op, in, out, result) TWO(op, in, out, , SET_FLOAT(out, result))
#define DIVIDE(op, in, out, overflows, result) \
    TWO(op, in, out, CHECK_DIVISION(overflows), SET(out, result))
#define TRUNCATE(op, in, out, fits, result) \
    ONE(op, in, out, CHECK_TRUNCATION(fits), SET(out, result))

QUICK bool is_sound(const ws_checker *c, ws_shadow pointer, u64 address, u64 size)
{
    if (UNLIKELY(ws_undefined(pointer)))
        return false;
    u64 id = pointer > WS_UNSURE_VALUE ? pointer : c->owners[address >> WS_GRANULE_SHIFT];
    return ws_bounds_hold(c->bounds.items[id], address, size);
}

/* False if the slow path must extend undefined bits. */
QUICK bool load_shadows(const ws_shadow *words, u64 address, unsigned bytes, bool is_signed,
                        bool is_wide, ws_cell *to)
{
    ws_shadow first = words[address >> 2];
    if (bytes < 4 && !UNLIKELY(ws_undefined(first) || (address & 3) + bytes > 4))
        first = 0;
    else if (bytes < 4 || UNLIKELY(address & 3))
        first = ws_shadow_load(words, address, WS_MIN(bytes, 4));
    if (is_signed && UNLIKELY(ws_undefined(first)))
        return false;
    to->first = first;
    if (is_wide)
        to->second = bytes == 8 ? ws_shadow_load(words, address + 4, 4) : 0;
    return true;
}

QUICK void store_shadows(ws_shadow *words, u64 address, unsigned bytes, const ws_cell *from)
{
    if (bytes >= 4 || UNLIKELY(words[address >> 2] | ws_undefined(from->first)) ||
        (address & 3) + bytes > 4)
        ws_shadow_store(words, address, WS_MIN(bytes, 4), from->first);
    if (bytes == 8)
        ws_shadow_store(words, address + 4, 4, from->second);
}

#define LOAD_AS(label, stored, out, is_allowed)                                                \
    label: {                                                                                   \
        stored value;                                                                          \
        u64 address = CELL(a)->bits + pc->imm;                                                 \
        if (UNLIKELY(address + sizeof value > c->size || pc->site == c->m.news_site ||         \
                     !(is_allowed)))                                                           \
            goto slow;                                                                         \
        memcpy(&value, c->bytes + address, sizeof value);                                      \
        bool is_signed = (stored) - 1 < 1;                                                     \
        if (!load_shadows(c->words, address, sizeof value, is_signed, IS_WIDE(out), CELL(to))) \
            goto slow;                                                                         \
        out result = (out)(i64)value;                                                          \
        CELL(to)->bits = result;                                                               \
        NEXT();                                                                                \
    }
#define STORE_AS(label, stored, is_allowed)                              \
    label: {                                                             \
        stored value = (stored)CELL(to)->bits;                           \
        u64 address = CELL(a)->bits + pc->imm;                           \
        if (UNLIKELY(address + sizeof value > c->size || !(is_allowed))) \
            goto slow;                                                   \
        store_shadows(c->words, address, sizeof value, CELL(to));        \
        memcpy(c->bytes + address, &value, sizeof value);                \
        NEXT();                                                          \
    }
#define IS_SOUND() is_sound(c, CELL(a)->first, address, sizeof value)
#define LOAD(op, stored, out) \
    LOAD_AS(op, stored, out, IS_SOUND()) LOAD_AS(op##_SECOND, stored, out, true)
#define STORE(op, stored)                                                                      \
    STORE_AS(op, stored, IS_SOUND() && (u32)address - c->constants.start >= c->constants.size) \
    STORE_AS(op##_SECOND, stored, true)

#define BRANCH_AS(label, type, relation, b_bits, y)                         \
    label: {                                                                \
        type a = (type)CELL(a)->bits, b = (type)(b_bits);                   \
        ws_shadow x = CELL(a)->first;                                       \
        if (UNLIKELY(ws_undefined(x | (y)) || ((y) && x != (y) && a == b))) \
            check_branch(c, pc, cells);                                     \
        if (a relation b)                                                   \
            JUMP();                                                         \
        NEXT();                                                             \
    }
/* clang-format off */
#define BRANCHES(EACH)                                                            \
    EACH(EQ, u32, ==) EACH(NE, u32, !=) EACH(LT_S, i32, <) EACH(LT_U, u32, <)     \
    EACH(GT_S, i32, >) EACH(GT_U, u32, >) EACH(LE_S, i32, <=) EACH(LE_U, u32, <=) \
    EACH(GE_S, i32, >=) EACH(GE_U, u32, >=)
/* clang-format on */
#define BRANCH(op, type, relation)                                    \
    BRANCH_AS(IF_##op, type, relation, CELL(b)->bits, CELL(b)->first) \
    BRANCH_AS(IF_##op##_SECOND, type, relation, pc->b, (ws_shadow)0)

/* Word by word: a wide load of what narrow stores have just written would stall. */
QUICK void copy_cell(ws_cell *to, const volatile ws_cell *from, bool is_wide)
{
    u64 bits = from->bits, first = from->first;
    if (is_wide)
        to->second = from->second;
    to->bits = bits;
    to->first = first;
}

QUICK ws_shadow all_shadows(const ws_cell *cell, unsigned size)
{
    return cell->first | (size >= WS_WIDE_CELL ? cell->second : 0) |
           (size == WS_VECTOR_CELL ? cell->third | cell->fourth : 0);
}

/* False, with nothing changed, unless the operands are plain and the result has no NaN. */
static bool compute_vector(const ws_deep_detail *detail, const ws_cell *a, const ws_cell *b,
                           ws_cell *to)
{
    if (all_shadows(a, detail->a_size) | all_shadows(b, detail->b_size))
        return false;
    ws_slot slots[] = {{a->bits, a->high}, {b->bits, b->high}};
    ws_vector_compute(&detail->insn, slots);
    if (detail->may_give_nan && ws_vector_has_nan(slots, ws_trace_nan_type(detail->insn.op)))
        return false;
    to->bits = slots->bits;
    to->first = 0;
    if (detail->to_size >= WS_WIDE_CELL)
        to->second = 0;
    if (detail->to_size == WS_VECTOR_CELL) {
        to->high = slots->high;
        to->third = to->fourth = 0;
    }
    return true;
}

QUICK bool is_sound_vector(const ws_checker *c, const ws_deep_op *pc, ws_shadow pointer,
                           u64 address)
{
    return address + sizeof(ws_slot) <= c->size &&
           (pc->b & WS_SITE_UNCHECKED || is_sound(c, pointer, address, sizeof(ws_slot)));
}

static void load_vector(const ws_checker *c, u64 address, ws_cell *to)
{
    memcpy(&to->bits, c->bytes + address, 8);
    memcpy(&to->high, c->bytes + address + 8, 8);
    to->first = ws_shadow_load(c->words, address, 4);
    to->second = ws_shadow_load(c->words, address + 4, 4);
    to->third = ws_shadow_load(c->words, address + 8, 4);
    to->fourth = ws_shadow_load(c->words, address + 12, 4);
}

static void store_vector(const ws_checker *c, u64 address, const ws_cell *from)
{
    memcpy(c->bytes + address, &from->bits, 8);
    memcpy(c->bytes + address + 8, &from->high, 8);
    ws_shadow_store(c->words, address, 4, from->first);
    ws_shadow_store(c->words, address + 4, 4, from->second);
    ws_shadow_store(c->words, address + 8, 4, from->third);
    ws_shadow_store(c->words, address + 12, 4, from->fourth);
}

COLD void derive(ws_checker *c, const ws_deep_op *pc, uint8_t *cells)
{
    u32 base = (u32)CELL(a)->bits;
    if (base && base == ws_top_call(c)->frame)
        CELL(to)->first = ws_frame_derive(c, pc->b);
    else
        ws_deep_propagate(c, pc->op, CELL(a), &(ws_cell){pc->imm}, CELL(to));
    CELL(to)->bits = pc->op == WS_OP_I32_OR ? base | (u32)pc->imm : base + (u32)pc->imm;
}

/* NULL if the machine must make the call. */
QUICK ws_deep_func *indirect_target(const ws_checker *c, const ws_deep_op *pc, uint8_t *cells)
{
    const ws_insn *insn = &ws_top_call(c)->func->details.items[pc->imm].insn;
    const ws_u64_vec *table = &c->m.tables[insn->index2];
    if (CELL(b)->bits >= table->len || ws_undefined(CELL(b)->first))
        return NULL;
    u64 ref = table->items[CELL(b)->bits];
    ws_deep_func *func = ws_ref_kind_of(ref) == WS_REF_IS_FUNC ? c->funcs[(u32)ref] : NULL;
    return func && func->type == insn->index ? func : NULL;
}

/* clang-format off */
void ws_deep_run(ws_checker *c)
{
    static const void *const actions[WS_CODE_COUNT] = {
#define FORMS_ONE(op) [WS_OP_##op] = &&op,
#define FORMS_TWO(op) [WS_OP_##op] = &&op, [WS_OP_##op + WS_FORM_CONSTANT] = &&op##_SECOND,
#define FORMS_UNARY FORMS_ONE
#define FORMS_FLOAT1 FORMS_ONE
#define FORMS_TRUNCATE FORMS_ONE
#define FORMS_BINARY FORMS_TWO
#define FORMS_FLOAT2 FORMS_TWO
#define FORMS_DIVIDE FORMS_TWO
#define FORMS_LOAD FORMS_TWO
#define FORMS_STORE FORMS_TWO
#define SCALAR(kind, op, ...) FORMS_##kind(op)
#include "replay/scalar.def"
#undef SCALAR
#define FORMS_BRANCH(op, ...) [WS_OP_I32_##op + WS_FORM_BRANCH] = &&IF_##op, \
    [WS_OP_I32_##op + WS_FORM_BRANCH_CONSTANT] = &&IF_##op##_SECOND,
        BRANCHES(FORMS_BRANCH)
        FORMS_ONE(I64_EXTEND_I32_U)
#define CODE(code, label) [WS_CODE_##code] = &&label
        CODE(CONSTANT, constant), CODE(WIDE_CONSTANT, wide_constant),
        CODE(COPY, copy), CODE(WIDE_COPY, wide_copy), CODE(VECTOR_COPY, vector_copy),
        CODE(SELECT, select), CODE(WIDE_SELECT, wide_select),
        CODE(GLOBAL_GET, global_get), CODE(GLOBAL_SET, global_set), CODE(STACK_SET, stack_set),
        CODE(VECTOR, vector), CODE(VECTOR_LOAD, vector_load), CODE(VECTOR_STORE, vector_store),
        CODE(JUMP, jump), CODE(TABLE, table), CODE(TICK, tick),
        CODE(CALL, call), CODE(INDIRECT, indirect), CODE(RETURN, leave),
        CODE(STATIC, static_pointer), CODE(DERIVE, derive), CODE(SCOPE, scope), CODE(FRAME, frame),
        [WS_CODE_ROUNDS ... WS_CODE_COUNT - 1] = &&slow,
    };
    static const ws_cell plain;
    const ws_deep_op *pc;
    uint8_t *cells;
    ws_deep_func *callee;
    const char *trap;

resume:
    if (c->m.phase != WS_RUNNING || (UNLIKELY(c->m.r.clock > c->m.clock_limit) && ws_machine_stop_if_cut(&c->m)))
        return;
    c->tick_limit = WS_MIN(c->m.clock_limit, c->progress_at);
    pc = ws_top_call(c)->pc;
    cells = ws_cells_of(c, ws_top_call(c));
    DISPATCH();

#define SCALAR(kind, op, ...) kind(op, __VA_ARGS__)
#include "replay/scalar.def"
    UNARY(I64_EXTEND_I32_U, u32, u64, a)
    BRANCHES(BRANCH)

wide_constant:
    CELL(to)->second = 0;
constant:
    CELL(to)->bits = pc->imm;
    CELL(to)->first = pc->b;
    NEXT();
copy: copy_cell(CELL(to), CELL(a), false); NEXT();
wide_copy: copy_cell(CELL(to), CELL(a), true); NEXT();
vector_copy: *CELL(to) = *CELL(a); NEXT();
select:
    if (UNLIKELY(ws_undefined(CELL(imm)->first)))
        ws_deep_select(CELL(a), CELL(b), CELL(imm), WS_NARROW_CELL, CELL(to));
    else
        copy_cell(CELL(to), ws_cell_at(cells, CELL(imm)->bits ? pc->a : pc->b), false);
    NEXT();
wide_select:
    if (UNLIKELY(ws_undefined(CELL(imm)->first)))
        ws_deep_select(CELL(a), CELL(b), CELL(imm), WS_WIDE_CELL, CELL(to));
    else
        copy_cell(CELL(to), ws_cell_at(cells, CELL(imm)->bits ? pc->a : pc->b), true);
    NEXT();
global_get:
    if (UNLIKELY(pc->site == c->m.news_site))
        goto slow;
    CELL(to)->bits = c->m.globals[pc->b].bits;
    CELL(to)->first = c->globals[pc->b].first;
    NEXT();
global_set:
    c->m.globals[pc->b].bits = CELL(a)->bits;
    c->globals[pc->b].first = CELL(a)->first;
    NEXT();
stack_set:
    c->m.globals[pc->b].bits = CELL(a)->bits;
    if (UNLIKELY(ws_top_call(c)->flags & WS_CALL_ALLOCAS || CELL(a)->first)) {
        ws_top_call(c)->pc = pc;
        ws_frame_set_pointer(c, CELL(a));
    }
    NEXT();
vector:
    if (UNLIKELY(!compute_vector(&ws_top_call(c)->func->details.items[pc->imm], CELL(a), CELL(b), CELL(to))))
        goto slow;
    NEXT();
vector_load: {
    u64 address = CELL(a)->bits + pc->imm;
    if (UNLIKELY(pc->site == c->m.news_site || !is_sound_vector(c, pc, CELL(a)->first, address)))
        goto slow;
    load_vector(c, address, CELL(to));
    NEXT();
}
vector_store: {
    u64 address = CELL(a)->bits + pc->imm;
    if (UNLIKELY(!is_sound_vector(c, pc, CELL(a)->first, address) ||
                 (u32)address - c->constants.start < c->constants.size))
        goto slow;
    store_vector(c, address, CELL(to));
    NEXT();
}
table:
    if (UNLIKELY(ws_undefined(CELL(a)->first)))
        check_table(c, pc, CELL(a));
    pc += 1 + WS_MIN(CELL(a)->bits, pc->b);
    JUMP();
jump:
    JUMP();
tick:
    if (UNLIKELY(c->m.r.clock >= c->tick_limit))
        goto slow;
    c->m.r.clock++;
    NEXT();
indirect:
    callee = indirect_target(c, pc, cells);
    goto enter;
call:
    callee = c->funcs[pc->b];
enter: {
    ws_call *caller = ws_top_call(c);
    u32 first = caller->cells + pc->a;
    if (UNLIKELY(!callee || c->calls.len == c->calls.cap ||
                 (u64)first + callee->cell_bytes + WS_VECTOR_CELL > c->cells.len))
        goto slow;
    caller->pc = pc;
    c->step_base += pc->step + 1;
    cells += pc->a;
    pc = callee->ops.items;
    caller[1] = (ws_call){callee, pc, first};
    c->calls.len++;
    memset(cells + callee->param_bytes, 0, callee->local_bytes - callee->param_bytes);
    DISPATCH();
}
leave: {
    if (pc->b == WS_NARROW_CELL)
        copy_cell(ws_cell_at(cells, 0), CELL(a), false);
    else if (pc->b)
        memmove(cells, CELL(a), pc->b);
    ws_call *call = ws_top_call(c);
    if (call->flags) {
        call->pc = pc;
        ws_deep_return(c);
        goto resume;
    }
    c->m.frames.len = WS_MIN(c->m.frames.len, c->calls.len - 1);
    c->calls.len--;
    c->step_base += (u64)pc->step - call[-1].pc->step - 1;
    pc = call[-1].pc;
    cells -= pc->a;
    NEXT();
}
static_pointer: {
    u32 bits = (u32)(CELL(a)->bits + pc->imm);
    if (!CELL(a)->first)
        CELL(to)->first = pc->b;
    else if (!pc->imm)
        CELL(to)->first = CELL(a)->first;
    else
        propagate(c, pc, cells);
    CELL(to)->bits = bits;
    NEXT();
}
derive: {
    const ws_anchor *anchor = &c->anchors.items[pc->b];
    if (anchor->holder != c->calls.len - 1 || CELL(a)->bits != ws_top_call(c)->frame) {
        derive(c, pc, cells);
        NEXT();
    }
    CELL(to)->bits = (u32)(CELL(a)->bits + pc->imm);
    CELL(to)->first = anchor->object;
    NEXT();
}
scope:
    if (ws_top_call(c)->out_of_scope != pc->imm)
        ws_frame_rescope(c, pc->imm);
    NEXT();
frame:
    ws_top_call(c)->pc = pc;
    ws_frame_begin(c, (u32)CELL(a)->bits);
    NEXT();

slow:
    ws_top_call(c)->pc = pc;
    ws_deep_step(c);
    goto resume;
not_a_number:
    ws_top_call(c)->pc = pc;
    ws_deep_take_nan(c);
    goto resume;
trapped:
    ws_top_call(c)->pc = pc;
    ws_deep_trap(c, trap);
}
/* clang-format on */
