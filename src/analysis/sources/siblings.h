/* The source files that are compiled together with a given one, by its language's rules. */
#ifndef WS_ANALYSIS_SOURCES_SIBLINGS_H
#define WS_ANALYSIS_SOURCES_SIBLINGS_H

#include "analysis/sources/files.h"
#include "analysis/sources/outline.h"

/* For Go, the other files of its package. For Rust, the module that declares it and those that it
 * declares. `path` is absolute. The paths live in `arena`; release the list with WS_FREE. */
ws_text_vec ws_sibling_files(ws_source_files *files, const char *path, const ws_outline *outline,
                             ws_arena *arena);

#endif
