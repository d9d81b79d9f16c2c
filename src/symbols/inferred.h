/* Names that a JavaScript host found beside a stripped module: NAME chunks of a recording. */
#ifndef WS_SYMBOLS_INFERRED_H
#define WS_SYMBOLS_INFERRED_H

#include "wasm/module.h"

typedef struct ws_inferred_name {
    const char *exported;   /* by the glue */
    const char *registered; /* with embind or N-API; "" if under several names */
} ws_inferred_name;

/* Adds what one chunk says to `names`, which has an entry for each function. Whatever does not fit
 * the module is passed over. */
void ws_inferred_read(ws_inferred_name *names, const ws_module *module, ws_bytes json,
                      ws_arena *arena);

#endif
