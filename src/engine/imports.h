/* Everything that the embedded engine gives a module to import. */
#ifndef WS_ENGINE_IMPORTS_H
#define WS_ENGINE_IMPORTS_H

#include "engine/engine.h"
#include "engine/probe_host.h"

/* Set the first five, and leave the rest zero. It must not move once it is resolved. */
typedef struct ws_imports {
    wasm_engine_t *engine;
    wasmtime_context_t *store;
    const ws_module *module;
    ws_probe_host *probes;  /* may be NULL */
    ws_import_state *state; /* may be NULL */

    WS_VEC(wasmtime_extern_t) items; /* in the module's order */
    bool exited;                     /* through proc_exit, which unwinds like a trap */
    uint32_t status;

    /* Private. */
    WS_VEC(wasmtime_extern_t) memories;
    struct ws_import_watch *watch;
} ws_imports;

/* Fails if the module needs an import that we lack, saying what to do instead. */
bool ws_imports_check(const ws_module *module, ws_error *err);
bool ws_imports_resolve(ws_imports *imports, ws_error *err);
void ws_imports_free(ws_imports *imports);

#endif
