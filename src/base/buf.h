/* A growable run of bytes, for binary encodings and for text. A zeroed ws_buf is empty. */
#ifndef WS_BASE_BUF_H
#define WS_BASE_BUF_H

#include <stdarg.h>

#include "base/mem.h"
#include "base/str.h"

typedef struct ws_buf {
    uint8_t *data;
    size_t len, cap;
} ws_buf;

enum { WS_LEB_MAX = 10 };

void ws_buf_grow(ws_buf *buf, size_t more);
void ws_buf_free(ws_buf *buf);

/* Room for `more` bytes at the end. The caller adds what it writes there to `len`. */
static inline uint8_t *ws_buf_room(ws_buf *buf, size_t more)
{
    if (__builtin_expect(more >= buf->cap - buf->len, 0))
        ws_buf_grow(buf, more);
    return buf->data + buf->len;
}

static inline ws_bytes ws_buf_bytes(const ws_buf *buf)
{
    return (ws_bytes){buf->data, buf->len};
}

static inline void ws_buf_put_u8(ws_buf *buf, uint8_t byte)
{
    *ws_buf_room(buf, 1) = byte;
    buf->len++;
}

static inline void ws_buf_put_uleb(ws_buf *buf, uint64_t value)
{
    uint8_t *at = ws_buf_room(buf, WS_LEB_MAX);
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buf->len = (size_t)(at - buf->data);
}

static inline void ws_buf_put_sleb(ws_buf *buf, int64_t value)
{
    uint8_t *at = ws_buf_room(buf, WS_LEB_MAX);
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)(value & 0x7f);
    buf->len = (size_t)(at - buf->data);
}

void ws_buf_put(ws_buf *buf, const void *data, size_t len);
/* Little-endian. */
void ws_buf_put_u32(ws_buf *buf, uint32_t value);
void ws_buf_put_u64(ws_buf *buf, uint64_t value);
/* A ULEB length, then the bytes. */
void ws_buf_put_sized(ws_buf *buf, const void *data, size_t len);

void ws_buf_put_text(ws_buf *buf, const char *text);
void ws_buf_printf(ws_buf *buf, const char *format, ...) WS_PRINTF(2, 3);
void ws_buf_vprintf(ws_buf *buf, const char *format, va_list args) WS_PRINTF(2, 0);
/* Text that is safe on a terminal: control characters (newlines and direction overrides too) and
 * broken UTF-8 become \xNN or \u{NNNN}. */
void ws_buf_put_printable(ws_buf *buf, ws_str text);
/* Converts little-endian UTF-16. Half of a surrogate pair is left out. */
void ws_buf_put_utf16(ws_buf *out, ws_bytes units);
/* A code point in UTF-8. One that is no character gives bytes that are not valid UTF-8. */
void ws_buf_put_char(ws_buf *buf, uint32_t code);
/* The fewest digits that read back as the same double, or the same float, with no exponent. */
void ws_buf_put_float(ws_buf *out, double value, bool single);
/* 1234567 as "1,234,567". */
void ws_buf_put_grouped(ws_buf *buf, uint64_t value);

/* The contents with a NUL after them, valid until the next change. */
const char *ws_buf_text(ws_buf *buf);

#endif
