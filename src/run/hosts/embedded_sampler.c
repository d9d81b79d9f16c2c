#include "run/hosts/embedded_sampler.h"

#include "engine/image.h"
#include "sampler/guest.h"

typedef struct embedded {
    const ws_engine_options *engine;
    uint64_t period;
    ws_import_state import;
    ws_code_map map;
    ws_guest_sampler *sampler;
    WS_VEC(ws_sampled_module) modules;
} embedded;

static uint32_t offset_of(const void *context, uint32_t module, uintptr_t pc)
{
    const embedded *e = context;
    uint32_t offset = ws_code_map_lookup(&e->map, pc);
    return offset == WS_NONE ? offset : ws_recorded_offset(&e->engine->modules[module], offset);
}

static uint32_t import_called_at(const void *context, uint32_t index, uint32_t offset)
{
    enum { CALL = 0x10 };
    const ws_module *module = ((const embedded *)context)->engine->modules[index].untranslated;
    ws_cursor code = ws_cursor_of(module->bytes, 0);
    ws_cursor_bytes(&code, offset);
    uint32_t func = ws_cursor_u8(&code) == CALL ? ws_cursor_uleb32(&code) : WS_NONE;
    return !code.error && func < module->imported[WS_FUNC] ? func : WS_NONE;
}

static bool on_compiled(void *context, ws_bytes image, ws_writer *writer, ws_origin origin,
                        ws_error *err)
{
    embedded *e = context;
    e->map = ws_code_map_of(image);
    for (size_t i = 0; i < e->engine->module_count; i++) {
        const ws_engine_module *module = &e->engine->modules[i];
        const char *label = module->glue == WS_GLUE_ADAPTER ? WS_ADAPTER_NAME : "[shim]";
        WS_PUSH(&e->modules, (ws_sampled_module){module->id, module->glue ? label : NULL});
    }
    ws_guest_options options = {
        .compiled = {e->map.text, ws_image_section(image, ".symtab"),
                     ws_image_section(image, ".strtab"), e->modules.items, e->modules.len,
                     offset_of, e->engine->component ? import_called_at : NULL, e},
        .module = e->engine->component ? NULL : e->engine->modules->untranslated,
        .import = &e->import.func,
        .period = e->period,
        .writer = writer,
        .origin = origin,
    };
    return (e->sampler = ws_guest_sampler_open(&options, err)) != NULL;
}

static void on_enter(void *context)
{
    ws_guest_sampler_enter(((embedded *)context)->sampler);
}

static void on_instantiated(void *context, ws_innards innards)
{
    ws_guest_sampler_attach(((embedded *)context)->sampler, innards.memory, innards.record);
}

static void on_leave(void *context)
{
    (void)context;
    ws_guest_sampler_leave();
}

static void on_finish(void *context)
{
    embedded *e = context;
    ws_guest_sampler_close(e->sampler);
    WS_FREE(&e->modules);
}

ws_engine_hooks ws_sampling_hooks(const ws_engine_options *engine, uint64_t period)
{
    /* After a signal the guest's thread outlives the run, and may still write here. */
    static embedded e;
    e = (embedded){engine, period, {.func = WS_NONE, .around_wait = ws_guest_sampler_around_wait}};
    return (ws_engine_hooks){.context = &e,
                             .compiled = on_compiled,
                             .enter = on_enter,
                             .leave = on_leave,
                             .instantiated = on_instantiated,
                             .finish = on_finish,
                             .import_state = &e.import};
}
