#include "engine/import_watch.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "engine/trap.h"
#include "wasm/wasi.h"

typedef struct watched {
    ws_import_watch *watch;
    uint32_t func;
    bool may_block;
    wasmtime_func_t relay;
} watched;

struct ws_import_watch {
    ws_import_state *state;
    wasmtime_module_t *relay;
    bool has_memory, connected;
    WS_VEC(wasmtime_extern_t) targets; /* the relay's imports: the functions, then the memory */
    WS_VEC(watched) funcs;
};

static void print_signature(ws_buf *text, const ws_type_def *type)
{
    for (size_t i = 0; i < type->params.len + type->results.len; i++) {
        bool param = i < type->params.len;
        ws_buf_put_text(text, param ? "(param " : "(result ");
        ws_type_print(text,
                      param ? type->params.items[i] : type->results.items[i - type->params.len]);
        ws_buf_put_u8(text, ')');
    }
}

static void print_relay(ws_buf *text, const ws_module *module, uint32_t memory)
{
    ws_buf_put_text(text, "(module");
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++) {
        ws_buf_put_text(text, "(func (import \"\" \"\")");
        print_signature(text, ws_func_type(module, func));
        ws_buf_put_u8(text, ')');
    }
    if (memory != WS_NONE) {
        const ws_limits *limits = &module->memories.items[memory];
        ws_buf_printf(text, "(memory (export \"memory\") (import \"\" \"\") %s 0",
                      limits->is64 ? "i64" : "");
        if (limits->shared)
            ws_buf_printf(text, " %" PRIu64 " shared", limits->max);
        ws_buf_put_u8(text, ')');
    }
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++) {
        const ws_type_def *type = ws_func_type(module, func);
        ws_buf_printf(text, "(func (export \"%" PRIu32 "\")", func);
        print_signature(text, type);
        for (size_t i = 0; i < type->params.len; i++)
            ws_buf_printf(text, "(local.get %zu)", i);
        ws_buf_printf(text, "(call %" PRIu32 "))", func);
    }
    ws_buf_put_u8(text, ')');
}

/* The guest's memory exists only once the guest does, so this waits for its first call. */
static ws_unwound connect_relay(ws_import_watch *watch, wasmtime_caller_t *caller)
{
    wasmtime_context_t *store = ws_wt.wasmtime_caller_context(caller);
    wasmtime_extern_t memory = {0};
    if (watch->has_memory && ws_wasmtime_caller_memory(caller, &memory))
        WS_PUSH(&watch->targets, memory);
    wasmtime_instance_t instance;
    ws_unwound unwound = {0};
    unwound.error = ws_wt.wasmtime_instance_new(store, watch->relay, watch->targets.items,
                                                watch->targets.len, &instance, &unwound.trap);
    ws_wt.wasmtime_extern_delete(&memory);
    watch->connected = !ws_unwound_is_set(&unwound);
    for (size_t i = 0; watch->connected && i < watch->funcs.len; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        ws_wasmtime_export(store, &instance, name, &watch->funcs.items[i].relay);
    }
    return unwound;
}

static wasm_trap_t *call_watched(void *context, wasmtime_caller_t *caller,
                                 wasmtime_val_raw_t *values, size_t count)
{
    const watched *import = context;
    ws_import_watch *watch = import->watch;
    void (*around_wait)(bool) = import->may_block ? watch->state->around_wait : NULL;
    atomic_store_explicit(&watch->state->func, import->func, memory_order_relaxed);
    if (around_wait)
        around_wait(true);
    ws_unwound unwound = watch->connected ? (ws_unwound){0} : connect_relay(watch, caller);
    if (watch->connected)
        unwound.error = ws_wt.wasmtime_func_call_unchecked(
            ws_wt.wasmtime_caller_context(caller), &import->relay, values, count, &unwound.trap);
    if (around_wait)
        around_wait(false);
    atomic_store_explicit(&watch->state->func, WS_NONE, memory_order_relaxed);
    if (!ws_unwound_is_set(&unwound))
        return NULL;
    /* A new trap's stack starts in the guest, not in the relay. */
    ws_buf cause = {0};
    ws_unwound_cause(&unwound, &cause);
    ws_unwound_free(&unwound);
    wasm_trap_t *trap = ws_wasmtime_trap(ws_buf_text(&cause));
    ws_buf_free(&cause);
    return trap;
}

static wasmtime_module_t *compile_relay(wasm_engine_t *engine, const ws_module *module,
                                        uint32_t memory, ws_error *err)
{
    ws_buf text = {0};
    print_relay(&text, module, memory);
    wasm_byte_vec_t binary;
    wasmtime_module_t *relay = NULL;
    wasmtime_error_t *error = ws_wt.wasmtime_wat2wasm((const char *)text.data, text.len, &binary);
    ws_buf_free(&text);
    if (!error) {
        error = ws_wt.wasmtime_module_new(engine, (uint8_t *)binary.data, binary.size, &relay);
        ws_wt.wasm_byte_vec_delete(&binary);
    }
    if (error)
        ws_wasmtime_fail(error, err);
    return relay;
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
    uint32_t memory = ws_module_export(module, WS_MEMORY, "memory");
    wasmtime_module_t *relay = compile_relay(engine, module, memory, err);
    if (!relay)
        return NULL;
    ws_import_watch *watch = ws_alloc(1, sizeof *watch);
    *watch = (ws_import_watch){.state = state, .relay = relay, .has_memory = memory != WS_NONE};
    state->func = WS_NONE;
    WS_RESIZE(&watch->funcs, module->imported[WS_FUNC]);
    for (uint32_t func = 0; func < watch->funcs.len; func++) {
        wasmtime_extern_t *item = &items[module->funcs.items[func].import];
        const ws_type_def *type = ws_func_type(module, func);
        WS_PUSH(&watch->targets, *item);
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
    ws_wt.wasmtime_module_delete(watch->relay);
    WS_FREE(&watch->targets);
    WS_FREE(&watch->funcs);
    free(watch);
}
