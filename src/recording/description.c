#include "recording/description.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "format/pieces.h"
#include "os/cache.h"

static ws_bytes keep_if_wanted(ws_recording *recording, uint64_t id, ws_bytes bytes)
{
    if (!bytes.len || ws_hash(bytes.data, bytes.len, 0) != id)
        return (ws_bytes){0};
    return (ws_bytes){ws_arena_copy(&recording->arena, bytes.data, bytes.len, 1), bytes.len};
}

static ws_bytes section_of(ws_bytes module)
{
    enum { PREAMBLE = 8 };
    ws_cursor in = ws_cursor_of(module, 0);
    ws_cursor_bytes(&in, PREAMBLE);
    while (module.len >= PREAMBLE && !memcmp(module.data, "\0asm", 4) && ws_cursor_left(&in)) {
        bool is_custom = !ws_cursor_u8(&in);
        ws_cursor section = ws_cursor_of(ws_cursor_sized(&in), 0);
        if (is_custom && ws_str_is(ws_cursor_name(&section), WS_SECTION_DESCRIPTION))
            return ws_cursor_bytes(&section, ws_cursor_left(&section));
    }
    return (ws_bytes){0};
}

/* The path comes from the recording, so it may name a pipe or a device. */
static ws_bytes in_module(ws_recording *recording, uint64_t id, const char *path)
{
    struct stat info;
    ws_file file;
    ws_error ignored;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || !info.st_size ||
        !ws_file_open(&file, path, &ignored))
        return (ws_bytes){0};
    ws_bytes found = keep_if_wanted(recording, id, section_of(file.bytes));
    ws_file_close(&file);
    return found;
}

static ws_bytes in_folder(ws_recording *recording, uint64_t id, ws_str folder)
{
    char *name = ws_format("%.*s.", WS_STR_ARGS(folder));
    DIR *listing = opendir(name);
    ws_bytes found = {0};
    for (const struct dirent *entry; listing && !found.len && (entry = readdir(listing));) {
        char *path = ws_format("%s/%s", name, entry->d_name);
        if (ws_str_ends(ws_str_of(path), ".wasm"))
            found = in_module(recording, id, path);
        free(path);
    }
    if (listing)
        closedir(listing);
    free(name);
    return found;
}

static ws_bytes in_cache(ws_recording *recording, uint64_t id)
{
    ws_cache_entry entry;
    if (!ws_cache_get(WS_DESCRIPTION_SHELF, (ws_cache_key){id}, &entry))
        return (ws_bytes){0};
    ws_bytes found = keep_if_wanted(recording, id, entry.bytes);
    ws_cache_close(&entry);
    return found;
}

ws_bytes ws_find_description(ws_recording *recording, uint64_t id, const char *path)
{
    ws_str folder = {recording->path, (size_t)(ws_path_base(recording->path) - recording->path)};
    ws_bytes found = in_module(recording, id, path);
    if (!found.len)
        found = in_cache(recording, id);
    if (!found.len)
        found = in_folder(recording, id, folder);
    return found.len || !folder.len ? found : in_folder(recording, id, (ws_str){0});
}
