/* Short sequences that several passes emit. */
#ifndef WS_PROBES_KIT_EMIT_H
#define WS_PROBES_KIT_EMIT_H

#include "wasm/emit.h"

/* Opens an `if` that is seldom taken. */
static inline void ws_emit_unlikely(ws_emitter *e)
{
    ws_emit_hint(e, false);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
}

/* Pushes a local that holds an address or a size, as an i64. */
static inline void ws_emit_get_wide(ws_emitter *e, uint32_t local, ws_type type)
{
    ws_emit_get(e, local);
    if (type == WS_I32)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
}

static inline void ws_emit_first_locals(ws_emitter *e, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        ws_emit_get(e, i);
}

static inline void ws_emit_add_to(ws_emitter *e, uint32_t local, uint32_t amount)
{
    ws_emit_get(e, local);
    ws_emit_op_i32(e, WS_OP_I32_ADD, amount);
    ws_emit_set(e, local);
}

/* Pushes local `a` if the comparison `order` holds of it and `b`, and otherwise `b`. */
static inline void ws_emit_pick(ws_emitter *e, uint32_t a, uint32_t b, ws_op order)
{
    for (int twice = 0; twice < 2; twice++) {
        ws_emit_get(e, a);
        ws_emit_get(e, b);
    }
    ws_emit(e, order);
    ws_emit(e, WS_OP_SELECT);
}

#endif
