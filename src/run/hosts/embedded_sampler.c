#include "run/hosts/embedded_sampler.h"

#include "engine/image.h"
#include "sampler/guest.h"

typedef struct embedded {
    uint64_t period;
    ws_import_state import;
    ws_code_map map;
    ws_guest_sampler *sampler;
} embedded;

static uint32_t offset_of(const void *map, uintptr_t pc)
{
    return ws_code_map_lookup(map, pc);
}

static bool on_compiled(void *context, ws_bytes image, ws_writer *writer, ws_origin origin,
                        ws_error *err)
{
    embedded *e = context;
    e->map = ws_code_map_of(image);
    ws_guest_options options = {
        .compiled = {e->map.text, ws_image_section(image, ".symtab"),
                     ws_image_section(image, ".strtab"), offset_of, &e->map},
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

static void on_leave(void *context)
{
    (void)context;
    ws_guest_sampler_leave();
}

static void on_finish(void *context)
{
    ws_guest_sampler_close(((embedded *)context)->sampler);
}

ws_engine_hooks ws_sampling_hooks(uint64_t period)
{
    /* After a signal the guest's thread outlives the run, and may still write here. */
    static embedded e;
    e = (embedded){period, {.func = WS_NONE, .around_wait = ws_guest_sampler_around_wait}};
    return (ws_engine_hooks){.context = &e,
                             .compiled = on_compiled,
                             .enter = on_enter,
                             .leave = on_leave,
                             .finish = on_finish,
                             .import_state = &e.import};
}
