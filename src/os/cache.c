#include "os/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/map.h"
#include "base/output.h"
#include "os/process.h"

/* A file is the entry's bytes, then their hash. */
enum { CHECKSUM_SIZE = 8 };

void ws_cache_mix(ws_cache_key *key, ws_bytes bytes)
{
    uint64_t low = ws_hash(bytes.data, bytes.len, key->low);
    key->high = ws_hash(bytes.data, bytes.len, ~key->high ^ low);
    key->low = low;
}

void ws_cache_mix_text(ws_cache_key *key, const char *text)
{
    ws_cache_mix(key, (ws_bytes){(const uint8_t *)text, text ? strlen(text) : 0});
}

void ws_cache_mix_build(ws_cache_key *key)
{
    struct stat program = {0};
    stat(WS_OWN_PROGRAM, &program);
    int64_t identity[] = {program.st_size, program.st_ctim.tv_sec, program.st_ctim.tv_nsec};
    ws_cache_mix(key, (ws_bytes){(const uint8_t *)identity, sizeof identity});
    ws_cache_mix_text(key, WS_VERSION);
}

static char *entry_path(const char *dir, ws_cache_key key)
{
    return ws_format("%s/%016" PRIx64 "%016" PRIx64, dir, key.high, key.low);
}

static bool is_whole(ws_cache_entry *entry, ws_cache_key key)
{
    ws_bytes file = entry->file.bytes;
    if (file.len < CHECKSUM_SIZE)
        return false;
    entry->bytes = (ws_bytes){file.data, file.len - CHECKSUM_SIZE};
    uint64_t checksum = ws_hash(entry->bytes.data, entry->bytes.len, key.low);
    return memcmp(file.data + entry->bytes.len, &checksum, CHECKSUM_SIZE) == 0;
}

bool ws_cache_get(const char *shelf, ws_cache_key key, ws_cache_entry *entry)
{
    ws_error ignored;
    char *dir = ws_cache_dir(shelf, &ignored);
    if (!dir)
        return false;
    *entry = (ws_cache_entry){.path = entry_path(dir, key)};
    free(dir);
    if (ws_file_open(&entry->file, entry->path, &ignored) && is_whole(entry, key)) {
        utimensat(AT_FDCWD, entry->path, NULL, 0);
        return true;
    }
    ws_cache_close(entry);
    return false;
}

void ws_cache_close(ws_cache_entry *entry)
{
    ws_file_close(&entry->file);
    free(entry->path);
    *entry = (ws_cache_entry){0};
}

static uint64_t size_limit(void)
{
    uint64_t limit;
    const char *setting = getenv("WASMSCOPE_CACHE_SIZE");
    return setting && ws_str_to_size(ws_str_of(setting), &limit) ? limit : UINT64_C(2) << 30;
}

void ws_cache_put(const char *shelf, ws_cache_key key, ws_bytes bytes)
{
    ws_error ignored;
    char *dir = ws_cache_dir(shelf, &ignored);
    if (!dir)
        return;
    char *path = entry_path(dir, key);
    uint64_t checksum = ws_hash(bytes.data, bytes.len, key.low);
    ws_bytes parts[] = {bytes, {(const uint8_t *)&checksum, CHECKSUM_SIZE}};
    if (ws_file_write_parts(path, parts, WS_COUNT_OF(parts), 0600, &ignored))
        ws_cache_trim(dir, size_limit());
    free(path);
    free(dir);
}
