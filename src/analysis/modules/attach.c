#include "analysis/modules/attach.h"

#include <string.h>

#include "recording/chunk.h"

_Static_assert((int)WS_DEBUG_DWARF == WS_ATTACHMENT_DWARF &&
                   (int)WS_DEBUG_SOURCE_MAP == WS_ATTACHMENT_SOURCE_MAP &&
                   (int)WS_DEBUG_SYMBOLS == WS_ATTACHMENT_SYMBOLS,
               "an attachment's kind is its debug file's");

void ws_use_found_files(ws_symbols *symbols, ws_debug_files *files)
{
    size_t kept = 0;
    WS_EACH (file, &files->found) {
        ws_error err;
        if (ws_symbols_add(symbols, file, &err))
            files->found.items[kept++] = *file;
        else
            WS_PUSH(&files->warnings, ws_arena_format(&files->arena, "%s was not used, because %s",
                                                      *file->path ? file->path : "its source map",
                                                      ws_explain(&err).text));
    }
    files->found.len = kept;
}

static bool use_given(ws_module_debug *debug, const char *path, ws_error *err)
{
    ws_debug_file file;
    if (!ws_debug_files_open(&debug->files, path, &file, err))
        return false;
    if (!ws_symbols_add(debug->symbols, &file, err))
        return ws_fail_in(err, "%s does not match %s", path, debug->name);
    /* A recording has one file of each kind for a module. */
    WS_EACH (known, &debug->files.found) {
        if (known->kind == file.kind) {
            *known = file;
            return true;
        }
    }
    WS_PUSH(&debug->files.found, file);
    return true;
}

bool ws_module_debug_open(ws_module_debug *debug, const ws_module *module, const char *path,
                          const ws_text_vec *given, ws_error *err)
{
    *debug = (ws_module_debug){.symbols = ws_symbols_new(module)};
    debug->name =
        ws_arena_str(&debug->files.arena, ws_str_of(path ? ws_path_base(path) : "the module"));
    ws_debug_files_find(&debug->files, module, path);
    ws_use_found_files(debug->symbols, &debug->files);

    bool any_used = false;
    WS_EACH (file, given)
        any_used |= use_given(debug, *file, err);
    if (any_used && debug->files.warnings.len && ws_symbols_has_lines(debug->symbols))
        debug->files.warnings.len = 0;
    return any_used || !given->len;
}

void ws_module_debug_close(ws_module_debug *debug)
{
    ws_symbols_free(debug->symbols);
    ws_debug_files_free(&debug->files);
    *debug = (ws_module_debug){0};
}

void ws_module_debug_put(const ws_module_debug *debug, uint64_t id, ws_buf *chunks)
{
    WS_EACH (file, &debug->files.found)
        ws_put_attachment(chunks, id, (ws_attachment_kind)file->kind, file->path, file->bytes);
    WS_EACH (warning, &debug->files.warnings) {
        char *text = ws_format("%s: %s", debug->name, *warning);
        ws_put_module_chunk(chunks, WS_CHUNK_WARNING, id,
                            (ws_bytes){(uint8_t *)text, strlen(text)});
        free(text);
    }
}
