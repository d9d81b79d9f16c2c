/* Without this export the preview 1 adapter grows the memory for itself, and an older wasi-libc's
 * malloc then gives out the same pages. */
#include <stdlib.h>

__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *block, size_t old_size,
                                                                size_t align, size_t size);

void *cabi_realloc(void *block, size_t old_size, size_t align, size_t size)
{
    (void)old_size, (void)align;
    return realloc(block, size);
}
