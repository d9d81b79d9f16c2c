/* Components: decode, instrument each core module at its boundary, and splice the results back. */
#include "run/instrument.h"
#include "support.h"
#include "tools/tools.h"
#include "wasm/body.h"

static void must_survive_a_recording(const ws_wit_func *func)
{
    ws_buf written = {0}, printed = {0};
    ws_arena arena = {0};
    ws_wit_write(&written, func);
    ws_cursor in = ws_cursor_of(ws_buf_bytes(&written), 0);
    const ws_wit_func *read = ws_wit_read(&in, &arena);
    if (!read || read->params->size != func->params->size)
        fuzz_fail("wit", "a function's type does not read back");
    ws_wit_print_params(&printed, read);
    ws_arena_free(&arena);
    ws_buf_free(&written);
    ws_buf_free(&printed);
}

static void instrument(const ws_part *part, const char *tool, ws_instrument_result *result)
{
    ws_arguments arguments = {0};
    ws_tool_options options;
    ws_error err;
    if (!ws_tool_options_bind(&options, ws_tool_find(ws_tools, tool), &arguments, &err) ||
        !ws_tool_options_load(&options, &err))
        fuzz_fail(tool, err.message);
    ws_instrument_job job = {.options = &options,
                             .host = WS_HOST_COMPONENT,
                             .module = part->module,
                             .part = part,
                             .name = "input.wasm"};
    if (ws_instrument_cached(&job, result, &err)) {
        ws_module *module = ws_module_decode(ws_buf_bytes(&result->module), &err);
        if (!module || !ws_module_validate(module, &err))
            fuzz_fail(tool, err.message);
        ws_module_free(module);
    } else {
        result->module.len = 0;
    }
    ws_tool_options_free(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { LIGHT = 4096 };
    static const char *const tools[] = {"calls", "check", "heap", "count"};
    ws_error err;
    ws_bytes bytes = {data, size};
    ws_component *component = ws_is_component(bytes) ? ws_component_decode(bytes, &err) : NULL;
    if (!component)
        return 0;
    size_t count = component->parts.len;
    ws_instrument_result *results = ws_alloc(count, sizeof *results);
    ws_bytes *modules = ws_alloc(count, sizeof *modules);
    uint32_t *offsets = ws_alloc(count, sizeof *offsets);
    WS_EACH (export, &component->exports) {
        if (export->func->params->weight < LIGHT)
            must_survive_a_recording(export->func);
    }
    for (size_t i = 0; i < count; i++) {
        instrument(&component->parts.items[i], tools[size % WS_COUNT_OF(tools)], &results[i]);
        modules[i] = ws_buf_bytes(&results[i].module);
    }
    ws_buf spliced = {0};
    ws_component_splice(component, modules, &spliced, offsets);
    ws_component *again = ws_component_decode(ws_buf_bytes(&spliced), &err);
    if (!again || again->parts.len != count ||
        (count && again->parts.items[0].offset != offsets[0]))
        fuzz_fail("splice", again ? "the parts have moved" : err.message);
    for (size_t i = 0; i < count; i++)
        ws_instrument_result_free(&results[i]);
    free(results);
    free(modules);
    free(offsets);
    ws_component_free(again);
    ws_buf_free(&spliced);
    ws_component_free(component);
    return 0;
}
