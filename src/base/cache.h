/* Keeps a directory of ws_cache_dir within bounds. */
#ifndef WS_BASE_CACHE_H
#define WS_BASE_CACHE_H

#include "base/file.h"

/* Removes files, the least recently changed first, until the rest hold at most `max_bytes`. The
 * newest always stays. */
void ws_cache_trim(const char *dir, uint64_t max_bytes);

#endif
