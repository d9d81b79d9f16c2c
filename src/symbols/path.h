/* The paths and URLs that debug info holds. Nothing here looks at the disk. */
#ifndef WS_SYMBOLS_PATH_H
#define WS_SYMBOLS_PATH_H

#include "base/buf.h"

/* Whether it starts with a scheme and "://". */
bool ws_is_url(ws_str text);
/* Whether that scheme is http or https. */
bool ws_is_web_url(ws_str text);
/* What precedes the last slash, and that slash. */
ws_str ws_path_dir(ws_str path);

/* Follows `part` from the directory in `path`: an absolute part or a URL replaces it. "." and ".."
 * are resolved, so that one file has one name however it was reached. */
void ws_path_follow(ws_buf *path, ws_str part);

/* Appends `text` with each `escape` and two hexadecimal digits as that byte, unless it is NUL. */
void ws_put_unescaped(ws_buf *out, ws_str text, char escape);
/* Appends a file: URL as its path, and anything else as it is. */
void ws_put_local_path(ws_buf *out, ws_str path_or_url);

/* Whether a source file is the toolchain's: its libraries, or the headers that programs inline. */
bool ws_is_library_path(const char *file);

#endif
