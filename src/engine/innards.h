/* Where Wasmtime keeps an instance's state, for a signal handler, which may not call its API. */
#ifndef WS_ENGINE_INNARDS_H
#define WS_ENGINE_INNARDS_H

#include "engine/engine.h"
#include "engine/library.h"

/* False if the module exports no function and no memory, or Wasmtime's records are not as we know
 * them. */
bool ws_innards_find(ws_innards *innards, wasmtime_context_t *store,
                     const wasmtime_instance_t *instance, const ws_module *module);

#endif
