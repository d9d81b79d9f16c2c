#include "probes/kit/callers.h"

static ws_emitter *begin_export(ws_probe *probe, const char *name, ws_types results)
{
    uint32_t func = ws_add_func(probe->rw, ws_add_type(probe->rw, WS_TYPES(WS_I32), results), name);
    ws_add_export(probe->rw, name, WS_FUNC, func);
    return ws_begin_func(probe->rw, func);
}

void ws_follow_callers(ws_probe *probe, ws_caller_hooks hooks)
{
    if (!hooks.budget || probe->request->host != WS_HOST_JS)
        return;
    probe->layout.js_stacks = (uint32_t)WS_MIN(hooks.budget, UINT32_MAX);
    ws_emitter *e = begin_export(probe, "wasmscope.called", WS_TYPES(WS_I32));
    ws_emit_index(e, WS_OP_GLOBAL_GET, hooks.global);
    hooks.called(hooks.context, e);
    ws_end_func(e);

    e = begin_export(probe, "wasmscope.returned", WS_NO_TYPES);
    ws_emit_get(e, 0);
    ws_emit_index(e, WS_OP_GLOBAL_SET, hooks.global);
    if (hooks.returned)
        hooks.returned(hooks.context, e);
    ws_end_func(e);
}
