/* From a module to its instrumented form: what goes around every pass. */
#include "probes/deterministic.h"
#include "probes/host_component.h"
#include "probes/host_exports.h"
#include "probes/host_wasi.h"
#include "repeat/player.h"

enum { MAX_PAGES = 65536 };

static bool fits_single_memory(const ws_probe_request *request)
{
    return request->pass->fits_single_memory && request->pass->fits_single_memory(request->options);
}

static bool check_request(const ws_module *module, const ws_probe_request *request, ws_error *err)
{
    const ws_pass *pass = request->pass;
    if (ws_module_custom(module, WS_SECTION_LAYOUT))
        return ws_fail(err, "the module is instrumented already") ||
               ws_advise(err, "use the original");
    WS_EACH (import, &module->imports) {
        if (ws_str_is(import->module, WS_HOST_MODULE))
            return ws_fail(err,
                           "the module imports from \"" WS_HOST_MODULE "\", which is our name; "
                           "if it is instrumented already, use the original");
    }
    WS_EACH (export, &module->exports) {
        if (ws_str_starts(export->name, WS_HOST_MODULE "."))
            return ws_fail(err, "the module exports \"%.*s\", which is a name of ours",
                           WS_STR_ARGS(export->name)) ||
                   ws_advise(err, "rename it");
    }
    if (request->single_memory && !fits_single_memory(request))
        return ws_fail(err,
                       "%s%s needs an engine with multi-memory, such as Node 22, Chrome 120, "
                       "Firefox 125 or later",
                       pass->name, pass->fits_single_memory ? " with these options" : "");
    return true;
}

static void add_memory(ws_probe *probe)
{
    const ws_module *module = probe->module;
    ws_layout *layout = &probe->layout;
    layout->has_memory = true;
    layout->memory.shared = probe->request->shared_memory;
    WS_EACH (limits, &module->memories)
        layout->memory.shared |= limits->shared;
    if (!ws_host_serves_imports(probe->request->host)) {
        probe->memory = ws_add_memory(probe->rw, layout->memory);
        return;
    }
    /* Imports come first, and V8 is quickest on memory 0, so the guest's must be an import too.
     * Wasmtime is quickest on a memory that the module defines, whatever its index. */
    if (probe->request->host == WS_HOST_JS) {
        ws_import_own_memories(probe->rw, WS_HOST_MODULE, "guest");
        for (uint32_t i = module->imported[WS_MEMORY]; i < module->memories.len; i++)
            WS_PUSH(&layout->guest_memories, (ws_guest_memory){i, module->memories.items[i]});
    }
    probe->memory = ws_import_memory(probe->rw, WS_HOST_MODULE, "memory", layout->memory);
}

static bool settle_memory(ws_probe *probe, ws_error *err)
{
    ws_limits *limits = &probe->layout.memory;
    limits->min = WS_MAX(limits->min, (probe->reserved + WS_PAGE - 1) / WS_PAGE);
    if (limits->min + probe->layout.instance_pages >= MAX_PAGES)
        return ws_fail(err, "the module is too large for %s: its probes would need over 4 GiB",
                       probe->layout.tool);
    if (limits->shared && !limits->has_max) {
        limits->has_max = true;
        limits->max = MAX_PAGES;
    }
    ws_set_memory_limits(probe->rw, probe->memory, *limits);
    return true;
}

static void add_start(ws_probe *probe)
{
    uint32_t own = probe->request->script ? WS_NONE : probe->module->start;
    /* Counters in globals are out of reach until there is an instance, and a start function that
     * traps leaves none. */
    bool deferred =
        own != WS_NONE && probe->dump != WS_NONE && ws_host_serves_imports(probe->request->host);
    if (!probe->on_start.len && !deferred)
        return;
    uint32_t start =
        ws_add_func(probe->rw, ws_add_type(probe->rw, WS_NO_TYPES, WS_NO_TYPES), WS_EXPORT_START);
    ws_emitter *e = ws_begin_func(probe->rw, start);
    WS_EACH (func, &probe->on_start)
        ws_emit_call(e, *func);
    if (own != WS_NONE)
        ws_emit_call(e, ws_redirected(probe->rw, own, WS_ROUTE_EXPORTS));
    ws_end_func(e);
    ws_set_start(probe->rw, deferred ? WS_NONE : start);
    if (deferred)
        ws_add_export(probe->rw, WS_EXPORT_START, WS_FUNC, start);
}

static void add_finish(ws_probe *probe)
{
    if (!probe->on_finish.len)
        return;
    uint32_t type = ws_add_type(probe->rw, WS_TYPES(WS_I32), WS_NO_TYPES);
    probe->finish = ws_add_func(probe->rw, type, WS_EXPORT_FINISH);
    ws_emitter *e = ws_begin_func(probe->rw, probe->finish);
    WS_EACH (func, &probe->on_finish) {
        ws_emit_get(e, 0);
        ws_emit_call(e, *func);
    }
    ws_end_func(e);
}

static void export_to_host(ws_probe *probe, const char *name, uint32_t func)
{
    if (func != WS_NONE && ws_host_serves_imports(probe->request->host))
        ws_add_export(probe->rw, name, WS_FUNC, func);
}

static bool has_function(const ws_module *module, ws_types types)
{
    for (size_t i = 0; i < types.len; i++) {
        if (ws_type_is_ref(types.items[i]) &&
            ws_heap_top(module, ws_type_heap(types.items[i])) == WS_HEAP_FUNC)
            return true;
    }
    return false;
}

static void add_layout(ws_probe *probe)
{
    const ws_module *module = probe->module;
    probe->layout.imported_functions = module->imported[WS_FUNC];
    WS_EACH (type, &module->types)
        probe->layout.passes_functions |=
            type->kind == WS_DEF_FUNC &&
            (has_function(module, type->params) || has_function(module, type->results));
    ws_buf json = {0};
    ws_layout_write(&probe->layout, &json);
    ws_add_custom(probe->rw, WS_SECTION_LAYOUT, ws_buf_bytes(&json));
    ws_buf_free(&json);
}

static const ws_inner_host *inner_host_of(ws_host host)
{
    static const ws_inner_host none;
    static const ws_inner_host *const hosts[] = {[WS_HOST_WASI] = &ws_host_wasi_hooks,
                                                 [WS_HOST_COMPONENT] = &ws_host_component,
                                                 [WS_HOST_EXPORTS] = &ws_host_exports};
    return hosts[host] ? hosts[host] : &none;
}

/* The hosts of plugins seldom allow a second memory. */
static bool uses_single_memory(const ws_probe_request *request)
{
    return request->single_memory ||
           (request->host == WS_HOST_EXPORTS && fits_single_memory(request));
}

static bool build(ws_probe *probe, const ws_inner_host *inner, void *state, ws_instrumented *out,
                  ws_error *err)
{
    if (inner->open && !inner->open(state, probe, err))
        return false;
    if (!uses_single_memory(probe->request))

        add_memory(probe);
    ws_player player = {probe->rw, probe->module, probe->request->script};
    if (player.script) {
        player.exit = ws_import_func(probe->rw, "wasi_snapshot_preview1", "proc_exit",
                                     ws_add_type(probe->rw, WS_TYPES(WS_I32), WS_NO_TYPES));
        ws_player_begin(&player);
    }
    if (probe->request->deterministic)
        ws_make_deterministic(probe);
    if (inner->begin && !inner->begin(state, probe, err))
        return false;
    if (!probe->request->pass->run(probe, err))
        return false;
    if (probe->layout.has_memory && !settle_memory(probe, err))
        return false;
    if (player.script)
        ws_player_finish(&player);
    add_finish(probe);
    add_start(probe);
    if (inner->end)
        inner->end(state, probe);
    export_to_host(probe, WS_EXPORT_DUMP, probe->dump);
    export_to_host(probe, WS_EXPORT_FINISH, probe->finish);
    add_layout(probe);
    return ws_rewriter_encode(probe->rw, &out->module, &out->offset_map, err);
}

bool ws_instrument(const ws_module *module, const ws_probe_request *request, ws_instrumented *out,
                   ws_error *err)
{
    *out = (ws_instrumented){0};
    if (!check_request(module, request, err))
        return false;
    ws_probe probe = {
        .request = request,
        .module = module,
        .rw = ws_rewriter_new(module),
        .memory = WS_NONE,
        .layout = {.tool = request->pass->name, .module = ws_module_id(module->bytes)},
        .reserved = WS_PROBE_RUNTIME,
        .services = {WS_NONE, WS_NONE, WS_NONE, WS_NONE},
        .base = WS_NONE,
        .shared_grow = WS_NONE,
        .place = WS_NONE,
        .stack = WS_NONE,
        .dump = WS_NONE,
        .finish = WS_NONE,
    };
    const ws_inner_host *inner = inner_host_of(request->host);
    void *state = ws_alloc(1, inner->size);
    bool ok = build(&probe, inner, state, out, err);
    if (inner->free)
        inner->free(state);
    free(state);
    out->plan = probe.plan;
    out->layout = probe.layout;
    WS_FREE(&probe.on_start);
    WS_FREE(&probe.on_finish);
    ws_rewriter_free(probe.rw);
    return ok;
}

void ws_instrumented_free(ws_instrumented *instrumented)
{
    ws_buf_free(&instrumented->module);
    ws_buf_free(&instrumented->plan);
    ws_buf_free(&instrumented->offset_map);
    ws_layout_free(&instrumented->layout);
}
