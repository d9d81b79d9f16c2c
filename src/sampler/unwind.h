/* Turns registers and a copy of a stack into a list of addresses.
 *
 * Call frame information is used where a file has it, and frame pointers elsewhere. */
#ifndef WS_SAMPLER_UNWIND_H
#define WS_SAMPLER_UNWIND_H

#include "sampler/space.h"

/* Replaces `addresses` with one or more, innermost first; each but the first lies inside a call.
 * Returns false if the stack goes on beyond what was copied, or is very deep. */
bool ws_unwind(const ws_space *space, const ws_snapshot *snapshot, ws_u64_vec *addresses);

#endif
