/* Which source parameter each parameter of a wasm function is. */
#ifndef WS_SYMBOLS_DWARF_PARAMS_H
#define WS_SYMBOLS_DWARF_PARAMS_H

#include <elfutils/libdw.h>

#include "symbols/symbols.h"

/* As ws_symbols_params. The result lives in `arena`, and borrows names from the DWARF. */
const ws_param *ws_dwarf_params(Dwarf_Die *function, const ws_type_def *type, ws_arena *arena);

#endif
