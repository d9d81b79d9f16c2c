/* Which toolchain made a module, from the traces that it leaves outside the code. */
#ifndef WS_RECOGNIZE_TOOLCHAIN_H
#define WS_RECOGNIZE_TOOLCHAIN_H

#include "recognize/facts.h"

/* Static text. Each sentence says what to do, and has no full stop. */
typedef struct ws_toolchain {
    const char *name; /* "Emscripten", "Rust", ...; NULL if it is not known */
    const char *keep_names, *keep_lines;
    bool counted_strings; /* a string is an address and a length, with no NUL to end it */
} ws_toolchain;

/* Never NULL. Quick: it reads no code. */
const ws_toolchain *ws_toolchain_of(const ws_module *module);

/* "Go" or "Asyncify" if that unwinds the module's stack to suspend it; otherwise NULL. */
const char *ws_stack_switcher(const ws_module *module);

/* "Go" or "TinyGo" if the language's collector manages the heap; otherwise NULL. */
const char *ws_collector_of(const ws_facts *facts);
/* The name of the allocator that `func` belongs to, or NULL. It is only for reports. */
const char *ws_allocator_name(const ws_facts *facts, uint32_t func);
/* Whether Emscripten has replaced the names of imports and exports with letters. */
bool ws_is_minified(const ws_module *module);
bool ws_data_holds(const ws_module *module, const char *text, size_t len);

#endif
