#include <ctype.h>
#include <string.h>

#include "engine/component/values.h"

typedef wasmtime_component_val_t value;

typedef struct parser {
    const char *at;
    ws_arena *arena;
} parser;

static bool take(parser *p, char wanted)
{
    p->at += strspn(p->at, " \t\r\n");
    if (*p->at != wanted)
        return false;
    p->at += wanted != 0;
    return true;
}

/* A label or a number. */
static ws_str take_word(parser *p)
{
    take(p, '%');
    ws_str word = {p->at, strcspn(p->at, " \t\r\n,:()[]{}")};
    p->at += word.len;
    return word;
}

static wasm_name_t name_of(ws_str text)
{
    return (wasm_name_t){text.len, (char *)text.data};
}

static const ws_wit_member *find_member(const ws_wit_type *type, ws_str name)
{
    for (uint32_t i = 0; i < type->count; i++) {
        if (ws_str_equal(type->members[i].name, name))
            return &type->members[i];
    }
    return NULL;
}

static bool parse_integer(ws_str word, const ws_wit_type *type, value *out)
{
    bool is_signed = (type->kind - WS_WIT_S8) % 2 == 0, negative = ws_str_starts(word, "-");
    uint64_t bits, most = UINT64_MAX >> (64 - 8 * type->size + is_signed);
    if (!ws_str_to_u64((ws_str){word.data + negative, word.len - negative}, &bits) ||
        (negative && !is_signed) || bits > most + negative)
        return false;
    /* The narrower members of the union are the low bytes of this one. */
    out->of.u64 = negative ? 0 - bits : bits;
    return true;
}

static bool parse_float(ws_str word, const ws_wit_type *type, value *out)
{
    char *end;
    if (type->kind == WS_WIT_F32)
        out->of.f32 = strtof(word.data, &end);
    else
        out->of.f64 = strtod(word.data, &end);
    return word.len && end == word.data + word.len;
}

static bool put_escape(parser *p, ws_buf *text)
{
    static const char letters[] = "\"'\\nrt", meanings[] = "\"'\\\n\r\t";
    const char *found = *p->at ? strchr(letters, *p->at) : NULL;
    if (found) {
        ws_buf_put_u8(text, (uint8_t)meanings[found - letters]);
        p->at++;
        return true;
    }
    if (strncmp(p->at, "u{", 2) != 0 || !isxdigit((unsigned char)p->at[2]))
        return false;
    char *end;
    unsigned long code = strtoul(p->at + 2, &end, 16);
    p->at = end;
    ws_buf_put_char(text, (uint32_t)WS_MIN(code, UINT32_MAX));
    return take(p, '}');
}

static bool make_text(ws_str text, const ws_wit_type *type, value *out)
{
    if (type->kind == WS_WIT_CHAR)
        return text.len && ws_utf8_char(text, &out->of.character) == text.len;
    out->of.string = name_of(text);
    return ws_utf8_valid(text);
}

static bool parse_quoted(parser *p, const ws_wit_type *type, value *out)
{
    char quote = type->kind == WS_WIT_CHAR ? '\'' : '"';
    ws_buf text = {0};
    bool ok = take(p, quote);
    while (ok && *p->at && *p->at != quote) {
        if (*p->at++ == '\\')
            ok = put_escape(p, &text);
        else
            ws_buf_put_u8(&text, (uint8_t)p->at[-1]);
    }
    ws_str kept = {ws_arena_str(p->arena, (ws_str){ws_buf_text(&text), text.len}), text.len};
    ws_buf_free(&text);
    return ok && take(p, quote) && make_text(kept, type, out);
}

/* After an opening bracket or an item: whether another item follows. `*ok` is cleared if neither
 * that nor the closing bracket does. */
static bool more(parser *p, char closing, bool first, bool *ok)
{
    bool separated = first || take(p, ',');
    if (!*ok || take(p, closing))
        return false;
    return *ok = separated;
}

// NOLINTBEGIN(misc-no-recursion): no type is deeper than WS_WIT_MAX_DEPTH.

static bool parse(parser *p, const ws_wit_type *type, value *out);

static bool parse_list(parser *p, const ws_wit_type *type, value *out)
{
    WS_VEC(value) items = {0};
    bool ok = take(p, '[');
    while (more(p, ']', !items.len, &ok)) {
        WS_PUSH(&items, (value){0});
        ok = parse(p, type->members[0].type, &WS_LAST(&items));
    }
    out->of.list = (wasmtime_component_vallist_t){
        items.len, ws_arena_copy(p->arena, items.items, items.len, sizeof(value))};
    WS_FREE(&items);
    return ok;
}

static bool parse_tuple(parser *p, const ws_wit_type *type, value *items)
{
    uint32_t count = 0;
    bool ok = take(p, '(');
    for (; more(p, ')', !count, &ok); count++)
        ok = count < type->count && parse(p, type->members[count].type, &items[count]);
    return ok && count == type->count;
}

/* Fields come in any order, and one of an option type may be left out. */
static bool parse_record(parser *p, const ws_wit_type *type, value *out)
{
    wasmtime_component_valrecord_entry_t *fields =
        WS_NEW(p->arena, wasmtime_component_valrecord_entry_t, type->count);
    out->of.record = (wasmtime_component_valrecord_t){type->count, fields};
    bool ok = take(p, '{');
    for (bool first = true; more(p, '}', first, &ok); first = false) {
        const ws_wit_member *field = find_member(type, take_word(p));
        ok = field && take(p, ':') && parse(p, field->type, &fields[field - type->members].val);
        if (ok)
            fields[field - type->members].name = name_of(field->name);
    }
    for (uint32_t i = 0; ok && i < type->count; i++) {
        if (fields[i].name.size)
            continue;
        fields[i].name = name_of(type->members[i].name);
        fields[i].val.kind = WASMTIME_COMPONENT_OPTION;
        ok = type->members[i].type->kind == WS_WIT_OPTION;
    }
    return ok;
}

static bool parse_flags(parser *p, const ws_wit_type *type, value *out)
{
    wasmtime_component_valflags_t *flags = &out->of.flags;
    flags->data = WS_NEW(p->arena, wasm_name_t, type->count);
    bool ok = take(p, '{');
    while (more(p, '}', !flags->size, &ok)) {
        const ws_wit_member *flag = find_member(type, take_word(p));
        ok = flag && flags->size < type->count;
        if (ok)
            flags->data[flags->size++] = name_of(flag->name);
    }
    return ok;
}

static bool parse_case(parser *p, const ws_wit_type *type, value *out)
{
    const char *start = p->at;
    const ws_wit_member *chosen = find_member(type, take_word(p));
    /* `some(x)` and `ok(x)` may be written as `x`. */
    bool bare = !chosen && type->kind >= WS_WIT_OPTION;
    if (bare) {
        p->at = start;
        chosen = &type->members[type->kind == WS_WIT_OPTION];
    }
    if (!chosen || (bare && !chosen->type))
        return false;
    value *payload = chosen->type ? WS_NEW(p->arena, value, 1) : NULL;
    if (type->kind == WS_WIT_VARIANT)
        out->of.variant = (wasmtime_component_valvariant_t){name_of(chosen->name), payload};
    else if (type->kind == WS_WIT_ENUM)
        out->of.enumeration = name_of(chosen->name);
    else if (type->kind == WS_WIT_OPTION)
        out->of.option = payload;
    else
        out->of.result = (wasmtime_component_valresult_t){chosen == type->members, payload};
    return !payload ||
           ((bare || take(p, '(')) && parse(p, chosen->type, payload) && (bare || take(p, ')')));
}

/* The two numberings agree as far as WS_WIT_FLAGS. */
static void begin_value(const ws_wit_type *type, value *out)
{
    _Static_assert(WS_WIT_STRING == WASMTIME_COMPONENT_STRING &&
                       WS_WIT_FLAGS == WASMTIME_COMPONENT_FLAGS,
                   "the kinds of values differ from Wasmtime's");
    memset(out, 0, sizeof *out);
    out->kind = (wasmtime_component_valkind_t)type->kind;
}

static bool parse(parser *p, const ws_wit_type *type, value *out)
{
    begin_value(type, out);
    switch (type->kind) {
    case WS_WIT_BOOL: {
        ws_str word = take_word(p);
        out->of.boolean = ws_str_is(word, "true");
        return out->of.boolean || ws_str_is(word, "false");
    }
    case WS_WIT_F32:
    case WS_WIT_F64:
        return parse_float(take_word(p), type, out);
    case WS_WIT_CHAR:
    case WS_WIT_STRING:
        return parse_quoted(p, type, out);
    case WS_WIT_LIST:
        return parse_list(p, type, out);
    case WS_WIT_RECORD:
        return parse_record(p, type, out);
    case WS_WIT_TUPLE:
        out->of.tuple =
            (wasmtime_component_valtuple_t){type->count, WS_NEW(p->arena, value, type->count)};
        return parse_tuple(p, type, out->of.tuple.data);
    case WS_WIT_FLAGS:
        return parse_flags(p, type, out);
    default:
        return ws_wit_has_cases(type) ? parse_case(p, type, out)
                                      : !type->resource && parse_integer(take_word(p), type, out);
    }
}

// NOLINTEND(misc-no-recursion)

bool ws_parse_wit_word(const char *word, const ws_wit_type *type, ws_arena *arena, value *out)
{
    parser p = {word, arena};
    if (type->kind != WS_WIT_STRING && type->kind != WS_WIT_CHAR)
        return parse(&p, type, out) && take(&p, 0);
    begin_value(type, out);
    return make_text(ws_str_of(word), type, out);
}

bool ws_parse_wit_args(const char *text, const ws_wit_func *func, ws_arena *arena, value *values)
{
    parser p = {text, arena};
    return parse_tuple(&p, func->params, values) && take(&p, 0);
}
