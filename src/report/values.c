#include "report/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static int64_t signed_value(ws_value value)
{
    return value.type == WS_I32 ? (int32_t)value.bits : (int64_t)value.bits;
}

static void put_ref(ws_buf *out, uint64_t ref)
{
    uint32_t payload = (uint32_t)ref;
    ws_ref_kind kind = ws_ref_kind_of(ref);
    if (kind == WS_REF_IS_FUNC)
        ws_buf_printf(out, "func[%u]", payload);
    else if (kind == WS_REF_IS_I31)
        ws_buf_printf(out, "i31:%d", (int32_t)(payload << 1) >> 1);
    else
        ws_buf_put_text(out, !ref ? "null" : kind == WS_REF_IS_OBJECT ? "ref" : "unknown");
}

void ws_put_value(ws_buf *out, ws_value value)
{
    if (value.type == WS_I32 || value.type == WS_I64)
        ws_buf_printf(out, "%" PRId64, signed_value(value));
    else if (value.type == WS_F32)
        ws_f32_print(out, (uint32_t)value.bits);
    else if (value.type == WS_F64)
        ws_f64_print(out, value.bits);
    else if (value.type == WS_V128)
        ws_buf_printf(out, "0x%016" PRIx64 "%016" PRIx64, value.high, value.bits);
    else
        put_ref(out, value.bits);
}

void ws_put_values(ws_buf *out, const ws_values *values, const char *separator)
{
    WS_EACH (value, values) {
        ws_buf_put_text(out, value == values->items ? "" : separator);
        ws_put_value(out, *value);
    }
}

/* Begins a string whose text needs no escapes. */
static void open_string(ws_json *json, const char *key)
{
    ws_json_raw(json, key, "\"");
}

void ws_json_value(ws_json *json, const char *key, ws_value value)
{
    double real = value.type == WS_F32 ? ws_as_f32(value.bits) : ws_as_f64(value.bits);
    if (value.type == WS_I32 || value.type == WS_I64) {
        ws_json_exact(json, key, signed_value(value));
    } else if ((value.type == WS_F32 || value.type == WS_F64) && isfinite(real)) {
        ws_json_double(json, key, real);
    } else if (ws_type_is_ref(value.type) && !value.bits) {
        ws_json_text(json, key, NULL);
    } else {
        open_string(json, key);
        ws_put_value(json->out, value);
        ws_buf_put_u8(json->out, '"');
    }
}

void ws_json_values(ws_json *json, const char *key, const ws_values *values)
{
    ws_json_array(json, key);
    WS_EACH (value, values)
        ws_json_value(json, NULL, *value);
    ws_json_array_end(json);
}

void ws_json_type(ws_json *json, const char *key, ws_type type)
{
    open_string(json, key);
    ws_type_print(json->out, type);
    ws_buf_put_u8(json->out, '"');
}

void ws_json_hex(ws_json *json, const char *key, ws_bytes bytes)
{
    static const uint8_t digits[] = "0123456789abcdef";
    open_string(json, key);
    uint8_t *at = ws_buf_room(json->out, 2 * bytes.len);
    for (size_t i = 0; i < bytes.len; i++) {
        *at++ = digits[bytes.data[i] >> 4];
        *at++ = digits[bytes.data[i] & 15];
    }
    json->out->len += 2 * bytes.len;
    ws_buf_put_u8(json->out, '"');
}

void ws_put_quoted(ws_buf *out, ws_str text, bool cut)
{
    static const char special[] = "\"\\\n\r\t", escapes[] = "\"\\nrt";
    ws_buf_put_u8(out, '"');
    size_t done = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char *found = memchr(special, text.data[i], sizeof special - 1);
        if (!found)
            continue;
        ws_buf_put_printable(out, (ws_str){text.data + done, i - done});
        ws_buf_put_u8(out, '\\');
        ws_buf_put_u8(out, (uint8_t)escapes[found - special]);
        done = i + 1;
    }
    ws_buf_put_printable(out, (ws_str){text.data + done, text.len - done});
    ws_buf_put_text(out, cut ? "\"..." : "\"");
}
