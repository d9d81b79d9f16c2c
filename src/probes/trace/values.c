/* Short sequences that all parts of the trace pass emit. */
#include "probes/trace/tracer.h"

static void emit_lane(ws_emitter *e, uint8_t lane)
{
    ws_emit_insn(e, &(ws_insn){.op = WS_OP_I64X2_EXTRACT_LANE, .lane = lane}, NULL);
}

void ws_trace_emit_words(ws_emitter *e, uint32_t local, ws_type type, uint32_t sink)
{
    ws_emit_get(e, local);
    if (type == WS_V128) {
        emit_lane(e, 0);
        ws_emit_call(e, sink);
        ws_emit_get(e, local);
        emit_lane(e, 1);
    } else if (type == WS_F64) {
        ws_emit(e, WS_OP_I64_REINTERPRET_F64);
    } else if (type != WS_I64) {
        if (type == WS_F32) {
            ws_emit(e, WS_OP_I32_REINTERPRET_F32);
        } else if (type != WS_I32) {
            ws_emit(e, WS_OP_REF_IS_NULL);
            ws_emit(e, WS_OP_I32_EQZ);
        }
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    }
    ws_emit_call(e, sink);
}

void ws_trace_emit_park(ws_emitter *e, ws_types types)
{
    for (uint32_t i = (uint32_t)types.len; i-- > 0;)
        ws_emit_set(e, ws_emit_scratch(e, types.items[i], i));
}

void ws_trace_emit_unpark(ws_emitter *e, ws_types types)
{
    for (uint32_t i = 0; i < types.len; i++)
        ws_emit_get(e, ws_emit_scratch(e, types.items[i], i));
}

void ws_trace_emit_differ(ws_emitter *e, ws_type type)
{
    if (type == WS_V128) {
        ws_emit(e, WS_OP_V128_XOR);
        ws_emit(e, WS_OP_V128_ANY_TRUE);
        return;
    }
    bool narrow = ws_type_size(type) == 4;
    if (type == WS_F32 || type == WS_F64) {
        ws_op to_bits = narrow ? WS_OP_I32_REINTERPRET_F32 : WS_OP_I64_REINTERPRET_F64;
        uint32_t second = ws_emit_scratch(e, type, 1);
        ws_emit_set(e, second);
        ws_emit(e, to_bits);
        ws_emit_get(e, second);
        ws_emit(e, to_bits);
    }
    ws_emit(e, narrow ? WS_OP_I32_NE : WS_OP_I64_NE);
}

void ws_trace_emit_no_inlining(ws_emitter *e)
{
    enum { LARGEST_BODY_THAT_V8_INLINES = 500 };
    for (int i = 0; i < LARGEST_BODY_THAT_V8_INLINES; i++)
        ws_emit(e, WS_OP_NOP);
}

void ws_trace_emit_level(const ws_tracer *t, ws_emitter *e)
{
    ws_emit_i32(e, 0);
    ws_emit_mem(e, WS_OP_I32_LOAD, t->probe->memory, t->rt.level);
}
