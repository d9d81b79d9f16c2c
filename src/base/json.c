#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void put_string(ws_buf *out, ws_str text)
{
    ws_buf_put_u8(out, '"');
    while (text.len) {
        uint32_t c = 0xfffd;
        size_t len = ws_utf8_char(text, &c);
        if (c == '"' || c == '\\' || c == '\n')
            ws_buf_put(out, (char[]){'\\', c == '\n' ? 'n' : (char)c}, 2);
        else if (!len || c == '<' || ws_steers_terminal(c))
            ws_buf_printf(out, "\\u%04" PRIx32, c);
        else if (len == 1)
            ws_buf_put_u8(out, (uint8_t)c);
        else
            ws_buf_put(out, text.data, len);
        len = WS_MAX(len, 1);
        text = (ws_str){text.data + len, text.len - len};
    }
    ws_buf_put_u8(out, '"');
}

static ws_buf *member(ws_json *json, const char *key)
{
    if (json->comma)
        ws_buf_put_u8(json->out, ',');
    json->comma = true;
    if (key) {
        put_string(json->out, ws_str_of(key));
        ws_buf_put_u8(json->out, ':');
    }
    return json->out;
}

static void punctuate(ws_json *json, char mark, bool comma_after)
{
    ws_buf_put_u8(json->out, (uint8_t)mark);
    json->comma = comma_after;
}

void ws_json_object(ws_json *json, const char *key)
{
    member(json, key);
    punctuate(json, '{', false);
}

void ws_json_object_end(ws_json *json)
{
    punctuate(json, '}', true);
}

void ws_json_array(ws_json *json, const char *key)
{
    member(json, key);
    punctuate(json, '[', false);
}

void ws_json_array_end(ws_json *json)
{
    punctuate(json, ']', true);
}

void ws_json_newline(ws_json *json)
{
    punctuate(json, '\n', false);
}

void ws_json_str(ws_json *json, const char *key, ws_str value)
{
    put_string(member(json, key), value);
}

void ws_json_text(ws_json *json, const char *key, const char *value)
{
    if (value)
        ws_json_str(json, key, ws_str_of(value));
    else
        ws_json_raw(json, key, "null");
}

static void put_decimal(ws_buf *out, uint64_t value)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + value % 10);
    while (value /= 10);
    ws_buf_put(out, digits + at, sizeof digits - at);
}

void ws_json_u64(ws_json *json, const char *key, uint64_t value)
{
    put_decimal(member(json, key), value);
}

void ws_json_i64(ws_json *json, const char *key, int64_t value)
{
    ws_buf *out = member(json, key);
    if (value < 0)
        ws_buf_put_u8(out, '-');
    put_decimal(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void ws_json_exact(ws_json *json, const char *key, int64_t value)
{
    const int64_t safe = (INT64_C(1) << 53) - 1;
    if (value >= -safe && value <= safe)
        ws_json_i64(json, key, value);
    else
        ws_buf_printf(member(json, key), "\"%" PRId64 "\"", value);
}

void ws_json_double(ws_json *json, const char *key, double value)
{
    char text[32] = "null";
    for (int digits = 15; isfinite(value) && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    ws_json_raw(json, key, text);
}

void ws_json_bool(ws_json *json, const char *key, bool value)
{
    ws_json_raw(json, key, value ? "true" : "false");
}

void ws_json_raw(ws_json *json, const char *key, const char *value)
{
    ws_buf_put_text(member(json, key), value);
}
