/* Source maps and symbol maps, as files for the module mapped.wasm. */
#include "support.h"
#include "symbols/source_map.h"
#include "symbols/symbols.h"

static void look_up_everything(ws_symbols *symbols, const ws_module *module)
{
    ws_source_frames frames = {0};
    for (uint32_t offset = 0; offset < module->bytes.len; offset += 13)
        ws_symbols_frames(symbols, offset, &frames);
    WS_FREE(&frames);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        ws_symbols_name(symbols, func);
        ws_symbols_source_text(symbols, ws_symbols_declaration(symbols, func).file);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static ws_module *module;
    ws_error err;
    if (!module && !(module = ws_module_decode(fuzz_companion("mapped.wasm"), &err)))
        fuzz_fail("mapped.wasm", err.message);
    ws_debug_file file = {.path = "maps/input", .bytes = {data, size}};
    file.kind = ws_is_source_map(file.bytes) ? WS_DEBUG_SOURCE_MAP : WS_DEBUG_SYMBOLS;
    ws_symbols *symbols = ws_symbols_new(module);
    if (ws_symbols_add(symbols, &file, &err))
        look_up_everything(symbols, module);
    ws_symbols_free(symbols);
    return 0;
}
