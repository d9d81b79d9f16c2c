/* Compiles a module or a component, through the cache. */
#ifndef WS_ENGINE_COMPILE_H
#define WS_ENGINE_COMPILE_H

#include "component/component.h"
#include "engine/library.h"

/* These return NULL on failure. */
wasmtime_module_t *ws_compile(wasm_engine_t *engine, const ws_module *module, ws_error *err);
/* `bytes` are those of `original`, or of its instrumented form. `*image` lasts as long as the
 * result. */
wasmtime_component_t *ws_compile_component(wasm_engine_t *engine, ws_bytes bytes,
                                           const ws_component *original, ws_bytes *image,
                                           ws_error *err);

#endif
