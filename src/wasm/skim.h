/* A quick first look at a function, for a pass that validates it later as it rewrites it. */
#ifndef WS_WASM_SKIM_H
#define WS_WASM_SKIM_H

#include "wasm/body.h"

/* Reads `features`, and the instructions but for locals, globals, constants, loads, stores and
 * plain arithmetic. Each has its immediates and `dead`, and nothing else that ws_body_read fills
 * in. Only the indices of functions and tables are known to be in range.
 *
 * Anything odd is left to ws_body_read, so `body` may also come out whole. */
bool ws_body_skim(ws_body *body, const ws_module *module, uint32_t func, ws_error *err);

/* As ws_module_each_body. The error is that of the first bad function, even so. */
bool ws_module_skim(const ws_module *module, ws_body_visitor *visit, void *context, ws_error *err);

#endif
