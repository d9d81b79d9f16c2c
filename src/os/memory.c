#include "os/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"

/* Huge pages would save more faults. But a virtual machine may hand free ones back to its host, and
 * they then cost several times what they save. */
void ws_keep_freed_memory(void)
{
    mallopt(M_ARENA_MAX, 1);
    /* A larger block is mapped, so that it can grow without a copy. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, -1);
}

void *ws_extend_mapping(void *old, size_t from, size_t to)
{
    void *map = old ? mremap(old, from, to, MREMAP_MAYMOVE)
                    : mmap(NULL, to, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return map == MAP_FAILED ? NULL : map;
}

void ws_free_mapping(void *mapping, size_t len)
{
    if (mapping)
        munmap(mapping, len);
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
