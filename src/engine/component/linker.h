/* What the embedded engine gives a component to import: WASI 0.2. */
#ifndef WS_ENGINE_COMPONENT_LINKER_H
#define WS_ENGINE_COMPONENT_LINKER_H

#include "engine/program.h"

/* Fails if the component needs an import that we lack, naming it. */
bool ws_component_imports_check(const ws_component *component, ws_error *err);
/* NULL on failure. */
wasmtime_component_linker_t *ws_component_linker(const ws_program *program, ws_error *err);

#endif
