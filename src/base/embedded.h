/* Files built into the library, so that the program needs none beside it.
 *
 * They are "guest/NAME.wasm" for each probe run-time, and the sources under "js/" and "viewer/" by
 * their paths. The build generates the table. */
#ifndef WS_BASE_EMBEDDED_H
#define WS_BASE_EMBEDDED_H

#include "base/str.h"

typedef struct ws_embedded_file {
    const char *path;
    const uint8_t *begin, *end;
} ws_embedded_file;

/* Ended by a NULL path. */
extern const ws_embedded_file ws_embedded_files[];

/* `data` is NULL if there is no such file. */
ws_bytes ws_embedded(const char *path);

#endif
