#include "probes/inner_host.h"

uint32_t ws_place_directory(ws_probe *probe)
{
    ws_layout *layout = &probe->layout;
    if (!layout->has_memory)
        return 0;
    uint32_t base = 0;
    if (probe->base != WS_NONE) {
        base = (uint32_t)layout->memory.min * WS_PAGE;
        layout->memory.min += layout->instance_pages;
        ws_set_global_bits(probe->rw, probe->base, base);
        ws_set_memory_limits(probe->rw, probe->memory, layout->memory);
    }
    static const uint8_t unused[WS_DIRECTORY_ENTRIES - WS_DIRECTORY - sizeof(uint32_t)];
    ws_buf bytes = {0};
    ws_buf_put_u32(&bytes, (uint32_t)layout->regions.len);
    ws_buf_put(&bytes, unused, sizeof unused);
    WS_EACH (listed, &layout->regions) {
        ws_region region = *listed;
        region.begin += base;
        region.end += base;
        ws_buf_put(&bytes, &region, sizeof region);
    }
    ws_add_data(probe->rw, probe->memory, base + WS_DIRECTORY, ws_buf_bytes(&bytes));
    ws_buf_free(&bytes);
    return base + WS_DIRECTORY;
}

void ws_write_services(ws_probe *probe,
                       void (*write)(void *host, ws_emitter *e, ws_service service), void *host)
{
    for (size_t service = 0; service < WS_COUNT_OF(probe->services); service++) {
        if (probe->services[service] == WS_NONE)
            continue;
        ws_emitter *e = ws_begin_func(probe->rw, probe->services[service]);
        write(host, e, (ws_service)service);
        ws_end_func(e);
    }
}
