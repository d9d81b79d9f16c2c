#include "probes/kit/goroutines.h"

ws_go_table *ws_probe_go(const ws_probe *probe)
{
    return probe->request->symbols ? ws_symbols_go(probe->request->symbols) : NULL;
}

ws_go_role ws_probe_go_role(const ws_probe *probe, uint32_t func)
{
    const ws_go_table *go = ws_probe_go(probe);
    return go ? ws_go_role_of(go, func) : WS_GO_FOREIGN;
}

void ws_emit_goroutine(ws_emitter *e)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, WS_GO_G);
    ws_emit(e, WS_OP_I32_WRAP_I64);
}

void ws_emit_go_depth(ws_emitter *e)
{
    ws_emit_goroutine(e);
    ws_emit_mem(e, WS_OP_I32_LOAD, 0, WS_GO_STACK_TOP);
    ws_emit_index(e, WS_OP_GLOBAL_GET, WS_GO_SP);
    ws_emit(e, WS_OP_I32_SUB);
}

ws_go_place ws_emit_go_place(ws_emitter *e, const ws_go_table *go, uint32_t func)
{
    ws_go_place place = {ws_emit_local(e, WS_I32), ws_emit_local(e, WS_I32)};
    ws_emit_goroutine(e);
    ws_emit_set(e, place.goroutine);
    /* A function that resumes has its frame already; its parameter is then not 0. */
    ws_emit_go_depth(e);
    ws_emit_i32(e, ws_go_frame_size(go, func));
    ws_emit_i32(e, 0);
    ws_emit_get(e, 0);
    ws_emit(e, WS_OP_SELECT);
    ws_emit(e, WS_OP_I32_SUB);
    ws_emit_set(e, place.depth);
    return place;
}
