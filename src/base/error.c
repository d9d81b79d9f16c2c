#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The arguments may point into `err`, so each of these formats into a copy. */
#define FORMAT_INTO(text, format)                        \
    do {                                                 \
        va_list args;                                    \
        va_start(args, format);                          \
        vsnprintf((text), sizeof(text), (format), args); \
        va_end(args);                                    \
    } while (0)

bool ws_fail(ws_error *err, const char *format, ...)
{
    ws_error fresh = {WS_ERROR_INVALID};
    FORMAT_INTO(fresh.message, format);
    *err = fresh;
    return false;
}

bool ws_fail_as(ws_error *err, ws_error_kind kind, const char *format, ...)
{
    ws_error fresh = {kind};
    FORMAT_INTO(fresh.message, format);
    *err = fresh;
    return false;
}

bool ws_fail_errno(ws_error *err, const char *format, ...)
{
    const char *cause = strerror(errno);
    char action[sizeof err->message];
    FORMAT_INTO(action, format);
    return ws_fail_as(err, WS_ERROR_SYSTEM, "%s: %s", action, cause);
}

bool ws_fail_in(ws_error *err, const char *format, ...)
{
    char context[sizeof err->message / 2];
    FORMAT_INTO(context, format);
    ws_error cause = *err;
    ws_fail_as(err, cause.kind, "%s: %s", context, cause.message);
    return ws_advise(err, "%s", cause.hint);
}

bool ws_advise(ws_error *err, const char *format, ...)
{
    char hint[sizeof err->hint];
    FORMAT_INTO(hint, format);
    memcpy(err->hint, hint, sizeof hint);
    return false;
}

ws_error_sentence ws_explain(const ws_error *err)
{
    ws_error_sentence whole;
    snprintf(whole.text, sizeof whole.text, "%s%s%s", err->message, *err->hint ? "; " : "",
             err->hint);
    return whole;
}
