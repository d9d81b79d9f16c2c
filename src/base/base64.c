#include "base/base64.h"

#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

enum { NO_DIGIT = 0xff };

void ws_put_base64(ws_buf *out, ws_bytes bytes)
{
    size_t size = (bytes.len + 2) / 3 * 4;
    uint8_t *to = ws_buf_room(out, size);
    out->len += size;
    for (size_t at = 0; at < bytes.len; at += 3, to += 4) {
        const uint8_t *from = bytes.data + at;
        size_t have = bytes.len - at;
        uint32_t group = (uint32_t)from[0] << 16 | (have > 1 ? (uint32_t)from[1] << 8 : 0) |
                         (have > 2 ? from[2] : 0U);
        to[0] = (uint8_t)digits[group >> 18];
        to[1] = (uint8_t)digits[group >> 12 & 63];
        to[2] = have > 1 ? (uint8_t)digits[group >> 6 & 63] : '=';
        to[3] = have > 2 ? (uint8_t)digits[group & 63] : '=';
    }
}

void ws_put_from_base64(ws_buf *out, ws_str text)
{
    uint8_t values[256];
    memset(values, NO_DIGIT, sizeof values);
    for (uint8_t i = 0; i < 64; i++)
        values[(uint8_t)digits[i]] = i;

    const uint8_t *from = (const uint8_t *)text.data;
    uint8_t *to = ws_buf_room(out, text.len / 4 * 3 + 3);
    size_t at = 0;
    for (; text.len - at >= 4; at += 4, to += 3) {
        uint32_t a = values[from[at]], b = values[from[at + 1]], c = values[from[at + 2]],
                 d = values[from[at + 3]];
        if ((a | b | c | d) == NO_DIGIT)
            break;
        to[0] = (uint8_t)(a << 2 | b >> 4);
        to[1] = (uint8_t)(b << 4 | c >> 2);
        to[2] = (uint8_t)(c << 6 | d);
    }
    for (uint32_t bits = 0, count = 0; at < text.len; at++) {
        if (values[from[at]] == NO_DIGIT)
            continue;
        bits = bits << 6 | values[from[at]];
        count += 6;
        if (count >= 8)
            *to++ = (uint8_t)(bits >> (count -= 8));
    }
    out->len = (size_t)(to - out->data);
}
