/* Advice to the C library and the kernel about our own memory. */
#ifndef WS_OS_MEMORY_H
#define WS_OS_MEMORY_H

#include <stddef.h>

/* Has all but huge blocks come from one heap that never shrinks, so that freed pages serve again
 * without a fault. This is for a process that soon ends. */
void ws_keep_freed_memory(void);

/* Lets the kernel take back the pages that hold this part of a mapped file, so that reading
 * gigabytes does not count as that much resident memory. They are read again if they are used
 * again. */
void ws_release_file_pages(const void *data, size_t len);

/* Gives back the pages of a mapping whose contents no longer matter. */
void ws_discard_pages(void *data, size_t len);

#endif
