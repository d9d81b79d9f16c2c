/* What a reader of calls keeps for each module, and the small helpers over a call. */
#include "analysis/calls/decoder.h"
#include "format/calls.h"
#include "symbols/demangle.h"
#include "wasm/glue.h"

const char *ws_call_outcome_name(ws_call_outcome outcome)
{
    static const char *const names[] = {"unfinished", "return", "tail-call", "exception",
                                        "trap",       "exit",   "suspended"};
    return names[outcome];
}

static void open_module(ws_analysis *analysis, ws_calls_module *module, uint32_t index)
{
    const ws_loaded_module *loaded = ws_modules_get(analysis->modules, index);
    if (!loaded)
        return;
    const ws_module *wasm = loaded->module;
    if (!ws_calls_plan_read(&module->plan, wasm, loaded->plan)) {
        ws_recording_damaged(
            analysis->recording,
            "%s is left out, because the plan that describes its probes is missing or damaged",
            loaded->name);
        return;
    }
    module->loaded = loaded;
    module->is_adapter = ws_glue_of(wasm, (ws_str){0}) == WS_GLUE_ADAPTER;
    module->args_sizes = ws_alloc(wasm->funcs.len, sizeof *module->args_sizes);
    module->results_sizes = ws_alloc(wasm->funcs.len, sizeof *module->results_sizes);
    for (uint32_t func = 0; func < wasm->funcs.len; func++) {
        module->args_sizes[func] = ws_calls_values_size(ws_func_type(wasm, func)->params);
        module->results_sizes[func] = ws_calls_values_size(ws_func_type(wasm, func)->results);
    }
    /* Go never suspends an import, but a recording may be from before it was followed. */
    bool traces_own = false;
    for (uint32_t func = wasm->imported[WS_FUNC]; func < wasm->funcs.len; func++)
        traces_own |= module->plan.traced[func];
    bool is_followed = module->plan.goroutines || (!traces_own && ws_symbols_go(loaded->symbols));
    if (!is_followed && ws_warn_of_unwinding(analysis->recording, loaded))
        ws_recording_warn(analysis->recording,
                          "%s: the results of a suspended call and the arguments of a resumed call "
                          "are placeholders, not the program's values",
                          loaded->name);
}

const ws_calls_module *ws_calls_modules_get(ws_calls_modules *modules, uint32_t index)
{
    size_t count = modules->analysis->recording->modules.len;
    if (index >= count)
        return NULL;
    if (!modules->items) {
        modules->items = ws_alloc(count, sizeof *modules->items);
        modules->tried = ws_alloc(count, sizeof *modules->tried);
    }
    if (!modules->tried[index])
        open_module(modules->analysis, &modules->items[index], index);
    modules->tried[index] = true;
    return modules->items[index].loaded ? &modules->items[index] : NULL;
}

void ws_calls_modules_free(ws_calls_modules *modules)
{
    for (size_t i = 0; modules->items && i < modules->analysis->recording->modules.len; i++) {
        ws_calls_plan_free(&modules->items[i].plan);
        free(modules->items[i].args_sizes);
        free(modules->items[i].results_sizes);
    }
    free(modules->items);
    free(modules->tried);
}

bool ws_call_text(const ws_call_values *values, size_t slot, ws_str *text, bool *cut)
{
    ws_cursor c = ws_cursor_of(values->texts, 0);
    while (ws_cursor_left(&c)) {
        ws_cursor_u8(&c);
        uint32_t operand = ws_cursor_u32(&c);
        ws_bytes bytes = ws_cursor_bytes(&c, ws_cursor_u32(&c));
        if ((operand & ~(uint32_t)WS_TEXT_CUT) == slot) {
            *text = (ws_str){(const char *)bytes.data, bytes.len};
            *cut = operand & WS_TEXT_CUT;
            return true;
        }
    }
    return false;
}

ws_str ws_call_short_name(const ws_call *call, uint32_t func)
{
    return ws_name_without_params(ws_str_of(ws_symbols_name(call->module->loaded->symbols, func)));
}

ws_call ws_call_of_entry(const ws_calls_decoder *d, const ws_call_event *entry)
{
    return (ws_call){.module = d->module,
                     .func = entry->frame->func,
                     .site = entry->frame->site,
                     .instance = d->instance,
                     .depth = entry->depth,
                     .goroutine = d->module->plan.goroutines ? d->stack : 0,
                     .start = entry->time,
                     .end = entry->time,
                     .first = entry->frame->number,
                     .next = entry->frame->number + 1,
                     .in = entry->values,
                     .callers = entry->frame->callers & WS_CALLERS_NUMBER,
                     .from_script = ws_is_from_script(entry)};
}

void ws_call_values_keep(ws_call_values *values, ws_buf *storage)
{
    uint8_t *copy = ws_buf_room(storage, values->values.len + values->texts.len);
    ws_buf_put(storage, values->values.data, values->values.len);
    ws_buf_put(storage, values->texts.data, values->texts.len);
    values->values.data = copy;
    values->texts.data = copy + values->values.len;
}
