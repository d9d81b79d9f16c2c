/* The short names of types that scalar.def uses, for the loops that expand it. */
#ifndef WS_REPLAY_SCALAR_TYPES_H
#define WS_REPLAY_SCALAR_TYPES_H

#include "replay/scalar.h"

typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;
typedef float f32;
typedef double f64;

#define as_u32(bits) ((u32)(bits))
#define as_u64(bits) (bits)
#define as_i32(bits) ((i32)(bits))
#define as_i64(bits) ((i64)(bits))
#define as_f32 ws_as_f32
#define as_f64 ws_as_f64
#define bits_of_f32 ws_f32_bits
#define bits_of_f64 ws_f64_bits

#endif
