#include "wasm/names.h"

ws_cursor ws_names_subsection(const ws_module *module, ws_name_kind kind)
{
    const ws_section *section = ws_module_custom(module, "name");
    ws_cursor c = ws_module_cursor(module, section ? section->payload : (ws_span){0});
    while (ws_cursor_left(&c)) {
        uint8_t id = ws_cursor_u8(&c);
        ws_bytes payload = ws_cursor_sized(&c);
        if (id == kind && !c.error)
            return ws_cursor_of(payload, ws_cursor_offset(&c) - payload.len);
    }
    return c;
}

ws_str *ws_names_read(const ws_module *module, ws_name_kind kind, size_t count, bool *damaged)
{
    ws_str *names = ws_alloc(count, sizeof *names);
    ws_cursor c = ws_names_subsection(module, kind);
    for (uint32_t left = ws_cursor_left(&c) ? ws_cursor_count(&c) : 0; left && !c.error; left--) {
        uint32_t index = ws_cursor_uleb32(&c);
        ws_bytes name = ws_cursor_sized(&c);
        if (!c.error && index < count)
            names[index] = (ws_str){(const char *)name.data, name.len};
    }
    if (damaged && c.error)
        *damaged = true;
    return names;
}
