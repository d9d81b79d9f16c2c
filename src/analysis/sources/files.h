/* Finds the source files that debug info names.
 *
 * Those paths come from the module, so they are not trusted: a file is read only if it lies, with
 * links resolved, inside the working directory or a --source-dir, and is not hidden there. */
#ifndef WS_ANALYSIS_SOURCES_FILES_H
#define WS_ANALYSIS_SOURCES_FILES_H

#include "analysis/analysis.h"

typedef struct ws_source_file {
    ws_str text;
    const char *path;    /* where it was read; NULL if the debug info itself held it */
    const ws_str *lines; /* without their line ends; line 1 is lines[0] */
    size_t line_count;
    bool changed; /* it was modified after its module was built */
} ws_source_file;

typedef struct ws_source_files ws_source_files;

/* Uses each --source-dir of the analysis's settings, and fails if one is no directory. */
ws_source_files *ws_source_files_new(ws_analysis *analysis, ws_error *err);
/* Accepts NULL. */
void ws_source_files_free(ws_source_files *files);

/* The file that debug info calls `name`, or NULL. A path from another machine is also tried under
 * each directory with its leading parts removed, if the file there fits. `module` may be WS_NONE.
 * The result lasts as long as `files`. */
const ws_source_file *ws_source_files_get(ws_source_files *files, uint32_t module,
                                          const char *name);
/* Where that file is on the disk, even if the debug info holds its text; or NULL. */
const char *ws_source_files_locate(ws_source_files *files, uint32_t module, const char *name);
/* Whether the file at a real path belongs to a toolchain or a package manager. Of the folders that
 * lead to it, those of the working directory or a --source-dir do not count. */
bool ws_source_files_is_dependency(const ws_source_files *files, uint32_t module, const char *path);
/* Adds a warning to the recording if any file read so far has `changed`. */
void ws_source_files_warn(const ws_source_files *files);

#endif
