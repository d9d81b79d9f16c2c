/* How a user names functions, in every option and question. docs/symbols.md describes it.
 *
 * A pattern selects the functions that match it most closely: an index, or else a whole name, or
 * else the end of a qualified name, or else a glob. */
#ifndef WS_SYMBOLS_PATTERN_H
#define WS_SYMBOLS_PATTERN_H

#include "symbols/symbols.h"

/* From the loosest to the closest. */
typedef enum ws_match {
    WS_MATCH_NONE,
    WS_MATCH_GLOB,
    WS_MATCH_STEM,  /* without outer scopes, template arguments or parameters: "area" */
    WS_MATCH_NAME,  /* demangled, with or without parameters; mangled; an export; MODULE.NAME */
    WS_MATCH_INDEX, /* "12" or "func[12]" */
} ws_match;

/* Whether the pattern is an index: "12" or "func[12]". */
bool ws_pattern_index(ws_str pattern, uint64_t *index);

/* For a function that has only a name: an inlined, native or JavaScript one. */
ws_match ws_match_name(ws_str pattern, ws_str name);
ws_match ws_match_function(ws_str pattern, const ws_module *module, ws_symbols *symbols,
                           uint32_t func);

/* The closest matches so far. A zeroed one is empty; release `ids` with WS_FREE. */
typedef struct ws_matches {
    ws_match closest;
    ws_u32_vec ids;
} ws_matches;

void ws_matches_offer(ws_matches *matches, uint32_t id, ws_match match);

/* The functions and imports that a pattern selects, by index and in order. */
ws_matches ws_match_module(ws_str pattern, const ws_module *module, ws_symbols *symbols);
/* Their indices alone. Release with WS_FREE. */
ws_u32_vec ws_select_functions(ws_str pattern, const ws_module *module, ws_symbols *symbols);

/* Like ws_str_split at commas, except those inside the brackets of a C++ name. */
bool ws_next_pattern(ws_str *rest, ws_str *pattern);

/* For a pattern that selects nothing: appends "; did you mean a, b?" if any of `names` is near. */
void ws_put_suggestions(ws_buf *out, ws_str pattern, const ws_text_vec *names);
/* The same for a module's functions. If it has no names, it says what to give instead. */
void ws_put_module_suggestions(ws_buf *out, ws_str pattern, const ws_module *module,
                               ws_symbols *symbols);

#endif
