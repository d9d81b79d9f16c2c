/* A module of a recording, decoded and with its symbols. */
#ifndef WS_SYMBOLS_LOADED_MODULE_H
#define WS_SYMBOLS_LOADED_MODULE_H

#include "symbols/symbols.h"

typedef struct ws_loaded_module {
    uint32_t index;   /* into ws_recording.modules */
    const char *name; /* to show; no other module of the recording has it */
    const ws_module *module;
    uint32_t file_offset; /* of the module in a component; add it to any offset that is shown */
    ws_symbols *symbols;
    ws_bytes plan, offset_map; /* `data` is NULL if the recording has none */
} ws_loaded_module;

#endif
