/* Turns registers and a copy of a stack into a list of addresses.
 *
 * Call frame information is used where a file has it, and frame pointers elsewhere. */
#ifndef WS_SAMPLER_UNWIND_H
#define WS_SAMPLER_UNWIND_H

#include "sampler/space.h"

typedef struct ws_snapshot {
    uint32_t process; /* whose code may be read, if it still runs */
    ws_regs regs;
    ws_stack_copy stack;
    bool whole; /* the copy had room to spare */
    /* What the kernel found by frame pointers, the program counter first. It may reach further
     * than the copy does, and may be nonsense. */
    const uint64_t *chain;
    size_t chain_len;
} ws_snapshot;

/* Replaces `addresses` with one or more, innermost first; each but the first lies inside a call.
 * Returns false if the stack goes on beyond what was copied, or is very deep. */
bool ws_unwind(const ws_space *space, const ws_snapshot *snapshot, ws_u64_vec *addresses);

#endif
