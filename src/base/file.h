/* Whole files. Errors name the path and the system's reason. */
#ifndef WS_BASE_FILE_H
#define WS_BASE_FILE_H

#include "base/buf.h"
#include "base/error.h"

typedef struct ws_file {
    ws_bytes bytes;
    bool mapped;
} ws_file;

/* Maps a regular file, and reads anything else, such as a pipe. */
bool ws_file_open(ws_file *file, const char *path, ws_error *err);
/* Does nothing to a zeroed ws_file. */
void ws_file_close(ws_file *file);

/* Appends all that can be read. On failure errno says why. */
bool ws_read_all(int fd, ws_buf *out);
/* Retries short and interrupted writes. On failure errno says why. */
bool ws_write_all(int fd, const void *data, size_t len);

/* Refuses a text that holds a NUL, where a C string would end. */
bool ws_check_encoding(ws_str text, ws_error *err);

/* Whether it is a pipe or a device, which cannot be read twice or read back. */
bool ws_is_stream(const char *path);
bool ws_is_directory(const char *path);
/* False unless both exist. */
bool ws_is_same_file(const char *a, const char *b);
/* Whether the file lies in `folder`, an absolute path without links, once its own links are
 * followed. A hidden file does not count, nor does one in a hidden folder outside node_modules. */
bool ws_is_published(const char *folder, const char *path);
/* $TMPDIR, or /tmp. */
const char *ws_temporary_dir(void);

/* Makes a private file there, and returns its descriptor, or -1. `*path` is to free(). */
int ws_temporary_file(char **path, ws_error *err);
/* Makes a directory, and any that are missing above it. A failure shows when it is used. */
void ws_make_directories(const char *path, unsigned mode);
/* Removes a directory and all that it holds, without following links. */
void ws_remove_tree(const char *path);

/* What follows the last slash. */
const char *ws_path_base(const char *path);

#endif
