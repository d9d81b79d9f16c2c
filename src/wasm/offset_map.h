/* From offsets in a rewritten module back to the original. docs/formats/probes.md has the format.
 */
#ifndef WS_WASM_OFFSET_MAP_H
#define WS_WASM_OFFSET_MAP_H

#include "base/str.h"

/* The original file offset of the instruction at a rewritten one; for inserted code, that of the
 * instruction it belongs to. A function's start maps to the original's start. WS_NONE outside the
 * module's own functions, or if the map is damaged. Find the function with ws_module_func_at. */
uint32_t ws_offset_map_lookup(ws_bytes map, uint32_t rewritten);

#endif
