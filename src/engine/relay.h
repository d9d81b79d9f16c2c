/* Lets a host function call on to one of a module's imports.
 *
 * WASI finds the memory through the instance that called it, so a host function cannot simply stand
 * in between. The relay is a small module that makes the call, and exports the guest's memory. */
#ifndef WS_ENGINE_RELAY_H
#define WS_ENGINE_RELAY_H

#include "engine/library.h"

typedef struct ws_relay {
    wasmtime_module_t *compiled;
    bool has_memory;
    WS_VEC(wasmtime_extern_t) targets; /* its imports: the functions, then the memory */
    WS_VEC(wasmtime_func_t) funcs;     /* empty until it is connected */
} ws_relay;

/* `items` are the module's imports. The types of its functions must be numbers. Free the relay even
 * on failure. */
bool ws_relay_init(ws_relay *relay, wasm_engine_t *engine, const ws_module *module,
                   const wasmtime_extern_t *items, ws_error *err);
/* From now on WASI sees that memory, which is NULL if the module exports none. These two return
 * what a host function returns. */
wasm_trap_t *ws_relay_connect(ws_relay *relay, wasmtime_context_t *store,
                              const wasmtime_extern_t *memory);
wasm_trap_t *ws_relay_call(const ws_relay *relay, wasmtime_context_t *store, uint32_t func,
                           wasmtime_val_raw_t *values, size_t count);
/* ws_relay_connect, to the memory of a host function's caller. */
wasm_trap_t *ws_relay_connect_caller(ws_relay *relay, wasmtime_caller_t *caller);
void ws_relay_free(ws_relay *relay);

#endif
