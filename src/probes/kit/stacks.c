#include "probes/kit/stacks.h"

ws_emitter *ws_begin_stack_export(ws_probe *probe)
{
    if (probe->request->host != WS_HOST_JS)
        return NULL;
    uint32_t type = ws_add_type(probe->rw, WS_TYPES(WS_I32, WS_I32), WS_TYPES(WS_I32));
    uint32_t func = ws_add_func(probe->rw, type, WS_EXPORT_STACK);
    ws_add_export(probe->rw, WS_EXPORT_STACK, WS_FUNC, func);
    return ws_begin_func(probe->rw, func);
}

void ws_offer_stack(ws_probe *probe, uint32_t global, bool has_frames)
{
    probe->stack = global;
    ws_emitter *e = ws_begin_stack_export(probe);
    if (!e)
        return;
    probe->layout.guarded = true;
    probe->layout.stack_frames = has_frames;
    ws_emit_index(e, WS_OP_GLOBAL_GET, global);
    ws_emit_get(e, WS_STACK_WORD);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_index(e, WS_OP_BR_IF, 0);
    ws_emit_get(e, WS_STACK_WORD);
    ws_emit_index(e, WS_OP_GLOBAL_SET, global);
    ws_end_func(e);
}
