/* What crosses a component's boundary. The first operands come from probes/kit/wit_walk.h. */
#include "guest/heap/runtime.h"

WS_GUEST_EXPORT void heap_handle(uint64_t handle, thread *t, frame *top, uint32_t change,
                                 uint32_t name);
WS_GUEST_EXPORT void heap_hold(thread *t, uint32_t pointer);
WS_GUEST_EXPORT void check_crossing(uint64_t address, uint64_t bytes, thread *t, frame *top,
                                    uint64_t access);

void heap_handle(uint64_t handle, thread *t, frame *top, uint32_t change, uint32_t name)
{
    log_handle(t, change & 1 ? stack_below(t, top) : 0, (uint32_t)handle, change, name);
}

void heap_hold(thread *t, uint32_t pointer)
{
    if (!(t->config.mode & WS_MODE_LEAKS) || !lock(t))
        return;
    block *b = block_starting_at(pointer);
    if (!b)
        b = block_near(pointer);
    if (b && b->state == BLOCK_LIVE && pointer - b->address <= b->size)
        b->held = true;
    unlock(t);
}

/* An empty list may have any address. */
void check_crossing(uint64_t address, uint64_t bytes, thread *t, frame *top, uint64_t access)
{
    if (bytes)
        check_range(t, top, address, bytes, access);
}
