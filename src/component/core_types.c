#include "component/core_types.h"

#include "wasm/module.h"

enum {
    NULLABLE_REF = 0x63,
    REF = 0x64,
    FUNC = 0x60,
    STRUCT = 0x5f,
    ARRAY = 0x5e,
    OPEN_SUBTYPE = 0x50,
    MODULE = 0x50, /* so an open subtype has a 0 before it, where a module type may stand */
    FINAL_SUBTYPE = 0x4f,
    GROUP = 0x4e,
};

static void skip_value_type(ws_cursor *in)
{
    uint8_t code = ws_cursor_u8(in);
    if (code == NULLABLE_REF || code == REF)
        ws_cursor_sleb(in);
}

/* `flagged`: each type has a byte for its mutability. */
static void skip_value_types(ws_cursor *in, uint32_t count, bool flagged)
{
    while (count--) {
        skip_value_type(in);
        ws_cursor_bytes(in, flagged);
    }
}

static void skip_subtype(ws_cursor *in)
{
    uint8_t code = ws_cursor_u8(in);
    if (code == OPEN_SUBTYPE || code == FINAL_SUBTYPE) {
        for (uint32_t supers = ws_cursor_count(in); supers; supers--)
            ws_cursor_uleb32(in);
        code = ws_cursor_u8(in);
    }
    if (code != FUNC && code != STRUCT && code != ARRAY)
        ws_cursor_fail(in, "unknown kind of core type");
    skip_value_types(in, code == ARRAY ? 1 : ws_cursor_count(in), code != FUNC);
    if (code == FUNC)
        skip_value_types(in, ws_cursor_count(in), false);
}

static uint32_t skip_group(ws_cursor *in)
{
    uint32_t count = 1;
    uint8_t code = ws_cursor_peek(in);
    if (!code || code == GROUP)
        ws_cursor_u8(in);
    if (code == GROUP)
        count = ws_cursor_count(in);
    for (uint32_t i = 0; i < count; i++)
        skip_subtype(in);
    return count;
}

static void skip_limits(ws_cursor *in)
{
    enum { HAS_MAX = 1, HAS_PAGE_SIZE = 8 };
    uint8_t flags = ws_cursor_u8(in);
    for (int numbers = 1 + !!(flags & HAS_MAX) + !!(flags & HAS_PAGE_SIZE); numbers; numbers--)
        ws_cursor_uleb(in);
}

static void skip_extern_type(ws_cursor *in)
{
    uint8_t kind = ws_cursor_u8(in);
    if (kind == WS_TABLE || kind == WS_GLOBAL)
        skip_value_type(in);
    if (kind == WS_GLOBAL || kind == WS_TAG)
        ws_cursor_u8(in);
    if (kind == WS_TABLE || kind == WS_MEMORY)
        skip_limits(in);
    if (kind == WS_FUNC || kind == WS_TAG)
        ws_cursor_uleb32(in);
    if (kind >= WS_KIND_COUNT)
        ws_cursor_fail(in, "unknown kind of core import or export");
}

uint32_t ws_skip_core_type(ws_cursor *in)
{
    enum { IMPORT, TYPE, ALIAS, EXPORT };
    if (ws_cursor_peek(in) != MODULE)
        return skip_group(in);
    ws_cursor_u8(in);
    for (uint32_t left = ws_cursor_count(in); left; left--) {
        uint8_t kind = ws_cursor_u8(in);
        if (kind == IMPORT)
            ws_cursor_name(in);
        if (kind == IMPORT || kind == EXPORT) {
            ws_cursor_name(in);
            skip_extern_type(in);
        } else if (kind == TYPE) {
            skip_group(in);
        } else if (kind == ALIAS) {
            ws_cursor_bytes(in, 2);
            ws_cursor_uleb32(in);
            ws_cursor_uleb32(in);
        } else {
            ws_cursor_fail(in, "unknown kind of declaration in a module type");
        }
    }
    return 1;
}
