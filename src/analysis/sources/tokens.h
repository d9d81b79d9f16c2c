/* Splits C, C++, Rust and Go into words and punctuation, past comments and literals. */
#ifndef WS_ANALYSIS_SOURCES_TOKENS_H
#define WS_ANALYSIS_SOURCES_TOKENS_H

#include "base/str.h"

typedef enum ws_language {
    WS_LANGUAGE_NONE,
    WS_LANGUAGE_C,
    WS_LANGUAGE_RUST,
    WS_LANGUAGE_GO
} ws_language;

typedef enum ws_token_kind {
    WS_TOKEN_WORD,
    WS_TOKEN_LITERAL,
    WS_TOKEN_MARK,      /* one character of punctuation */
    WS_TOKEN_DIRECTIVE, /* a whole one of C's preprocessor; the text is its name */
} ws_token_kind;

typedef struct ws_token {
    ws_token_kind kind;
    ws_str text;
    uint32_t line; /* from 1 */
} ws_token;

typedef struct ws_tokenizer {
    ws_str text;
    ws_language language;
    size_t at;
    uint32_t newlines;
} ws_tokenizer;

/* By the extension. C++ counts as C. */
ws_language ws_language_of(const char *path);
/* False at the end of the text. */
bool ws_next_token(ws_tokenizer *tokenizer, ws_token *token);
/* The identifier that a text starts with, which may be empty. Accepts NULL. */
ws_str ws_leading_word(const char *text);

#endif
