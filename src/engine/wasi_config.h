/* What a guest is given through WASI: arguments, environment, directories and standard streams. */
#ifndef WS_ENGINE_WASI_CONFIG_H
#define WS_ENGINE_WASI_CONFIG_H

#include "engine/engine.h"
#include "engine/library.h"

bool ws_wasi_configure(wasmtime_context_t *store, const ws_engine_options *options, ws_error *err);

#endif
