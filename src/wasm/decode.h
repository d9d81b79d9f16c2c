/* Shared by the files that decode a module. Failures show in the cursor. */
#ifndef WS_WASM_DECODE_H
#define WS_WASM_DECODE_H

#include "wasm/module.h"

void ws_decode_types(ws_module *module, ws_cursor *c);
/* A value type whose type index, if it has one, is below `type_count`. */
ws_type ws_decode_value_type(ws_cursor *c, size_t type_count);

/* Checks the first eight bytes, and says what the file is if it is no core module. */
bool ws_decode_header(ws_bytes bytes, ws_error *err);

#endif
