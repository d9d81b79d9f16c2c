/* The functions that a source file defines, found from its brackets and a few keywords. */
#ifndef WS_ANALYSIS_SOURCES_OUTLINE_H
#define WS_ANALYSIS_SOURCES_OUTLINE_H

#include "analysis/sources/tokens.h"
#include "base/vec.h"

/* Both ends are included. */
typedef struct ws_line_range {
    uint32_t first, last;
} ws_line_range;

typedef WS_VEC(ws_token) ws_tokens;

typedef struct ws_outlined_function {
    ws_str name;
    ws_line_range range; /* from its name to its closing brace */
    ws_u32_vec lines;    /* of its statements, apart from those under an #if of their own */
    ws_tokens calls;     /* each word that a `(` follows in its body */
    uint32_t condition;  /* the innermost that it is under, or WS_NONE */
} ws_outlined_function;

/* Borrows the text. */
typedef struct ws_outline {
    WS_VEC(ws_outlined_function) functions; /* not the nested ones */
    /* Parts that a build may leave out: under #if, #[cfg] or #[test], or inside a macro. */
    WS_VEC(ws_line_range) conditions;
    ws_tokens modules;   /* Rust: each NAME of a top-level `mod NAME;` that has no condition */
    bool is_conditional; /* Rust: it has #![cfg]. Go: it has //go:build, or imports "C". */
} ws_outline;

/* It is empty if the brackets do not balance, since the rest is then unreliable too. */
ws_outline ws_outline_of(ws_str text, ws_language language);
void ws_outline_free(ws_outline *outline);

#endif
