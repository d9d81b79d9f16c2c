/* SIMD, lane by lane. Relaxed SIMD is not here: its results are logged. */
#include "replay/machine.h"
#include "replay/scalar.h"

/* Each member is named after its element's type. */
typedef union vector {
    int8_t i8[16];
    uint8_t u8[16];
    int16_t i16[8];
    uint16_t u16[8];
    int32_t i32[4];
    uint32_t u32[4];
    int64_t i64[2];
    uint64_t u64[2];
    float f32[4];
    double f64[2];
    ws_slot slot;
} vector;

#define COUNT(lanes) WS_COUNT_OF(r.lanes)

/* Sets each lane `i` of the result; in those below, `a` and `b` are the operands' lanes. */
#define EACH(op, out, result)                          \
    case WS_OP_##op:                                   \
        for (size_t i = 0; i < COUNT(out); i++)        \
            r.out[i] = (__typeof__(r.out[0]))(result); \
        break;
#define MAP(op, in, out, result)                                     \
    case WS_OP_##op:                                                 \
        for (size_t i = 0; i < WS_MIN(COUNT(in), COUNT(out)); i++) { \
            __typeof__(x.in[0]) a = x.in[i], b = y.in[i];            \
            (void)b;                                                 \
            r.out[i] = (__typeof__(r.out[0]))(result);               \
        }                                                            \
        break;
#define COMPARE(op, in, out, relation) MAP(op, in, out, a relation b ? -1 : 0)
/* The result is a scalar, folded over the lanes. */
#define FOLD(op, in, first, next)              \
    case WS_OP_##op:                           \
        r.u64[0] = first;                      \
        for (size_t i = 0; i < COUNT(in); i++) \
            r.u64[0] next;                     \
        break;

#define LANES(T, U)            \
    EACH(T##_SPLAT, U, x.U[0]) \
    EACH(T##_REPLACE_LANE, U, i == insn->lane ? y.U[0] : x.U[i])

#define INTEGERS(T, U, S, bits)                        \
    LANES(T, U)                                        \
    COMPARE(T##_EQ, U, S, ==)                          \
    COMPARE(T##_NE, U, S, !=)                          \
    COMPARE(T##_LT_S, S, S, <)                         \
    COMPARE(T##_GT_S, S, S, >)                         \
    COMPARE(T##_LE_S, S, S, <=)                        \
    COMPARE(T##_GE_S, S, S, >=)                        \
    EACH(T##_ABS, U, x.S[i] < 0 ? 0 - x.U[i] : x.U[i]) \
    MAP(T##_NEG, U, U, 0 - a)                          \
    MAP(T##_ADD, U, U, a + b)                          \
    MAP(T##_SUB, U, U, a - b)                          \
    MAP(T##_SHL, U, U, a << y.u32[0] % bits)           \
    MAP(T##_SHR_S, S, S, a >> y.u32[0] % bits)         \
    MAP(T##_SHR_U, U, U, a >> y.u32[0] % bits)         \
    FOLD(T##_ALL_TRUE, U, 1, &= x.U[i] != 0)           \
    FOLD(T##_BITMASK, U, 0, |= (uint64_t)(x.S[i] < 0) << i)

/* Lanes of up to 32 bits. */
#define ORDERED(T, U, S)               \
    COMPARE(T##_LT_U, U, S, <)         \
    COMPARE(T##_GT_U, U, S, >)         \
    COMPARE(T##_LE_U, U, S, <=)        \
    COMPARE(T##_GE_U, U, S, >=)        \
    MAP(T##_MIN_S, S, S, WS_MIN(a, b)) \
    MAP(T##_MIN_U, U, U, WS_MIN(a, b)) \
    MAP(T##_MAX_S, S, S, WS_MAX(a, b)) \
    MAP(T##_MAX_U, U, U, WS_MAX(a, b))

/* Lanes of up to 16 bits. W is the shape of twice the width, and `wide` its signed lanes. */
#define SATURATING(T, U, S, max, W, wide)                                           \
    MAP(T##_ADD_SAT_S, S, S, clamp(a + b, -max - 1, max))                           \
    MAP(T##_SUB_SAT_S, S, S, clamp(a - b, -max - 1, max))                           \
    MAP(T##_ADD_SAT_U, U, U, clamp(a + b, 0, 2 * max + 1))                          \
    MAP(T##_SUB_SAT_U, U, U, clamp(a - b, 0, 2 * max + 1))                          \
    MAP(T##_AVGR_U, U, U, (a + b + 1) / 2)                                          \
    EACH(T##_NARROW_##W##_S, S,                                                     \
         clamp((i < COUNT(wide) ? &x : &y)->wide[i % COUNT(wide)], -max - 1, max))  \
    EACH(T##_NARROW_##W##_U, U,                                                     \
         clamp((i < COUNT(wide) ? &x : &y)->wide[i % COUNT(wide)], 0, 2 * max + 1)) \
    EACH(W##_EXTADD_PAIRWISE_##T##_S, wide, x.S[2 * i] + x.S[2 * i + 1])            \
    EACH(W##_EXTADD_PAIRWISE_##T##_U, wide, x.U[2 * i] + x.U[2 * i + 1])            \
    EACH(T##_EXTRACT_LANE_S, i32, i ? 0 : x.S[insn->lane])                          \
    FOLD(T##_EXTRACT_LANE_U, u64, 0, = x.U[insn->lane])

/* From the narrow shape N, with signedness `sign`, to T. */
#define WIDENING(T, out, N, sign, in)                                      \
    EACH(T##_EXTEND_LOW_##N##_##sign, out, (int64_t)x.in[i])               \
    EACH(T##_EXTEND_HIGH_##N##_##sign, out, (int64_t)x.in[i + COUNT(out)]) \
    EACH(T##_EXTMUL_LOW_##N##_##sign, out, product(x.in[i], y.in[i]))      \
    EACH(T##_EXTMUL_HIGH_##N##_##sign, out, product(x.in[i + COUNT(out)], y.in[i + COUNT(out)]))

#define FLOATS(T, F, U, S, sign)                         \
    LANES(T, U)                                          \
    FOLD(T##_EXTRACT_LANE, u64, 0, = x.U[insn->lane])    \
    COMPARE(T##_EQ, F, S, ==)                            \
    COMPARE(T##_NE, F, S, !=)                            \
    COMPARE(T##_LT, F, S, <)                             \
    COMPARE(T##_GT, F, S, >)                             \
    COMPARE(T##_LE, F, S, <=)                            \
    COMPARE(T##_GE, F, S, >=)                            \
    MAP(T##_ABS, U, U, a & ~sign)                        \
    MAP(T##_NEG, U, U, a ^ sign)                         \
    MAP(T##_CEIL, F, F, ceil(a))                         \
    MAP(T##_FLOOR, F, F, floor(a))                       \
    MAP(T##_TRUNC, F, F, trunc(a))                       \
    MAP(T##_NEAREST, F, F, nearbyint(a))                 \
    MAP(T##_SQRT, F, F, sqrt(a))                         \
    MAP(T##_ADD, F, F, a + b)                            \
    MAP(T##_SUB, F, F, a - b)                            \
    MAP(T##_MUL, F, F, (a * b))                          \
    MAP(T##_DIV, F, F, a / b)                            \
    MAP(T##_MIN, F, F, ws_float_min(a, b))               \
    MAP(T##_MAX, F, F, ws_float_max(a, b))               \
    EACH(T##_PMIN, U, y.F[i] < x.F[i] ? y.U[i] : x.U[i]) \
    EACH(T##_PMAX, U, x.F[i] < y.F[i] ? y.U[i] : x.U[i])

static inline int32_t clamp(int32_t value, int32_t low, int32_t high)
{
    return value < low ? low : value > high ? high : value;
}

static inline uint64_t product(int64_t a, int64_t b)
{
    return (uint64_t)a * (uint64_t)b;
}

void ws_vector_compute(const ws_insn *insn, ws_slot *operands)
{
    const vector immediate = {.u64 = {insn->value, ws_pair(insn->index2, insn->index)}};
    const vector x = {.slot = operands[0]};
    const vector y = {.slot = operands[insn->pops > 1]};
    vector r = {0};
    /* clang-format off */
    switch (insn->op) {
    INTEGERS(I8X16, u8, i8, 8)
    INTEGERS(I16X8, u16, i16, 16)
    INTEGERS(I32X4, u32, i32, 32)
    INTEGERS(I64X2, u64, i64, 64)
    ORDERED(I8X16, u8, i8)
    ORDERED(I16X8, u16, i16)
    ORDERED(I32X4, u32, i32)
    SATURATING(I8X16, u8, i8, INT8_MAX, I16X8, i16)
    SATURATING(I16X8, u16, i16, INT16_MAX, I32X4, i32)
    WIDENING(I16X8, u16, I8X16, S, i8)
    WIDENING(I16X8, u16, I8X16, U, u8)
    WIDENING(I32X4, u32, I16X8, S, i16)
    WIDENING(I32X4, u32, I16X8, U, u16)
    WIDENING(I64X2, u64, I32X4, S, i32)
    WIDENING(I64X2, u64, I32X4, U, u32)
    FLOATS(F32X4, f32, u32, i32, 0x80000000U)
    FLOATS(F64X2, f64, u64, i64, 0x8000000000000000U)
    EACH(V128_CONST, u64, immediate.u64[i])
    MAP(V128_NOT, u64, u64, ~a)
    MAP(V128_AND, u64, u64, a & b)
    MAP(V128_ANDNOT, u64, u64, a & ~b)
    MAP(V128_OR, u64, u64, a | b)
    MAP(V128_XOR, u64, u64, a ^ b)
    MAP(V128_BITSELECT, u64, u64, b ^ ((a ^ b) & (i ? operands[2].high : operands[2].bits)))
    FOLD(V128_ANY_TRUE, u64, 0, |= x.u64[i] != 0)
    EACH(I8X16_SHUFFLE, u8, (immediate.u8[i] < 16 ? &x : &y)->u8[immediate.u8[i] % 16])
    EACH(I8X16_SWIZZLE, u8, y.u8[i] < 16 ? x.u8[y.u8[i]] : 0)
    MAP(I8X16_POPCNT, u8, u8, __builtin_popcount(a))
    MAP(I16X8_MUL, u16, u16, product(a, b))
    MAP(I32X4_MUL, u32, u32, a * b)
    MAP(I64X2_MUL, u64, u64, a * b)
    MAP(I16X8_Q15MULR_SAT_S, i16, i16, clamp((a * b + 0x4000) >> 15, INT16_MIN, INT16_MAX))
    EACH(I32X4_DOT_I16X8_S, u32,
         product(x.i16[2 * i], y.i16[2 * i]) + product(x.i16[2 * i + 1], y.i16[2 * i + 1]))
    FOLD(I32X4_EXTRACT_LANE, u64, 0, = x.u32[insn->lane])
    FOLD(I64X2_EXTRACT_LANE, u64, 0, = x.u64[insn->lane])
    MAP(F32X4_DEMOTE_F64X2_ZERO, f64, f32, a)
    MAP(F64X2_PROMOTE_LOW_F32X4, f32, f64, a)
    MAP(I32X4_TRUNC_SAT_F32X4_S, f32, i32, ws_saturate_i32(a))
    MAP(I32X4_TRUNC_SAT_F32X4_U, f32, u32, ws_saturate_u32(a))
    MAP(I32X4_TRUNC_SAT_F64X2_S_ZERO, f64, i32, ws_saturate_i32(a))
    MAP(I32X4_TRUNC_SAT_F64X2_U_ZERO, f64, u32, ws_saturate_u32(a))
    MAP(F32X4_CONVERT_I32X4_S, i32, f32, a)
    MAP(F32X4_CONVERT_I32X4_U, u32, f32, a)
    MAP(F64X2_CONVERT_LOW_I32X4_S, i32, f64, a)
    MAP(F64X2_CONVERT_LOW_I32X4_U, u32, f64, a)
    default:
        abort();
    }
    /* clang-format on */
    operands[0] = r.slot;
}

void ws_vector_access(const ws_insn *insn, uint8_t *bytes, ws_slot *operands)
{
    const ws_op_info *info = ws_insn_info(insn);
    size_t lane = info->imm == WS_IMM_MEMARG_LANE ? (size_t)insn->lane * info->bytes : 0;
    vector x = {0}, r = {0};
    if (insn->pops > 1)
        x.slot = operands[1];
    if (info->access == WS_ACCESS_WRITE) {
        memcpy(bytes, x.u8 + lane, info->bytes);
        return;
    }
    memcpy(x.u8 + lane, bytes, info->bytes);
    /* clang-format off */
    switch (insn->op) {
    EACH(V128_LOAD8X8_S, i16, (int)x.i8[i])
    EACH(V128_LOAD8X8_U, u16, x.u8[i])
    EACH(V128_LOAD16X4_S, i32, x.i16[i])
    EACH(V128_LOAD16X4_U, u32, x.u16[i])
    EACH(V128_LOAD32X2_S, i64, x.i32[i])
    EACH(V128_LOAD32X2_U, u64, x.u32[i])
    EACH(V128_LOAD8_SPLAT, u8, x.u8[0])
    EACH(V128_LOAD16_SPLAT, u16, x.u16[0])
    EACH(V128_LOAD32_SPLAT, u32, x.u32[0])
    EACH(V128_LOAD64_SPLAT, u64, x.u64[0])
    default:
        r = x;
    }
    /* clang-format on */
    operands[0] = r.slot;
}

bool ws_vector_has_nan(const ws_slot *slot, ws_type lanes)
{
    const vector v = {.slot = *slot};
    if (lanes == WS_F64)
        return isnan(v.f64[0]) || isnan(v.f64[1]);
    return isnan(v.f32[0]) || isnan(v.f32[1]) || isnan(v.f32[2]) || isnan(v.f32[3]);
}
