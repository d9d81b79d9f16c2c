/* The names and source lines of one wasm module.
 *
 * Offsets count from the start of the original module's file. Everything is read on first use, so
 * making one costs nothing, and only one thread at a time may use it. Strings are as in source.h.
 * Broken debug info never fails a lookup: it gives less, and a warning. */
#ifndef WS_SYMBOLS_SYMBOLS_H
#define WS_SYMBOLS_SYMBOLS_H

#include "symbols/debug_file.h"
#include "symbols/go_code.h"
#include "symbols/source.h"
#include "symbols/variables/variables.h"

typedef struct ws_symbols ws_symbols;

/* Borrows `module`. */
ws_symbols *ws_symbols_new(const ws_module *module);
/* Accepts NULL. */
void ws_symbols_free(ws_symbols *symbols);

/* Uses an outside file too; call it before any lookup. Borrows the file's bytes. Fails and changes
 * nothing if the file is not this module's, saying why; the caller adds the file's name. */
bool ws_symbols_add(ws_symbols *symbols, const ws_debug_file *file, ws_error *err);

/* Uses the payload of a NAME chunk too (inferred.h); call it before any lookup. */
void ws_symbols_infer(ws_symbols *symbols, ws_bytes json);
/* The same for one name, which yields to those. */
void ws_symbols_infer_name(ws_symbols *symbols, uint32_t func, ws_str name);

typedef enum ws_name_origin {
    WS_NAME_INDEX,  /* it has none: "func[N]" */
    WS_NAME_IMPORT, /* the import's own name, without its module's */
    WS_NAME_EXPORT,
    WS_NAME_INFERRED, /* from the glue, an assertion, or what the module registered as it ran */
    WS_NAME_DEBUG,    /* --symbols, Go's table, the name section or DWARF, in that order */
} ws_name_origin;

/* As reports show it: demangled, never NULL. An index out of range gives "func[N]". */
const char *ws_symbols_name(ws_symbols *symbols, uint32_t func);
/* The same name as the module spells it, which may be mangled. */
const char *ws_symbols_raw_name(ws_symbols *symbols, uint32_t func);
ws_name_origin ws_symbols_name_origin(ws_symbols *symbols, uint32_t func);
/* Whether most of the module's functions have names, those of exports apart. */
bool ws_symbols_has_names(ws_symbols *symbols);
/* How many of them do, DWARF apart. */
size_t ws_symbols_named_count(ws_symbols *symbols);
/* Whether it has DWARF, a source map or Go's table. */
bool ws_symbols_has_lines(ws_symbols *symbols);

/* The innermost line at an offset. Much cheaper than its frames. */
ws_source_line ws_symbols_line(ws_symbols *symbols, uint32_t offset);
/* Replaces `frames` with those at an offset: none outside every function, otherwise at least one,
 * the last of which has ws_symbols_name. No function is NULL. Release with WS_FREE. */
void ws_symbols_frames(ws_symbols *symbols, uint32_t offset, ws_source_frames *frames);
/* Where a function is declared, or else its first line. */
ws_source_line ws_symbols_declaration(ws_symbols *symbols, uint32_t func);
/* The functions that DWARF or Go's table describes, with inlined ones and those that the linker
 * dropped. One may be listed several times. The first call reads all the debug info. */
const ws_source_functions *ws_symbols_functions(ws_symbols *symbols);
/* Whether the module shows that a source file is its toolchain's. */
bool ws_symbols_is_toolchain_file(ws_symbols *symbols, const char *path);
/* The text of a source file that the debug info itself holds (a source map's sourcesContent).
 * `data` is NULL if it holds none: then read `file` from the disk. */
ws_str ws_symbols_source_text(ws_symbols *symbols, const char *file);

/* NULL unless the module was built by Go. */
ws_go_table *ws_symbols_go(ws_symbols *symbols);
/* NULL unless it is one of Go's functions. */
const ws_go_code *ws_symbols_go_code(ws_symbols *symbols, uint32_t func);

typedef enum ws_param_kind {
    WS_PARAM_PLAIN, /* a signed integer, a float, or unknown */
    WS_PARAM_UNSIGNED,
    WS_PARAM_BOOL,
    WS_PARAM_POINTER,
    WS_PARAM_STRING, /* a pointer to const char: most likely ended by a NUL */
    WS_PARAM_CHARS,  /* a pointer to char: a string, or a buffer yet to be filled */
} ws_param_kind;

typedef struct ws_param {
    const char *name; /* NULL if unknown */
    ws_param_kind kind;
} ws_param;

/* One for each parameter of the function's wasm type, then one for each result. NULL if DWARF does
 * not describe the function, or it is not certain which source parameter is which. */
const ws_param *ws_symbols_params(ws_symbols *symbols, uint32_t func);

/* NULL without DWARF. The first call reads all the debug info. */
ws_variables *ws_symbols_variables(ws_symbols *symbols);
/* The real function's frame at an offset, with an empty state. */
ws_scope ws_symbols_scope(ws_symbols *symbols, uint32_t offset);

/* Sentences for the report on what lookups have found broken so far; so ask last. */
const ws_text_vec *ws_symbols_warnings(ws_symbols *symbols);

#endif
