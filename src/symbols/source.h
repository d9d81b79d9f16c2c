/* Places in source code. The strings belong to whatever was asked, and last as long as it does;
 * equal strings from one such source are one pointer. They come from the module and may hold any
 * byte but NUL, so print them through ws_buf_put_printable. */
#ifndef WS_SYMBOLS_SOURCE_H
#define WS_SYMBOLS_SOURCE_H

#include <stdbool.h>

#include "base/vec.h"

/* `file` is NULL where nothing is known. With a file, line 0 is code that belongs to no one line.
 * Lines and columns count from 1, and column 0 is unknown. */
typedef struct ws_source_line {
    const char *file;
    uint32_t line, column;
} ws_source_line;

typedef struct ws_source_frame {
    const char *function;    /* demangled */
    ws_source_line at;       /* in an outer frame, the call that was inlined */
    ws_source_line declared; /* of an inlined function, if that is known */
} ws_source_frame;

/* Innermost first. The last is the real function, and those before it were inlined into it. */
typedef WS_VEC(ws_source_frame) ws_source_frames;

/* A function that the debug info describes, whether or not the module has its code. */
typedef struct ws_source_function {
    const char *name;  /* demangled */
    const char *plain; /* as the source spells it, with no scope; may be NULL */
    ws_source_line declared;
    bool dropped;     /* by the linker */
    ws_u32_vec lines; /* if dropped: those that its code had in its own file, in order of address */
} ws_source_function;

typedef WS_VEC(ws_source_function) ws_source_functions;

#endif
