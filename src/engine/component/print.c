#include <inttypes.h>
#include <string.h>

#include "engine/component/values.h"

typedef wasmtime_component_val_t value;

static void print_name(ws_buf *out, wasm_name_t name)
{
    ws_buf_put(out, name.data, name.size);
}

static void print_char(ws_buf *out, uint32_t code, char quote)
{
    static const char special[] = "\\\n\r\t", letters[] = "\\nrt";
    const char *found = code && code < 0x80 ? strchr(special, (int)code) : NULL;
    if (found || code == (uint32_t)quote)
        ws_buf_printf(out, "\\%c", found ? letters[found - special] : quote);
    else if (ws_steers_terminal(code))
        ws_buf_printf(out, "\\u{%" PRIx32 "}", code);
    else
        ws_buf_put_char(out, code);
}

static void print_string(ws_buf *out, wasm_name_t text)
{
    uint32_t code;
    ws_buf_put_u8(out, '"');
    for (size_t at = 0, size;
         (size = ws_utf8_char((ws_str){text.data + at, text.size - at}, &code)); at += size)
        print_char(out, code, '"');
    ws_buf_put_u8(out, '"');
}

static void print_integer(ws_buf *out, const value *v)
{
    unsigned kind = v->kind - WASMTIME_COMPONENT_S8, unused = 64 - (8U << kind / 2);
    uint64_t high = v->of.u64 << unused;
    if (kind % 2)
        ws_buf_printf(out, "%" PRIu64, high >> unused);
    else
        ws_buf_printf(out, "%" PRId64, (int64_t)high >> unused);
}

// NOLINTBEGIN(misc-no-recursion): no type is deeper than WS_WIT_MAX_DEPTH.

static void print_items(ws_buf *out, const char *brackets, const value *items, size_t count)
{
    ws_buf_put_u8(out, (uint8_t)brackets[0]);
    for (size_t i = 0; i < count; i++) {
        ws_buf_put_text(out, i ? ", " : "");
        ws_print_wit_value(out, &items[i]);
    }
    ws_buf_put_u8(out, (uint8_t)brackets[1]);
}

static void print_payload(ws_buf *out, const value *payload)
{
    if (payload)
        print_items(out, "()", payload, 1);
}

static void print_labelled(ws_buf *out, const value *v)
{
    bool record = v->kind == WASMTIME_COMPONENT_RECORD;
    ws_buf_put_u8(out, '{');
    for (size_t i = 0; i < (record ? v->of.record.size : v->of.flags.size); i++) {
        ws_buf_put_text(out, i ? ", " : "");
        print_name(out, record ? v->of.record.data[i].name : v->of.flags.data[i]);
        if (record) {
            ws_buf_put_text(out, ": ");
            ws_print_wit_value(out, &v->of.record.data[i].val);
        }
    }
    ws_buf_put_u8(out, '}');
}

void ws_print_wit_value(ws_buf *out, const value *v)
{
    switch (v->kind) {
    case WASMTIME_COMPONENT_BOOL:
        ws_buf_put_text(out, v->of.boolean ? "true" : "false");
        break;
    case WASMTIME_COMPONENT_F32:
        ws_buf_put_float(out, v->of.f32, true);
        break;
    case WASMTIME_COMPONENT_F64:
        ws_buf_put_float(out, v->of.f64, false);
        break;
    case WASMTIME_COMPONENT_CHAR:
        ws_buf_put_u8(out, '\'');
        print_char(out, v->of.character, '\'');
        ws_buf_put_u8(out, '\'');
        break;
    case WASMTIME_COMPONENT_STRING:
        print_string(out, v->of.string);
        break;
    case WASMTIME_COMPONENT_LIST:
        print_items(out, "[]", v->of.list.data, v->of.list.size);
        break;
    case WASMTIME_COMPONENT_TUPLE:
        print_items(out, "()", v->of.tuple.data, v->of.tuple.size);
        break;
    case WASMTIME_COMPONENT_RECORD:
    case WASMTIME_COMPONENT_FLAGS:
        print_labelled(out, v);
        break;
    case WASMTIME_COMPONENT_VARIANT:
        print_name(out, v->of.variant.discriminant);
        print_payload(out, v->of.variant.val);
        break;
    case WASMTIME_COMPONENT_ENUM:
        print_name(out, v->of.enumeration);
        break;
    case WASMTIME_COMPONENT_OPTION:
        ws_buf_put_text(out, v->of.option ? "some" : "none");
        print_payload(out, v->of.option);
        break;
    case WASMTIME_COMPONENT_RESULT:
        ws_buf_put_text(out, v->of.result.is_ok ? "ok" : "err");
        print_payload(out, v->of.result.val);
        break;
    case WASMTIME_COMPONENT_RESOURCE:
        ws_buf_put_text(out, "<resource>");
        break;
    default:
        print_integer(out, v);
    }
}

// NOLINTEND(misc-no-recursion)
