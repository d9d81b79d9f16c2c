/* Advice to the C library and the kernel about our own memory. */
#ifndef WS_OS_MEMORY_H
#define WS_OS_MEMORY_H

#include <stddef.h>

/* Has the next `bytes` of the heap backed by huge pages, where the system allows it, which saves
 * most page faults. Freed memory is then never given back, so this is for a process that soon ends.
 */
void ws_expect_allocations(size_t bytes);

#endif
