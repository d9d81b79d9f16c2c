#include "symbols/abbreviate.h"

#include <ctype.h>
#include <string.h>

#include "symbols/demangle.h"

#define ELLIPSIS "…"

typedef struct spelling {
    bool terse;         /* no return type, and no paths inside brackets */
    size_t deepest;     /* template arguments nested deeper than this are left out */
    bool no_parameters; /* but for an ellipsis */
    bool no_traits;     /* T::f for Rust's <T as Trait>::f and <impl Trait for T>::f */
    bool stem;          /* no ellipsis, nor brackets around what was left out */
} spelling;

static const spelling ladder[] = {
    {false, SIZE_MAX}, {true, SIZE_MAX}, {true, 1},
    {true, 0},         {true, 0, true},  {true, 0, true, true},
};

static ws_str from(ws_str text, size_t at)
{
    return (ws_str){text.data + at, text.len - at};
}

static bool is_word_byte(char c)
{
    return isalnum((uint8_t)c) || c == '_' || c == '$';
}

static size_t span_of(ws_str text, const char *bytes)
{
    size_t len = 0;
    while (len < text.len && text.data[len] && strchr(bytes, text.data[len]))
        len++;
    return len;
}

/* A word, an arrow or one byte. An operator's symbols belong to its word, and are no brackets. */
static ws_str token_at(ws_str text)
{
    size_t len = 0;
    while (len < text.len && is_word_byte(text.data[len]))
        len++;
    if (ws_str_is((ws_str){text.data, len}, "operator")) {
        ws_str rest = from(text, len);
        len += ws_str_starts(rest, "()")    ? 2
               : ws_str_starts(rest, "<<<") ? 2
                                            : span_of(rest, "<>=-");
    }
    return (ws_str){text.data, len ? len : ws_str_starts(text, "->") ? 2 : 1};
}

/* The length of the noise at the start of `text`, if there is any. */
static size_t noise_at(ws_str text)
{
    static const char *const namespaces[] = {"__1::", "__2::", "__cxx11::", "__ndk1::"};
    for (size_t i = 0; i < WS_COUNT_OF(namespaces); i++) {
        if (ws_str_starts(text, namespaces[i]))
            return strlen(namespaces[i]);
    }
    if (!ws_str_starts(text, "[abi:"))
        return 0;
    size_t len = strlen("[abi:");
    while (len < text.len && is_word_byte(text.data[len]))
        len++;
    return ws_str_starts(from(text, len), "]") ? len + 1 : 0;
}

/* The length of the <...> that `text` starts with: all of it, if that is never closed. */
static size_t arguments_at(ws_str text)
{
    size_t at = 0, depth = 0;
    do {
        ws_str token = token_at(from(text, at));
        depth += ws_str_is(token, "<");
        depth -= ws_str_is(token, ">");
        at += token.len;
    } while (depth && at < text.len);
    return at;
}

static ws_str implementing_type(ws_str bracketed)
{
    ws_str type = {bracketed.data + 1, bracketed.len - 1 - ws_str_ends(bracketed, ">")};
    if (!ws_str_starts(type, "impl ")) {
        const char *as = memmem(type.data, type.len, " as ", strlen(" as "));
        return (ws_str){type.data, as ? (size_t)(as - type.data) : type.len};
    }
    const char *found = memmem(type.data, type.len, " for ", strlen(" for "));
    return from(type, found ? (size_t)(found - type.data) + strlen(" for ") : strlen("impl "));
}

/* A bracket that follows no name, as in Rust's <T as Trait>::f, holds no arguments. `brackets` are
 * those open around `text`. */
static void put_tokens(ws_buf *out, ws_str text, spelling how, size_t brackets)
{
    size_t arguments = 0;
    bool after_name = false;
    for (size_t at = 0, len; at < text.len; at += len) {
        ws_str rest = from(text, at), token = token_at(rest);
        if ((len = noise_at(rest)))
            continue;
        len = token.len;
        bool is_word = is_word_byte(token.data[0]);
        bool opens_arguments = ws_str_is(token, "<") && after_name;
        after_name = is_word || (after_name && ws_str_is(token, " "));
        if (is_word && how.terse && brackets && ws_str_starts(from(rest, len), "::")) {
            len += 2;
        } else if (opens_arguments && arguments >= how.deepest) {
            len = arguments_at(rest);
            ws_buf_put_text(out, how.stem ? "" : "<" ELLIPSIS ">");
        } else if (ws_str_is(token, "<") && how.no_traits) {
            len = arguments_at(rest);
            spelling inner = how;
            inner.no_traits = false; /* which ends the recursion */
            put_tokens(out, implementing_type((ws_str){rest.data, len}), inner, 1);
        } else {
            brackets += ws_str_is(token, "<") || ws_str_is(token, "(");
            brackets -= brackets && (ws_str_is(token, ">") || ws_str_is(token, ")"));
            arguments += opens_arguments;
            arguments -= arguments && ws_str_is(token, ">");
            ws_buf_put(out, token.data, token.len);
        }
    }
}

/* Replaces what `out` holds. Returns the length up to the parameters. */
static size_t spell(ws_buf *out, ws_str name, spelling how)
{
    ws_str own = ws_name_without_params(name);
    size_t end = (size_t)(own.data - name.data) + own.len;
    ws_str parameters = from(name, end);
    out->len = 0;
    put_tokens(out, how.terse ? own : (ws_str){name.data, end}, how, 0);
    size_t len = out->len;
    if (!how.no_parameters)
        put_tokens(out, parameters, how, 0);
    else if (parameters.len && !how.stem)
        ws_buf_put_text(out, ws_str_starts(parameters, "()") ? "()" : "(" ELLIPSIS ")");
    return len;
}

static ws_str text_of(ws_buf *buf)
{
    const char *text = ws_buf_text(buf);
    return (ws_str){text, buf->len};
}

/* Where the scope after the first one starts, or 0. AssemblyScript's are paths. */
static size_t next_scope(ws_str text)
{
    size_t depth = 0;
    for (size_t at = 0, len; at < text.len; at += len) {
        ws_str rest = from(text, at), token = token_at(rest);
        len = token.len;
        depth += ws_str_is(token, "<") || ws_str_is(token, "(");
        depth -= depth && (ws_str_is(token, ">") || ws_str_is(token, ")"));
        size_t separator = ws_str_starts(rest, "::") ? 2 : ws_str_is(token, "/");
        /* A closure or a lambda is known only by the scope around it. */
        if (!depth && separator && rest.len > separator && rest.data[separator] != '{')
            return at + separator;
    }
    return 0;
}

void ws_name_abbreviate(ws_buf *out, ws_str name, size_t width)
{
    ws_buf spelled = {0};
    size_t own = 0;
    ws_str text = name;
    for (size_t i = 0; i < WS_COUNT_OF(ladder) && ws_str_width(text) > width; i++) {
        own = spell(&spelled, name, ladder[i]);
        text = text_of(&spelled);
    }
    size_t start = 0, left = ws_str_width(text);
    for (size_t step; left + (start > 0) > width &&
                      (step = next_scope((ws_str){text.data + start, own - start}));
         start += step)
        left -= ws_str_width((ws_str){text.data + start, step});
    ws_buf_put_text(out, start ? ELLIPSIS : "");
    ws_buf_put(out, text.data + start, text.len - start);
    ws_buf_free(&spelled);
}

bool ws_name_answers_to(ws_str name, ws_str typed)
{
    static const spelling stem = {true, 0, true, true, true};
    if (ws_str_starts(typed, ELLIPSIS))
        typed = from(typed, strlen(ELLIPSIS));
    if (!typed.len || !name.len)
        return false;
    ws_buf whole = {0}, part = {0};
    spell(&whole, name, stem);
    spell(&part, typed, stem);
    size_t before = whole.len - part.len;
    bool answers = part.len && part.len <= whole.len &&
                   ws_str_equal(from(text_of(&whole), before), text_of(&part)) &&
                   (!before || span_of(from(text_of(&whole), before - 1), ":./#"));
    ws_buf_free(&whole);
    ws_buf_free(&part);
    return answers;
}
