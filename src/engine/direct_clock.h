/* A clock that wasm calls without leaving for the host, which would cost more than the reading. */
#ifndef WS_ENGINE_DIRECT_CLOCK_H
#define WS_ENGINE_DIRECT_CLOCK_H

#include "engine/library.h"

/* A function () -> f64 to import in place of `plain`, a host function that gives ws_now. It is
 * `plain` itself where this cannot be done. Only for Cranelift's code. */
wasmtime_extern_t ws_direct_clock(wasm_engine_t *engine, wasmtime_context_t *store,
                                  wasmtime_extern_t plain);

#endif
