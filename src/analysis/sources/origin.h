/* Whose file a path of the debug info names. */
#ifndef WS_ANALYSIS_SOURCES_ORIGIN_H
#define WS_ANALYSIS_SOURCES_ORIGIN_H

#include "symbols/symbols.h"

/* Whether a path leads through a folder in which toolchains or package managers keep their files.
 */
bool ws_is_dependency_path(const char *path);

/* Whether a file that was found by the tail of `name` can be the one that the module was built
 * from. Many packages have a src/lib.rs or a util.c, so the functions that the debug info declares
 * in `name` must be on their lines. */
bool ws_source_fits(ws_symbols *symbols, const char *name, const char *path, const ws_str *text,
                    size_t line_count);

#endif
