#include "engine/scratch.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "engine/library.h"

enum { STACK_BYTES = 256 << 10 };

struct ws_scratch {
    wasm_engine_t *engine;
    wasmtime_module_t *module;
    wasmtime_store_t *store;
    wasmtime_context_t *context;
    wasmtime_instance_t instance;
    wasmtime_extern_t memory;
};

/* The code runs for a moment only, so compiling it quickly matters most. Its traps do not depend on
 * the signal handlers of the process. */
static wasm_engine_t *new_engine(void)
{
    wasm_config_t *config = ws_wt.wasm_config_new();
    ws_wt.wasmtime_config_consume_fuel_set(config, true);
    ws_wt.wasmtime_config_cranelift_opt_level_set(config, WASMTIME_OPT_LEVEL_NONE);
    ws_wt.wasmtime_config_cranelift_regalloc_algorithm_set(config, WASMTIME_REGALLOC_SINGLE_PASS);
    ws_wt.wasmtime_config_wasm_threads_set(config, true);
    ws_wt.wasmtime_config_wasm_wide_arithmetic_set(config, true);
    ws_wt.wasmtime_config_signals_based_traps_set(config, false);
    ws_wt.wasmtime_config_native_unwind_info_set(config, false);
    ws_wt.wasmtime_config_max_wasm_stack_set(config, STACK_BYTES);
    return ws_wt.wasm_engine_new_with_config(config);
}

/* Frees both. */
static bool succeeded(wasmtime_error_t *error, wasm_trap_t *trap)
{
    if (error)
        ws_wt.wasmtime_error_delete(error);
    if (trap)
        ws_wt.wasm_trap_delete(trap);
    return !error && !trap;
}

static void close_scratch(ws_scratch *s)
{
    if (s->store)
        ws_wt.wasmtime_store_delete(s->store);
    if (s->module)
        ws_wt.wasmtime_module_delete(s->module);
    if (s->engine)
        ws_wt.wasm_engine_delete(s->engine);
    free(s);
}

static ws_scratch *open_scratch(ws_bytes bytes)
{
    /* The compiler starts threads, which inherit the mask and must never take our signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    ws_scratch *s = ws_alloc(1, sizeof *s);
    ws_error ignored;
    bool ok = ws_wasmtime_load(&ignored);
    if (ok) {
        s->engine = new_engine();
        ok = succeeded(ws_wt.wasmtime_module_new(s->engine, bytes.data, bytes.len, &s->module),
                       NULL);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (ok)
        return s;
    close_scratch(s);
    return NULL;
}

static bool restart(ws_scratch *s)
{
    if (s->store)
        ws_wt.wasmtime_store_delete(s->store);
    s->store = ws_wt.wasmtime_store_new(s->engine, NULL, NULL);
    s->context = ws_wt.wasmtime_store_context(s->store);
    wasm_trap_t *trap = NULL;
    /* Copying the data in takes fuel too. */
    if (!succeeded(ws_wt.wasmtime_context_set_fuel(s->context, UINT32_MAX), NULL))
        return false;
    wasmtime_error_t *error =
        ws_wt.wasmtime_instance_new(s->context, s->module, NULL, 0, &s->instance, &trap);
    return succeeded(error, trap) &&
           ws_wt.wasmtime_instance_export_get(s->context, &s->instance, "memory", strlen("memory"),
                                              &s->memory);
}

static bool call(ws_scratch *s, const char *name, uint64_t values[WS_SCRATCH_MAX_VALUES],
                 uint64_t fuel)
{
    wasmtime_func_t func;
    if (!ws_wasmtime_export(s->context, &s->instance, name, &func) ||
        !succeeded(ws_wt.wasmtime_context_set_fuel(s->context, fuel), NULL))
        return false;
    wasmtime_val_raw_t raw[WS_SCRATCH_MAX_VALUES] = {0};
    for (size_t i = 0; i < WS_SCRATCH_MAX_VALUES; i++)
        raw[i].i64 = (int64_t)values[i];
    wasm_trap_t *trap = NULL;
    wasmtime_error_t *error =
        ws_wt.wasmtime_func_call_unchecked(s->context, &func, raw, WS_SCRATCH_MAX_VALUES, &trap);
    for (size_t i = 0; i < WS_SCRATCH_MAX_VALUES; i++)
        values[i] = (uint64_t)raw[i].i64;
    return succeeded(error, trap);
}

static uint8_t *memory(ws_scratch *s, size_t *size)
{
    return ws_wasmtime_memory_data(s->context, &s->memory, size);
}

const ws_scratch_engine ws_wasmtime_scratch = {open_scratch, restart, call, memory, close_scratch};
