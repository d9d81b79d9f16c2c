/* Emits code that walks the values of a call across a component's boundary, as the canonical ABI
 * has them in the call's locals and in the guest's memory. The code never traps: it stops at a
 * pointer that leaves the memory, or at a case that does not exist. */
#ifndef WS_PROBES_KIT_WIT_WALK_H
#define WS_PROBES_KIT_WIT_WALK_H

#include "probes/probe.h"

/* Each function may be NULL. It emits code that takes its operands, all i64, from the stack. */
typedef struct ws_wit_visitor ws_wit_visitor;
struct ws_wit_visitor {
    const ws_probe *probe;
    ws_emitter *e;
    const void *context;
    /* The bits of a number, a handle or flags, or the number of a case. A list gives its length and
     * then the number of items that are walked, both with a NULL type. */
    void (*word)(const ws_wit_visitor *v, const ws_wit_type *type);
    /* (address, size) of a string or a list of bytes, whose items are not walked. The string's
     * ws_encoding comes first as a word with a NULL type; WS_COMPACT then means Latin-1. */
    void (*bytes)(const ws_wit_visitor *v);
    /* (address, size) of any other run of memory that the value lies in. */
    void (*area)(const ws_wit_visitor *v);
    /* Whether to go into a value at all. NULL for always. */
    bool (*wants)(const ws_wit_type *type);
    uint32_t most_items; /* of each list */
};

/* What the component makes of a function; NULL if nothing, or if its types are too large to walk.
 */
const ws_crossing *ws_crossing_of(const ws_probe *probe, uint32_t func);

/* The call's arguments are in the first locals. */
void ws_walk_wit_params(const ws_wit_visitor *v, const ws_crossing *crossing);
/* `result` is the local with the core function's result, if it has one. An import's arguments must
 * still be in the first locals. */
void ws_walk_wit_result(const ws_wit_visitor *v, const ws_crossing *crossing, uint32_t result);

#endif
