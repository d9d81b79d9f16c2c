/* Notes which import the guest is in, without changing the guest. */
#ifndef WS_ENGINE_IMPORT_WATCH_H
#define WS_ENGINE_IMPORT_WATCH_H

#include "engine/engine.h"
#include "engine/library.h"

typedef struct ws_import_watch ws_import_watch;

/* Replaces each function among `items`, the module's imports, whose types must be numbers. NULL on
 * failure. */
ws_import_watch *ws_import_watch_new(wasm_engine_t *engine, wasmtime_context_t *store,
                                     const ws_module *module, wasmtime_extern_t *items,
                                     ws_import_state *state, ws_error *err);
/* Accepts NULL. */
void ws_import_watch_free(ws_import_watch *watch);

#endif
