#include "os/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"

void ws_expect_allocations(size_t bytes)
{
    enum { HUGE_PAGE = 2 << 20, MOST = 1 << 30 };
    if (bytes < HUGE_PAGE)
        return;
    /* Every block then comes from one heap, whose top keeps the advice. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    size_t size = WS_MIN(bytes, MOST) + 2 * HUGE_PAGE;
    char *top = malloc(size);
    size_t skipped = -(uintptr_t)top % HUGE_PAGE;
    if (top)
        madvise(top + skipped, size - skipped, MADV_HUGEPAGE);
    free(top);
}

void ws_release_file_pages(const void *data, size_t len)
{
    size_t into_page = (uintptr_t)data % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)data - into_page, into_page + len, MADV_DONTNEED);
}

void ws_discard_pages(void *data, size_t len)
{
    madvise(data, len, MADV_DONTNEED);
}
