#include "os/reservation.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

bool ws_reserve(ws_reservation *range, size_t capacity, size_t guard)
{
    uint8_t *start = mmap(NULL, capacity + 2 * guard, PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    *range = (ws_reservation){start + guard, 0, capacity, guard};
    return true;
}

bool ws_reservation_grow(ws_reservation *range, size_t size)
{
    size_t before = range->size;
    if (size <= before)
        return true;
    errno = ENOMEM;
    if (size > range->capacity ||
        mprotect(range->data + before, size - before, PROT_READ | PROT_WRITE) != 0)
        return false;
    range->size = size;
    return true;
}

void ws_reservation_free(ws_reservation *range)
{
    munmap(range->data - range->guard, range->capacity + 2 * range->guard);
}

bool ws_address_space_is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}
