/* When a module saves its own recording. host_wasi_runtime.c has how. */
#include "probes/host_wasi.h"

#include <assert.h>
#include <string.h>

#include "probes/wasi_layer.h"

/* The time between saves doubles from the first to the last, in nanoseconds. */
enum { FIRST_INTERVAL = 1000, LAST_INTERVAL = 1000000000, HALT_STATUS = 99 };

static bool check_module(const ws_probe *probe, ws_error *err)
{
    const ws_module *module = probe->module;
    uint32_t memory = ws_wasi_memory(module);
    size_t length = strlen(ws_host_wasi_path(probe));
    if (!length || length + sizeof ".old" > WS_RECORD_MAX_PATH)
        return ws_fail(err, "the path of --record-to is empty or too long");
    if (memory != WS_NONE && module->memories.items[memory].is64)
        return ws_fail(err, "WASI cannot reach a 64-bit memory") || ws_advise(err, "use --host js");
    if (memory != WS_NONE && !module->memories.items[memory].min)
        return ws_fail(err, "its memory starts empty, and WASI needs a page of it") ||
               ws_advise(err, "use --host js");
    WS_EACH (import, &module->imports) {
        if (ws_str_is(import->name, "thread-spawn"))
            return ws_fail(err, "--host wasi cannot record threads") ||
                   ws_advise(err, "run it under Node instead");
    }
    WS_EACH (export, &module->exports) {
        if (ws_str_is(export->name, "memory") && export->kind != WS_MEMORY)
            return ws_fail(err, "its export \"memory\" is not a memory, as WASI needs it to be");
    }
    return true;
}

static uint32_t resolve(void *context, ws_probe *probe, ws_str name, uint32_t type)
{
    static const char *const names[] = {"text",     "prelude_size", "appends",
                                        "identity", "module_id",    "directory",
                                        "dump",     "probe_read",   "probe_write"};
    ws_host_wasi *host = context;
    for (size_t i = 0; i < WS_COUNT_OF(names); i++) {
        if (ws_str_is(name, names[i]))
            return host->funcs[i] = ws_add_func(probe->rw, type, WS_HOST_MODULE ".record");
    }
    const ws_wasi_func *wasi = ws_wasi_by_name(name);
    return wasi ? ws_wasi_import(probe, wasi->id) : WS_NONE;
}

static bool link_runtime(ws_host_wasi *host, ws_error *err)
{
    ws_probe *probe = host->probe;
    uint32_t probe_memory = probe->memory;
    probe->memory = host->memory;
    bool ok = ws_link(&host->runtime, probe, "host_wasi", resolve, host, err);
    probe->memory = probe_memory;
    assert(!ok || !host->runtime.module->datas.len);
    return ok;
}

static void save_before(void *context, ws_emitter *e, const ws_wasi_call *call)
{
    const ws_host_wasi *host = context;
    if (call->wasi->id == WS_WASI_PROC_EXIT) {
        ws_emit_i32(e, WS_ENDING_EXIT);
        ws_emit_get(e, 0);
        ws_emit_call(e, host->funcs[WS_HOST_END]);
    } else {
        ws_emit_call(e, host->funcs[WS_HOST_TICK]);
    }
}

static void declare(ws_host_wasi *host, ws_host_wasi_func which, ws_types params, const char *name)
{
    ws_rewriter *rw = host->probe->rw;
    host->funcs[which] = ws_add_func(rw, ws_add_type(rw, params, WS_NO_TYPES), name);
}

static bool begin(void *context, ws_probe *probe, ws_error *err)
{
    ws_host_wasi *host = context;
    if (!check_module(probe, err))
        return false;
    host->probe = probe;
    host->memory = ws_wasi_memory(probe->module);
    if (host->memory == WS_NONE)
        host->memory = ws_add_memory(probe->rw, (ws_limits){.min = 1});
    if (ws_module_export(probe->module, WS_MEMORY, "memory") == WS_NONE)
        ws_add_export(probe->rw, "memory", WS_MEMORY, host->memory);
    host->clock = ws_wasi_import(probe, WS_WASI_CLOCK_TIME_GET);
    host->exit = ws_wasi_import(probe, WS_WASI_PROC_EXIT);
    declare(host, WS_HOST_RECORD, WS_TYPES(WS_I32, WS_I32), WS_HOST_MODULE ".borrow");
    declare(host, WS_HOST_SAVE, WS_NO_TYPES, WS_HOST_MODULE ".save");
    declare(host, WS_HOST_TICK, WS_NO_TYPES, WS_HOST_MODULE ".tick");
    declare(host, WS_HOST_END, WS_TYPES(WS_I32, WS_I32), WS_HOST_MODULE ".end");
    ws_wasi_wrap(probe, &(ws_wasi_hooks){WS_NONE, WS_NONE, WS_NONE, save_before, NULL, host});
    /* The one trap that can be seen coming, and how abort, assert and panic end. */
    ws_call_before_unreachable(probe->rw, host->funcs[WS_HOST_SAVE]);
    return link_runtime(host, err);
}

static void emit_record(ws_emitter *e, const ws_host_wasi *host, ws_record_action action,
                        uint32_t argument)
{
    ws_emit_i32(e, action);
    ws_emit_i32(e, argument);
    ws_emit_call(e, host->funcs[WS_HOST_RECORD]);
}

/* The time passes through WS_WASI_SCRATCH. */
static void write_now(const ws_host_wasi *host, ws_emitter *e)
{
    enum { MONOTONIC = 1 };
    uint32_t kept = ws_emit_local(e, WS_I64);
    ws_emit_i32(e, WS_WASI_SCRATCH);
    ws_emit_mem(e, WS_OP_I64_LOAD, host->memory, 0);
    ws_emit_set(e, kept);
    ws_emit_i32(e, MONOTONIC);
    ws_emit_i64(e, 1);
    ws_emit_i32(e, WS_WASI_SCRATCH);
    ws_emit_call(e, host->clock);
    ws_emit(e, WS_OP_DROP);
    ws_emit_i32(e, WS_WASI_SCRATCH);
    ws_emit_mem(e, WS_OP_I64_LOAD, host->memory, 0);
    ws_emit(e, WS_OP_F64_CONVERT_I64_U);
    ws_emit_i32(e, WS_WASI_SCRATCH);
    ws_emit_get(e, kept);
    ws_emit_mem(e, WS_OP_I64_STORE, host->memory, 0);
}

static void write_service(void *context, ws_emitter *e, ws_service service)
{
    const ws_host_wasi *host = context;
    switch (service) {
    case WS_SERVICE_DRAIN:
        ws_emit_i32(e, WS_RECORD_DRAIN);
        ws_emit_get(e, 0);
        ws_emit_call(e, host->funcs[WS_HOST_RECORD]);
        ws_emit_call(e, host->funcs[WS_HOST_TICK]);
        break;
    case WS_SERVICE_NOW:
        write_now(host, e);
        break;
    case WS_SERVICE_PUT:
        ws_emit_forward(e, host->probe, ws_linked_func(&host->runtime, "put"));
        break;
    case WS_SERVICE_HALT:
        emit_record(e, host, WS_RECORD_HALT, HALT_STATUS);
        ws_emit_i32(e, HALT_STATUS);
        ws_emit_call(e, host->exit);
        ws_emit(e, WS_OP_UNREACHABLE);
        break;
    }
}

static void emit_f64(ws_emitter *e, uint32_t value)
{
    ws_emit_i32(e, value);
    ws_emit(e, WS_OP_F64_CONVERT_I32_U);
}

/* A short run is saved often, so that a trap loses about half of it at most. */
static void write_tick(const ws_host_wasi *host)
{
    ws_rewriter *rw = host->probe->rw;
    uint32_t now = host->probe->services[WS_SERVICE_NOW];
    uint32_t due = ws_add_global(rw, WS_F64, 0), interval = ws_add_global(rw, WS_F64, 0);
    ws_emitter *e = ws_begin_func(rw, host->funcs[WS_HOST_TICK]);
    ws_emit_call(e, now);
    ws_emit_index(e, WS_OP_GLOBAL_GET, due);
    ws_emit(e, WS_OP_F64_GE);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_record(e, host, WS_RECORD_SAVE, 0);
    ws_emit_index(e, WS_OP_GLOBAL_GET, interval);
    emit_f64(e, 2);
    ws_emit(e, WS_OP_F64_MUL);
    emit_f64(e, FIRST_INTERVAL);
    ws_emit(e, WS_OP_F64_MAX);
    emit_f64(e, LAST_INTERVAL);
    ws_emit(e, WS_OP_F64_MIN);
    ws_emit_index(e, WS_OP_GLOBAL_SET, interval);
    ws_emit_call(e, now);
    ws_emit_index(e, WS_OP_GLOBAL_GET, interval);
    ws_emit(e, WS_OP_F64_ADD);
    ws_emit_index(e, WS_OP_GLOBAL_SET, due);
    ws_emit(e, WS_OP_END);
    ws_end_func(e);
}

static void write_save(const ws_host_wasi *host)
{
    ws_emitter *e = ws_begin_func(host->probe->rw, host->funcs[WS_HOST_SAVE]);
    emit_record(e, host, WS_RECORD_SAVE, 0);
    ws_end_func(e);
}

static void write_end(const ws_host_wasi *host)
{
    ws_emitter *e = ws_begin_func(host->probe->rw, host->funcs[WS_HOST_END]);
    if (host->probe->finish != WS_NONE)
        ws_emit_forward(e, host->probe, host->probe->finish);
    ws_emit_i32(e, WS_RECORD_EXIT);
    ws_emit_get(e, 1);
    ws_emit_call(e, host->funcs[WS_HOST_RECORD]);
    ws_end_func(e);
}

static void wrap_export(const ws_host_wasi *host, uint32_t func, bool ends_run)
{
    ws_rewriter *rw = host->probe->rw;
    uint32_t added =
        ws_add_func(rw, ws_rewriter_func_type_index(rw, func), WS_HOST_MODULE ".export");
    ws_emitter *e = ws_begin_func(rw, added);
    ws_emit_call(e, host->funcs[WS_HOST_TICK]);
    ws_emit_forward(e, host->probe, ws_redirected(rw, func, WS_ROUTE_EXPORTS));
    if (ends_run) {
        ws_emit_i32(e, WS_ENDING_RETURN);
        ws_emit_i32(e, 0);
        ws_emit_call(e, host->funcs[WS_HOST_END]);
    } else {
        emit_record(e, host, WS_RECORD_SAVE, 0);
    }
    ws_end_func(e);
    ws_redirect(rw, func, added, WS_ROUTE_EXPORTS);
}

/* Any call of a library may be its last, so each is followed by a save. */
static void wrap_exports(const ws_host_wasi *host)
{
    const ws_module *module = host->probe->module;
    uint32_t main = ws_module_export(module, WS_FUNC, "_start");
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        if (module->funcs.items[func].exported && (func == main || func != module->start))
            wrap_export(host, func, func == main);
    }
}

static void end(void *context, ws_probe *probe)
{
    ws_host_wasi *host = context;
    ws_write_services(probe, write_service, host);
    write_save(host);
    write_tick(host);
    write_end(host);
    wrap_exports(host);
    ws_host_wasi_serve_runtime(host);
}

static void free_host(void *context)
{
    ws_linked_free(&((ws_host_wasi *)context)->runtime);
}

const ws_inner_host ws_host_wasi_hooks = {sizeof(ws_host_wasi), NULL, begin, end, free_host};
