#include "report/trace/storage.h"

#include <inttypes.h>

enum { DUMP_WIDTH = 16 };

void ws_json_globals(ws_json *json, ws_trace *trace)
{
    const ws_module *module = ws_trace_module(trace)->module;
    ws_json_array(json, "globals");
    for (uint32_t i = 0; i < module->globals.len; i++) {
        ws_str name = ws_trace_global_name(trace, i);
        ws_json_object(json, NULL);
        ws_json_u64(json, "index", i);
        if (name.len)
            ws_json_str(json, "name", name);
        ws_json_type(json, "type", module->globals.items[i].type);
        ws_json_bool(json, "mutable", module->globals.items[i].is_mutable);
        ws_json_value(json, "value", ws_trace_global(trace, i));
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

void ws_print_globals(ws_out *out, ws_trace *trace)
{
    const ws_module *module = ws_trace_module(trace)->module;
    if (!module->globals.len)
        return;
    ws_print_heading(out, "Globals");
    ws_grid grid = {0};
    ws_buf text = {0};
    ws_grid_column(&grid, "index", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "type", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "value", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "name", WS_COLUMN_TEXT);
    for (uint32_t i = 0; i < module->globals.len; i++) {
        ws_value value = ws_trace_global(trace, i);
        ws_str name = ws_trace_global_name(trace, i);
        ws_grid_cell(&grid, WS_DIM, "%u", i);
        text.len = 0;
        ws_type_print(&text, value.type);
        ws_grid_cell(&grid, WS_PLAIN, "%s%s", module->globals.items[i].is_mutable ? "mut " : "",
                     ws_buf_text(&text));
        text.len = 0;
        ws_put_value(&text, value);
        ws_grid_cell(&grid, WS_PLAIN, "%s", ws_buf_text(&text));
        ws_grid_cell(&grid, WS_PLAIN, "%.*s", WS_STR_ARGS(name));
    }
    ws_grid_print(&grid, out);
    ws_buf_free(&text);
}

void ws_print_dump(ws_out *out, uint64_t address, ws_bytes bytes)
{
    for (size_t at = 0; at < bytes.len && ws_out_drain(out); at += DUMP_WIDTH) {
        const uint8_t *line = bytes.data + at;
        size_t len = WS_MIN(bytes.len - at, DUMP_WIDTH);
        ws_print(out, WS_DIM, "  0x%08" PRIx64 " ", address + at);
        for (size_t i = 0; i < len; i++)
            ws_buf_printf(&out->buf, " %02x", line[i]);
        ws_buf_printf(&out->buf, "%*s", (int)(3 * (DUMP_WIDTH - len) + 2), "");
        for (size_t i = 0; i < len; i++)
            ws_buf_put_u8(&out->buf, line[i] >= ' ' && line[i] <= '~' ? line[i] : '.');
        ws_buf_put_u8(&out->buf, '\n');
    }
}
