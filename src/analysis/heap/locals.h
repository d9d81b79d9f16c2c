/* What a function may still hold in its locals while it waits for a call. */
#ifndef WS_ANALYSIS_HEAP_LOCALS_H
#define WS_ANALYSIS_HEAP_LOCALS_H

#include "wasm/body.h"

/* How many locals may hold a pointer during the call at that position, and be read after it. */
uint64_t ws_locals_held(const ws_body *body, uint32_t call);

#endif
