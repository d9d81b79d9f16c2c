/* The name section's maps from index to name. */
#ifndef WS_WASM_NAMES_H
#define WS_WASM_NAMES_H

#include "wasm/module.h"

typedef enum ws_name_kind {
    WS_NAMES_MODULE,
    WS_NAMES_FUNC,
    WS_NAMES_LOCAL,
    WS_NAMES_LABEL,
    WS_NAMES_TYPE,
    WS_NAMES_TABLE,
    WS_NAMES_MEMORY,
    WS_NAMES_GLOBAL,
    WS_NAMES_ELEM,
    WS_NAMES_DATA,
    WS_NAMES_FIELD,
    WS_NAMES_TAG,
} ws_name_kind;

/* A cursor on one subsection, empty if there is none. */
ws_cursor ws_names_subsection(const ws_module *module, ws_name_kind kind);

/* The names of the first `count` things of a kind with a flat map (not modules, locals, labels or
 * fields), empty where there is none. The array is to free(); the names borrow from the module.
 * A damaged section gives the names before the damage, and sets `*damaged` unless that is NULL. */
ws_str *ws_names_read(const ws_module *module, ws_name_kind kind, size_t count, bool *damaged);

#endif
