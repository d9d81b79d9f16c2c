#include "engine/engine.h"

#include <unistd.h>

#include "engine/compile.h"
#include "engine/entry.h"
#include "engine/guest_thread.h"
#include "engine/imports.h"
#include "engine/trap.h"
#include "engine/wasi_config.h"

struct ws_engine {
    ws_engine_options options;
    ws_entry entry;
    wasm_engine_t *wasmtime;
    wasmtime_store_t *owned_store;
    wasmtime_context_t *store;
    wasmtime_module_t *compiled;

    ws_writer *writer;
    ws_origin origin;
    ws_spool *spool;
    ws_probe_host *probes; /* NULL if the module is not instrumented */
    ws_imports imports;
    ws_outcome outcome;
    bool never_started; /* then `failure` says why */
    ws_error failure;
};

static bool prepare(ws_engine *engine, ws_error *err)
{
    const ws_engine_options *options = &engine->options;
    if (!ws_imports_check(options->module, err) ||
        !ws_entry_find(&engine->entry, options->module, options->invoke, options->args + 1, err) ||
        !ws_wasmtime_load(err))
        return false;
    engine->wasmtime = ws_wasmtime_engine(options->stack_size);
    engine->owned_store = ws_wt.wasmtime_store_new(engine->wasmtime, NULL, NULL);
    engine->store = ws_wt.wasmtime_store_context(engine->owned_store);
    if (!ws_wasi_configure(engine->store, options, err))
        return false;
    engine->compiled = ws_compile(engine->wasmtime, options->module, err);
    return engine->compiled != NULL;
}

ws_engine *ws_engine_new(const ws_engine_options *options, ws_error *err)
{
    ws_engine *engine = ws_alloc(1, sizeof *engine);
    engine->options = *options;
    if (prepare(engine, err))
        return engine;
    ws_engine_free(engine);
    return NULL;
}

bool ws_engine_free(ws_engine *engine)
{
    if (!engine || engine->outcome.end == WS_END_SIGNAL)
        return !engine;
    ws_imports_free(&engine->imports);
    ws_probe_host_free(engine->probes);
    ws_spool_free(engine->spool);
    if (engine->compiled)
        ws_wt.wasmtime_module_delete(engine->compiled);
    if (engine->wasmtime) {
        ws_wt.wasmtime_store_delete(engine->owned_store);
        ws_wt.wasm_engine_delete(engine->wasmtime);
    }
    ws_entry_free(&engine->entry);
    ws_buf_free(&engine->outcome.results);
    free(engine);
    return true;
}

static bool call_plain(const ws_engine *engine, const wasmtime_func_t *func, ws_unwound *unwound)
{
    unwound->error =
        ws_wt.wasmtime_func_call(engine->store, func, NULL, 0, NULL, 0, &unwound->trap);
    return !ws_unwound_is_set(unwound);
}

/* Returns whether there came to be an instance. */
static bool call_guest(ws_engine *engine, ws_unwound *unwound)
{
    wasmtime_context_t *store = engine->store;
    ws_entry *entry = &engine->entry;
    wasmtime_instance_t instance;
    wasmtime_func_t func;
    unwound->error =
        ws_wt.wasmtime_instance_new(store, engine->compiled, engine->imports.items.items,
                                    engine->imports.items.len, &instance, &unwound->trap);
    if (ws_unwound_is_set(unwound))
        return false;
    if (engine->probes && ws_probe_host_attach(engine->probes, &instance, &func) &&
        !call_plain(engine, &func, unwound))
        return true;
    if (entry->initialize && ws_wasmtime_export(store, &instance, "_initialize", &func) &&
        !call_plain(engine, &func, unwound))
        return true;
    if (entry->name && ws_wasmtime_export(store, &instance, entry->name, &func))
        unwound->error =
            ws_wt.wasmtime_func_call(store, &func, entry->args.items, entry->args.len,
                                     entry->results.items, entry->results.len, &unwound->trap);
    return true;
}

/* No other call can be made while the store holds one. */
static bool drop_exception(wasmtime_context_t *store)
{
    wasmtime_exnref_t exception;
    if (!ws_wt.wasmtime_context_take_exception(store, &exception))
        return false;
    ws_wt.wasmtime_exnref_unroot(&exception);
    return true;
}

static void record_trap(ws_engine *engine, ws_unwound *unwound, bool instantiated)
{
    ws_buf cause = {0};
    ws_u32_vec stack = {0};
    ws_unwound_cause(unwound, &cause);
    bool whole = ws_unwound_stack(unwound, &stack);
    bool thrown = drop_exception(engine->store);
    engine->never_started = !instantiated && unwound->error && !stack.len && !thrown;
    if (engine->never_started) {
        ws_wasmtime_fail(unwound->error, &engine->failure);
        ws_fail_in(&engine->failure, "the engine cannot instantiate it");
        unwound->error = NULL;
    } else {
        ws_writer_trap(engine->writer, engine->origin, ws_buf_text(&cause), stack.items, stack.len,
                       true);
    }
    if (!whole)
        ws_writer_warn(engine->writer, "the trap's stack is cut after its innermost %zu frames",
                       stack.len);
    WS_FREE(&stack);
    ws_buf_free(&cause);
}

static ws_ending conclude(ws_engine *engine, ws_unwound *unwound, bool instantiated)
{
    if (!ws_unwound_is_set(unwound)) {
        ws_entry_print(&engine->entry, &engine->outcome.results);
        return WS_ENDING_RETURN;
    }
    if (engine->imports.exited) {
        engine->outcome.status = (int)(engine->imports.status & 0xff);
        return WS_ENDING_EXIT;
    }
    bool halted = engine->probes && ws_probe_host_halted(engine->probes);
    engine->outcome.end = halted ? WS_END_HALT : WS_END_TRAP;
    if (!halted)
        record_trap(engine, unwound, instantiated);
    return WS_ENDING_TRAP;
}

static void run_guest(void *context)
{
    ws_engine *engine = context;
    const ws_engine_hooks *hooks = &engine->options.hooks;
    ws_unwound unwound = {0};
    if (hooks->enter)
        hooks->enter(hooks->context);
    bool instantiated = call_guest(engine, &unwound);
    ws_guest_thread_commit();
    if (hooks->leave)
        hooks->leave(hooks->context);
    ws_ending ending = conclude(engine, &unwound, instantiated);
    ws_unwound_free(&unwound);
    if (engine->probes)
        ws_probe_host_finish(engine->probes, ending);
}

/* Another thread may read only a shared memory. */
static bool can_save_from_outside(const ws_engine *engine)
{
    return engine->probes && engine->options.layout->memory.shared;
}

static void save(void *context)
{
    const ws_engine *engine = context;
    if (can_save_from_outside(engine))
        ws_probe_host_save(engine->probes);
}

static void end_run(void *context, int signal)
{
    ws_engine *engine = context;
    if (signal)
        engine->outcome = (ws_outcome){WS_END_SIGNAL, signal};
    if (signal && can_save_from_outside(engine))
        ws_probe_host_close(engine->probes);
    if (engine->options.hooks.finish)
        engine->options.hooks.finish(engine->options.hooks.context);
}

static bool connect_imports(ws_engine *engine, ws_error *err)
{
    const ws_engine_options *options = &engine->options;
    if (options->layout) {
        engine->spool = ws_spool_new(engine->writer, options->hooks.stream, options->hooks.context);
        engine->probes = ws_probe_host_new(&(ws_probe_host_options){engine->wasmtime, engine->store,
                                                                    options->layout, engine->writer,
                                                                    engine->spool, engine->origin},
                                           err);
        if (!engine->probes)
            return false;
    }
    engine->imports = (ws_imports){engine->wasmtime, engine->store, options->module, engine->probes,
                                   options->hooks.import_state};
    return ws_imports_resolve(&engine->imports, err);
}

const ws_outcome *ws_engine_run(ws_engine *engine, ws_writer *writer, ws_error *err)
{
    const ws_engine_hooks *hooks = &engine->options.hooks;
    engine->writer = writer;
    engine->origin = (ws_origin){(uint32_t)getpid(), 0, 0, engine->options.module_id};
    if (engine->entry.is_library)
        ws_writer_warn(writer, "the module has no _start, so only its start function ran; "
                               "name one of its exports with --invoke");
    void *begin, *end;
    ws_wt.wasmtime_module_image_range(engine->compiled, &begin, &end);
    ws_bytes image = {begin, (size_t)((uint8_t *)end - (uint8_t *)begin)};
    ws_guest_job job = {
        engine, run_guest, save, end_run, engine->options.stack_size, ws_code_map_of(image)};
    if (!connect_imports(engine, err) ||
        (hooks->compiled && !hooks->compiled(hooks->context, image, writer, engine->origin, err)) ||
        !ws_guest_thread_run(&job, err))
        return NULL;
    if (!engine->never_started)
        return &engine->outcome;
    *err = engine->failure;
    return NULL;
}
