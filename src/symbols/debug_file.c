#include "symbols/debug_file.h"

#include <string.h>
#include <sys/stat.h>

#include "base/base64.h"
#include "symbols/path.h"
#include "symbols/source_map.h"

enum { MAX_QUOTED_URL = 200 };

static struct {
    bool on;
    const char *folder;
} confinement;

void ws_debug_files_confine(const char *folder)
{
    confinement.on = true;
    confinement.folder = folder;
}

static bool is_allowed(const char *path)
{
    return !confinement.on || (confinement.folder && ws_is_published(confinement.folder, path));
}

static bool open_file(ws_debug_files *files, const char *path, ws_debug_file *file, ws_error *err)
{
    ws_file opened;
    if (!ws_file_open(&opened, path, err))
        return false;
    WS_PUSH(&files->open, opened);
    char *absolute = realpath(path, NULL);
    file->path = ws_arena_str(&files->arena, ws_str_of(absolute ? absolute : path));
    file->bytes = opened.bytes;
    free(absolute);
    return true;
}

bool ws_debug_files_open(ws_debug_files *files, const char *path, ws_debug_file *file,
                         ws_error *err)
{
    if (!open_file(files, path, file, err))
        return false;
    file->kind = ws_is_source_map(file->bytes) ? WS_DEBUG_SOURCE_MAP : WS_DEBUG_SYMBOLS;
    return true;
}

/* The module chose this path, so it may be a pipe or a device, which would never end. */
static bool try_file(ws_debug_files *files, ws_debug_kind kind, const char *path)
{
    struct stat info;
    ws_debug_file file = {kind};
    ws_error ignored;
    if (!is_allowed(path) || stat(path, &info) != 0 || !S_ISREG(info.st_mode) || !info.st_size ||
        !open_file(files, path, &file, &ignored))
        return false;
    WS_PUSH(&files->found, file);
    return true;
}

static bool try_beside(ws_debug_files *files, ws_debug_kind kind, const char *module, ws_str url)
{
    ws_buf unescaped = {0}, path = {0};
    ws_put_unescaped(&unescaped, url, '%');
    ws_str spellings[] = {url, ws_str_of(ws_buf_text(&unescaped))};
    bool found = false;
    for (size_t i = 0; !found && i < WS_COUNT_OF(spellings); i++) {
        path.len = 0;
        ws_path_follow(&path, ws_path_dir(ws_str_of(module)));
        ws_path_follow(&path, spellings[i]);
        found = try_file(files, kind, ws_buf_text(&path));
    }
    ws_buf_free(&unescaped);
    ws_buf_free(&path);
    return found;
}

/* Tries the URL as a path, and then its last part beside the module: a server's address, or the
 * directory of the build, says nothing of where the two files are now. */
static bool try_url(ws_debug_files *files, ws_debug_kind kind, const char *module, ws_str url)
{
    const size_t scheme = ws_str_starts(url, "file:///") ? strlen("file://") : 0;
    ws_str path = {url.data + scheme, url.len - scheme}, bare = {0};
    if (!ws_is_url(path) && try_beside(files, kind, module, path))
        return true;
    ws_str_split(&path, '?', &bare);
    size_t dir = ws_path_dir(bare).len;
    return bare.len > dir &&
           try_beside(files, kind, module, (ws_str){bare.data + dir, bare.len - dir});
}

static void add_inline(ws_debug_files *files, ws_debug_kind kind, const char *module, ws_str url)
{
    ws_str head;
    ws_buf data = {0};
    ws_str_split(&url, ',', &head);
    if (ws_str_ends(head, ";base64"))
        ws_put_from_base64(&data, url);
    else
        ws_put_unescaped(&data, url, '%');
    WS_PUSH(&files->open, (ws_file){.bytes = ws_buf_bytes(&data)});
    WS_PUSH(&files->found, (ws_debug_file){kind, module, ws_buf_bytes(&data)});
}

ws_str ws_debug_link(const ws_module *module, ws_debug_kind kind)
{
    const ws_section *section = ws_module_custom(
        module, kind == WS_DEBUG_DWARF ? "external_debug_info" : "sourceMappingURL");
    if (!section || ws_module_custom(module, ".debug_info"))
        return (ws_str){0};
    ws_cursor c = ws_module_cursor(module, section->payload);
    return ws_cursor_name(&c);
}

static void add_named(ws_debug_files *files, ws_debug_kind kind, const char *module, ws_str url)
{
    if (ws_str_starts(url, "data:")) {
        add_inline(files, kind, module, url);
    } else if (url.len && !try_url(files, kind, module, url)) {
        url.len = WS_MIN(url.len, (size_t)MAX_QUOTED_URL);
        WS_PUSH(&files->warnings,
                ws_arena_format(&files->arena,
                                "its %s %.*s was not found%s; for source lines, put that file "
                                "beside the module or give it with --symbols",
                                kind == WS_DEBUG_DWARF ? "debug file" : "source map",
                                WS_STR_ARGS(url), ws_is_url(url) ? " (no URL is fetched)" : ""));
    }
}

void ws_debug_files_find(ws_debug_files *files, const ws_module *module, const char *path)
{
    ws_buf given = {0};
    ws_put_local_path(&given, ws_str_of(path ? path : ""));
    char *absolute = realpath(ws_buf_text(&given), NULL);
    const char *local = ws_arena_str(&files->arena, ws_str_of(absolute ? absolute : ""));
    free(absolute);
    ws_buf_free(&given);

    if (ws_module_custom(module, ".debug_info"))
        return;
    size_t known = files->found.len;
    add_named(files, WS_DEBUG_DWARF, local, ws_debug_link(module, WS_DEBUG_DWARF));
    if (files->found.len > known)
        return;
    ws_str url = ws_debug_link(module, WS_DEBUG_SOURCE_MAP);
    size_t warned = files->warnings.len;
    add_named(files, WS_DEBUG_SOURCE_MAP, local, url);
    if (files->found.len == known && *local &&
        try_file(files, WS_DEBUG_SOURCE_MAP, ws_arena_format(&files->arena, "%s.map", local)))
        files->warnings.len = warned;
}

void ws_debug_files_free(ws_debug_files *files)
{
    WS_EACH (file, &files->open)
        ws_file_close(file);
    WS_FREE(&files->open);
    WS_FREE(&files->found);
    WS_FREE(&files->warnings);
    ws_arena_free(&files->arena);
}
