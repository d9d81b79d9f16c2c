/* A module's unstripped twin: the same functions, instruction for instruction. Numbers may be
 * encoded at other lengths, and the names of imports and exports may be minified. */
#ifndef WS_SYMBOLS_TWIN_H
#define WS_SYMBOLS_TWIN_H

#include "wasm/body.h"

typedef struct ws_twin {
    const ws_module *of;
    ws_module *module;
    /* The last function looked at, for those whose bytes differ. */
    uint32_t func;
    bool same_bytes;
    ws_body ours, theirs;
} ws_twin;

/* Borrows both. On failure says how they differ, and leaves `twin` zeroed. */
bool ws_twin_open(ws_twin *twin, ws_bytes bytes, const ws_module *of, ws_error *err);
/* Does nothing to a zeroed one. */
void ws_twin_close(ws_twin *twin);

/* The twin's offset for one in the module, or WS_NONE outside every function. */
uint32_t ws_twin_offset(ws_twin *twin, uint32_t offset);

#endif
