/* The export that a run calls, with its arguments and results as text. */
#ifndef WS_ENGINE_ENTRY_H
#define WS_ENGINE_ENTRY_H

#include "engine/library.h"

typedef struct ws_entry {
    const char *name; /* NULL if the start function is all there is to run */
    bool initialize;  /* call _initialize first */
    bool prints;
    bool is_library; /* it has no name, and the module has exports to invoke */
    WS_VEC(wasmtime_val_t) args, results;
} ws_entry;

/* `invoke` may be NULL; otherwise `words` are its arguments. Free the entry in either case. */
bool ws_entry_find(ws_entry *entry, const ws_module *module, const char *invoke, char *const *words,
                   ws_error *err);
/* After a call that returned: a line for each result, as Wasmtime's own command prints them. */
void ws_entry_print(ws_entry *entry, ws_buf *out);
void ws_entry_free(ws_entry *entry);

#endif
