#include "base/cursor.h"

#include <string.h>

void ws_cursor_fail(ws_cursor *c, const char *why)
{
    if (!c->error) {
        c->error = why;
        c->error_at = ws_cursor_offset(c);
    }
    c->pos = c->len; /* so that reads need only their bounds check */
}

uint64_t ws_cursor_uleb_bits(ws_cursor *c, unsigned bits)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < bits; shift += 7) {
        uint64_t byte = ws_cursor_u8(c);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (bits - shift < 7 && byte >> (bits - shift))
            ws_cursor_fail(c, "integer too large");
        return c->error ? 0 : value;
    }
    ws_cursor_fail(c, "integer representation too long");
    return 0;
}

int64_t ws_cursor_sleb_bits(ws_cursor *c, unsigned bits)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < bits; shift += 7) {
        uint64_t byte = ws_cursor_u8(c);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (bits - shift < 7) {
            unsigned sign_at = bits - shift - 1; /* every bit from here up must be the sign */
            if (byte >> sign_at != 0 && byte >> sign_at != 0x7fU >> sign_at)
                ws_cursor_fail(c, "integer too large");
        }
        if ((byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return c->error ? 0 : (int64_t)value;
    }
    ws_cursor_fail(c, "integer representation too long");
    return 0;
}

ws_bytes ws_cursor_bytes(ws_cursor *c, size_t len)
{
    if (len > ws_cursor_left(c)) {
        ws_cursor_fail(c, "unexpected end of input");
        len = 0;
    }
    ws_bytes bytes = {c->data ? c->data + c->pos : NULL, len};
    c->pos += len;
    return bytes;
}

static uint64_t little_endian(ws_cursor *c, size_t size)
{
    uint64_t value = 0;
    ws_bytes bytes = ws_cursor_bytes(c, size);
    if (bytes.data && bytes.len)
        memcpy(&value, bytes.data, size);
    return value;
}

uint32_t ws_cursor_u32(ws_cursor *c)
{
    return (uint32_t)little_endian(c, 4);
}

uint64_t ws_cursor_u64(ws_cursor *c)
{
    return little_endian(c, 8);
}

ws_bytes ws_cursor_sized(ws_cursor *c)
{
    return ws_cursor_bytes(c, ws_cursor_uleb32(c));
}

ws_str ws_cursor_name(ws_cursor *c)
{
    ws_bytes bytes = ws_cursor_sized(c);
    ws_str name = {(const char *)bytes.data, bytes.len};
    if (!ws_utf8_valid(name)) {
        c->pos -= name.len;
        ws_cursor_fail(c, "a name is not valid UTF-8");
        name.len = 0;
    }
    return name;
}

uint32_t ws_cursor_count(ws_cursor *c)
{
    uint32_t count = ws_cursor_uleb32(c);
    if (count <= ws_cursor_left(c))
        return count;
    ws_cursor_fail(c, "a count runs past the end of the input");
    return 0;
}
