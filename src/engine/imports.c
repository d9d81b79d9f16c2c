#include "engine/imports.h"

#include "engine/env_imports.h"
#include "engine/import_watch.h"
#include "wasm/wasi.h"

enum { MISSING_LISTED = 4 };

static const ws_wasi_func *wasi_of(const ws_module *module, const ws_import *import)
{
    return import->kind == WS_FUNC ? ws_wasi_of(module, import->index, NULL) : NULL;
}

static bool can_supply(const ws_module *module, const ws_import *import)
{
    return ws_str_is(import->module, WS_HOST_MODULE) || import->kind == WS_MEMORY ||
           wasi_of(module, import) || ws_env_import(module, import);
}

/* What an import tells of the module, or NULL. */
static const char *origin_of(const ws_import *import)
{
    if (ws_str_is(import->name, "thread-spawn"))
        return "it starts threads (wasi-threads), which the embedded engine cannot";
    if (ws_str_starts(import->module, "wasi:"))
        return "it is the core of a WASI 0.2 component; build it for wasm32-wasip1";
    if (ws_str_is(import->module, WS_WASI_MODULE))
        return "it expects another WASI than the 32-bit preview 1";
    if (ws_str_is(import->module, "rtrace"))
        return "it was built for Rtrace, whose imports `check` and `heap` supply";
    if (ws_str_starts(import->name, "__wb"))
        return "it was built with wasm-bindgen, and needs its JavaScript";
    if (ws_str_is(import->module, "gojs") || ws_str_is(import->module, "go"))
        return "it was built by Go for JavaScript; GOOS=wasip1 builds one that runs alone";
    if (ws_str_is(import->name, "__memory_base"))
        return "it is a shared library, which another module has to load";
    if (ws_str_glob(ws_str_of("*emscripten*"), import->name) || ws_str_is(import->module, "a"))
        return "it was built with Emscripten, and needs its JavaScript";
    return NULL;
}

bool ws_imports_check(const ws_module *module, ws_error *err)
{
    ws_buf list = {0};
    size_t missing = 0;
    const char *origin = NULL;
    WS_EACH (import, &module->imports) {
        if (can_supply(module, import))
            continue;
        origin = origin ? origin : origin_of(import);
        if (missing++ < MISSING_LISTED)
            ws_buf_printf(&list, "%s%.*s.%.*s", list.len ? ", " : "",
                          (int)WS_MIN(import->module.len, 60), import->module.data,
                          (int)WS_MIN(import->name.len, 60), import->name.data);
    }
    if (missing > MISSING_LISTED)
        ws_buf_printf(&list, " and %zu more", missing - MISSING_LISTED);
    if (missing)
        ws_fail(err,
                "it imports %s, which the embedded engine does not have%s%s. Put the command "
                "that loads it in its place: -- node app.js",
                ws_buf_text(&list), origin ? ": " : "", origin ? origin : "");
    ws_buf_free(&list);
    return !missing;
}

/* Wasmtime's own loses a status above 125. */
static wasm_trap_t *proc_exit(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                              size_t count)
{
    (void)caller, (void)count;
    ws_imports *imports = context;
    imports->exited = true;
    imports->status = (uint32_t)values[0].i32;
    return ws_wasmtime_trap("exit");
}

static wasm_trap_t *unsupported(void *context, wasmtime_caller_t *caller,
                                wasmtime_val_raw_t *values, size_t count)
{
    (void)context, (void)caller, (void)count;
    enum { WASI_ENOSYS = 52 };
    values[0].i32 = WASI_ENOSYS;
    return NULL;
}

static wasmtime_extern_t resolve_func(ws_imports *imports, const wasmtime_linker_t *linker,
                                      const ws_import *import)
{
    const ws_wasi_func *wasi = wasi_of(imports->module, import);
    const ws_type_def *type = ws_func_type(imports->module, import->index);
    wasmtime_extern_t item;
    wasmtime_func_unchecked_callback_t own = ws_env_import(imports->module, import);
    if (wasi && wasi->id == WS_WASI_PROC_EXIT)
        own = proc_exit;
    else if (wasi && !ws_wt.wasmtime_linker_get(linker, imports->store, import->module.data,
                                                import->module.len, import->name.data,
                                                import->name.len, &item))
        own = unsupported;
    return own ? ws_wasmtime_func(imports->store, type->params, type->results, own, imports) : item;
}

static bool resolve(ws_imports *imports, const wasmtime_linker_t *linker, const ws_import *import,
                    wasmtime_extern_t *item, ws_error *err)
{
    if (ws_str_is(import->module, WS_HOST_MODULE))
        return (imports->probes && ws_probe_host_resolve(imports->probes, import->name, item)) ||
               ws_fail(err,
                       "it imports " WS_HOST_MODULE ".%.*s; if it is instrumented, use the "
                       "original",
                       WS_STR_ARGS(import->name));
    if (import->kind == WS_FUNC) {
        *item = resolve_func(imports, linker, import);
        return true;
    }
    if (!ws_wasmtime_memory(imports->engine, imports->store,
                            imports->module->memories.items[import->index], item, err))
        return false;
    WS_PUSH(&imports->memories, *item);
    return true;
}

bool ws_imports_resolve(ws_imports *imports, ws_error *err)
{
    const ws_module *module = imports->module;
    wasmtime_linker_t *linker = ws_wt.wasmtime_linker_new(imports->engine);
    wasmtime_error_t *error = ws_wt.wasmtime_linker_define_wasi(linker);
    bool ok = !error || ws_wasmtime_fail(error, err);
    WS_RESIZE(&imports->items, module->imports.len);
    for (size_t i = 0; ok && i < module->imports.len; i++)
        ok = resolve(imports, linker, &module->imports.items[i], &imports->items.items[i], err);
    ws_wt.wasmtime_linker_delete(linker);
    if (ok && imports->state) {
        imports->watch = ws_import_watch_new(imports->engine, imports->store, module,
                                             imports->items.items, imports->state, err);
        ok = imports->watch != NULL;
    }
    return ok;
}

void ws_imports_free(ws_imports *imports)
{
    WS_EACH (memory, &imports->memories)
        ws_wt.wasmtime_extern_delete(memory);
    WS_FREE(&imports->memories);
    WS_FREE(&imports->items);
    ws_import_watch_free(imports->watch);
}
