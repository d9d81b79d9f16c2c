#include "analysis/calls/choose.h"

#include <inttypes.h>
#include <string.h>

#include "probes/calls/tracer.h"
#include "symbols/demangle.h"

enum { SUGGESTIONS = 4 };

typedef struct chooser {
    const ws_module *module;
    ws_symbols *symbols;
    ws_settings *settings;
    ws_arena *arena;
    bool *chosen;
    const char **by_hand; /* for each function: how --arg shows its slots, or NULL */
    ws_u32_vec found;
} chooser;

/* NAME:KIND,...[=KIND,...] */
typedef struct signature {
    ws_str name;
    ws_buf params, results; /* a ws_shown each; 0 leaves the slot as it is */
} signature;

bool ws_calls_next_pattern(ws_str *rest, ws_str *pattern)
{
    size_t len = 0;
    for (int nesting = 0; len < rest->len && (nesting > 0 || rest->data[len] != ','); len++) {
        char c = rest->data[len];
        /* The brackets of operator< and operator-> have no partners. */
        bool is_operator = ws_str_ends((ws_str){rest->data, len}, "operator") ||
                           ws_str_ends((ws_str){rest->data, len}, "operator<");
        nesting += c == '(' || (c == '<' && !is_operator);
        nesting -= (c == ')' || c == '>') && nesting > 0;
    }
    bool any = rest->len > 0;
    *pattern = ws_str_trim((ws_str){rest->data, len});
    len = WS_MIN(len + 1, rest->len);
    *rest = (ws_str){rest->data + len, rest->len - len};
    return any;
}

static bool matches_import(const ws_import *import, ws_str pattern)
{
    if (ws_str_glob(pattern, import->name))
        return true;
    /* Without a dot, `w*` would take all of WASI. */
    if (!memchr(pattern.data, '.', pattern.len))
        return false;
    char *full = ws_format("%.*s.%.*s", WS_STR_ARGS(import->module), WS_STR_ARGS(import->name));
    bool matches = ws_str_glob(pattern, ws_str_of(full));
    free(full);
    return matches;
}

bool ws_calls_matches(const ws_module *module, ws_symbols *symbols, uint32_t func, ws_str pattern)
{
    uint64_t index;
    if (ws_parse_func_index(pattern, &index))
        return index == func;
    ws_str name = ws_str_of(ws_symbols_name(symbols, func));
    uint32_t import = module->funcs.items[func].import;
    return ws_str_glob(pattern, name) || ws_str_glob(pattern, ws_name_without_params(name)) ||
           ws_str_glob(pattern, ws_str_of(ws_symbols_raw_name(symbols, func))) ||
           (import != WS_NONE && matches_import(&module->imports.items[import], pattern));
}

/* Lower is nearer; SIZE_MAX is not worth a mention. */
static size_t remoteness(const char *name, const char *typed)
{
    size_t edits = ws_str_distance(ws_name_without_params(ws_str_of(name)), ws_str_of(typed));
    if (edits <= strlen(typed) / 4 + 1)
        return edits;
    return *typed && strcasestr(name, typed) ? strlen(name) : SIZE_MAX;
}

static void put_suggestions(const chooser *c, ws_str pattern, ws_buf *text)
{
    ws_buf typed = {0};
    for (size_t i = 0; i < pattern.len; i++) {
        if (pattern.data[i] != '*' && pattern.data[i] != '?')
            ws_buf_put_u8(&typed, (uint8_t)pattern.data[i]);
    }
    struct {
        const char *name;
        size_t remoteness;
    } best[SUGGESTIONS + 1];
    size_t count = 0;
    for (uint32_t func = 0; func < c->module->funcs.len; func++) {
        const char *name = ws_symbols_name(c->symbols, func);
        size_t far = remoteness(name, ws_buf_text(&typed)), at = count;
        if (far == SIZE_MAX || ws_symbols_name_origin(c->symbols, func) == WS_NAME_INDEX)
            continue;
        for (; at && best[at - 1].remoteness > far; at--)
            best[at] = best[at - 1];
        best[at].name = name;
        best[at].remoteness = far;
        count = WS_MIN(count + 1, SUGGESTIONS);
    }
    for (size_t i = 0; i < count; i++)
        ws_buf_printf(text, "%s%.*s%s", i ? ", " : "; did you mean ",
                      WS_STR_ARGS(ws_name_without_params(ws_str_of(best[i].name))),
                      i + 1 == count ? "?" : "");
    if (!count && !ws_symbols_has_names(c->symbols))
        ws_buf_put_text(text, "; the module has no names, so give an index, or --symbols FILE");
    ws_buf_free(&typed);
}

/* Fills `found`, or warns. */
static void find(chooser *c, const char *option, ws_str pattern)
{
    c->found.len = 0;
    for (uint32_t func = 0; func < c->module->funcs.len; func++) {
        if (ws_calls_matches(c->module, c->symbols, func, pattern))
            WS_PUSH(&c->found, func);
    }
    WS_EACH (export, &c->module->exports) {
        if (export->kind == WS_FUNC && ws_str_glob(pattern, export->name))
            WS_PUSH(&c->found, export->index);
    }
    if (c->found.len)
        return;
    ws_buf text = {0};
    ws_buf_printf(&text, "--%s: no function matches `%.*s`", option, WS_STR_ARGS(pattern));
    put_suggestions(c, pattern, &text);
    ws_settings_add(c->settings, WS_CALLS_WARNING,
                    ws_arena_str(c->arena, ws_str_of(ws_buf_text(&text))));
    ws_buf_free(&text);
}

static void apply_patterns(chooser *c, const char *option, bool chosen)
{
    const char *list;
    for (size_t at = 0; (list = ws_settings_next(c->settings, option, &at));) {
        for (ws_str rest = ws_str_of(list), pattern; ws_calls_next_pattern(&rest, &pattern);) {
            if (!pattern.len)
                continue;
            find(c, option, pattern);
            WS_EACH (func, &c->found)
                c->chosen[*func] = chosen;
        }
    }
}

static bool parse_kinds(ws_str list, ws_buf *out, ws_error *err)
{
    static const struct {
        const char *name;
        uint8_t shown;
    } kinds[] = {
        {"str", WS_SHOWN_STRING},   {"buf", WS_SHOWN_BUFFER}, {"ptr", WS_SHOWN_HEX},
        {"hex", WS_SHOWN_HEX},      {"bool", WS_SHOWN_BOOL},  {"u32", WS_SHOWN_UNSIGNED},
        {"u64", WS_SHOWN_UNSIGNED}, {"i32", WS_SHOWN_PLAIN},  {"i64", WS_SHOWN_PLAIN},
        {"f32", WS_SHOWN_PLAIN},    {"f64", WS_SHOWN_PLAIN},  {"_", 0},
    };
    for (ws_str word; ws_str_split(&list, ',', &word);) {
        size_t i = 0;
        while (i < WS_COUNT_OF(kinds) && !ws_str_is(ws_str_trim(word), kinds[i].name))
            i++;
        if (i == WS_COUNT_OF(kinds))
            return ws_fail(err,
                           "--arg: `%.*s` is no kind of value; there are str, buf, ptr, hex, bool, "
                           "u32, u64, i32, i64, f32, f64 and _",
                           WS_STR_ARGS(word));
        ws_buf_put_u8(out, kinds[i].shown);
    }
    return true;
}

/* Free `s` whether or not this succeeds. */
static bool parse_signature(const char *text, signature *s, ws_error *err)
{
    *s = (signature){0};
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text || colon[-1] == ':')
        return ws_fail(err, "--arg takes FUNCTION:KINDS, such as open_db:str,u32, not '%s'", text);
    s->name = ws_str_trim((ws_str){text, (size_t)(colon - text)});
    ws_str results = ws_str_of(colon + 1), params = {0};
    ws_str_split(&results, '=', &params);
    return parse_kinds(params, &s->params, err) && parse_kinds(results, &s->results, err);
}

static void free_signature(signature *s)
{
    ws_buf_free(&s->params);
    ws_buf_free(&s->results);
}

bool ws_calls_check_options(const ws_settings *settings, ws_error *err)
{
    ws_calls_limits limits;
    bool ok = ws_calls_read_limits(settings, &limits, err);
    const char *text;
    for (size_t at = 0; ok && (text = ws_settings_next(settings, "arg", &at));) {
        signature s;
        ok = parse_signature(text, &s, err);
        free_signature(&s);
    }
    return ok;
}

/* As DWARF has it, with a NUL at the end. */
static char *default_slots(const chooser *c, uint32_t func)
{
    static const char by_kind[] = {
        [WS_PARAM_PLAIN] = WS_SHOWN_PLAIN,   [WS_PARAM_UNSIGNED] = WS_SHOWN_UNSIGNED,
        [WS_PARAM_BOOL] = WS_SHOWN_BOOL,     [WS_PARAM_POINTER] = WS_SHOWN_HEX,
        [WS_PARAM_STRING] = WS_SHOWN_STRING, [WS_PARAM_CHARS] = WS_SHOWN_CHARS,
    };
    const ws_type_def *type = ws_func_type(c->module, func);
    const ws_param *params = ws_symbols_params(c->symbols, func);
    size_t count = type->params.len + type->results.len;
    char *slots = WS_NEW(c->arena, char, count + 1);
    for (size_t i = 0; i < count; i++)
        slots[i] = by_kind[params ? params[i].kind : WS_PARAM_PLAIN];
    return slots;
}

static void overlay(char *slots, size_t count, const ws_buf *given)
{
    for (size_t i = 0; i < WS_MIN(count, given->len); i++) {
        if (given->data[i])
            slots[i] = (char)given->data[i];
    }
}

static void apply_signature(chooser *c, const signature *s)
{
    find(c, "arg", s->name);
    WS_EACH (func, &c->found) {
        const ws_type_def *type = ws_func_type(c->module, *func);
        char *slots = default_slots(c, *func);
        overlay(slots, type->params.len, &s->params);
        overlay(slots + type->params.len, type->results.len, &s->results);
        c->by_hand[*func] = slots;
        c->chosen[*func] = true;
        if (s->params.len > type->params.len || s->results.len > type->results.len)
            ws_settings_add(c->settings, WS_CALLS_WARNING,
                            ws_arena_format(c->arena,
                                            "--arg: %s has only %zu parameter%s and %zu result%s",
                                            ws_symbols_name(c->symbols, *func), type->params.len,
                                            type->params.len == 1 ? "" : "s", type->results.len,
                                            type->results.len == 1 ? "" : "s"));
    }
}

static void add_chosen(const chooser *c)
{
    bool any = false;
    for (uint32_t func = 0; func < c->module->funcs.len; func++) {
        if (!c->chosen[func])
            continue;
        const char *slots = c->by_hand[func] ? c->by_hand[func] : default_slots(c, func);
        ws_settings_add(c->settings, WS_CALLS_TRACED,
                        ws_arena_format(c->arena, "%" PRIu32 ":%s", func, slots));
        any = true;
    }
    if (!any && c->module->funcs.len && !ws_settings_has(c->settings, WS_CALLS_WARNING))
        ws_settings_add(c->settings, WS_CALLS_WARNING,
                        "no function was chosen: the imports are traced unless --only or --all "
                        "names others");
}

bool ws_calls_choose(const ws_module *module, ws_symbols *symbols, ws_settings *settings,
                     ws_arena *arena, ws_error *err)
{
    if (!ws_calls_check_options(settings, err))
        return false;
    chooser c = {module,
                 symbols,
                 settings,
                 arena,
                 WS_NEW(arena, bool, module->funcs.len),
                 WS_NEW(arena, const char *, module->funcs.len)};
    bool all = ws_settings_has(settings, "all");
    bool imports = !ws_settings_has(settings, "only") || ws_settings_has(settings, "imports");
    for (uint32_t func = 0; func < module->funcs.len; func++)
        c.chosen[func] = all || (imports && func < module->imported[WS_FUNC]);
    apply_patterns(&c, "only", true);
    const char *text;
    for (size_t at = 0; (text = ws_settings_next(settings, "arg", &at));) {
        signature s;
        if (parse_signature(text, &s, err))
            apply_signature(&c, &s);
        free_signature(&s);
    }
    apply_patterns(&c, "skip", false);
    add_chosen(&c);
    WS_FREE(&c.found);
    return true;
}
