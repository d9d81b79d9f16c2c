/* Files outside a module that hold its names or lines. */
#ifndef WS_SYMBOLS_DEBUG_FILE_H
#define WS_SYMBOLS_DEBUG_FILE_H

#include "base/file.h"
#include "wasm/module.h"

/* Recordings hold these numbers. */
typedef enum ws_debug_kind {
    WS_DEBUG_DWARF = 1,      /* the wasm file that `external_debug_info` names */
    WS_DEBUG_SOURCE_MAP = 2, /* of the module itself */
    WS_DEBUG_SYMBOLS = 3,    /* from --symbols: an unstripped twin or an Emscripten symbol map */
} ws_debug_kind;

typedef struct ws_debug_file {
    ws_debug_kind kind;
    const char *path; /* where it was read; a source map's sources are relative to it */
    ws_bytes bytes;
} ws_debug_file;

/* A zeroed one is empty. It owns the files and strings that it lists. */
typedef struct ws_debug_files {
    WS_VEC(ws_debug_file) found;
    ws_text_vec warnings; /* of files that the module names and that could not be read */
    WS_VEC(ws_file) open;
    ws_arena arena;
} ws_debug_files;

/* The URL that a module gives for its debug file or its source map. It is empty if there is none,
 * or if the module has DWARF of its own. */
ws_str ws_debug_link(const ws_module *module, ws_debug_kind kind);
/* Adds the local files that `module` names, or a source map that lies beside it. `path` is the
 * module's own, or NULL if it has none. No URL is ever fetched. */
void ws_debug_files_find(ws_debug_files *files, const ws_module *module, const char *path);
/* For a process whose modules come from web pages. From now on it finds only the files that
 * `folder` publishes (ws_is_published), and none if that is NULL. Borrows `folder`. */
void ws_debug_files_confine(const char *folder);
/* Reads a file that the user named with --symbols, which may also be a source map. It is not yet
 * listed in `found`, but `files` owns it. */
bool ws_debug_files_open(ws_debug_files *files, const char *path, ws_debug_file *file,
                         ws_error *err);
void ws_debug_files_free(ws_debug_files *files);

#endif
