/* Which function of a module some of Wasmtime's machine code belongs to. */
#ifndef WS_SAMPLER_WASM_CODE_H
#define WS_SAMPLER_WASM_CODE_H

#include "base/str.h"
#include "base/vec.h"

typedef struct ws_sampled_module {
    uint64_t id;
    const char *glue; /* for an adapter or a shim, the label that stands for all its functions */
} ws_sampled_module;

/* Sections of the engine's ELF image of a module, or of a component's modules. */
typedef struct ws_compiled_module {
    ws_bytes text, symbols, strings;
    const ws_sampled_module *modules;
    size_t module_count;
    /* The offset in a module of the instruction compiled to `pc`, or WS_NONE. */
    uint32_t (*offset_of)(const void *context, uint32_t module, uintptr_t pc);
    /* The import that the instruction at an offset calls, or WS_NONE. May be NULL. */
    uint32_t (*import_called_at)(const void *context, uint32_t module, uint32_t offset);
    const void *context;
} ws_compiled_module;

typedef struct ws_wasm_code {
    uintptr_t start, end;
    uint32_t func; /* WS_NONE for the engine's own glue */
    uint32_t module;
    const char *builtin; /* if that glue calls a helper, such as "memory_copy"; or NULL */
} ws_wasm_code;

typedef WS_VEC(ws_wasm_code) ws_wasm_codes;

/* The result borrows from the image. */
ws_wasm_codes ws_wasm_codes_of(const ws_compiled_module *compiled);
/* NULL between functions. */
const ws_wasm_code *ws_wasm_code_at(const ws_wasm_codes *codes, uintptr_t pc);

#endif
