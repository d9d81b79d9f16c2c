/* Names for a stripped module's functions, from the `__func__` that `assert` passes on. */
#ifndef WS_ANALYSIS_MODULES_ASSERTIONS_H
#define WS_ANALYSIS_MODULES_ASSERTIONS_H

#include "symbols/symbols.h"

/* Names only unoptimised functions. In others an assertion may have been inlined from a callee, and
 * nothing in the code shows that. Call it before any lookup. */
void ws_name_by_assertions(ws_symbols *symbols, const ws_module *module);

#endif
