#include "sampler/wasm_code.h"

#include <elf.h>
#include <string.h>

static int by_start(const void *left, const void *right)
{
    return WS_ORDER(((const ws_wasm_code *)left)->start, ((const ws_wasm_code *)right)->start);
}

static int against_pc(const void *key, const void *item)
{
    uintptr_t pc = *(const uintptr_t *)key;
    const ws_wasm_code *code = item;
    return pc < code->start ? -1 : pc >= code->end;
}

/* The names are "wasm[M]::function[N]::NAME" and "wasmtime_builtin_NAME". Modules past a
 * component's own are the engine's, for calls between its nested components. */
static void read_name(const char *name, size_t module_count, ws_wasm_code *code)
{
    static const char module[] = "wasm[", function[] = "]::function[",
                      builtin[] = "wasmtime_builtin_";
    char none = 0, *rest = &none;
    if (ws_str_starts(ws_str_of(name), module))
        code->module = (uint32_t)strtoul(name + strlen(module), &rest, 10);
    if (code->module < module_count && ws_str_starts(ws_str_of(rest), function))
        code->func = (uint32_t)strtoul(rest + strlen(function), NULL, 10);
    else if (ws_str_starts(ws_str_of(name), builtin))
        code->builtin = name + strlen(builtin);
}

ws_wasm_codes ws_wasm_codes_of(const ws_compiled_module *compiled)
{
    ws_wasm_codes codes = {0};
    Elf64_Sym symbol;
    for (size_t at = 0; at + sizeof symbol <= compiled->symbols.len; at += sizeof symbol) {
        memcpy(&symbol, compiled->symbols.data + at, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= compiled->strings.len)
            continue;
        uintptr_t start = (uintptr_t)compiled->text.data + symbol.st_value;
        ws_wasm_code code = {start, start + symbol.st_size, WS_NONE};
        read_name((const char *)compiled->strings.data + symbol.st_name, compiled->module_count,
                  &code);
        WS_PUSH(&codes, code);
    }
    WS_SORT(&codes, by_start);
    return codes;
}

const ws_wasm_code *ws_wasm_code_at(const ws_wasm_codes *codes, uintptr_t pc)
{
    return codes->len ? bsearch(&pc, codes->items, codes->len, sizeof *codes->items, against_pc)
                      : NULL;
}
