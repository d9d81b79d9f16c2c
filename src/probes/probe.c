#include "probes/probe.h"

#include <assert.h>

uint32_t ws_probe_service(ws_probe *probe, ws_service service)
{
    static const ws_type i32_i64[] = {WS_I32, WS_I64}, f64[] = {WS_F64};
    static const struct {
        const char *name;
        ws_types params, results;
    } services[] = {
        [WS_SERVICE_DRAIN] = {"drain", {i32_i64, 1}, {0}},
        [WS_SERVICE_NOW] = {"now", {0}, {f64, 1}},
        [WS_SERVICE_PUT] = {"put", {i32_i64, 2}, {0}},
        [WS_SERVICE_HALT] = {"halt", {0}, {0}},
    };
    if (probe->services[service] == WS_NONE) {
        const char *name = services[service].name;
        uint32_t type = ws_add_type(probe->rw, services[service].params, services[service].results);
        probe->services[service] = !ws_host_serves_imports(probe->request->host)
                                       ? ws_add_func(probe->rw, type, name)
                                       : ws_import_func(probe->rw, WS_HOST_MODULE, name, type);
    }
    return probe->services[service];
}

uint32_t ws_probe_share(ws_probe *probe, uint32_t instance_pages)
{
    probe->layout.sharing = WS_SHARING_GUEST;
    probe->layout.instance_pages = instance_pages;

    if (probe->base == WS_NONE)
        probe->base = !ws_host_serves_imports(probe->request->host)
                          ? ws_add_global(probe->rw, WS_I32, 0)
                          : ws_import_global(probe->rw, WS_HOST_MODULE, "base", WS_I32, false);
    return probe->base;
}

void ws_probe_serve(ws_probe *probe, uint32_t func)
{
    uint32_t position = probe->module->funcs.items[func].import;
    const ws_import *import = &probe->module->imports.items[position];
    ws_arena *arena = &probe->layout.arena;
    WS_PUSH(&probe->layout.served,
            (ws_served_import){position,
                               {ws_arena_str(arena, import->module), import->module.len},
                               {ws_arena_str(arena, import->name), import->name.len}});
    ws_define_import(probe->rw, func);
}

uint32_t ws_probe_reserve(ws_probe *probe, uint64_t bytes)
{
    uint64_t address = (probe->reserved + 15) & ~UINT64_C(15);
    probe->reserved = address + WS_MIN(bytes, UINT64_C(1) << 32);
    return (uint32_t)address;
}

uint32_t ws_probe_region(ws_probe *probe, uint32_t id, ws_region_kind kind, uint32_t begin,
                         uint32_t end)
{
    size_t index = probe->layout.regions.len;
    assert(index < WS_MAX_REGIONS);
    WS_PUSH(&probe->layout.regions,
            (ws_region){.id = id, .kind = kind, .begin = begin, .end = end});
    return (uint32_t)(WS_DIRECTORY_ENTRIES + index * sizeof(ws_region));
}

void ws_probe_on_start(ws_probe *probe, uint32_t func)
{
    WS_PUSH(&probe->on_start, func);
}

void ws_probe_on_finish(ws_probe *probe, uint32_t func)
{
    WS_PUSH(&probe->on_finish, func);
}

void ws_probe_warn(ws_probe *probe, const char *format, ...)
{
    ws_buf text = {0};
    va_list args;
    va_start(args, format);
    ws_buf_vprintf(&text, format, args);
    va_end(args);
    WS_PUSH(&probe->layout.warnings,
            ws_arena_str(&probe->layout.arena, ws_str_of(ws_buf_text(&text))));
    ws_buf_free(&text);
}
