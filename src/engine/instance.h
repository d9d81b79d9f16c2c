/* A core module in one store: its code and its imports. */
#ifndef WS_ENGINE_INSTANCE_H
#define WS_ENGINE_INSTANCE_H

#include "engine/entry.h"
#include "engine/imports.h"
#include "engine/program.h"

typedef struct ws_engine_instance {
    wasmtime_module_t *compiled;
    ws_imports imports;
    const ws_engine_hooks *hooks;
} ws_engine_instance;

/* Resolves the imports, with a probe host if the module needs one, which the caller must free.
 * `is_successor` is as in ws_probe_host_options. */
bool ws_engine_instance_connect(ws_engine_instance *instance, const ws_program *program,
                                wasm_engine_t *engine, wasmtime_context_t *store, bool is_successor,
                                ws_error *err);
/* As `call` in ws_program_kind. */
bool ws_engine_instance_call(const ws_engine_instance *instance, ws_entry *entry,
                             ws_unwound *unwound);
void ws_engine_instance_free(ws_engine_instance *instance);

#endif
