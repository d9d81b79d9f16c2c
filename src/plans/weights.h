/* What each instruction costs: 1, Wasmtime's fuel, or a table of the user's. */
#ifndef WS_PLANS_WEIGHTS_H
#define WS_PLANS_WEIGHTS_H

#include "base/buf.h"
#include "base/error.h"
#include "wasm/opcode.h"

typedef struct ws_weights {
    const char *unit; /* static text */
    uint64_t entry;   /* of each function that starts */
    uint64_t start;   /* of the engine's call of a start function */
    uint64_t each[WS_OP_COUNT];
    uint64_t per_item[WS_OP_COUNT]; /* for each byte, element or page of ws_has_length */
} ws_weights;

/* Whether the last operand is an amount that a cost may depend on. */
static inline bool ws_has_length(unsigned op)
{
    return ws_op_has(op, WS_FLAG_BULK) || op == WS_OP_MEMORY_GROW;
}

/* `table` is empty, for instructions; "fuel"; or the text of a cost file (docs/count.md). Errors
 * name the line. */
bool ws_weights_parse(ws_weights *weights, ws_str table, ws_error *err);

#endif
