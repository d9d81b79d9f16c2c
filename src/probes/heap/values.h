/* What one walk through a body can tell of its integers: each is some unknown plus a constant. */
#ifndef WS_PROBES_HEAP_VALUES_H
#define WS_PROBES_HEAP_VALUES_H

#include "wasm/body.h"

typedef enum ws_value_kind {
    WS_VALUE_OTHER,
    WS_VALUE_CONSTANT,
    WS_VALUE_RELOCATED, /* from a constant global, such as __memory_base */
    WS_VALUE_STACK,     /* from the stack pointer */
    WS_VALUE_ROUNDED,   /* a multiple of 16, like the size of an alloca */
} ws_value_kind;

typedef struct ws_value {
    uint64_t addend;
    uint32_t id;    /* equal ids are the same unknown; parameter N starts as N + 1 */
    uint32_t local; /* where it was last seen, or WS_NONE: ask ws_values_local */
    ws_value_kind kind;
} ws_value;

/* A zeroed one is ready to use, and may be used again. */
typedef struct ws_values {
    const ws_body *body;
    uint32_t stack_pointer; /* global, or WS_NONE */
    uint32_t position;      /* of the next instruction */
    uint32_t region;        /* the arm of a block that it is in */

    /* Private. */
    uint32_t last_id;
    WS_VEC(ws_value) stack;
    WS_VEC(struct ws_local_value) locals;
    ws_u32_vec next_sets, regions, loops;
    WS_VEC(bool) open;
} ws_values;

void ws_values_start(ws_values *v, const ws_body *body, uint32_t stack_pointer);
/* Passes over the next instruction. */
void ws_values_step(ws_values *v);
void ws_values_free(ws_values *v);

/* An operand of the next instruction, which must not be dead. 0 is the deepest. */
ws_value ws_values_operand(const ws_values *v, uint32_t which);
/* A local that holds the value now, or WS_NONE. */
uint32_t ws_values_local(ws_values *v, ws_value value);

/* Whether everything run so far in that region has run before the next instruction. */
static inline bool ws_values_within(const ws_values *v, uint32_t region)
{
    return v->open.items[region];
}

#endif
