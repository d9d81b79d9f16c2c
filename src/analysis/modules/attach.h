/* For a run that is starting: a module's symbols from the files around it, and the chunks that put
 * those files in the recording, so that it opens on another machine. */
#ifndef WS_ANALYSIS_MODULES_ATTACH_H
#define WS_ANALYSIS_MODULES_ATTACH_H

#include "base/options.h"
#include "symbols/symbols.h"

typedef struct ws_module_debug {
    ws_symbols *symbols;  /* never NULL */
    ws_debug_files files; /* those that `symbols` uses */
    const char *name;     /* the module's, for messages */
} ws_module_debug;

/* `path` is the module's own (or a file: URL), or NULL. `settings` may be NULL; its "symbols" are
 * tried in turn. Fails if some were given and none is this module's, and is usable even then: a run
 * with one module should refuse to start, and a run with several goes on.
 * Borrows `module`. Close it whether or not this succeeds. */
bool ws_module_debug_open(ws_module_debug *debug, const ws_module *module, const char *path,
                          const ws_text_vec *given, ws_error *err);
void ws_module_debug_close(ws_module_debug *debug);

/* Appends an attachment for each file, and a warning for each that was missing or refused: for
 * WS_SECTION_CHUNKS or ws_writer_put_chunks. `id` is ws_module_id. */
void ws_module_debug_put(const ws_module_debug *debug, uint64_t id, ws_buf *chunks);

/* Adds each of `files->found` to the symbols. One that they refuse becomes a warning instead. */
void ws_use_found_files(ws_symbols *symbols, ws_debug_files *files);

#endif
