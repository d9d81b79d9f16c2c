#include "analysis/sources/tokens.h"

#include <ctype.h>
#include <string.h>

#include "base/mem.h"

enum { LONGEST_DELIMITER = 16 }; /* of a raw string */

ws_language ws_language_of(const char *path)
{
    static const char *const c[] = {".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"};
    ws_str name = ws_str_of(path);
    for (size_t i = 0; i < WS_COUNT_OF(c); i++) {
        if (ws_str_ends(name, c[i]))
            return WS_LANGUAGE_C;
    }
    if (ws_str_ends(name, ".rs"))
        return WS_LANGUAGE_RUST;
    return ws_str_ends(name, ".go") ? WS_LANGUAGE_GO : WS_LANGUAGE_NONE;
}

static bool is_word_byte(char byte)
{
    return isalnum((uint8_t)byte) || byte == '_' || (uint8_t)byte >= 0x80;
}

ws_str ws_leading_word(const char *text)
{
    ws_str word = {text, 0};
    while (text && is_word_byte(text[word.len]))
        word.len++;
    return word;
}

static char peek(const ws_tokenizer *t, size_t ahead)
{
    return t->at + ahead < t->text.len ? t->text.data[t->at + ahead] : (char)0;
}

static bool more(const ws_tokenizer *t)
{
    return t->at < t->text.len;
}

static void advance(ws_tokenizer *t)
{
    t->newlines += peek(t, 0) == '\n';
    t->at += more(t);
}

static bool take(ws_tokenizer *t, const char *text)
{
    if (!ws_str_starts((ws_str){t->text.data + t->at, t->text.len - t->at}, text))
        return false;
    for (; *text; text++)
        advance(t);
    return true;
}

static void skip_past(ws_tokenizer *t, const char *end)
{
    while (more(t) && !take(t, end))
        advance(t);
}

static bool skip_comment(ws_tokenizer *t)
{
    if (take(t, "//")) {
        while (more(t) && peek(t, 0) != '\n')
            advance(t);
        return true;
    }
    if (!take(t, "/*"))
        return false;
    for (size_t depth = 1; depth && more(t);) {
        if (take(t, "*/"))
            depth--;
        else if (t->language == WS_LANGUAGE_RUST && take(t, "/*"))
            depth++;
        else
            advance(t);
    }
    return true;
}

/* Only Rust's strings go past the end of a line. */
static void skip_quoted(ws_tokenizer *t)
{
    char quote = peek(t, 0);
    for (advance(t); more(t) && peek(t, 0) != quote; advance(t)) {
        if (peek(t, 0) == '\n' && t->language != WS_LANGUAGE_RUST)
            return;
        if (peek(t, 0) == '\\')
            advance(t);
    }
    advance(t);
}

/* After a word that may be the prefix of one. */
static bool skip_raw_string(ws_tokenizer *t, ws_str prefix)
{
    char end[LONGEST_DELIMITER + 3] = "";
    size_t len = 0;
    if (t->language == WS_LANGUAGE_RUST && prefix.len <= 2 && ws_str_ends(prefix, "r")) {
        for (end[0] = '"'; len < LONGEST_DELIMITER && peek(t, len) == '#';)
            end[++len] = '#';
        if (peek(t, len) != '"')
            return false;
    } else if (t->language == WS_LANGUAGE_C && ws_str_ends(prefix, "R") && peek(t, 0) == '"') {
        for (end[0] = ')'; len < LONGEST_DELIMITER && peek(t, len + 1) && peek(t, len + 1) != '(';
             len++)
            end[len + 1] = peek(t, len + 1);
        end[len + 1] = '"';
    } else {
        return false;
    }
    for (size_t i = 0; i <= len; i++)
        advance(t);
    skip_past(t, end);
    return true;
}

static ws_str take_word(ws_tokenizer *t)
{
    size_t start = t->at;
    bool is_number = isdigit((uint8_t)peek(t, 0)); /* C++ has 1'000 */
    while (is_word_byte(peek(t, 0)) ||
           (is_number && peek(t, 0) == '\'' && is_word_byte(peek(t, 1))))
        advance(t);
    return (ws_str){t->text.data + start, t->at - start};
}

static ws_str take_directive(ws_tokenizer *t)
{
    advance(t);
    while (peek(t, 0) == ' ' || peek(t, 0) == '\t')
        advance(t);
    ws_str name = take_word(t);
    while (more(t) && peek(t, 0) != '\n') {
        if (peek(t, 0) == '"')
            skip_quoted(t);
        else if (!take(t, "\\\n") && !take(t, "\\\r\n") && !skip_comment(t))
            advance(t);
    }
    return name;
}

static bool is_lifetime(const ws_tokenizer *t)
{
    size_t len = 1;
    while (is_word_byte(peek(t, len)))
        len++;
    return t->language == WS_LANGUAGE_RUST && len > 1 && peek(t, len) != '\'';
}

bool ws_next_token(ws_tokenizer *t, ws_token *token)
{
    while (more(t) && (skip_comment(t) || isspace((uint8_t)peek(t, 0)))) {
        while (isspace((uint8_t)peek(t, 0)))
            advance(t);
    }
    if (!more(t))
        return false;
    char first = peek(t, 0);
    *token = (ws_token){WS_TOKEN_LITERAL, {t->text.data + t->at, 1}, t->newlines + 1};
    if (is_word_byte(first)) {
        token->text = take_word(t);
        if (!isdigit((uint8_t)first) && !skip_raw_string(t, token->text))
            token->kind = WS_TOKEN_WORD;
    } else if (first == '#' && t->language == WS_LANGUAGE_C) {
        token->kind = WS_TOKEN_DIRECTIVE;
        token->text = take_directive(t);
    } else if (first == '"' || (first == '\'' && !is_lifetime(t))) {
        skip_quoted(t);
    } else if (t->language == WS_LANGUAGE_GO && take(t, "`")) {
        skip_past(t, "`");
    } else {
        token->kind = WS_TOKEN_MARK;
        advance(t);
    }
    return true;
}
