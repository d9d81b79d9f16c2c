/* Borrowed strings and byte ranges that carry their length. */
#ifndef WS_BASE_STR_H
#define WS_BASE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Not NUL-terminated, and may hold NULs: names in a module can be any UTF-8. */
typedef struct ws_str {
    const char *data;
    size_t len;
} ws_str;

typedef struct ws_bytes {
    const uint8_t *data;
    size_t len;
} ws_bytes;

/* The arguments of a "%.*s". */
#define WS_STR_ARGS(s) (int)(s).len, ((s).data ? (s).data : "")

ws_str ws_str_of(const char *text);
bool ws_str_equal(ws_str a, ws_str b);
bool ws_str_is(ws_str s, const char *text);
bool ws_str_starts(ws_str s, const char *prefix);
bool ws_str_ends(ws_str s, const char *suffix);
/* As in JavaScript, U+FEFF is white space, so a byte order mark is trimmed too. */
ws_str ws_str_trim(ws_str s);

/* Cuts the text before the next `separator` (or all that is left) off `*rest` into `*field`.
 * False once `*rest` is empty. */
bool ws_str_split(ws_str *rest, char separator, ws_str *field);

/* Reads one of our own text files: skips blank lines and `#` comment lines, and trims each
 * line. One ends at LF, CRLF or CR. Start with `*number` at 0; it ends as the 1-based number of
 * `*line`. */
bool ws_str_next_line(ws_str *rest, ws_str *line, size_t *number);

/* Decimal, or hexadecimal after 0x. False on anything else, or on overflow. */
bool ws_str_to_u64(ws_str s, uint64_t *value);
/* A number with an optional unit: K, M or G (powers of 1024), then an optional "B" or "iB". */
bool ws_str_to_size(ws_str s, uint64_t *bytes);

/* `*` matches any run of bytes and `?` any one. Nothing else is special. */
bool ws_str_glob(ws_str pattern, ws_str text);
/* Edits between two strings, ignoring case; for "did you mean". Long strings count as far apart. */
size_t ws_str_distance(ws_str a, ws_str b);

/* The length of the well-formed UTF-8 character at the start of `s`, or 0 if there is none. */
size_t ws_utf8_char(ws_str s, uint32_t *code_point);
bool ws_utf8_valid(ws_str s);
/* In characters, which for most names is the columns that they take. */
size_t ws_str_width(ws_str s);

/* Whether a character is a control, a line separator, or changes the direction of text. */
static inline bool ws_steers_terminal(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

#endif
