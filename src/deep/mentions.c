/* Optimised code cannot tell `a[i]` beyond the end of `a` from `b[i - 8]` in the array after it.
 * The line of source can, where that is at hand. */
#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "deep/checker.h"

static ws_str text_of(ws_checker *c, const char *path)
{
    ws_str held = ws_symbols_source_text(c->symbols, path);
    if (held.data)
        return held;
    bool added;
    uint64_t *slot = ws_map_at(&c->sources, (uintptr_t)path, &added);
    if (added) {
        ws_file *file = WS_NEW(&c->arena, ws_file, 1);
        struct stat info;
        ws_error ignored;
        if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || !ws_file_open(file, path, &ignored))
            *file = (ws_file){0};
        *slot = (uintptr_t)file;
    }
    const ws_file *file = (const ws_file *)(uintptr_t)*slot;
    return (ws_str){(const char *)file->bytes.data, file->bytes.len};
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* A field of that name does not count, nor does what follows the start of a comment. */
static bool has_identifier(ws_str line, const char *name)
{
    bool takes_address = *name == '&';
    name += takes_address;
    for (size_t at = 0, end; at < line.len; at = WS_MAX(end, at + 1)) {
        if (line.data[at] == '/' && at + 1 < line.len && strchr("/*", line.data[at + 1]))
            return false;
        for (end = at; end < line.len && is_in_word(line.data[end]);)
            end++;
        bool is_field = at && (line.data[at - 1] == '.' ||
                               (at > 1 && line.data[at - 1] == '>' && line.data[at - 2] == '-'));
        if (!is_field && (!takes_address || (at && line.data[at - 1] == '&')) &&
            ws_str_is((ws_str){line.data + at, end - at}, name))
            return true;
    }
    return false;
}

static bool line_mentions(ws_checker *c, ws_source_line at, const char *name)
{
    if (!at.file || !at.line)
        return false;
    ws_str rest = text_of(c, at.file), line = {0};
    for (uint32_t i = 0; i < at.line; i++)
        if (!rest.len || !ws_str_split(&rest, '\n', &line))
            return false;
    return has_identifier(line, name);
}

bool ws_source_mentions(ws_checker *c, uint32_t site, const char *name)
{
    if (!name || !*name)
        return false;
    ws_source_frames frames = {0};
    ws_symbols_frames(c->symbols, site, &frames);
    bool found = false;
    WS_EACH (frame, &frames)
        found = found || line_mentions(c, frame->at, name);
    WS_FREE(&frames);
    return found;
}

void ws_sources_free(ws_checker *c)
{
    WS_EACH (entry, &c->sources.entries)
        ws_file_close((ws_file *)(uintptr_t)entry->value);
    ws_map_free(&c->sources);
}
