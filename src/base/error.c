#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool ws_fail(ws_error *err, const char *format, ...)
{
    ws_error fresh; /* the arguments may point into `err` */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
    return false;
}

bool ws_fail_in(ws_error *err, const char *format, ...)
{
    char context[sizeof err->message / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    return ws_fail(err, "%s: %s", context, err->message);
}
