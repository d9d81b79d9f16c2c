/* Finds an allocator's code where an optimiser has inlined it into a function of the program. */
#ifndef WS_RECOGNIZE_INLINED_H
#define WS_RECOGNIZE_INLINED_H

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
    bool exempt; /* it may be the allocator's */
} ws_inlined_site;

typedef WS_VEC(ws_inlined_site) ws_inlined_sites;

typedef enum ws_inlined_effect {
    WS_INLINED_READS,   /* the code changes nothing */
    WS_INLINED_FREES,   /* all that it does is free blocks, at its WS_STEP_FREE */
    WS_INLINED_UNKNOWN, /* it does more */
} ws_inlined_effect;

/* Marks `sites`, which has an item for each instruction. `v` is scratch space. */
ws_inlined_effect ws_find_inlined(const ws_facts *facts, const ws_family *family,
                                  const ws_body *body, ws_operands *v, ws_inlined_sites *sites);

/* For the next instruction, in any function: WS_SITE_HEADER and WS_SITE_SIZE if it may be a
 * harmless read of a header of that kind. calloc, malloc_usable_size and Rust's dealloc are inlined
 * freely. */
uint32_t ws_header_read(uint32_t headers, const ws_operands *v, bool exempt);

#endif
