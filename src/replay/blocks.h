/* The heap blocks of a trace, so that an answer can say which one an address lies in. */
#ifndef WS_REPLAY_BLOCKS_H
#define WS_REPLAY_BLOCKS_H

#include "replay/trace.h"

typedef struct ws_trace_block {
    uint64_t allocated, freed; /* steps; `freed` is UINT64_MAX while that is not known */
    uint32_t address, size;
    uint32_t site; /* the offset of the program's own call that led to it; 0 for the host's */
    uint32_t may_be_reused; /* unseen, once it is freed */
} ws_trace_block;

/* The latest block before the cursor that has this address of memory 0, or NULL. It may have been
 * freed. A second cursor follows the allocator up to there, and the user's cache keeps what it
 * found in a long trace. */
const ws_trace_block *ws_trace_block_at(ws_trace *trace, uint64_t address);
/* The innermost of the calls at an offset that is not a library's. False if all are. */
bool ws_own_frame_at(ws_symbols *symbols, uint32_t offset, ws_source_frame *frame);

#endif
