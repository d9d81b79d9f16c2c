/* A WebAssembly value, as `calls` and `trace` know it. */
#ifndef WS_WASM_VALUE_H
#define WS_WASM_VALUE_H

#include <string.h>

#include "wasm/disasm.h"

/* A reference's bits are ws_pair(kind, payload). */
typedef enum ws_ref_kind {
    WS_REF_IS_NULL,
    WS_REF_IS_FUNC,    /* the payload is its index */
    WS_REF_IS_I31,     /* the payload is its 31 bits */
    WS_REF_IS_OBJECT,  /* anything else that is not null */
    WS_REF_IS_UNKNOWN, /* only in tables: an entry that the host provided and no one has read */
} ws_ref_kind;

/* Narrow numbers are zero-extended, and `high` is 0 but in a vector. */
typedef struct ws_value {
    ws_type type;
    uint64_t bits, high;
} ws_value;

typedef WS_VEC(ws_value) ws_values;

static inline ws_ref_kind ws_ref_kind_of(uint64_t ref)
{
    return (ws_ref_kind)(ref >> 32);
}

static inline float ws_as_f32(uint64_t bits)
{
    uint32_t narrow = (uint32_t)bits;
    float value;
    memcpy(&value, &narrow, sizeof value);
    return value;
}

static inline double ws_as_f64(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
