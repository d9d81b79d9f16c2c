/* Wasmtime, loaded at run time so that commands that run nothing work without it. */
#ifndef WS_ENGINE_LIBRARY_H
#define WS_ENGINE_LIBRARY_H

/* The library has these, and its conf.h leaves them out. */
#define WASMTIME_FEATURE_COMPONENT_MODEL
#define WASMTIME_FEATURE_WASI_HTTP
#include <wasmtime.h>
#include <wasmtime/component.h>

#include "base/error.h"
#include "wasm/module.h"

typedef struct ws_wasmtime {
#define WS_WASMTIME(name) __typeof__(name) *(name);
#include "engine/library.def"
#undef WS_WASMTIME
} ws_wasmtime;

/* Filled by ws_wasmtime_load, for the life of the process. */
extern ws_wasmtime ws_wt;

/* Looks at $WASMSCOPE_WASMTIME, or else in lib/wasmscope beside the program and one level up, and
 * refuses another major version than that of our headers. Not thread-safe. */
bool ws_wasmtime_load(ws_error *err);

/* An engine with every feature on. Its guests need a thread with `stack_size` bytes to spare.
 * `memories` may be NULL. */
wasm_engine_t *ws_wasmtime_engine(size_t stack_size, wasmtime_memory_creator_t *memories);

/* The same with Winch, the baseline compiler, and the fewer features that it has. Its code heeds
 * epochs. It aborts if the library has no Winch that can do this on this processor. */
wasm_engine_t *ws_wasmtime_baseline_engine(size_t stack_size, wasmtime_memory_creator_t *memories);

/* NULL on failure. */
wasmtime_module_t *ws_wasmtime_empty_module(wasm_engine_t *engine, ws_error *err);
wasmtime_module_t *ws_wasmtime_text_module(wasm_engine_t *engine, const char *text, ws_error *err);

/* Fills `err` from Wasmtime's error, which it frees, and returns false. */
bool ws_wasmtime_fail(wasmtime_error_t *error, ws_error *err);

/* A host function whose parameters and results are numbers. */
wasmtime_extern_t ws_wasmtime_func(wasmtime_context_t *store, ws_types params, ws_types results,
                                   wasmtime_func_unchecked_callback_t callback, void *context);
/* What a host function returns to unwind the guest. */
wasm_trap_t *ws_wasmtime_trap(const char *message);

/* A new memory, shared or not. Release it with wasmtime_extern_delete. */
bool ws_wasmtime_memory(wasm_engine_t *engine, wasmtime_context_t *store, ws_limits limits,
                        wasmtime_extern_t *memory, ws_error *err);
/* Its bytes. Any thread may ask this of a shared memory. */
uint8_t *ws_wasmtime_memory_data(wasmtime_context_t *store, const wasmtime_extern_t *memory,
                                 size_t *size);
/* The memory that a host function's caller exports, to release with wasmtime_extern_delete. */
bool ws_wasmtime_caller_memory(wasmtime_caller_t *caller, wasmtime_extern_t *memory);

/* False if the instance exports no function of that name. */
bool ws_wasmtime_export(wasmtime_context_t *store, const wasmtime_instance_t *instance,
                        const char *name, wasmtime_func_t *func);

#endif
