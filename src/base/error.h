/* The error that a failed library call fills in, for its caller to print. */
#ifndef WS_BASE_ERROR_H
#define WS_BASE_ERROR_H

#include <stdbool.h>

#include "base/mem.h"

/* The message may quote a module's names: print it through ws_buf_put_printable. */
typedef struct ws_error {
    char message[1024];
} ws_error;

/* Both return false, so that a function can end with `return ws_fail(err, ...)`. */
bool ws_fail(ws_error *err, const char *format, ...) WS_PRINTF(2, 3);
/* Puts "CONTEXT: " before the message, usually a file name. */
bool ws_fail_in(ws_error *err, const char *format, ...) WS_PRINTF(2, 3);

#endif
