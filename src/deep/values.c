/* How undefined bits and provenance pass through scalar instructions. */
#include "deep/checker.h"

/* A pointer that is moved back stays one if it ends this near to its object. */
enum { NEAR = 256, TAG_BITS = 15, ALIGNMENT_BITS = 0xffff };

typedef struct value {
    uint64_t bits, undefined;
    uint32_t origin;
} value;

static bool is_wide(char type)
{
    return type == 'l' || type == 'd';
}

static value value_of(const ws_cell *cell, bool wide)
{
    ws_shadow second = wide ? cell->second : 0;
    return (value){cell->bits, ws_pair(ws_undefined(second), ws_undefined(cell->first)),
                   (uint32_t)(ws_undefined(cell->first) ? cell->first : second)};
}

static uint64_t lowest(value v)
{
    return v.bits & ~v.undefined;
}

static uint64_t highest(value v)
{
    return v.bits | v.undefined;
}

/* opcodes.def lists the comparisons and the arithmetic of i64 in the order of those of i32. */
static ws_op as_narrow(ws_op op)
{
    if (op >= WS_OP_I64_EQZ && op <= WS_OP_I64_GE_U)
        return op - WS_OP_I64_EQZ + WS_OP_I32_EQZ;
    if (op >= WS_OP_I64_CLZ && op <= WS_OP_I64_ROTR)
        return op - WS_OP_I64_CLZ + WS_OP_I32_CLZ;
    return op;
}

/* Whether `a < b` depends on the undefined bits. `flip` is the sign bit of a signed comparison. */
static bool order_is_open(value a, value b, uint64_t flip)
{
    a.bits ^= flip;
    b.bits ^= flip;
    return highest(a) >= lowest(b) && lowest(a) < highest(b);
}

static bool comparison_is_open(ws_op op, value a, value b, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    switch (op) {
    case WS_OP_I32_LT_S:
    case WS_OP_I32_GE_S:
        return order_is_open(a, b, sign);
    case WS_OP_I32_LT_U:
    case WS_OP_I32_GE_U:
        return order_is_open(a, b, 0);
    case WS_OP_I32_GT_S:
    case WS_OP_I32_LE_S:
        return order_is_open(b, a, sign);
    case WS_OP_I32_GT_U:
    case WS_OP_I32_LE_U:
        return order_is_open(b, a, 0);
    default:
        return !((a.bits ^ b.bits) & ~(a.undefined | b.undefined));
    }
}

static uint64_t extend(uint64_t bits, unsigned width)
{
    return (uint64_t)((int64_t)(bits << (64 - width)) >> (64 - width));
}

static uint64_t shifted(ws_op op, value a, value b, unsigned width)
{
    uint64_t u = a.undefined, by = b.bits % width;
    if (b.undefined % width)
        return UINT64_MAX;
    return op == WS_OP_I32_SHL     ? u << by
           : op == WS_OP_I32_SHR_U ? u >> by
           : op == WS_OP_I32_SHR_S ? (uint64_t)((int64_t)extend(u, width) >> by)
           : op == WS_OP_I32_ROTL  ? u << by | u >> -by % width
                                   : u >> by | u << -by % width;
}

/* A bit of a product depends only on lower bits, and the factors' known zeros move those up. */
static uint64_t product(value a, value b)
{
    if (!highest(a) || !highest(b))
        return 0;
    if (!b.undefined && !(b.bits & (b.bits - 1)))
        return a.undefined * b.bits;
    uint64_t undefined =
        a.undefined << __builtin_ctzll(highest(b)) | b.undefined << __builtin_ctzll(highest(a));
    return undefined | -undefined;
}

static uint64_t counted(ws_op op, value a, unsigned width)
{
    uint64_t ones = lowest(a);
    bool settled = op == WS_OP_I32_CLZ   ? ones > a.undefined
                   : op == WS_OP_I32_CTZ ? ones && (ones & -ones) < (a.undefined & -a.undefined)
                                         : false;
    return settled ? 0 : 2 * width - 1;
}

/* Some operand has undefined bits. */
static uint64_t undefined_result(ws_op op, value a, value b, unsigned width)
{
    uint64_t either = a.undefined | b.undefined, sign = UINT64_C(1) << (width - 1);
    switch (op) {
    case WS_OP_I32_EQZ ... WS_OP_I32_GE_U:
        return comparison_is_open(op, a, b, width);
    case WS_OP_F32_EQ ... WS_OP_F64_GE:
        return 1;
    case WS_OP_I32_CLZ ... WS_OP_I32_POPCNT:
        return counted(op, a, width);
    case WS_OP_I32_ADD:
        return either | ((lowest(a) + lowest(b)) ^ (highest(a) + highest(b)));
    case WS_OP_I32_SUB:
        return either | ((lowest(a) - highest(b)) ^ (highest(a) - lowest(b)));
    case WS_OP_I32_MUL:
        return product(a, b);
    case WS_OP_I32_AND:
        return either & highest(a) & highest(b);
    case WS_OP_I32_OR:
        return either & ~lowest(a) & ~lowest(b);
    case WS_OP_I32_SHL ... WS_OP_I32_ROTR:
        return shifted(op, a, b, width);
    case WS_OP_I32_XOR:
    case WS_OP_F32_NEG:
    case WS_OP_F64_NEG:
    case WS_OP_I32_WRAP_I64:
    case WS_OP_I64_EXTEND_I32_U:
        return either;
    case WS_OP_F32_ABS:
    case WS_OP_F64_ABS:
        return either & ~sign;
    case WS_OP_F32_COPYSIGN:
    case WS_OP_F64_COPYSIGN:
        return (a.undefined & ~sign) | (b.undefined & sign);
    case WS_OP_I32_EXTEND8_S:
    case WS_OP_I64_EXTEND8_S:
        return extend(either, 8);
    case WS_OP_I32_EXTEND16_S:
    case WS_OP_I64_EXTEND16_S:
        return extend(either, 16);
    case WS_OP_I64_EXTEND32_S:
    case WS_OP_I64_EXTEND_I32_S:
        return extend(either, 32);
    default:
        return UINT64_MAX;
    }
}

/* ---- Provenance. ---- */

/* A word and its provenance. */
typedef struct word {
    uint32_t bits, from;
} word;

/* A number may equal a static variable's address by chance, so that provenance is weak. */
static bool is_weak(const ws_checker *c, uint32_t from)
{
    return !from || c->objects.items[from].kind == WS_OBJECT_STATIC;
}

static ws_bounds extent_of(const ws_checker *c, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    return (ws_bounds){object->start, object->size};
}

static uint32_t mixed(const ws_checker *c, word a, word b)
{
    return is_weak(c, a.from) && is_weak(c, b.from) ? WS_PLAIN_VALUE : WS_UNSURE_VALUE;
}

static void forgive_if_stale(ws_checker *c, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    if (object->state == WS_SUPERSEDED ||
        (object->state != WS_LIVE && object->kind != WS_OBJECT_BLOCK))
        ws_object_end(c, id, WS_FORGIVEN);
}

/* A program that has seen that realloc left a block in place may go on with the old pointer. And a
 * compiler may use either of two pointers that it knows to be equal. */
static void compare(ws_checker *c, word a, word b)
{
    if (a.bits != b.bits || a.from == b.from)
        return;
    forgive_if_stale(c, a.from);
    forgive_if_stale(c, b.from);
}

static uint32_t sum(const ws_checker *c, word a, word b)
{
    if (!a.from || !b.from)
        return a.from | b.from;
    if (is_weak(c, a.from) == is_weak(c, b.from))
        return WS_UNSURE_VALUE;
    return is_weak(c, a.from) ? b.from : a.from;
}

static bool is_same_object(const ws_checker *c, uint32_t a, uint32_t b)
{
    const ws_deep_object *x = &c->objects.items[a], *y = &c->objects.items[b];
    if (a == b || x->kind != y->kind)
        return a == b;
    return (x->kind == WS_OBJECT_VARIABLE || x->kind == WS_OBJECT_STATIC) && x->start == y->start &&
           c->anchors.items[x->anchor].low == c->anchors.items[y->anchor].low;
}

static uint32_t difference(const ws_checker *c, word a, word b)
{
    if (a.from == WS_UNSURE_VALUE || b.from == WS_UNSURE_VALUE)
        return WS_UNSURE_VALUE;
    if (b.from && a.from)
        return is_same_object(c, a.from, b.from) ? WS_PLAIN_VALUE : WS_UNSURE_VALUE;
    if (a.from && (b.bits <= NEAR || (int32_t)b.bits < 0))
        return a.from;
    if (is_weak(c, a.from))
        return WS_UNSURE_VALUE;
    /* `b` may be a pointer that has lost its provenance. */
    ws_bounds extent = extent_of(c, a.from);
    bool stays = b.bits < extent.start && a.bits - b.bits + NEAR >= extent.start;
    return stays ? a.from : WS_UNSURE_VALUE;
}

/* `b` is plain. */
static uint32_t masked(const ws_checker *c, word a, word b)
{
    if (b.bits <= ALIGNMENT_BITS)
        return WS_PLAIN_VALUE;
    bool rounds = ~b.bits <= ALIGNMENT_BITS && a.from != WS_UNSURE_VALUE && !is_weak(c, a.from);
    return rounds && ws_bounds_hold(extent_of(c, a.from), a.bits & b.bits, 0) ? a.from
                                                                              : mixed(c, a, b);
}

static uint32_t provenance(ws_checker *c, ws_op op, word a, word b)
{
    switch (op) {
    case WS_OP_I32_EQZ ... WS_OP_I32_GE_U:
        compare(c, a, b);
        return WS_PLAIN_VALUE;
    case WS_OP_I32_ADD:
        return sum(c, a, b);
    case WS_OP_I32_SUB:
        compare(c, a, b);
        return difference(c, a, b);
    case WS_OP_I32_AND:
        return !b.from ? masked(c, a, b) : !a.from ? masked(c, b, a) : mixed(c, a, b);
    case WS_OP_I32_OR:
        return !b.from && b.bits <= TAG_BITS   ? a.from
               : !a.from && a.bits <= TAG_BITS ? b.from
                                               : mixed(c, a, b);
    case WS_OP_I32_XOR:
        compare(c, a, b);
        return WS_UNSURE_VALUE;
    case WS_OP_F32_EQ ... WS_OP_F64_GE:
    case WS_OP_I32_CLZ ... WS_OP_I32_POPCNT:
        return WS_PLAIN_VALUE;
    default:
        return mixed(c, a, b);
    }
}

static word half_of(const ws_cell *cell, bool wide, bool upper)
{
    ws_shadow shadow = !upper ? cell->first : wide ? cell->second : 0;
    return (word){(uint32_t)(cell->bits >> (upper ? 32 : 0)),
                  ws_undefined(shadow) ? 0 : (uint32_t)shadow};
}

/* Compilers pack two words into an i64, and take them out again. Those words keep their shadows. */
static bool moves_halves(ws_op op, const ws_cell *a, const ws_cell *b, ws_shadow result[2])
{
    bool by_half = b->bits == 32 && !b->first;
    if (op == WS_OP_I32_WRAP_I64 || op == WS_OP_I64_EXTEND_I32_U) {
        result[0] = a->first;
    } else if (op == WS_OP_I64_SHR_U && by_half) {
        result[0] = a->second;
    } else if (op == WS_OP_I64_SHL && by_half) {
        result[1] = a->first;
    } else if (op == WS_OP_I64_OR && !(a->bits >> 32 | a->second | (uint32_t)b->bits | b->first)) {
        result[0] = a->first;
        result[1] = b->second;
    } else if (op == WS_OP_I64_OR && !(b->bits >> 32 | b->second | (uint32_t)a->bits | a->first)) {
        result[0] = b->first;
        result[1] = a->second;
    } else {
        return false;
    }
    return true;
}

void ws_deep_propagate(ws_checker *c, ws_op op, const ws_cell *a, const ws_cell *b, ws_cell *to)
{
    static const ws_cell zero;
    const char *signature = ws_ops[op].signature;
    bool wide = is_wide(signature[0]), wide_result = is_wide(signature[b ? 3 : 2]);
    b = b ? b : &zero;
    ws_shadow result[2] = {0};
    bool is_plain = !(a->first | b->first) && !(wide && a->second | b->second);
    if (!is_plain && !moves_halves(op, a, b, result)) {
        ws_op kind = as_narrow(op);
        value x = value_of(a, wide), y = value_of(b, wide);
        if (x.undefined | y.undefined) {
            uint64_t undefined = undefined_result(kind, x, y, wide ? 64 : 32);
            uint32_t origin = x.undefined ? x.origin : y.origin;
            result[0] = ws_shadow_of((uint32_t)undefined, origin);
            result[1] = ws_shadow_of((uint32_t)(undefined >> 32), origin);
        } else if (!wide || (c->wide && !(a->second | b->second))) {
            result[0] = provenance(c, kind, half_of(a, wide, false), half_of(b, wide, false));
        } else if (wide_result) {
            result[0] = result[1] = mixed(c, half_of(a, true, false), half_of(b, true, false)) |
                                    mixed(c, half_of(a, true, true), half_of(b, true, true));
        }
    }
    to->first = result[0];
    if (wide_result)
        to->second = result[1];
}

static ws_shadow either_of(ws_shadow a, ws_shadow b, uint64_t differing, ws_shadow condition)
{
    return ws_shadow_of(ws_undefined(a | b) | (uint32_t)differing, (uint32_t)condition);
}

void ws_deep_select(const ws_cell *a, const ws_cell *b, const ws_cell *condition, uint32_t size,
                    ws_cell *to)
{
    ws_cell result;
    memcpy(&result, condition->bits ? a : b, size);
    ws_shadow open = condition->first;
    if (ws_undefined(open) && !(condition->bits & ~(uint64_t)ws_undefined(open))) {
        result.first = either_of(a->first, b->first, a->bits ^ b->bits, open);
        if (size >= WS_WIDE_CELL)
            result.second = either_of(a->second, b->second, (a->bits ^ b->bits) >> 32, open);
        if (size == WS_VECTOR_CELL) {
            result.third = either_of(a->third, b->third, a->high ^ b->high, open);
            result.fourth = either_of(a->fourth, b->fourth, (a->high ^ b->high) >> 32, open);
        }
    }
    memcpy(to, &result, size);
}
