/* Decides whether the calls of dynamically linked modules can be put on one stack. Each instance
 * has a stream of its own, so only their times tell which call lies inside which. */
#include "analysis/calls/decoder.h"

/* With a fine clock, hardly any entry or return has the time of the event before it. */
enum { EVENTS_PER_TIE = 16 };

/* A component's modules are on one stack already. */
static bool is_dynamic(const ws_calls_module *module)
{
    return module && module->plan.timed && !ws_calls_in_component(module) &&
           ws_module_custom(module->loaded->module, "dylink.0");
}

/* They do not under a browser's coarse clock, or where JSPI makes calls overlap. */
static bool times_show_nesting(ws_calls_modules *modules, const ws_u32_vec *instances)
{
    ws_recording *recording = modules->analysis->recording;
    uint64_t events = 0, ties = 0;
    bool switches = false;
    WS_EACH (instance, instances) {
        ws_calls_decoder d;
        uint32_t module = recording->instances.items[*instance].module;
        ws_calls_decoder_open(&d, recording, ws_calls_modules_get(modules, module), *instance);
        uint64_t last = 0;
        for (ws_call_event event; !switches && ws_calls_decode(&d, &event); last = event.time) {
            switches = d.stack != 0;
            events++;
            ties += event.time == last && (event.enters || event.outcome == WS_CALL_RETURN);
        }
        ws_calls_decoder_close(&d);
    }
    return !switches && ties * EVENTS_PER_TIE <= events;
}

void ws_calls_modules_link(ws_calls_modules *modules)
{
    const ws_recording *recording = modules->analysis->recording;
    ws_u32_vec dynamic = {0};
    bool several = false;
    for (uint32_t i = 0; recording->modules.len > 1 && i < recording->instances.len; i++) {
        uint32_t module = recording->instances.items[i].module;
        if (!is_dynamic(ws_calls_modules_get(modules, module)))
            continue;
        WS_PUSH(&dynamic, i);
        several |= module != recording->instances.items[dynamic.items[0]].module;
    }
    if (several && times_show_nesting(modules, &dynamic))
        WS_EACH (instance, &dynamic)
            modules->items[recording->instances.items[*instance].module].is_linked = true;
    WS_FREE(&dynamic);
}
