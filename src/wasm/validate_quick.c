/* The validator's fast path. Five in six instructions are plain: locals, constants, loads, stores
 * and arithmetic. Most others are calls, globals, and blocks and branches that carry no values.
 *
 * It decodes and checks in one step, with its state in registers. It only ever accepts: anything
 * unusual is left to the general rules. */
#include <pthread.h>
#include <string.h>

#include "wasm/limits.h"
#include "wasm/validate.h"

enum { BATCH = 256, LONGEST = 8, MOST_PARAMS = 15 };

typedef enum quick_kind {
    OTHER,
    LOCAL_GET,
    LOCAL_SET,
    CONSTANT,
    ACCESS,
    ARITHMETIC,
    DROP,
    SELECT
} quick_kind;

typedef struct quick_op {
    uint16_t op;
    uint8_t kind, max_align;
    uint8_t pops, pushes;
    uint8_t first, last, result; /* types: with one operand, `first` and `last` are both its */
} quick_op;

static quick_op quick_ops[256];

static uint8_t plain_type(char letter)
{
    static const uint8_t types[128] = {
        ['a'] = WS_I32, ['i'] = WS_I32, ['l'] = WS_I64, ['f'] = WS_F32, ['d'] = WS_F64};
    return types[(int)letter];
}

static quick_op describe(ws_op op)
{
    const ws_op_info *info = &ws_ops[op];
    quick_op q = {.op = (uint16_t)op};
    if (info->imm == WS_IMM_LOCAL) {
        q.kind = op == WS_OP_LOCAL_GET ? LOCAL_GET : LOCAL_SET;
        q.pushes = op != WS_OP_LOCAL_SET;
    } else if (op == WS_OP_I32_CONST || op == WS_OP_I64_CONST) {
        q.kind = CONSTANT;
        q.result = plain_type(info->signature[1]);
    } else if (op == WS_OP_DROP || op == WS_OP_SELECT) {
        q.kind = op == WS_OP_DROP ? DROP : SELECT;
    } else if (info->signature[0] && info->feature == WS_FEATURE_CORE &&
               (info->imm == WS_IMM_MEMARG || info->imm == WS_IMM_NONE)) {
        const char *colon = strchr(info->signature, ':');
        q.kind = info->imm == WS_IMM_MEMARG ? ACCESS : ARITHMETIC;
        q.max_align = q.kind == ACCESS ? (uint8_t)__builtin_ctz(info->bytes) : 0;
        q.pops = (uint8_t)(colon - info->signature);
        q.pushes = colon[1] != 0;
        q.first = plain_type(info->signature[0]);
        q.last = plain_type(colon[-1]);
        q.result = plain_type(colon[1]);
    }
    return q;
}

static void describe_all(void)
{
    for (uint32_t code = 0; code < WS_COUNT_OF(quick_ops); code++) {
        ws_op op = ws_op_by_code(0, code);
        quick_ops[code] = op == WS_OP_COUNT ? (quick_op){WS_OP_COUNT} : describe(op);
    }
}

void ws_validate_quick_start(ws_validator *v)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_all);
    const ws_module *module = v->module;
    v->quick = v->body->func != WS_NONE;
    v->quick_memarg = module->memories.len && !module->memories.items[0].is64;
    WS_EACH (unset, &v->unset)
        v->quick &= !*unset;
}

typedef struct state {
    const uint8_t *at;
    ws_type *top, *floor; /* `top` is one past the operand stack */
    ws_type *noted;
    const ws_u32_vec *locals;
    bool memarg;
} state;

/* Reads a LEB of up to 4 bytes. Gives its size, or 0 if it is longer. */
static inline uint32_t read_number(const uint8_t *at, uint32_t *number)
{
    *number = 0;
#pragma GCC unroll 4
    for (uint32_t size = 0; size < 4; size++) {
        *number |= (at[size] & 0x7fU) << 7 * size;
        if (at[size] < 0x80)
            return size + 1;
    }
    return 0;
}

/* These fill in the immediates, and give the instruction's size, or 0 to leave it. A result is
 * written even where there is none: it then lands past what is in use. */

static inline uint32_t take_local(state *s, const quick_op *q, ws_insn *insn, bool sets)
{
    uint32_t size = read_number(s->at + 1, &insn->index);
    if (!size || insn->index >= s->locals->len)
        return 0;
    ws_type type = s->locals->items[insn->index];
    if (sets && (s->top == s->floor || s->top[-1] != type))
        return 0;
    insn->pops = sets;
    insn->pushes = q->pushes;
    s->noted[0] = s->noted[1] = s->top[-sets] = type;
    s->noted += sets + q->pushes;
    s->top += q->pushes - sets;
    return size + 1;
}

static inline uint32_t take_constant(state *s, const quick_op *q, ws_insn *insn)
{
    uint32_t number = 0, size = read_number(s->at + 1, &number);
    if (!size)
        return 0;
    uint64_t sign = 1U << (7 * size - 1), value = (number ^ sign) - sign;
    insn->value = q->result == WS_I32 ? (uint32_t)value : value;
    insn->pushes = 1;
    *s->noted++ = *s->top++ = q->result;
    return size + 1;
}

static inline bool take_operands(state *s, const quick_op *q, ws_insn *insn)
{
    if (s->top - s->floor < q->pops || s->top[-q->pops] != q->first || s->top[-1] != q->last)
        return false;
    insn->pops = q->pops;
    insn->pushes = q->pushes;
    s->noted[0] = q->first;
    s->noted[1] = q->last;
    s->noted[q->pops] = s->top[-q->pops] = q->result;
    s->noted += q->pops + q->pushes;
    s->top += q->pushes - q->pops;
    return true;
}

static inline uint32_t take_access(state *s, const quick_op *q, ws_insn *insn)
{
    uint32_t offset = 0, size = read_number(s->at + 2, &offset);
    insn->align = s->at[1];
    insn->value = offset;
    return size && s->memarg && insn->align <= q->max_align && take_operands(s, q, insn) ? size + 2
                                                                                         : 0;
}

static inline bool take_drop(state *s, ws_insn *insn)
{
    if (s->top == s->floor)
        return false;
    insn->pops = 1;
    *s->noted++ = *--s->top;
    return true;
}

static inline bool take_select(state *s, ws_insn *insn)
{
    if (s->top - s->floor < 3 || s->top[-1] != WS_I32 || s->top[-2] != s->top[-3] ||
        ws_type_is_ref(s->top[-2]))
        return false;
    insn->pops = 3;
    insn->pushes = 1;
    s->noted[0] = s->noted[1] = s->noted[3] = s->top[-2];
    s->noted[2] = WS_I32;
    s->noted += 4;
    s->top -= 2;
    return true;
}

static inline bool pop(state *s, ws_insn *insn, ws_type type)
{
    if (s->top == s->floor || s->top[-1] != type)
        return false;
    insn->pops = 1;
    *s->noted++ = *--s->top;
    return true;
}

static inline void push(state *s, ws_insn *insn, ws_type type)
{
    insn->pushes = 1;
    *s->noted++ = *s->top++ = type;
}

static inline bool take_global(const ws_module *module, state *s, ws_insn *insn)
{
    if (insn->index >= module->globals.len)
        return false;
    const ws_global *global = &module->globals.items[insn->index];
    if (insn->op == WS_OP_GLOBAL_SET)
        return global->is_mutable && pop(s, insn, global->type);
    push(s, insn, global->type);
    return true;
}

static inline bool take_call(const ws_module *module, state *s, ws_insn *insn)
{
    if (insn->index >= module->funcs.len)
        return false;
    const ws_type_def *type = ws_func_type(module, insn->index);
    size_t count = type->params.len;
    if (count > MOST_PARAMS || count > (size_t)(s->top - s->floor) || type->results.len > 1)
        return false;
    ws_type *deepest = s->top - count, differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= (s->noted[i] = deepest[i]) ^ type->params.items[i];
    if (differences)
        return false;
    insn->pops = (uint16_t)count;
    s->noted += count;
    s->top = deepest;
    if (type->results.len)
        push(s, insn, type->results.items[0]);
    return true;
}

static inline bool is_empty_block(const ws_control *control)
{
    return control->type == WS_BLOCK_VOID && control->opener != WS_NONE;
}

static inline bool take_opener(ws_validator *v, state *s, ws_insn *insn, uint32_t position)
{
    if (s->at[1] != WS_BLOCK_VOID || (insn->op == WS_OP_IF && !pop(s, insn, WS_I32)))
        return false;
    insn->value = WS_BLOCK_VOID;
    s->floor = s->top;
    WS_PUSH(&v->controls, (ws_control){.op = insn->op,
                                       .type = WS_BLOCK_VOID,
                                       .opener = position,
                                       .marker = WS_NONE,
                                       .height = (uint32_t)(s->top - v->stack.items),
                                       .opened_dead = v->dead});
    return true;
}

static inline bool take_end(ws_validator *v, state *s, ws_insn *insn, uint32_t position)
{
    const ws_control *control = &WS_LAST(&v->controls);
    if (!is_empty_block(control) || control->marker != WS_NONE || s->top != s->floor)
        return false;
    insn->target = control->opener;
    v->body->insns.items[control->opener].target = position;
    v->dead = control->opened_dead;
    v->controls.len--;
    s->floor = v->stack.items + control[-1].height;
    return true;
}

static inline bool stop(ws_validator *v, state *s)
{
    s->top = s->floor;
    WS_LAST(&v->controls).unreachable = v->dead = true;
    return true;
}

static inline bool take_branch(ws_validator *v, state *s, ws_insn *insn)
{
    if (insn->index >= v->controls.len)
        return false;
    const ws_control *control = &v->controls.items[v->controls.len - 1 - insn->index];
    insn->target = control->opener;
    return is_empty_block(control) && (insn->op == WS_OP_BR ? stop(v, s) : pop(s, insn, WS_I32));
}

/* Reads an index, which a linker may have padded to 5 bytes. Gives the instruction's size, or 0. */
static inline uint32_t read_index(const state *s, ws_insn *insn)
{
    uint32_t size = read_number(s->at + 1, &insn->index);
    return size ? size + 1 : s->at[5] ? 0 : 6;
}

static inline uint32_t take_landmark(ws_validator *v, state *s, ws_insn *insn, uint32_t position)
{
    uint32_t size;
    switch (insn->op) {
    case WS_OP_CALL:
        return (size = read_index(s, insn)) && take_call(v->module, s, insn) ? size : 0;
    case WS_OP_BLOCK:
    case WS_OP_LOOP:
    case WS_OP_IF:
        return take_opener(v, s, insn, position) ? 2 : 0;
    case WS_OP_END:
        return take_end(v, s, insn, position);
    case WS_OP_BR:
    case WS_OP_BR_IF:
        return (size = read_index(s, insn)) && take_branch(v, s, insn) ? size : 0;
    case WS_OP_GLOBAL_GET:
    case WS_OP_GLOBAL_SET:
        return (size = read_index(s, insn)) && take_global(v->module, s, insn) ? size : 0;
    case WS_OP_UNREACHABLE:
        return stop(v, s);
    default:
        return 0;
    }
}

static inline uint32_t take_other(ws_validator *v, state *s, ws_insn *insn)
{
    ws_body *body = v->body;
    uint32_t position = (uint32_t)(insn - body->insns.items);
    uint32_t size = take_landmark(v, s, insn, position);
    if (size)
        body->landmarks.items[body->landmarks.len++] = position;
    return size;
}

static inline uint32_t take(ws_validator *v, state *s, const quick_op *q, ws_insn *insn)
{
    if (q->kind == LOCAL_GET)
        return take_local(s, q, insn, false);
    if (q->kind == CONSTANT)
        return take_constant(s, q, insn);
    if (q->kind == ARITHMETIC)
        return take_operands(s, q, insn);
    if (q->kind == LOCAL_SET)
        return take_local(s, q, insn, true);
    if (q->kind == ACCESS)
        return take_access(s, q, insn);
    if (q->kind == OTHER)
        return take_other(v, s, insn);
    return q->kind == DROP ? take_drop(s, insn) : take_select(s, insn);
}

/* Returns whether it took a whole batch. */
static bool take_batch(ws_validator *v)
{
    ws_body *body = v->body;
    ws_cursor *c = v->c;
    WS_RESERVE(&body->insns, body->insns.len + BATCH);
    WS_RESERVE(&body->landmarks, body->landmarks.len + BATCH);
    WS_RESERVE(&body->types, body->types.len + (MOST_PARAMS + 1) * (size_t)BATCH);
    WS_RESERVE(&v->stack, v->stack.len + BATCH);
    ws_type *const stack = v->stack.items, *const types = body->types.items;
    const ws_u32_vec locals = body->locals;
    state s = {c->data + c->pos, stack + v->stack.len, stack + v->floor, types + body->types.len,
               &locals,          v->quick_memarg};
    const uint8_t *const last = c->data + c->len - LONGEST;
    uint32_t offset = (uint32_t)ws_cursor_offset(c);
    const ws_type *highest = stack + body->max_height;

    ws_insn *insn = body->insns.items + body->insns.len, *const end = insn + BATCH;
    for (; insn < end && s.at <= last; insn++) {
        const quick_op *q = &quick_ops[*s.at];
        *insn = (ws_insn){.op = q->op,
                          .offset = offset,
                          .height = (uint32_t)(s.top - stack),
                          .types = (uint32_t)(s.noted - types),
                          .dead = v->dead};
        uint32_t size = insn->size = take(v, &s, q, insn);
        if (!size)
            break;
        s.at += size;
        offset += size;
        highest = WS_MAX(highest, s.top);
    }
    c->pos = (size_t)(s.at - c->data);
    body->insns.len = (size_t)(insn - body->insns.items);
    body->types.len = (size_t)(s.noted - types);
    body->max_height = (uint32_t)(highest - stack);
    v->stack.len = (size_t)(s.top - stack);
    v->floor = (size_t)(s.floor - stack);
    return insn == end;
}

void ws_validate_quick(ws_validator *v)
{
    while (ws_cursor_left(v->c) >= LONGEST && take_batch(v) &&
           v->body->types.len <= WS_MAX_OPERAND_TYPES)
        continue;
}
