/* The error that a failed library call fills in, for its caller to print. */
#ifndef WS_BASE_ERROR_H
#define WS_BASE_ERROR_H

#include <stdbool.h>

#include "base/mem.h"

/* Callers decide by the kind, and never by the text. */
typedef enum ws_error_kind {
    WS_ERROR_INVALID,     /* the input is malformed, or does not hold what was asked for */
    WS_ERROR_USAGE,       /* the command line is wrong */
    WS_ERROR_SYSTEM,      /* the operating system refused, as for a missing file or a full disk */
    WS_ERROR_WRONG_FILE,  /* the file is of another kind than the one that was expected */
    WS_ERROR_UNSUPPORTED, /* the input is valid, but this release cannot handle it */
} ws_error_kind;

/* The texts may quote a module's names: print them through ws_buf_put_printable. */
typedef struct ws_error {
    ws_error_kind kind;
    char message[1024]; /* what went wrong */
    char hint[512];     /* what the user can do about it, or "" */
} ws_error;

/* All of these return false, so a function can end with
 *
 *     return ws_fail(err, "%s is too large", path) || ws_advise(err, "select a part of it");
 *
 * The first two start a new error, with no hint. The kind of ws_fail is WS_ERROR_INVALID. */
bool ws_fail(ws_error *err, const char *format, ...) WS_PRINTF(2, 3);
bool ws_fail_as(ws_error *err, ws_error_kind kind, const char *format, ...) WS_PRINTF(3, 4);
#define ws_fail_usage(err, ...) ws_fail_as((err), WS_ERROR_USAGE, __VA_ARGS__)
/* A WS_ERROR_SYSTEM whose message ends with ": " and the text of errno. */
bool ws_fail_errno(ws_error *err, const char *format, ...) WS_PRINTF(2, 3);
/* Puts "CONTEXT: " before the message, usually a file name. */
bool ws_fail_in(ws_error *err, const char *format, ...) WS_PRINTF(2, 3);
/* Sets the hint. */
bool ws_advise(ws_error *err, const char *format, ...) WS_PRINTF(2, 3);

/* The message and the hint as one sentence, by value, for the arguments of a printf. */
typedef struct ws_error_sentence {
    char text[sizeof(ws_error)];
} ws_error_sentence;

ws_error_sentence ws_explain(const ws_error *err);

#endif
