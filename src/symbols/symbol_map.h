/* Emscripten's symbol map (--emit-symbol-map): a line of "INDEX:NAME" for each function. */
#ifndef WS_SYMBOLS_SYMBOL_MAP_H
#define WS_SYMBOLS_SYMBOL_MAP_H

#include "wasm/module.h"

/* A name for each of the module's functions, empty where the map has none, all in `arena`. NULL if
 * the text is no symbol map, or is that of another module. */
const ws_str *ws_symbol_map_read(ws_bytes text, const ws_module *module, ws_arena *arena,
                                 ws_error *err);

#endif
