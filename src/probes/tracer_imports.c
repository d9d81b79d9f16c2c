#include "probes/tracer_imports.h"

#include "base/map.h"
#include "wasm/emit.h"
#include "wasm/limits.h"

#define TRACER_MODULE "env"

typedef struct rewriting {
    const ws_module *module;
    ws_rewriter *rw;
    ws_interner names; /* of the tracers, */
    ws_u32_vec funcs;  /* and their functions */
    ws_u32_vec params; /* of the tracer in hand */
} rewriting;

static bool find_tracer(rewriting *r, const ws_tracer_request *request, uint32_t *tracer,
                        ws_error *err)
{
    const ws_type_def *type = ws_func_type(r->module, request->func);
    r->params.len = 0;
    for (size_t i = 0; i < type->results.len; i++)
        WS_PUSH(&r->params, type->results.items[i]);
    for (size_t i = 0; i < type->params.len; i++)
        WS_PUSH(&r->params, type->params.items[i]);
    ws_types params = {r->params.items, r->params.len};
    if (params.len > WS_MAX_PARAMS)
        return ws_fail(err, "%s would have %zu parameters, and engines allow %d", request->tracer,
                       params.len, WS_MAX_PARAMS);

    uint32_t id = ws_intern(&r->names, ws_str_of(request->tracer));
    if (id == r->funcs.len) {
        uint32_t func = ws_module_import(r->module, WS_FUNC, TRACER_MODULE, request->tracer);
        if (func == WS_NONE)
            func = ws_import_func(r->rw, TRACER_MODULE, request->tracer,
                                  ws_add_type(r->rw, params, WS_NO_TYPES));
        WS_PUSH(&r->funcs, func);
    }
    *tracer = r->funcs.items[id];
    const ws_type_def *found = ws_rewriter_func_type(r->rw, *tracer);
    if (!found->results.len && ws_types_match(r->module, params, found->params))
        return true;
    return ws_fail(err,
                   "the import " TRACER_MODULE ".%s is in use with another type than function %u "
                   "needs; give it a tracer of its own, as in FUNCTION:TRACER",
                   request->tracer, request->func);
}

static void push_locals(ws_emitter *e, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ws_emit_get(e, (uint32_t)(first + i));
}

static void add_wrapper(const rewriting *r, uint32_t func, uint32_t tracer, unsigned routes)
{
    const ws_type_def *type = ws_func_type(r->module, func);
    size_t params = type->params.len, results = type->results.len;
    uint32_t wrapper = ws_add_func(r->rw, r->module->funcs.items[func].type, "wasmscope.traced");
    ws_redirect(r->rw, func, wrapper, routes);
    ws_emitter *e = ws_begin_func(r->rw, wrapper);
    for (size_t i = 0; i < results; i++)
        ws_emit_local(e, type->results.items[i]);
    push_locals(e, 0, params);
    ws_emit_call(e, func);
    for (size_t i = results; i-- > 0;)
        ws_emit_set(e, (uint32_t)(params + i));
    push_locals(e, params, results);
    push_locals(e, 0, params);
    ws_emit_call(e, tracer);
    push_locals(e, params, results);
    ws_end_func(e);
}

bool ws_add_tracer_imports(const ws_module *module, const ws_tracer_request *requests, size_t count,
                           bool all_routes, ws_buf *out, ws_error *err)
{
    rewriting r = {module, ws_rewriter_new(module)};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        uint32_t tracer = WS_NONE;
        ok = find_tracer(&r, &requests[i], &tracer, err);
        if (ok)
            add_wrapper(&r, requests[i].func, tracer, all_routes ? WS_ROUTE_ALL : WS_ROUTE_CALLS);
    }
    ok = ok && ws_rewriter_encode(r.rw, out, NULL, err);
    ws_interner_free(&r.names);
    WS_FREE(&r.funcs);
    WS_FREE(&r.params);
    ws_rewriter_free(r.rw);
    return ok;
}
