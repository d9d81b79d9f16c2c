/* Results that are slow to make, kept in the user's cache under a hash of what they were made from.
 *
 * The cache only saves time, so nothing here fails: an entry that is damaged or cannot be read is
 * missing, and one that cannot be written is not kept. */
#ifndef WS_OS_CACHE_H
#define WS_OS_CACHE_H

#include "base/buf.h"
#include "base/file.h"

/* Start with a zeroed one. */
typedef struct ws_cache_key {
    uint64_t low, high;
} ws_cache_key;

void ws_cache_mix(ws_cache_key *key, ws_bytes bytes);
/* NULL counts as empty. */
void ws_cache_mix_text(ws_cache_key *key, const char *text);
/* Makes the key differ between builds of this program. */
void ws_cache_mix_build(ws_cache_key *key);

typedef struct ws_cache_entry {
    ws_bytes bytes;
    char *path; /* of a file that starts with those bytes */
    ws_file file;
} ws_cache_entry;

/* `shelf` names a directory of the cache. Close the entry if it was found. */
bool ws_cache_get(const char *shelf, ws_cache_key key, ws_cache_entry *entry);
void ws_cache_close(ws_cache_entry *entry);

/* Then drops the entries that were used longest ago, while the shelf holds more than
 * $WASMSCOPE_CACHE_SIZE bytes (2 GiB by default). */
void ws_cache_put(const char *shelf, ws_cache_key key, ws_bytes bytes);

#endif
