/* Allocations whose ends are never seen, with stacks from the frames that the probes keep. */
#include "guest/collected/log.h"

WS_GUEST_EXPORT ws_shadow_frame shadow_frames[WS_SHADOW_FRAMES];

/* `end` follows the frames that are in use. `offset` is the allocation's own, or 0. */
WS_GUEST_EXPORT void shadow_allocated(uint64_t size, uint32_t class, const ws_shadow_frame *end,
                                      uint32_t offset);
void shadow_allocated(uint64_t size, uint32_t class, const ws_shadow_frame *end, uint32_t offset)
{
    uint32_t depth = (uint32_t)(end - shadow_frames), known = depth;
    while (known && !shadow_frames[known - 1].stack)
        known--;
    uint32_t stack = known ? shadow_frames[known - 1].stack : 0;
    for (; known < depth; known++)
        stack = shadow_frames[known].stack = log_stack(stack, shadow_frames[known].offset);
    log_allocation(offset ? log_stack(stack, offset) : stack, class, 1,
                   size > UINT32_MAX ? UINT32_MAX : (uint32_t)size);
}
