#include "report/calls/wit.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/calls/decoder.h"
#include "format/calls.h"
#include "report/values.h"

/* Reads what the run-time kept of a value, and writes it as text or else as JSON. */
typedef struct reader {
    ws_cursor in;
    ws_buf *text;
    ws_json *json;
    bool cut;
} reader;

static ws_cursor kept_of(const ws_call_values *side)
{
    ws_str text = {0};
    bool cut;
    ws_call_text(side, WS_CALLS_WIT_SLOT, &text, &cut);
    return ws_cursor_of((ws_bytes){(const uint8_t *)text.data, text.len}, 0);
}

static void put(const reader *r, const char *text)
{
    if (r->text)
        ws_buf_put_text(r->text, text);
}

static void put_label(const reader *r, const char *key, ws_str label)
{
    if (r->text)
        ws_buf_put_printable(r->text, label);
    else
        ws_json_str(r->json, key, label);
}

static void put_missing(reader *r, const char *key)
{
    r->cut = true;
    put(r, "...");
    if (r->json)
        ws_json_text(r->json, key, NULL);
}

static void put_number(const reader *r, const char *key, const ws_wit_type *type, uint64_t bits)
{
    bool is_signed = type->kind < WS_WIT_F32 && (type->kind - WS_WIT_S8) % 2 == 0;
    unsigned unused = 64 - 8 * type->size;
    ws_value value = {type->kind < WS_WIT_F32 ? WS_I64 : type->flat[0],
                      is_signed ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits};
    if (type->kind == WS_WIT_U64 && bits > INT64_MAX) {
        ws_buf digits = {0};
        ws_buf_printf(&digits, "%" PRIu64, bits);
        put_label(r, key, ws_str_of(ws_buf_text(&digits)));
        ws_buf_free(&digits);
    } else if (r->text) {
        ws_put_value(r->text, value);
    } else {
        ws_json_value(r->json, key, value);
    }
}

static void put_quoted(reader *r, const char *key, ws_buf *text, bool cut)
{
    ws_str contents = {ws_buf_text(text), text->len};
    r->cut |= cut;
    if (r->text)
        ws_put_quoted(r->text, contents, cut);
    else
        ws_json_str(r->json, key, contents);
    ws_buf_free(text);
}

static void put_bytes(reader *r, const char *key, uint64_t encoding)
{
    uint64_t size = ws_cursor_uleb(&r->in);
    ws_bytes kept = ws_cursor_sized(&r->in);
    ws_buf text = {0};
    if (r->text && size && !kept.len && !r->in.error) {
        ws_buf_printf(r->text, "<%" PRIu64 " bytes>", size);
        return;
    }
    if (encoding == WS_UTF8)
        ws_buf_put(&text, kept.data, kept.len);
    if (encoding == WS_UTF16)
        ws_buf_put_utf16(&text, kept);
    for (size_t i = 0; encoding == WS_COMPACT && i < kept.len; i++)
        ws_buf_put_char(&text, kept.data[i]);
    put_quoted(r, key, &text, kept.len < size || r->in.error);
}

static void put_flags(const reader *r, const char *key, const ws_wit_type *type, uint64_t bits)
{
    put(r, "{");
    if (r->json)
        ws_json_array(r->json, key);
    for (uint32_t i = 0, shown = 0; i < type->count; i++) {
        if (bits >> i & 1) {
            put(r, shown++ ? ", " : "");
            put_label(r, NULL, type->members[i].name);
        }
    }
    put(r, "}");
    if (r->json)
        ws_json_array_end(r->json);
}

static void put_scalar(reader *r, const char *key, const ws_wit_type *type, uint64_t bits)
{
    ws_buf text = {0};
    if (type->resource) {
        ws_buf_printf(&text, "%.*s#%" PRIu64, WS_STR_ARGS(type->resource->item), bits);
        put_label(r, key, ws_str_of(ws_buf_text(&text)));
        ws_buf_free(&text);
    } else if (type->kind == WS_WIT_CHAR) {
        ws_buf_put_char(&text, (uint32_t)bits);
        put_quoted(r, key, &text, false);
    } else if (type->kind == WS_WIT_FLAGS) {
        put_flags(r, key, type, bits);
    } else if (type->kind != WS_WIT_BOOL) {
        put_number(r, key, type, bits);
    } else if (r->json) {
        ws_json_bool(r->json, key, bits != 0);
    } else {
        put(r, bits ? "true" : "false");
    }
}

// NOLINTBEGIN(misc-no-recursion): no type is deeper than WS_WIT_MAX_DEPTH.

static void put_value(reader *r, const char *key, const ws_wit_type *type);

static void put_member(reader *r, const ws_wit_member *member, const char *separator)
{
    char *key = ws_format("%.*s", WS_STR_ARGS(member->name));
    if (r->text)
        put_label(r, NULL, member->name);
    put(r, separator);
    put_value(r, key, member->type);
    free(key);
}

static void put_fields(reader *r, const char *key, const ws_wit_type *type, const char *separator)
{
    bool named = type->kind == WS_WIT_RECORD;
    if (r->json)
        (named ? ws_json_object : ws_json_array)(r->json, key);
    for (uint32_t i = 0; i < type->count; i++) {
        put(r, i ? ", " : "");
        if (named)
            put_member(r, &type->members[i], separator);
        else
            put_value(r, NULL, type->members[i].type);
    }
    if (r->json)
        (named ? ws_json_object_end : ws_json_array_end)(r->json);
}

static void put_list(reader *r, const char *key, const ws_wit_type *item)
{
    uint64_t length = ws_cursor_uleb(&r->in), kept = ws_cursor_uleb(&r->in), shown = 0;
    put(r, "[");
    if (r->json)
        ws_json_array(r->json, key);
    for (; shown < WS_MIN(kept, WS_CALLS_MAX_TEXT) && ws_cursor_left(&r->in); shown++) {
        put(r, shown ? ", " : "");
        put_value(r, NULL, item);
    }
    r->cut |= shown < length;
    if (r->text && shown < length)
        ws_buf_printf(r->text, shown ? ", ... %" PRIu64 " more" : "%" PRIu64 " not kept",
                      length - shown);
    put(r, "]");
    if (r->json)
        ws_json_array_end(r->json);
}

static void put_case(reader *r, const char *key, const ws_wit_member *chosen)
{
    if (!chosen->type) {
        put_label(r, key, chosen->name);
        return;
    }
    if (r->json)
        ws_json_object(r->json, key);
    put_member(r, chosen, "(");
    put(r, ")");
    if (r->json)
        ws_json_object_end(r->json);
}

static void put_value(reader *r, const char *key, const ws_wit_type *type)
{
    if (!ws_cursor_left(&r->in)) {
        put_missing(r, key);
    } else if (ws_wit_has_fields(type)) {
        put(r, type->kind == WS_WIT_RECORD ? "{" : "(");
        put_fields(r, key, type, ": ");
        put(r, type->kind == WS_WIT_RECORD ? "}" : ")");
    } else if (type->kind == WS_WIT_STRING) {
        put_bytes(r, key, ws_cursor_uleb(&r->in));
    } else if (type->kind == WS_WIT_LIST && type->members[0].type->kind == WS_WIT_U8) {
        put_bytes(r, key, WS_UTF8);
    } else if (type->kind == WS_WIT_LIST) {
        put_list(r, key, type->members[0].type);
    } else if (!ws_wit_has_cases(type)) {
        put_scalar(r, key, type, ws_cursor_uleb(&r->in));
    } else {
        uint64_t tag = ws_cursor_uleb(&r->in);
        if (tag < type->count)
            put_case(r, key, &type->members[tag]);
        else
            put_missing(r, key);
    }
}

// NOLINTEND(misc-no-recursion)

void ws_wit_put_args(ws_buf *out, const ws_call *call)
{
    put_fields(&(reader){kept_of(&call->in), out}, NULL, ws_call_wit(call)->params, "=");
}

void ws_wit_put_result(ws_buf *out, const ws_call *call)
{
    if (ws_call_wit(call)->result && call->outcome == WS_CALL_RETURN)
        put_value(&(reader){kept_of(&call->out), out}, NULL, ws_call_wit(call)->result);
}

void ws_wit_json(ws_json *json, const ws_call *call)
{
    const ws_wit_func *func = ws_call_wit(call);
    reader r = {kept_of(&call->in), NULL, json};
    ws_json_object(json, "wit");
    if (func->name.interface.len)
        ws_json_str(json, "interface", func->name.interface);
    if (func->name.item.len)
        ws_json_str(json, "function", func->name.item);
    put_fields(&r, "args", func->params, NULL);
    r.in = kept_of(&call->out);
    if (func->result && call->outcome == WS_CALL_RETURN)
        put_value(&r, "result", func->result);
    ws_json_object_end(json);
    if (r.cut)
        ws_json_bool(json, "cut", true);
}
