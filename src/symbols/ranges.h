/* From an address to the innermost of some ranges that may nest or overlap. */
#ifndef WS_SYMBOLS_RANGES_H
#define WS_SYMBOLS_RANGES_H

#include "base/vec.h"

typedef struct ws_range {
    uint64_t low, high; /* `high` is one past the end */
    uint32_t value;
} ws_range;

typedef WS_VEC(ws_range) ws_ranges;

/* Sorts the ranges and cuts them so that none overlaps. Where two did, the one that starts later
 * is kept, and of two that start together, that with the greater value. */
void ws_ranges_flatten(ws_ranges *ranges);
/* In flattened ranges. NULL if none holds the address. */
const ws_range *ws_ranges_find(const ws_ranges *ranges, uint64_t address);

#endif
