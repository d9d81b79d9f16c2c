/* Turns the legacy form of exceptions into that of Wasm 3.0, which is the only one in Wasmtime.
 * Emscripten and LLVM emit the legacy form by default. */
#ifndef WS_WASM_LEGACY_EXCEPTIONS_H
#define WS_WASM_LEGACY_EXCEPTIONS_H

#include "wasm/module.h"

/* To be quick, this judges by the first handler, and reads no code of a module that has no tag. */
bool ws_has_legacy_exceptions(const ws_module *module);

/* Appends the new module to an empty `out`, and its offset map (offset_map.h) to `map` unless that
 * is NULL. Every function keeps its index. */
bool ws_translate_exceptions(const ws_module *module, ws_buf *out, ws_buf *map, ws_error *err);

#endif
