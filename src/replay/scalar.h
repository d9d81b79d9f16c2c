/* Scalar arithmetic that C does not have, or has otherwise. */
#ifndef WS_REPLAY_SCALAR_H
#define WS_REPLAY_SCALAR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "wasm/value.h"

static inline uint64_t ws_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t ws_f64_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* These two are exact for floats as well. The log has the bits of any NaN. */
static inline double ws_float_min(double a, double b)
{
    if (isnan(a) || isnan(b))
        return NAN;
    return a < b || (a == b && signbit(a)) ? a : b;
}

static inline double ws_float_max(double a, double b)
{
    if (isnan(a) || isnan(b))
        return NAN;
    return a > b || (a == b && !signbit(a)) ? a : b;
}

static inline int32_t ws_saturate_i32(double a)
{
    return isnan(a) ? 0 : a <= -0x1p31 ? INT32_MIN : a >= 0x1p31 ? INT32_MAX : (int32_t)a;
}

static inline uint32_t ws_saturate_u32(double a)
{
    return isnan(a) || a <= 0 ? 0 : a >= 0x1p32 ? UINT32_MAX : (uint32_t)a;
}

static inline int64_t ws_saturate_i64(double a)
{
    return isnan(a) ? 0 : a <= -0x1p63 ? INT64_MIN : a >= 0x1p63 ? INT64_MAX : (int64_t)a;
}

static inline uint64_t ws_saturate_u64(double a)
{
    return isnan(a) || a <= 0 ? 0 : a >= 0x1p64 ? UINT64_MAX : (uint64_t)a;
}

#endif
