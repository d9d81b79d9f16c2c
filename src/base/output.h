/* Files that we write. One appears whole or not at all, and never replaces a file of another kind.
 */
#ifndef WS_BASE_OUTPUT_H
#define WS_BASE_OUTPUT_H

#include "base/error.h"
#include "base/str.h"

/* Modes, before the umask. A file that can hold the guest's data is private. */
enum { WS_FILE_PRIVATE = 0600, WS_FILE_PUBLIC = 0666 };

/* How to recognise the files that some command writes. */
typedef struct ws_file_kind {
    const char *name;    /* for messages, such as "a recording" */
    const char *pattern; /* a POSIX extended regular expression for the start of a text file */
    ws_str magic;        /* or else the first bytes of a binary file */
    bool gzipped;        /* the pattern is for the bytes after decompression */
} ws_file_kind;

extern const ws_file_kind ws_module_kind;

/* Fails, with WS_ERROR_WRONG_FILE, if writing to `path` would destroy a file that is of none of
 * these kinds. The message has the name of the first. An empty file, a device and a pipe hold
 * nothing to lose. */
bool ws_output_check(const char *path, const ws_file_kind *kinds, size_t count, ws_error *err);

typedef struct ws_output {
    int fd;
    const char *path;
    char *partial; /* where a regular file is written first; NULL if it is written in place */
} ws_output;

/* Borrows `path`. A device, a pipe or a symbolic link is written in place. */
bool ws_output_open(ws_output *output, const char *path, unsigned mode, ws_error *err);
/* With `keep`, the new file takes the place of the old one. Without, the old one stays. */
bool ws_output_close(ws_output *output, bool keep, ws_error *err);

/* Both of those, for bytes that are ready. */
bool ws_file_write(const char *path, ws_bytes bytes, unsigned mode, ws_error *err);
bool ws_file_write_parts(const char *path, const ws_bytes *parts, size_t count, unsigned mode,
                         ws_error *err);

#endif
