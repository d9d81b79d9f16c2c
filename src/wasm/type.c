#include "wasm/type.h"

#include <string.h>

#include "wasm/limits.h"

static bool is_abstract_code(uint32_t code)
{
    return code >= (WS_HEAP_EXN & 0xff) && code <= (WS_HEAP_NOEXN & 0xff);
}

uint32_t ws_heap_read(ws_cursor *c)
{
    if (is_abstract_code(ws_cursor_peek(c)))
        return WS_HEAP_ABSTRACT | ws_cursor_u8(c);
    int64_t index = ws_cursor_sleb_bits(c, 33);
    if (index >= 0 && index < WS_MAX_TYPES)
        return (uint32_t)index;
    ws_cursor_fail(c, index < 0 ? "unknown heap type" : "unknown type");
    return WS_HEAP_NONE;
}

ws_type ws_type_read(ws_cursor *c)
{
    uint32_t code = ws_cursor_peek(c);
    if (code >= WS_V128 && code <= WS_I32)
        return ws_cursor_u8(c);
    if (is_abstract_code(code))
        return ws_ref_type(ws_heap_read(c), true);
    if (code == WS_REF || code == WS_REF_NULL) {
        c->pos++;
        return ws_ref_type(ws_heap_read(c), code == WS_REF_NULL);
    }
    ws_cursor_fail(c, ws_cursor_left(c) ? "unknown value type" : "unexpected end of input");
    return WS_I32;
}

void ws_heap_write(ws_buf *out, uint32_t heap)
{
    if (heap >= WS_HEAP_ABSTRACT)
        ws_buf_put_u8(out, (uint8_t)heap);
    else
        ws_buf_put_sleb(out, heap);
}

static bool has_short_form(ws_type type)
{
    return ws_type_is_nullable(type) && ws_type_heap(type) > WS_HEAP_ABSTRACT;
}

void ws_type_write(ws_buf *out, ws_type type)
{
    if (!has_short_form(type))
        ws_buf_put_u8(out, (uint8_t)type);
    if (ws_type_is_ref(type))
        ws_heap_write(out, ws_type_heap(type));
}

static const struct {
    const char *heap, *ref;
} abstract_names[] = {
    {"exn", "exnref"},         {"array", "arrayref"},
    {"struct", "structref"},   {"i31", "i31ref"},
    {"eq", "eqref"},           {"any", "anyref"},
    {"extern", "externref"},   {"func", "funcref"},
    {"none", "nullref"},       {"noextern", "nullexternref"},
    {"nofunc", "nullfuncref"}, {"noexn", "nullexnref"},
};

void ws_heap_print(ws_buf *out, uint32_t heap)
{
    if (heap < WS_HEAP_ABSTRACT)
        ws_buf_printf(out, "%u", heap);
    else
        ws_buf_put_text(out,
                        heap == WS_HEAP_UNKNOWN ? "?" : abstract_names[heap - WS_HEAP_EXN].heap);
}

void ws_type_print(ws_buf *out, ws_type type)
{
    static const char *const numbers[] = {"i16", "i8",  "?",   "?",  "v128",
                                          "f64", "f32", "i64", "i32"};
    if (has_short_form(type)) {
        ws_buf_put_text(out, abstract_names[ws_type_heap(type) - WS_HEAP_EXN].ref);
    } else if (ws_type_is_ref(type)) {
        ws_buf_put_text(out, ws_type_is_nullable(type) ? "(ref null " : "(ref ");
        ws_heap_print(out, ws_type_heap(type));
        ws_buf_put_u8(out, ')');
    } else {
        ws_buf_put_text(out, type >= WS_I16 && type <= WS_I32 ? numbers[type - WS_I16] : "?");
    }
}

uint32_t ws_type_size(ws_type type)
{
    static const uint8_t sizes[] = {2, 1, 0, 0, 16, 8, 4, 8, 4};
    return type >= WS_I16 && type <= WS_I32 ? sizes[type - WS_I16] : 0;
}

bool ws_types_equal(ws_types a, ws_types b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.items, b.items, a.len * sizeof *a.items) == 0);
}
