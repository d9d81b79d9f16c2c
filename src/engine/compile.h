/* Compiles a module, through the cache. */
#ifndef WS_ENGINE_COMPILE_H
#define WS_ENGINE_COMPILE_H

#include "engine/library.h"

/* NULL on failure. */
wasmtime_module_t *ws_compile(wasm_engine_t *engine, const ws_module *module, ws_error *err);

#endif
