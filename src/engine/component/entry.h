/* The export of a component that a run calls, with its arguments. */
#ifndef WS_ENGINE_COMPONENT_ENTRY_H
#define WS_ENGINE_COMPONENT_ENTRY_H

#include "component/component.h"
#include "engine/library.h"

typedef struct ws_component_entry {
    const ws_component_export *export;
    bool is_command; /* wasi:cli/run, whose result is the exit status */
    wasmtime_component_val_t *args;
    ws_arena arena;
} ws_component_entry;

/* `invoke` is NULL for a command. Otherwise it is FUNCTION or INTERFACE#FUNCTION, with its
 * arguments in parentheses or else in `words`. Free the entry's arena whether or not this succeeds.
 */
bool ws_component_entry_find(ws_component_entry *entry, const ws_component *component,
                             const char *invoke, char *const *words, ws_error *err);

#endif
