#include "guest/ledger/pages.h"

enum { LINE = 64, PAGE_BITS = 16 };

static uint32_t spare, spare_end;

void pages_offer(uint32_t address, uint32_t bytes)
{
    spare = (address + LINE - 1) & -(uint32_t)LINE;
    spare_end = (address + bytes) & -(uint32_t)LINE;
}

void *pages_take(uint32_t bytes)
{
    uint32_t at = __atomic_load_n(&spare, __ATOMIC_RELAXED);
    while (bytes < spare_end - at)
        if (__atomic_compare_exchange_n(&spare, &at, (at + bytes + LINE - 1) & -(uint32_t)LINE,
                                        false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return (void *)(uintptr_t)at; // NOLINT(performance-no-int-to-ptr)
    return ws_guest_grow((uint32_t)(((uint64_t)bytes + 0xffff) >> PAGE_BITS));
}
