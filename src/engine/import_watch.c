#include "engine/import_watch.h"

#include <stdatomic.h>

#include "engine/relay.h"
#include "wasm/wasi.h"

typedef struct watched {
    ws_import_watch *watch;
    uint32_t func;
    bool may_block;
} watched;

struct ws_import_watch {
    ws_import_state *state;
    ws_relay relay;
    WS_VEC(watched) funcs;
};

static wasm_trap_t *call_watched(void *context, wasmtime_caller_t *caller,
                                 wasmtime_val_raw_t *values, size_t count)
{
    const watched *import = context;
    ws_import_watch *watch = import->watch;
    void (*around_wait)(bool) = import->may_block ? watch->state->around_wait : NULL;
    atomic_store_explicit(&watch->state->func, import->func, memory_order_relaxed);
    if (around_wait)
        around_wait(true);
    /* The guest's memory exists only once the guest does, so this waits for its first call. */
    wasm_trap_t *trap =
        watch->relay.funcs.len ? NULL : ws_relay_connect_caller(&watch->relay, caller);
    if (!trap)
        trap = ws_relay_call(&watch->relay, ws_wt.wasmtime_caller_context(caller), import->func,
                             values, count);
    if (around_wait)
        around_wait(false);
    atomic_store_explicit(&watch->state->func, WS_NONE, memory_order_relaxed);
    return trap;
}

static bool may_block(const ws_wasi_func *wasi)
{
    return wasi && (ws_wasi_find(wasi, WS_ARG_FD, 0) != WS_NONE ||
                    wasi->id == WS_WASI_POLL_ONEOFF || wasi->id == WS_WASI_SCHED_YIELD);
}

ws_import_watch *ws_import_watch_new(wasm_engine_t *engine, wasmtime_context_t *store,
                                     const ws_module *module, wasmtime_extern_t *items,
                                     ws_import_state *state, ws_error *err)
{
    ws_import_watch *watch = ws_alloc(1, sizeof *watch);
    if (!ws_relay_init(&watch->relay, engine, module, items, err)) {
        ws_import_watch_free(watch);
        return NULL;
    }
    watch->state = state;
    state->func = WS_NONE;
    WS_RESIZE(&watch->funcs, module->imported[WS_FUNC]);
    for (uint32_t func = 0; func < watch->funcs.len; func++) {
        wasmtime_extern_t *item = &items[module->funcs.items[func].import];
        const ws_type_def *type = ws_func_type(module, func);
        watch->funcs.items[func] =
            (watched){watch, func, may_block(ws_wasi_of(module, func, NULL))};
        *item = ws_wasmtime_func(store, type->params, type->results, call_watched,
                                 &watch->funcs.items[func]);
    }
    return watch;
}

void ws_import_watch_free(ws_import_watch *watch)
{
    if (!watch)
        return;
    ws_relay_free(&watch->relay);
    WS_FREE(&watch->funcs);
    free(watch);
}
