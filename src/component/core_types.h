/* Steps over the core types in a component, of which wasmscope needs only the number. */
#ifndef WS_COMPONENT_CORE_TYPES_H
#define WS_COMPONENT_CORE_TYPES_H

#include "base/cursor.h"

/* Returns how many types the definition adds. */
uint32_t ws_skip_core_type(ws_cursor *in);

#endif
