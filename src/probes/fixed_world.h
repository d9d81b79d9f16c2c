/* The clocks and the random numbers of --deterministic, for the files that wrap each WASI. */
#ifndef WS_PROBES_FIXED_WORLD_H
#define WS_PROBES_FIXED_WORLD_H

#include "probes/probe.h"

#define WS_FIXED_TICK UINT64_C(1000000) /* what each reading of a clock adds to them all */
#define WS_FIXED_REALTIME UINT64_C(946684800000000000) /* the year 2000 */

/* Two i64 globals. */
typedef struct ws_fixed_world {
    uint32_t elapsed, seed;
} ws_fixed_world;

static inline void ws_emit_advance(ws_emitter *e, uint32_t global, uint64_t step)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, global);
    ws_emit_op_i64(e, WS_OP_I64_ADD, step);
    ws_emit_index(e, WS_OP_GLOBAL_SET, global);
}

/* Sets the local `bits` to the next number of SplitMix64. */
static inline void ws_emit_next_random(ws_emitter *e, ws_fixed_world world, uint32_t bits)
{
    static const struct {
        uint64_t shift, factor;
    } rounds[] = {{30, 0xbf58476d1ce4e5b9}, {27, 0x94d049bb133111eb}, {31, 1}};
    ws_emit_advance(e, world.seed, 0x9e3779b97f4a7c15);
    ws_emit_index(e, WS_OP_GLOBAL_GET, world.seed);
    for (size_t i = 0; i < WS_COUNT_OF(rounds); i++) {
        ws_emit_tee(e, bits);
        ws_emit_get(e, bits);
        ws_emit_op_i64(e, WS_OP_I64_SHR_U, rounds[i].shift);
        ws_emit(e, WS_OP_I64_XOR);
        ws_emit_op_i64(e, WS_OP_I64_MUL, rounds[i].factor);
    }
    ws_emit_set(e, bits);
}

/* `at` and `left` are i32 locals with an address and a size, and are used up. */
static inline void ws_emit_fill_randomly(ws_emitter *e, ws_fixed_world world, uint32_t memory,
                                         uint32_t at, uint32_t left, bool is64)
{
    uint32_t bits = ws_emit_local(e, WS_I64);
    ws_label next = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_get(e, left);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_next_random(e, world, bits);
    ws_emit_get(e, at);
    if (is64)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_get(e, bits);
    ws_emit_mem(e, WS_OP_I64_STORE8, memory, 0);
    ws_emit_add_to(e, at, 1);
    ws_emit_add_to(e, left, UINT32_MAX);
    ws_emit_br(e, WS_OP_BR, next);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
}

/* Wraps the imports of WASI 0.2. */
void ws_fix_wasi_interfaces(ws_probe *probe, ws_fixed_world world);

#endif
