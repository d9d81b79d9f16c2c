#include "analysis/sources/origin.h"

#include <string.h>

#include "analysis/sources/tokens.h"
#include "base/map.h"

/* Macros declare functions whose names are not on their lines, so not all need to be there. */
enum { DECLARED_PER_MATCH = 8 };

bool ws_is_dependency_path(const char *path)
{
    static const char *const anywhere[] = {"/.cargo/",  "/cargo/registry/", "/cargo/git/",
                                           "/rustlib/", "/pkg/mod/",        "/node_modules/",
                                           "/vendor/",  "/sysroot/",        "/wasi-sysroot/",
                                           "/emsdk/",   "/_deps/",          "/.pub-cache/"};
    static const char *const roots[] = {
        "/rustc/",   "/rust/deps/", "/usr/src/rustc-",     "/usr/include/",
        "/usr/lib/", "/usr/share/", "/usr/local/include/", "wasisdk://"};
    for (size_t i = 0; i < WS_COUNT_OF(anywhere); i++) {
        if (strstr(path, anywhere[i]))
            return true;
    }
    for (size_t i = 0; i < WS_COUNT_OF(roots); i++) {
        if (ws_str_starts(ws_str_of(path), roots[i]))
            return true;
    }
    return false;
}

static bool has_word(ws_str line, ws_str word)
{
    ws_tokenizer tokens = {line};
    for (ws_token token; ws_next_token(&tokens, &token);) {
        if (ws_str_equal(token.text, word) || ws_str_is(token.text, "derive"))
            return true;
    }
    return false;
}

bool ws_source_fits(ws_symbols *symbols, const char *name, const char *path, const ws_str *text,
                    size_t line_count)
{
    ws_map lines = {0}; /* to whether a function that is declared there was found there */
    bool possible = true;
    WS_EACH (function, ws_symbols_functions(symbols)) {
        ws_source_line at = function->declared;
        /* The module knows the file by its own path, so `name` is another. */
        possible &= strcmp(at.file, path) != 0;
        if (strcmp(at.file, name) != 0)
            continue;
        possible &= at.line <= line_count;
        ws_str word = ws_leading_word(function->plain);
        if (possible && word.len)
            *ws_map_at(&lines, at.line, NULL) |= has_word(text[at.line - 1], word);
    }
    size_t matches = 0, declared = lines.entries.len;
    WS_EACH (line, &lines.entries)
        matches += line->value;
    ws_map_free(&lines);
    return possible && matches * DECLARED_PER_MATCH >= declared;
}
