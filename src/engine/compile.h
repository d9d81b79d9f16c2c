/* Compiles a module or a component, through the cache. */
#ifndef WS_ENGINE_COMPILE_H
#define WS_ENGINE_COMPILE_H

#include "component/component.h"
#include "engine/library.h"

/* These return NULL on failure. */
wasmtime_module_t *ws_compile(wasm_engine_t *engine, const ws_module *module, ws_error *err);
/* Only if the cache has it. */
wasmtime_module_t *ws_compile_recall(wasm_engine_t *engine, ws_bytes bytes);
/* With an engine from ws_wasmtime_baseline_engine. What is new goes into the cache only with the
 * second call, which any thread may make. */
wasmtime_module_t *ws_compile_baseline(wasm_engine_t *engine, ws_bytes bytes, bool *is_new);
void ws_compile_keep_baseline(const wasmtime_module_t *compiled, ws_bytes bytes);
/* `bytes` are those of `original`, or of its instrumented form. `*image` lasts as long as the
 * result. */
wasmtime_component_t *ws_compile_component(wasm_engine_t *engine, ws_bytes bytes,
                                           const ws_component *original, ws_bytes *image,
                                           ws_error *err);

/* Whether a module of these bytes is worth a place in the cache. */
bool ws_compile_is_kept(ws_bytes bytes);
/* Whether the cache can take any code. */
bool ws_compile_can_keep(void);
/* See image.h. */
ws_bytes ws_compiled_image(const wasmtime_module_t *module);

#endif
