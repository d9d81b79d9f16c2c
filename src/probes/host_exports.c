#include "probes/host_exports.h"

#include "format/pieces.h"
#include "probes/host_exports_runtime.h"
#include "probes/wasi_layer.h"

enum { ALL_PAGES = 65536, PAGES_FOR_PIECES = 1024 };

typedef struct host {
    ws_piece_runtime runtime;
    uint32_t end; /* function (ws_ending, status) */
} host;

static uint32_t add_procedure(const ws_probe *probe, ws_types params, const char *name)
{
    return ws_add_func(probe->rw, ws_add_type(probe->rw, params, WS_NO_TYPES), name);
}

static void emit_set(const host *h, ws_emitter *e, const char *variable)
{
    ws_emit_index(e, WS_OP_GLOBAL_SET, ws_piece_variable(&h->runtime, variable));
}

static bool check_module(const ws_module *module, ws_error *err)
{
    WS_EACH (memory, &module->memories) {
        if (memory->shared)
            return ws_fail(err, "--host exports cannot record threads that share a memory") ||
                   ws_advise(err, "run it under Node instead");
    }
    WS_EACH (export, &module->exports) {
        if (ws_str_is(export->name, WS_EXPORT_SAVE) || ws_str_is(export->name, WS_EXPORT_MEMORY))
            return ws_fail(err, "the module exports \"%.*s\", which is a name of ours",
                           WS_STR_ARGS(export->name)) ||
                   ws_advise(err, "rename it");
    }
    return true;
}

/* Pieces go after the guest's pages, so a memory with a maximum needs a higher one. */
static void share_memory(const host *h, ws_probe *probe)
{
    ws_limits limits = probe->module->memories.items[0];
    ws_set_global_bits(probe->rw, ws_piece_variable(&h->runtime, "guest_max"),
                       limits.has_max ? limits.max : ALL_PAGES);
    limits.max = WS_MIN(limits.max + PAGES_FOR_PIECES, ALL_PAGES);
    if (limits.has_max && !probe->module->imported[WS_MEMORY])
        ws_set_memory_limits(probe->rw, 0, limits);
    ws_replace_memory_ops(probe->rw, ws_linked_func(&h->runtime.linked, "memory_size"),
                          ws_linked_func(&h->runtime.linked, "memory_grow"));
}

static void end_before_exit(void *context, ws_emitter *e, const ws_wasi_call *call)
{
    if (call->wasi->id != WS_WASI_PROC_EXIT)
        return;
    ws_emit_i32(e, WS_ENDING_EXIT);
    ws_emit_get(e, 0);
    ws_emit_call(e, ((const host *)context)->end);
}

static bool begin(void *context, ws_probe *probe, ws_error *err)
{
    host *h = context;
    const ws_module *module = probe->module;
    bool shares =
        probe->memory == WS_NONE && module->memories.len && !module->memories.items[0].is64;
    h->runtime = (ws_piece_runtime){
        probe, shares ? 0 : ws_add_memory(probe->rw, (ws_limits){0}),
        probe->memory == WS_NONE ? WS_NONE : ws_add_memory(probe->rw, (ws_limits){0})};
    if (!check_module(module, err) || !ws_piece_runtime_link(&h->runtime, err))
        return false;
    if (shares)
        share_memory(h, probe);
    probe->place = ws_piece_variable(&h->runtime, "place");
    h->end = add_procedure(probe, WS_TYPES(WS_I32, WS_I32), WS_HOST_MODULE ".end");
    ws_wasi_wrap(probe, &(ws_wasi_hooks){WS_NONE, WS_NONE, WS_NONE, end_before_exit, NULL, h});
    return true;
}

static void write_service(void *context, ws_emitter *e, ws_service service)
{
    const ws_piece_runtime *runtime = &((const host *)context)->runtime;
    if (service == WS_SERVICE_NOW) {
        ws_emit_i64(e, 0);
        ws_emit(e, WS_OP_F64_REINTERPRET_I64);
    } else if (service == WS_SERVICE_HALT) {
        ws_emit(e, WS_OP_UNREACHABLE);
    } else {
        ws_emit_forward(
            e, runtime->probe,
            ws_linked_func(&runtime->linked, service == WS_SERVICE_PUT ? "put" : "drain"));
    }
}

static void write_end(const host *h, const ws_probe *probe)
{
    ws_emitter *e = ws_begin_func(probe->rw, h->end);
    if (probe->finish != WS_NONE)
        ws_emit_forward(e, probe, probe->finish);
    ws_emit_get(e, 1);
    ws_emit_op_i32(e, WS_OP_I32_AND, UINT8_MAX);
    ws_emit_op_i32(e, WS_OP_I32_ADD, 1);
    emit_set(h, e, "exit");
    ws_end_func(e);
}

static void add_to_open_calls(const host *h, ws_emitter *e, uint32_t step)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, ws_piece_variable(&h->runtime, "open_calls"));
    ws_emit_op_i32(e, WS_OP_I32_ADD, step);
    emit_set(h, e, "open_calls");
}

/* `word` is a global for the word of the tool's empty stack, which the first call notes. */
static void wrap_export(const host *h, ws_probe *probe, uint32_t func, uint32_t word, bool ends_run)
{
    ws_rewriter *rw = probe->rw;
    uint32_t added =
        ws_add_func(rw, ws_rewriter_func_type_index(rw, func), WS_HOST_MODULE ".export");
    ws_emitter *e = ws_begin_func(rw, added);
    if (probe->stack != WS_NONE) {
        ws_emit_index(e, WS_OP_GLOBAL_GET, word);
        ws_emit(e, WS_OP_I32_EQZ);
        ws_emit_unlikely(e);
        ws_emit_index(e, WS_OP_GLOBAL_GET, probe->stack);
        ws_emit_index(e, WS_OP_GLOBAL_SET, word);
        ws_emit(e, WS_OP_END);
    }
    add_to_open_calls(h, e, 1);
    ws_emit_forward(e, probe, ws_redirected(rw, func, WS_ROUTE_EXPORTS));
    add_to_open_calls(h, e, UINT32_MAX);
    /* Otherwise a trap that the host has not saved would seem to be in this call. */
    ws_emit_i32(e, 0);
    emit_set(h, e, "place");
    if (ends_run) {
        ws_emit_i32(e, WS_ENDING_RETURN);
        ws_emit_i32(e, 0);
        ws_emit_call(e, h->end);
    }
    ws_end_func(e);
    ws_redirect(rw, func, added, WS_ROUTE_EXPORTS);
}

/* Some plugins are set up by _start, and go on through their other exports. */
static bool is_command(const ws_module *module)
{
    WS_EACH (export, &module->exports) {
        if (export->kind == WS_FUNC && !ws_str_is(export->name, "_start") &&
            !ws_str_is(export->name, "main") && !ws_str_starts(export->name, "__"))
            return false;
    }
    return true;
}

/* Returns the function that empties the tool's stack after a trap. */
static uint32_t wrap_exports(const host *h, ws_probe *probe)
{
    const ws_module *module = probe->module;
    uint32_t main = is_command(module) ? ws_module_export(module, WS_FUNC, "_start") : WS_NONE;
    uint32_t word = ws_add_global(probe->rw, WS_I32, 0);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        if (module->funcs.items[func].exported && func != module->start)
            wrap_export(h, probe, func, word, func == main);
    }
    uint32_t unwind = add_procedure(probe, WS_NO_TYPES, WS_HOST_MODULE ".unwind");
    ws_emitter *e = ws_begin_func(probe->rw, unwind);
    if (probe->stack != WS_NONE) {
        ws_emit_index(e, WS_OP_GLOBAL_GET, word);
        ws_emit_index(e, WS_OP_GLOBAL_SET, probe->stack);
    }
    ws_end_func(e);
    return unwind;
}

static void end(void *context, ws_probe *probe)
{
    host *h = context;
    const ws_piece_runtime *runtime = &h->runtime;
    const ws_probe_request *request = probe->request;
    ws_rewriter *rw = probe->rw;
    ws_buf description = {0};
    request->write_prelude(request->context, probe, &description);
    ws_add_custom(rw, WS_SECTION_DESCRIPTION, ws_buf_bytes(&description));
    ws_set_global_bits(rw, ws_piece_variable(runtime, "description"),
                       ws_hash(description.data, description.len, 0));
    ws_buf_free(&description);
    ws_set_global_bits(rw, ws_piece_variable(runtime, "module"), probe->layout.module);
    ws_set_global_bits(rw, ws_piece_variable(runtime, "directory"), ws_place_directory(probe));
    ws_write_services(probe, write_service, h);
    write_end(h, probe);
    ws_piece_runtime_serve(runtime, ws_str_of(request->kept_at), wrap_exports(h, probe));
    ws_add_export(rw, WS_EXPORT_SAVE, WS_FUNC, ws_linked_func(&runtime->linked, "save"));
    ws_add_export(rw, WS_EXPORT_MEMORY, WS_MEMORY, runtime->memory);
}

static void free_host(void *context)
{
    ws_piece_runtime_free(&((host *)context)->runtime);
}

const ws_inner_host ws_host_exports = {sizeof(host), NULL, begin, end, free_host};
