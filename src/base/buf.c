#include "base/buf.h"

#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian hosts are supported");

void ws_buf_grow(ws_buf *buf, size_t more)
{
    if (more > SIZE_MAX / 2 - buf->len)
        ws_out_of_memory();
    buf->data = ws_vec_grow(buf->data, &buf->cap, WS_MAX(buf->len + more + 1, 64), 1);
}

void ws_buf_free(ws_buf *buf)
{
    free(buf->data);
    *buf = (ws_buf){0};
}

void ws_buf_put(ws_buf *buf, const void *data, size_t len)
{
    if (len == 0)
        return;
    memcpy(ws_buf_room(buf, len), data, len);
    buf->len += len;
}

void ws_buf_put_u32(ws_buf *buf, uint32_t value)
{
    ws_buf_put(buf, &value, sizeof value);
}

void ws_buf_put_u64(ws_buf *buf, uint64_t value)
{
    ws_buf_put(buf, &value, sizeof value);
}

void ws_buf_put_sized(ws_buf *buf, const void *data, size_t len)
{
    ws_buf_put_uleb(buf, len);
    ws_buf_put(buf, data, len);
}

void ws_buf_put_text(ws_buf *buf, const char *text)
{
    ws_buf_put(buf, text, strlen(text));
}

void ws_buf_vprintf(ws_buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *at = (char *)ws_buf_room(buf, 64);
    size_t room = buf->cap - buf->len;
    int printed = vsnprintf(at, room, format, args);
    size_t len = (size_t)WS_MAX(printed, 0);
    if (len >= room)
        vsnprintf((char *)ws_buf_room(buf, len + 1), len + 1, format, again);
    va_end(again);
    buf->len += len;
}

void ws_buf_printf(ws_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ws_buf_vprintf(buf, format, args);
    va_end(args);
}

void ws_buf_put_printable(ws_buf *buf, ws_str text)
{
    while (text.len) {
        uint32_t c = (uint8_t)text.data[0];
        size_t len = ws_utf8_char(text, &c);
        if (len && !ws_steers_terminal(c))
            ws_buf_put(buf, text.data, len);
        else if (len > 1)
            ws_buf_printf(buf, "\\u{%04" PRIx32 "}", c);
        else
            ws_buf_printf(buf, "\\x%02" PRIx32, c);
        len = WS_MAX(len, 1);
        text = (ws_str){text.data + len, text.len - len};
    }
}

void ws_buf_put_grouped(ws_buf *buf, uint64_t value)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, value);
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            ws_buf_put_u8(buf, ',');
        ws_buf_put_u8(buf, (uint8_t)digits[i]);
    }
}

const char *ws_buf_text(ws_buf *buf)
{
    *ws_buf_room(buf, 1) = 0;
    return (const char *)buf->data;
}

void ws_buf_put_float(ws_buf *out, double value, bool single)
{
    if (!isfinite(value)) {
        ws_buf_put_text(out, isnan(value) ? "NaN" : value < 0 ? "-inf" : "inf");
        return;
    }
    char text[32];
    int decimals = 0;
    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, value);
        if (single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
            break;
    }
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < decimals) {
        ws_buf_printf(out, "%.*f", decimals - exponent, value);
        return;
    }
    for (const char *at = text; *at != 'e'; at++)
        ws_buf_put(out, at, *at != '.');
    for (; decimals < exponent; decimals++)
        ws_buf_put_u8(out, '0');
}

void ws_buf_put_utf16(ws_buf *out, ws_bytes units)
{
    char *from = (char *)units.data, *start = (char *)ws_buf_room(out, 2 * units.len), *to = start;
    size_t room = 2 * units.len;
    iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16LE");
    if ((intptr_t)converter == -1)
        return;
    iconv(converter, &from, &units.len, &to, &room);
    iconv_close(converter);
    out->len += (size_t)(to - start);
}

void ws_buf_put_char(ws_buf *buf, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    ws_buf_put_u8(buf, (uint8_t)(code > 0x10ffff ? 0xff : leads[more] | code >> 6 * more));
    while (more--)
        ws_buf_put_u8(buf, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
}
