/* Which function of a module some of Wasmtime's machine code belongs to. */
#ifndef WS_SAMPLER_WASM_CODE_H
#define WS_SAMPLER_WASM_CODE_H

#include "base/str.h"
#include "base/vec.h"

/* Sections of the engine's ELF image of a module. */
typedef struct ws_compiled_module {
    ws_bytes text, symbols, strings;
    /* The offset in the module's file of the instruction compiled to `pc`, or WS_NONE. */
    uint32_t (*offset_of)(const void *context, uintptr_t pc);
    const void *context;
} ws_compiled_module;

typedef struct ws_wasm_code {
    uintptr_t start, end;
    uint32_t func;       /* WS_NONE for the engine's own glue */
    const char *builtin; /* if that glue calls a helper, such as "memory_copy"; or NULL */
} ws_wasm_code;

typedef WS_VEC(ws_wasm_code) ws_wasm_codes;

/* The result borrows from the image. */
ws_wasm_codes ws_wasm_codes_of(const ws_compiled_module *compiled);
/* NULL between functions. */
const ws_wasm_code *ws_wasm_code_at(const ws_wasm_codes *codes, uintptr_t pc);

#endif
