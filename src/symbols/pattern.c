#include "symbols/pattern.h"

#include <string.h>

#include "symbols/abbreviate.h"
#include "symbols/demangle.h"

enum { SUGGESTIONS = 4, SUGGESTION_WIDTH = 48 };

static ws_match closer(ws_match a, ws_match b)
{
    return a > b ? a : b;
}

static ws_match match_spelling(ws_str pattern, ws_str spelling)
{
    if (ws_str_equal(pattern, spelling))
        return WS_MATCH_NAME;
    return ws_str_glob(pattern, spelling) ? WS_MATCH_GLOB : WS_MATCH_NONE;
}

static bool equal_without_spaces(ws_str a, ws_str b)
{
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < a.len && a.data[i] == ' ')
            i++;
        while (j < b.len && b.data[j] == ' ')
            j++;
        if (i == a.len || j == b.len || a.data[i] != b.data[j])
            return i == a.len && j == b.len;
    }
}

/* wasm-ld keeps only the demangled name, and spaces it differently from our demangler. */
static bool demangles_to(ws_str pattern, ws_str name)
{
    if (!ws_str_starts(pattern, "_Z") && !ws_str_starts(pattern, "_R"))
        return false;
    ws_buf readable = {0};
    bool same = ws_demangle(&readable, pattern) &&
                equal_without_spaces(ws_str_of(ws_buf_text(&readable)), name);
    ws_buf_free(&readable);
    return same;
}

ws_match ws_match_name(ws_str pattern, ws_str name)
{
    ws_match match = closer(match_spelling(pattern, name),
                            match_spelling(pattern, ws_name_without_params(name)));
    /* Several mangled names can read the same, so one that the module still has is closer. */
    return match < WS_MATCH_STEM &&
                   (ws_name_answers_to(name, pattern) || demangles_to(pattern, name))
               ? WS_MATCH_STEM
               : match;
}

static ws_match match_import(ws_str pattern, const ws_import *import)
{
    ws_match match = match_spelling(pattern, import->name);
    /* MODULE.NAME needs its dot, or `w*` would select all of WASI. */
    if (!memchr(pattern.data, '.', pattern.len))
        return match;
    char *full = ws_format("%.*s.%.*s", WS_STR_ARGS(import->module), WS_STR_ARGS(import->name));
    match = closer(match, match_spelling(pattern, ws_str_of(full)));
    free(full);
    return match;
}

bool ws_pattern_index(ws_str pattern, uint64_t *index)
{
    if (ws_str_starts(pattern, "func[") && ws_str_ends(pattern, "]"))
        pattern = (ws_str){pattern.data + strlen("func["), pattern.len - strlen("func[]")};
    return ws_str_to_u64(pattern, index);
}

ws_match ws_match_function(ws_str pattern, const ws_module *module, ws_symbols *symbols,
                           uint32_t func)
{
    uint64_t index;
    if (ws_pattern_index(pattern, &index))
        return index == func ? WS_MATCH_INDEX : WS_MATCH_NONE;
    if (!pattern.len || func >= module->funcs.len)
        return WS_MATCH_NONE;
    const ws_func *found = &module->funcs.items[func];
    ws_match match = closer(ws_match_name(pattern, ws_str_of(ws_symbols_name(symbols, func))),
                            match_spelling(pattern, ws_str_of(ws_symbols_raw_name(symbols, func))));
    if (found->import != WS_NONE)
        match = closer(match, match_import(pattern, &module->imports.items[found->import]));
    for (size_t i = 0; found->exported && i < module->exports.len; i++) {
        const ws_export *export = &module->exports.items[i];
        if (export->index == func && export->kind == WS_FUNC)
            match = closer(match, match_spelling(pattern, export->name));
    }
    return match;
}

void ws_matches_offer(ws_matches *matches, uint32_t id, ws_match match)
{
    if (match == WS_MATCH_NONE || match < matches->closest)
        return;
    if (match > matches->closest)
        matches->ids.len = 0;
    matches->closest = match;
    WS_PUSH(&matches->ids, id);
}

ws_matches ws_match_module(ws_str pattern, const ws_module *module, ws_symbols *symbols)
{
    ws_matches matches = {0};
    for (uint32_t func = 0; func < module->funcs.len; func++)
        ws_matches_offer(&matches, func, ws_match_function(pattern, module, symbols, func));
    return matches;
}

ws_u32_vec ws_select_functions(ws_str pattern, const ws_module *module, ws_symbols *symbols)
{
    return ws_match_module(pattern, module, symbols).ids;
}

bool ws_next_pattern(ws_str *rest, ws_str *pattern)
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

/* Lower is nearer; SIZE_MAX is not worth suggesting. */
static size_t remoteness(const char *name, const char *typed)
{
    size_t edits = ws_str_distance(ws_name_without_params(ws_str_of(name)), ws_str_of(typed));
    if (edits <= strlen(typed) / 4 + 1)
        return edits;
    return *typed && strcasestr(name, typed) ? strlen(name) : SIZE_MAX;
}

void ws_put_suggestions(ws_buf *out, ws_str pattern, const ws_text_vec *names)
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
    WS_EACH (name, names) {
        size_t far = remoteness(*name, ws_buf_text(&typed)), at = count;
        if (far == SIZE_MAX)
            continue;
        for (; at && best[at - 1].remoteness > far; at--)
            best[at] = best[at - 1];
        best[at].name = *name;
        best[at].remoteness = far;
        count = WS_MIN(count + 1, SUGGESTIONS);
    }
    for (size_t i = 0; i < count; i++) {
        ws_buf_put_text(out, i ? ", " : "; did you mean ");
        ws_name_abbreviate(out, ws_name_without_params(ws_str_of(best[i].name)), SUGGESTION_WIDTH);
    }
    ws_buf_put_text(out, count ? "?" : "");
    ws_buf_free(&typed);
}

void ws_put_module_suggestions(ws_buf *out, ws_str pattern, const ws_module *module,
                               ws_symbols *symbols)
{
    ws_text_vec names = {0};
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        if (ws_symbols_name_origin(symbols, func) != WS_NAME_INDEX)
            WS_PUSH(&names, ws_symbols_name(symbols, func));
    }
    size_t before = out->len;
    ws_put_suggestions(out, pattern, &names);
    if (out->len == before && !ws_symbols_has_names(symbols))
        ws_buf_put_text(out, "; the module has no names, so give an index, or --symbols FILE");
    WS_FREE(&names);
}
