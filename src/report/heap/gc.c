/* The parts of the reports that only a heap with a collector has, and `export --format rtrace`. */
#include "report/export.h"
#include "report/grid.h"
#include "report/heap/parts.h"

enum { TAGS = 3, SIZE_WORD = 4 };

static const char *const tags[] = {"used", "free", "used, left free", "free, left free"};
/* The two swap meanings with each cycle. */
static const char *const colours[] = {"black/white", "white/black", "gray", "pinned"};

static double in_ms(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e6;
}

static ws_short_text time_text(uint64_t nanoseconds)
{
    return ws_amount(nanoseconds, WS_UNIT_TIME);
}

/* The allocator keeps a link of its own in that word of a free chunk. */
static bool has_colour(const ws_finding *f)
{
    return f->detail[WS_DETAIL_CLASS] != WS_UNMANAGED && f->freed == WS_NONE &&
           !(f->detail[WS_DETAIL_SIZE_WORD] & 1);
}

static uint64_t chunk_bytes(const ws_finding *f)
{
    return (uint64_t)(f->detail[WS_DETAIL_SIZE_WORD] & ~(uint32_t)TAGS) + SIZE_WORD;
}

void ws_print_block_header(ws_out *out, const ws_finding *f)
{
    if (!f->class_name)
        return;
    ws_print(out, WS_CYAN, "  header: ");
    ws_print(out, WS_PLAIN, "%s, %s", ws_quantity(chunk_bytes(f), "bytes").text,
             tags[f->detail[WS_DETAIL_SIZE_WORD] & TAGS]);
    if (has_colour(f))
        ws_print(out, WS_PLAIN, ", %s", colours[f->detail[WS_DETAIL_COLOUR] & TAGS]);
    if (f->has_block)
        ws_print(out, WS_PLAIN, "; %s", f->class_name);
    if (f->detail[WS_DETAIL_CLASS] != WS_UNMANAGED)
        ws_print(out, WS_PLAIN, " (id %u)", f->detail[WS_DETAIL_CLASS]);
    if (f->has_block)
        ws_print(out, WS_PLAIN, ", payload of %s", ws_quantity(f->block_size, "bytes").text);
    ws_buf_put_u8(&out->buf, '\n');
}

void ws_json_block_header(ws_json *json, const ws_finding *f)
{
    if (!f->class_name)
        return;
    ws_json_object(json, "header");
    ws_json_u64(json, "size", chunk_bytes(f));
    ws_json_text(json, "tags", tags[f->detail[WS_DETAIL_SIZE_WORD] & TAGS]);
    if (has_colour(f))
        ws_json_text(json, "color", colours[f->detail[WS_DETAIL_COLOUR] & TAGS]);
    if (f->detail[WS_DETAIL_CLASS] != WS_UNMANAGED)
        ws_json_u64(json, "class_id", f->detail[WS_DETAIL_CLASS]);
    if (f->has_block) {
        ws_json_text(json, "class", f->class_name);
        ws_json_u64(json, "payload_bytes", f->block_size);
    }
    ws_json_object_end(json);
}

void ws_print_classes(const ws_report *report, size_t rows)
{
    const ws_heap *heap = report->analysis->results;
    if (!heap->gc.classes.len)
        return;
    ws_print_heading(report->out, heap->collected ? "By type" : "By class");
    ws_grid grid = {0};
    ws_grid_column(&grid, "live", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "blocks", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "allocated", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "calls", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, heap->collected ? "type" : "class", WS_COLUMN_TEXT);
    for (size_t i = 0; i < WS_MIN(rows, heap->gc.classes.len); i++) {
        const ws_heap_class *c = &heap->gc.classes.items[i];
        ws_grid_cell(&grid, WS_PLAIN, "%s",
                     heap->allocations_only ? "" : ws_amount(c->live_bytes, WS_UNIT_BYTES).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s",
                     heap->allocations_only ? "" : ws_amount(c->live_blocks, NULL).text);
        ws_grid_cell(&grid, WS_DIM, "%s",
                     heap->walked ? "" : ws_amount(c->bytes, WS_UNIT_BYTES).text);
        ws_grid_cell(&grid, WS_DIM, "%s", heap->walked ? "" : ws_amount(c->allocations, NULL).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s", c->name);
    }
    ws_grid_print(&grid, report->out);
}

void ws_print_collector(const ws_report *report)
{
    const ws_gc *gc = &((const ws_heap *)report->analysis->results)->gc;
    ws_pause_summary s = ws_summarize_pauses(gc);
    if (s.count)
        ws_print_note(report->out, WS_PLAIN,
                      "Collector: ", "%s; %s, %s in all: median %s, 90%% %s, 99%% %s, longest %s",
                      ws_quantity(gc->collections, "collections").text,
                      ws_quantity(s.count, "pauses").text, time_text(s.total).text,
                      time_text(s.median).text, time_text(s.p90).text, time_text(s.p99).text,
                      time_text(s.longest).text);
    else if (gc->present)
        ws_print_note(report->out, WS_PLAIN, "Collector: ", "%s",
                      ws_quantity(gc->collections, "collections").text);
}

void ws_print_longest_pause(const ws_report *report)
{
    ws_pause_summary s = ws_summarize_pauses(&((const ws_heap *)report->analysis->results)->gc);
    if (s.longest_stack == WS_NONE)
        return;
    ws_print_heading(report->out, "The longest pause: %s", time_text(s.longest).text);
    ws_print_stack(report->out, &report->analysis->profile, s.longest_stack);
}

static void json_classes(const ws_heap *heap, ws_json *json)
{
    ws_json_array(json, "classes");
    WS_EACH (c, &heap->gc.classes) {
        ws_json_object(json, NULL);
        ws_json_text(json, "name", c->name);
        if (c->id != WS_UNMANAGED)
            ws_json_u64(json, "id", c->id);
        if (!heap->walked) {
            ws_json_u64(json, "allocations", c->allocations);
            ws_json_u64(json, "bytes", c->bytes);
        }
        if (!heap->allocations_only) {
            ws_json_u64(json, "live_blocks", c->live_blocks);
            ws_json_u64(json, "live_bytes", c->live_bytes);
        }
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

void ws_json_gc(const ws_report *report, ws_json *json)
{
    const ws_heap *heap = report->analysis->results;
    if (heap->gc.classes.len)
        json_classes(heap, json);
    if (!heap->gc.present)
        return;
    ws_pause_summary s = ws_summarize_pauses(&heap->gc);
    ws_json_object(json, "gc");
    ws_json_u64(json, "collections", heap->gc.collections);
    ws_json_u64(json, "pauses", s.count);
    ws_json_bool(json, "pauses_seen", heap->gc.pauses_seen);
    ws_json_double(json, "longest_pause_ms", in_ms(s.longest));
    ws_json_double(json, "total_pause_ms", in_ms(s.total));
    ws_json_double(json, "median_pause_ms", in_ms(s.median));
    ws_json_double(json, "p90_pause_ms", in_ms(s.p90));
    ws_json_double(json, "p99_pause_ms", in_ms(s.p99));
    ws_json_stack(json, "longest_pause_stack", &report->analysis->profile, s.longest_stack);
    ws_json_object_end(json);
}

static void write_row(ws_json *json, uint64_t time, uint64_t total, uint64_t pause)
{
    ws_json_array(json, NULL);
    ws_json_double(json, NULL, in_ms(time));
    ws_json_u64(json, NULL, total);
    ws_json_double(json, NULL, in_ms(pause));
    ws_json_array_end(json);
}

/* As in Rtrace, a step has a row for each of its ends, and a full collection for its end only. */
static bool write_rows(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    if (!ws_analysis_build(analysis, err))
        return false;
    const ws_gc *gc = &((const ws_heap *)analysis->results)->gc;
    if (!gc->present)
        return ws_fail(
            err,
            "the recording has no garbage collection pauses; recording them needs an "
            "AssemblyScript module built with --debug and without -O, or with --use ASC_RTRACE=1");
    uint64_t first = UINT64_MAX;
    WS_EACH (pause, &gc->pauses)
        first = WS_MIN(first, pause->full ? pause->end : pause->start);
    ws_json json = {&out->buf};
    ws_json_array(&json, NULL);
    WS_EACH (pause, &gc->pauses) {
        if (!pause->full)
            write_row(&json, pause->start - first, pause->bytes_before, 0);
        write_row(&json, pause->end - first, pause->bytes_after, pause->end - pause->start);
        ws_out_drain(out);
    }
    ws_json_array_end(&json);
    ws_json_newline(&json);
    return true;
}

const ws_export_format ws_format_rtrace = {
    .name = "rtrace",
    .summary = "AssemblyScript's collector, as Rtrace's [time, total, pause] rows",
    .tool = "heap",
    .write = write_rows,
    .pattern = "^\\[(\\[[-+.e0-9]+,[-+.e0-9]+,[-+.e0-9]+\\]|\\]\n$)",
    .shareable = true,
};
