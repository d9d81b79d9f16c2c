/* What can be said of a module without names: guesses at what a function is, and how its toolchain
 * would have kept the names. Not thread-safe. */
#ifndef WS_ANALYSIS_MODULES_HINTS_H
#define WS_ANALYSIS_MODULES_HINTS_H

#include "recognize/toolchain.h"
#include "symbols/symbols.h"

typedef struct ws_hints ws_hints;

/* Each list has a few entries, the most telling first. The text comes from the module. */
typedef struct ws_hint {
    ws_text_vec strings;        /* constants that the function refers to */
    ws_text_vec imports;        /* that it calls */
    ws_text_vec exports;        /* that reach it by direct calls, nearest first */
    ws_text_vec nearby_strings; /* if it has no strings: those of a near caller or callee */
    ws_text_vec traits;         /* of its code, such as "has a switch of 190 cases" */
    const char *text; /* all that in one line, which starts "guess: "; NULL if nothing is known */
} ws_hint;

/* Borrows both. The first hint reads all the module's code, once. */
ws_hints *ws_hints_new(const ws_module *module, ws_symbols *symbols);
/* Accepts NULL. */
void ws_hints_free(ws_hints *hints);

/* Whether the function's name says nothing: it is "func[N]", or a minified export's. */
bool ws_hints_wanted(const ws_hints *hints, uint32_t func);
/* Lasts as long as `hints`. */
const ws_hint *ws_hints_for(ws_hints *hints, uint32_t func);

/* How to make the module's toolchain keep its names, or else its lines. */
const char *ws_build_advice(const ws_module *module, bool for_names);

#endif
