/* Bounds-checked reading of binary data.
 *
 * A cursor keeps its first error and yields zeros afterwards, so a decoder reads a whole record and
 * checks once. Check sooner when a value will index an array, size an allocation or bound a loop.
 */
#ifndef WS_BASE_CURSOR_H
#define WS_BASE_CURSOR_H

#include "base/str.h"

typedef struct ws_cursor {
    const uint8_t *data;
    size_t pos, len;   /* pos <= len */
    size_t origin;     /* file offset of data[0] */
    const char *error; /* static text; NULL until a read fails */
    size_t error_at;   /* file offset of that failure */
} ws_cursor;

static inline ws_cursor ws_cursor_of(ws_bytes bytes, size_t origin)
{
    return (ws_cursor){.data = bytes.data, .len = bytes.len, .origin = origin};
}

static inline size_t ws_cursor_left(const ws_cursor *c)
{
    return c->len - c->pos;
}

static inline size_t ws_cursor_offset(const ws_cursor *c)
{
    return c->origin + c->pos;
}

void ws_cursor_fail(ws_cursor *c, const char *why);

static inline uint8_t ws_cursor_u8(ws_cursor *c)
{
    if (c->pos < c->len)
        return c->data[c->pos++];
    ws_cursor_fail(c, "unexpected end of input");
    return 0;
}

/* The next byte without consuming it, or 0 at the end. */
static inline uint8_t ws_cursor_peek(const ws_cursor *c)
{
    return c->pos < c->len ? c->data[c->pos] : 0;
}

/* LEB128 of at most `bits` bits, under WebAssembly's rules for length and unused bits. */
uint64_t ws_cursor_uleb_bits(ws_cursor *c, unsigned bits);
int64_t ws_cursor_sleb_bits(ws_cursor *c, unsigned bits);

static inline uint32_t ws_cursor_uleb32(ws_cursor *c)
{
    if (c->pos < c->len && c->data[c->pos] < 0x80)
        return c->data[c->pos++];
    return (uint32_t)ws_cursor_uleb_bits(c, 32);
}

static inline uint64_t ws_cursor_uleb(ws_cursor *c)
{
    if (c->pos < c->len && c->data[c->pos] < 0x80)
        return c->data[c->pos++];
    return ws_cursor_uleb_bits(c, 64);
}

static inline int64_t ws_cursor_sleb(ws_cursor *c)
{
    return ws_cursor_sleb_bits(c, 64);
}

/* Little-endian. */
uint32_t ws_cursor_u32(ws_cursor *c);
uint64_t ws_cursor_u64(ws_cursor *c);

/* These borrow from the cursor's data, and are empty on failure. */
ws_bytes ws_cursor_bytes(ws_cursor *c, size_t len);
/* A ULEB length, then that many bytes. */
ws_bytes ws_cursor_sized(ws_cursor *c);
/* The same, as text that must be UTF-8. */
ws_str ws_cursor_name(ws_cursor *c);

/* The ULEB count of a vector whose items take a byte or more each: never above what is left. */
uint32_t ws_cursor_count(ws_cursor *c);

#endif
