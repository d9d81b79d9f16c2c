/* Pages for a piece, at the end of a memory that may be the guest's.
 *
 * Many allocators take all of the memory that they are told of. So the guest's memory.size leaves
 * our pages out, and its memory.grow gets them first. It sees the sizes that it would without us.
 */
#include "guest/host_exports/state.h"

enum { PAGE_BITS = 16 };

WS_GUEST_EXPORT uint32_t memory_size(void);
WS_GUEST_EXPORT uint32_t memory_grow(uint32_t pages);

static uint32_t real_size(void)
{
    return __builtin_wasm_memory_size(0);
}

/* If the host has grown the memory, it may have given our pages to the guest. */
uint32_t memory_size(void)
{
    return real_size() - (real_size() == get_hidden_end() ? get_hidden() : 0);
}

/* Grows the memory to at least `real` pages, of which the guest is to see `seen`. */
static bool resize(uint32_t real, uint32_t seen)
{
    if (real > real_size() && __builtin_wasm_memory_grow(0, real - real_size()) == SIZE_MAX)
        return false;
    set_hidden_end(real_size());
    set_hidden(real_size() - seen);
    return true;
}

uint32_t memory_grow(uint32_t pages)
{
    uint32_t before = memory_size(), used = real_size() - before;
    if ((uint64_t)before + pages > get_guest_max() || !resize(before + pages, before + pages))
        return UINT32_MAX;
    if (used)
        __builtin_memset((void *)(before << PAGE_BITS), 0,
                         (pages < used ? pages : used) << PAGE_BITS);
    return before;
}

void *take_pages(void)
{
    enum { NOT_NULL = 16 };
    uint32_t seen = memory_size();
    return resize(seen + 1, seen) ? (void *)((seen << PAGE_BITS) + NOT_NULL) : NULL;
}

bool reach(uint64_t end)
{
    return end < UINT32_MAX && resize((uint32_t)(end >> PAGE_BITS) + 1, memory_size());
}
