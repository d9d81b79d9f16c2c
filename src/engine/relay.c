#include "engine/relay.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/trap.h"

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

static wasmtime_module_t *compile_relay(wasm_engine_t *engine, const ws_module *module,
                                        uint32_t memory, ws_error *err)
{
    ws_buf text = {0};
    print_relay(&text, module, memory);
    wasmtime_module_t *relay = ws_wasmtime_text_module(engine, ws_buf_text(&text), err);
    ws_buf_free(&text);
    return relay;
}

bool ws_relay_init(ws_relay *relay, wasm_engine_t *engine, const ws_module *module,
                   const wasmtime_extern_t *items, ws_error *err)
{
    uint32_t memory = ws_module_export(module, WS_MEMORY, "memory");
    *relay = (ws_relay){compile_relay(engine, module, memory, err), memory != WS_NONE};
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++)
        WS_PUSH(&relay->targets, items[module->funcs.items[func].import]);
    if (relay->has_memory)
        WS_PUSH(&relay->targets, (wasmtime_extern_t){0});
    return relay->compiled;
}

/* A new trap's stack starts in the guest, not in the relay. */
static wasm_trap_t *passed_on(ws_unwound *unwound)
{
    if (!ws_unwound_is_set(unwound))
        return NULL;
    ws_buf cause = {0};
    ws_unwound_cause(unwound, &cause);
    ws_unwound_free(unwound);
    wasm_trap_t *trap = ws_wasmtime_trap(ws_buf_text(&cause));
    ws_buf_free(&cause);
    return trap;
}

wasm_trap_t *ws_relay_connect(ws_relay *relay, wasmtime_context_t *store,
                              const wasmtime_extern_t *memory)
{
    if (relay->has_memory && !memory)
        return ws_wasmtime_trap("missing required memory export");
    if (relay->has_memory)
        WS_LAST(&relay->targets) = *memory;
    wasmtime_instance_t instance;
    ws_unwound unwound = {0};
    unwound.error = ws_wt.wasmtime_instance_new(store, relay->compiled, relay->targets.items,
                                                relay->targets.len, &instance, &unwound.trap);
    WS_RESIZE(&relay->funcs,
              ws_unwound_is_set(&unwound) ? 0 : relay->targets.len - relay->has_memory);
    for (size_t i = 0; i < relay->funcs.len; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        ws_wasmtime_export(store, &instance, name, &relay->funcs.items[i]);
    }
    return passed_on(&unwound);
}

wasm_trap_t *ws_relay_connect_caller(ws_relay *relay, wasmtime_caller_t *caller)
{
    wasmtime_extern_t memory = {0};
    bool found = relay->has_memory && ws_wasmtime_caller_memory(caller, &memory);
    wasm_trap_t *trap =
        ws_relay_connect(relay, ws_wt.wasmtime_caller_context(caller), found ? &memory : NULL);
    ws_wt.wasmtime_extern_delete(&memory);
    return trap;
}

wasm_trap_t *ws_relay_call(const ws_relay *relay, wasmtime_context_t *store, uint32_t func,
                           wasmtime_val_raw_t *values, size_t count)
{
    ws_unwound unwound = {0};
    unwound.error = ws_wt.wasmtime_func_call_unchecked(store, &relay->funcs.items[func], values,
                                                       count, &unwound.trap);
    return passed_on(&unwound);
}

void ws_relay_free(ws_relay *relay)
{
    if (relay->compiled)
        ws_wt.wasmtime_module_delete(relay->compiled);
    WS_FREE(&relay->targets);
    WS_FREE(&relay->funcs);
}
