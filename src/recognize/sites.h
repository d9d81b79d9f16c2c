/* What the instructions of a function are to an allocator that was inlined into it. */
#ifndef WS_RECOGNIZE_SITES_H
#define WS_RECOGNIZE_SITES_H

#include "recognize/family.h"

typedef enum ws_inlined_step {
    WS_STEP_NONE,
    WS_STEP_REQUEST, /* it starts to round up the size in `local` */
    WS_STEP_SIZE,    /* it reads the size from a chunk's header */
    WS_STEP_HEADER,  /* it may write a chunk's header */
    WS_STEP_FREE,    /* it starts to free the block in `local` */
} ws_inlined_step;

/* What one instruction is to the allocator. */
typedef struct ws_inlined_site {
    ws_inlined_step step;
    uint32_t local;
    bool exempt;     /* it may be the allocator's */
    uint32_t header; /* what to add to reach the block from `local`, or a header of 4 bytes from the
                        access */
} ws_inlined_site;

typedef WS_VEC(ws_inlined_site) ws_inlined_sites;

typedef enum ws_inlined_effect {
    WS_INLINED_READS,    /* the code changes nothing */
    WS_INLINED_FOLLOWED, /* its steps show all that it does to blocks */
    WS_INLINED_UNKNOWN,  /* it does more than that */
} ws_inlined_effect;

/* Inlined code has no marked ends, so this many instructions around a sign of it count. */
enum { WS_BEFORE_SIGN = 48, WS_AFTER_SIGN = 130 };

static inline void ws_exempt_around(ws_inlined_sites *sites, uint32_t at, uint32_t before,
                                    uint32_t after)
{
    for (size_t i = at - WS_MIN(at, before); i < WS_MIN((size_t)at + after, sites->len); i++)
        sites->items[i].exempt = true;
}

static inline bool ws_calls_helper(const ws_family *family, const ws_insn *insn)
{
    return (insn->op == WS_OP_CALL || insn->op == WS_OP_RETURN_CALL) &&
           ws_set_has(&family->helpers, insn->index);
}

#endif
