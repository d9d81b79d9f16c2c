/* The user's cache directory. */
#ifndef WS_BASE_CACHE_H
#define WS_BASE_CACHE_H

#include "base/file.h"

/* Makes the directory `name` in our cache, private to the user, and returns its path to free().
 * The cache is $WASMSCOPE_CACHE, or else "wasmscope" in $XDG_CACHE_HOME or ~/.cache. */
char *ws_cache_dir(const char *name, ws_error *err);
/* The same, but where that cannot be written to, it is made in the temporary directory. */
char *ws_writable_cache_dir(const char *name, ws_error *err);
/* Makes a new private directory there, and returns its absolute path to free(). */
char *ws_make_run_folder(ws_error *err);

/* Removes files, the least recently changed first, until the rest hold at most `max_bytes`. The
 * newest always stays. */
void ws_cache_trim(const char *dir, uint64_t max_bytes);

#endif
