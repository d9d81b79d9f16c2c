/* Mappings of our own memory, and advice about it to the C library and the kernel. */
#ifndef WS_OS_MEMORY_H
#define WS_OS_MEMORY_H

#include <stddef.h>

/* Has all but huge blocks come from one heap that never shrinks, so that freed pages serve again
 * without a fault. This is for a process that soon ends. */
void ws_keep_freed_memory(void);

/* Maps `to` bytes, or enlarges the mapping `old` from `from` bytes, which may move it. The new part
 * is zeros that take no room until they are written. After a failure, which gives NULL, `old` is as
 * it was. */
void *ws_extend_mapping(void *old, size_t from, size_t to);
/* `mapping` may be NULL. */
void ws_free_mapping(void *mapping, size_t len);

/* Lets the kernel take back the pages that hold this part of a mapped file, so that reading
 * gigabytes does not count as that much resident memory. They are read again if they are used
 * again. */
void ws_release_file_pages(const void *data, size_t len);

/* Gives back the pages of a mapping whose contents no longer matter. */
void ws_discard_pages(void *data, size_t len);

#endif
