/* Wasmtime as the engine on which allocators are tried. */
#ifndef WS_ENGINE_SCRATCH_H
#define WS_ENGINE_SCRATCH_H

#include "recognize/scratch.h"

/* Loads Wasmtime when it is first used. Not thread-safe. */
extern const ws_scratch_engine ws_wasmtime_scratch;

#endif
