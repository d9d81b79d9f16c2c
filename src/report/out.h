/* Where a report goes: a buffer that drains into a file as it fills. */
#ifndef WS_REPORT_OUT_H
#define WS_REPORT_OUT_H

#include "base/buf.h"

typedef struct ws_out {
    ws_buf buf;   /* append to it directly, or through a ws_json */
    int fd;       /* -1 to keep everything in `buf` */
    int failure;  /* the errno of the first failed write */
    bool color;   /* a terminal, and NO_COLOR is not set */
    size_t width; /* in columns; 0 if there is no limit */
} ws_out;

/* Finds out what `fd` is. $COLUMNS overrides the width. */
ws_out ws_out_to(int fd);
/* `hook` is called before each write that someone may be watching: to a terminal or a pipe. */
void ws_out_before_showing(void (*hook)(void));
/* Writes the buffer out if it has grown large: call it after each row of a long output. False once
 * a write has failed, so that a loop can stop. */
bool ws_out_drain(ws_out *out);
/* Writes out the rest and frees the buffer. False if any write failed. */
bool ws_out_finish(ws_out *out);

typedef enum ws_style { WS_PLAIN, WS_BOLD, WS_DIM, WS_RED, WS_YELLOW, WS_GREEN, WS_CYAN } ws_style;

/* Control characters in the arguments are escaped, so they may come from a module. Newlines at the
 * start and the end of `format` itself are kept. */
void ws_print(ws_out *out, ws_style style, const char *format, ...) WS_PRINTF(3, 4);
void ws_put_styled(ws_out *out, ws_style style, ws_str text);
/* A printable name for a format in which `reserved` is a separator: it becomes `substitute`. */
void ws_put_name(ws_buf *out, const char *name, char reserved, char substitute);
/* A blank line, then a title. */
void ws_print_heading(ws_out *out, const char *format, ...) WS_PRINTF(2, 3);
/* A label such as "warning: ", then text that wraps at the terminal's edge, then a newline. */
void ws_print_note(ws_out *out, ws_style style, const char *label, const char *format, ...)
    WS_PRINTF(4, 5);

/* Short text by value, for the arguments of a printf. */
typedef struct ws_short_text {
    char text[56];
} ws_short_text;

/* "1,234,567"; or for WS_UNIT_TIME "1.23 ms", and for WS_UNIT_BYTES "1.18 MiB". `unit` may be
 * NULL. */
ws_short_text ws_amount(uint64_t value, const char *unit);
/* Whether it is neither of those two. */
bool ws_unit_is_plain(const char *unit);
/* As ws_amount, with a plain unit named: "1 call", "1,234 calls". */
ws_short_text ws_quantity(uint64_t value, const char *unit);
/* "12.3%". Only the whole is "100.0%", and only nothing is "0.0%". */
ws_short_text ws_percent(uint64_t part, uint64_t whole);

#endif
