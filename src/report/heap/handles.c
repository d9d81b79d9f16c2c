/* The resource handles that a component never dropped. */
#include "report/heap/parts.h"
#include "report/sections.h"

void ws_print_handles(const ws_report *report, size_t rows)
{
    const ws_heap *heap = report->analysis->results;
    if (!heap->handles.len)
        return;
    ws_print_heading(report->out, "Resource handles that were never dropped");
    ws_grid grid = {0};
    ws_grid_column(&grid, "open", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "of", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "resource", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "obtained in", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "at", WS_COLUMN_PATH);
    ws_stack_frames frames = {0};
    for (size_t i = 0; i < WS_MIN(rows, heap->handles.len); i++) {
        const ws_handle_site *site = &heap->handles.items[i];
        frames.len = 0;
        size_t at =
            ws_finding_frames(&report->analysis->profile,
                              &(ws_finding){.kind = WS_LEAK, .allocated = site->stack}, &frames);
        ws_source_frame own =
            at < frames.len ? frames.items[at].source : (ws_source_frame){"[unknown]"};
        ws_grid_cell(&grid, WS_PLAIN, "%s", ws_amount(site->open, NULL).text);
        ws_grid_cell(&grid, WS_DIM, "%s", ws_amount(site->opened, NULL).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s", site->resource);
        ws_grid_name(&grid, WS_PLAIN, "", own.function, "");
        ws_grid_place(&grid, own.at.file ? ws_short_path(own.at.file) : NULL, own.at.line);
    }
    if (heap->handles.len > rows)
        ws_grid_remark(&grid, "... and %zu more places", heap->handles.len - rows);
    ws_grid_print(&grid, report->out);
    WS_FREE(&frames);
}

void ws_json_handles(const ws_report *report, ws_json *json)
{
    const ws_heap *heap = report->analysis->results;
    if (!heap->has_handles)
        return;
    ws_json_array(json, "handles");
    WS_EACH (site, &heap->handles) {
        ws_json_object(json, NULL);
        ws_json_text(json, "resource", site->resource);
        ws_json_u64(json, "open", site->open);
        ws_json_u64(json, "opened", site->opened);
        ws_json_stack(json, "stack", &report->analysis->profile, site->stack);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}
