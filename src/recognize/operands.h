/* What one walk through a body can tell of its integers: each is some unknown plus a constant. */
#ifndef WS_RECOGNIZE_OPERANDS_H
#define WS_RECOGNIZE_OPERANDS_H

#include "wasm/body.h"

typedef enum ws_operand_kind {
    WS_OPERAND_OTHER,
    WS_OPERAND_CONSTANT,
    WS_OPERAND_RELOCATED, /* from a constant global, such as __memory_base */
    WS_OPERAND_STACK,     /* from the stack pointer */
    WS_OPERAND_ROUNDED,   /* a multiple of 16, like the size of an alloca */
} ws_operand_kind;

typedef struct ws_operand {
    uint64_t addend;
    uint32_t id;    /* equal ids are the same unknown; parameter N starts as N + 1 */
    uint32_t local; /* where it was last seen, or WS_NONE: ask ws_operands_local */
    ws_operand_kind kind;
} ws_operand;

/* A zeroed one is ready to use, and may be used again. */
typedef struct ws_operands {
    const ws_body *body;
    uint32_t stack_pointer; /* global, or WS_NONE */
    const int8_t *adders;   /* by function: what it adds to its parameter if that is all, or 0 */
    uint32_t position;      /* of the next instruction */
    uint32_t region;        /* the first position that can be reached without passing this one */
    /* Set it after the start. Otherwise every block is taken to be left early. */
    bool follows_branches;

    /* Private. */
    uint32_t last_id;
    WS_VEC(ws_operand) stack;
    WS_VEC(struct ws_local_value) locals;
    ws_u32_vec next_sets, loops;
    ws_u32_vec joins; /* a heap of the positions ahead that earlier code may jump to */
} ws_operands;

void ws_operands_start(ws_operands *v, const ws_body *body, uint32_t stack_pointer,
                       const int8_t *adders);
/* Passes over the next instruction. */
void ws_operands_step(ws_operands *v);
void ws_operands_free(ws_operands *v);

/* An operand of the next instruction, which must not be dead. 0 is the deepest. */
ws_operand ws_operands_at(const ws_operands *v, uint32_t which);
/* What a local holds now. */
ws_operand ws_operands_read(ws_operands *v, uint32_t index);
/* A local that holds the value now, or WS_NONE. */
uint32_t ws_operands_local(ws_operands *v, ws_operand value);

/* Whether everything run so far in that region has run before the next instruction. */
static inline bool ws_operands_within(const ws_operands *v, uint32_t region)
{
    return v->position <= region;
}

#endif
