/* The report of `heap`. */
#include "report/heap/parts.h"
#include "report/sections.h"

enum { SUMMARY_ROWS = 4, CHART_COLUMNS = 60, CHART_ROWS = 8, CHART_MARGIN = 12 };

static ws_short_text size_text(uint64_t bytes)
{
    return ws_amount(bytes, WS_UNIT_BYTES);
}

void ws_print_heap_totals(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    if (heap->walked) {
        ws_print_note(report->out, WS_PLAIN, "Heap: ", "%s in %s at the end (%s)",
                      size_text(heap->live_bytes).text,
                      ws_quantity(heap->live_blocks, "blocks").text, heap->allocators.items[0]);
        return;
    }
    if (heap->allocations_only) {
        ws_print_note(report->out, WS_PLAIN, "Heap: ", "%s of %s in all; frees are not seen (%s)",
                      ws_quantity(heap->allocations, "allocations").text,
                      size_text(heap->bytes).text, heap->allocators.items[0]);
        return;
    }
    ws_print_note(
        report->out, WS_PLAIN, "Heap: ", "%s, %s and %s; peak %s; %s in %s live at the end (%s)",
        ws_quantity(heap->allocations, "allocations").text,
        ws_quantity(heap->resizes, "resizes").text, ws_quantity(heap->frees, "frees").text,
        size_text(heap->peak_bytes).text, size_text(heap->live_bytes).text,
        ws_quantity(heap->live_blocks, "blocks").text, heap->allocators.items[0]);
}

void ws_print_entries(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    if (!report->analysis->options->module)
        return;
    WS_EACH (entry, &heap->entries)
        ws_print_note(report->out, WS_PLAIN,
                      "  Allocator: ", "func[%u] of %s is its %s, found by %s", entry->func,
                      entry->module, entry->role, entry->evidence);
    ws_print(report->out, WS_PLAIN, "\n");
}

static const struct {
    const char *name, *text;
} causes[] = {
    [WS_GROWTH_NONE] = {"none", ""},
    [WS_GROWTH_LIVE] = {"live", ", mostly for live data"},
    [WS_GROWTH_PEAK] = {"peak",
                        ", mostly for a past peak: that data is freed, but a memory never shrinks"},
    [WS_GROWTH_WASTE] = {"waste", ", mostly for the allocator's waste (overhead, fragmentation and "
                                  "reserve) or for memory taken without the allocator"},
};

static void print_overview(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    if (heap->watched)
        ws_print_heap_totals(report);
    if (heap->growths.len)
        ws_print_note(report->out, WS_PLAIN, "Memory: ", "grew from %s to %s in %s%s",
                      size_text(heap->first_memory_bytes).text, size_text(heap->memory_bytes).text,
                      ws_quantity(heap->growths.len, "steps").text, causes[heap->cause].text);
    else if (heap->timeline.len && heap->memory_bytes)
        ws_print_note(report->out, WS_PLAIN, "Memory: ", "stayed at %s",
                      size_text(heap->memory_bytes).text);
    ws_print_collector(report);
    if (heap->failures)
        ws_print_note(
            report->out, WS_RED, "Out of memory: ", "the allocator refused %s, the first for %s",
            ws_quantity(heap->failures, "requests").text, size_text(heap->failed_bytes).text);
}

static void print_timeline(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    if (heap->timeline.len < 2 || !heap->memory_bytes || !WS_LAST(&heap->timeline).time)
        return;
    uint64_t start = heap->timeline.items[0].time, span = WS_LAST(&heap->timeline).time - start;
    size_t width = report->out->width;
    size_t columns = width ? WS_MIN(width - CHART_MARGIN, CHART_COLUMNS) : CHART_COLUMNS;
    uint64_t live[CHART_COLUMNS], memory[CHART_COLUMNS];
    const ws_heap_point *point = heap->timeline.items, *last = &WS_LAST(&heap->timeline);
    for (size_t column = 0; column < columns; column++) {
        live[column] = point->live_bytes;
        while (point < last && (point[1].time - start) / (span / columns + 1) <= column) {
            point++;
            live[column] = WS_MAX(live[column], point->most_bytes);
        }
        memory[column] = point->memory_bytes;
    }
    ws_print_heading(report->out, "%s (.) over %s",
                     heap->watched && !heap->allocations_only ? "Live bytes (#) and memory size"
                                                              : "Memory size",
                     ws_amount(span, WS_UNIT_TIME).text);
    for (uint64_t row = CHART_ROWS; row > 0; row--) {
        uint64_t level =
            heap->memory_bytes / CHART_ROWS * row - heap->memory_bytes / CHART_ROWS / 2;
        char cells[CHART_COLUMNS + 1] = "";
        for (size_t i = 0; i < columns; i++)
            cells[i] = (char)(live[i] >= level ? '#' : memory[i] >= level ? '.' : ' ');
        ws_print(report->out, WS_PLAIN, "%10s |%s\n",
                 row % 4 ? "" : size_text(heap->memory_bytes / CHART_ROWS * row).text, cells);
    }
}

static void summary(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    print_overview(report);
    ws_print_classes(report, SUMMARY_ROWS);
    ws_print_handles(report, SUMMARY_ROWS);
    if (heap->walked)
        return;
    if (heap->allocations_only)
        ws_print_heap_sites(report, WS_METRIC_BYTES, "Allocated", SUMMARY_ROWS);
    else if (heap->from_mark)
        ws_print_between_marks(report, SUMMARY_ROWS);
    else if (heap->collected || heap->live_bytes >= heap->peak_bytes / 2)
        ws_print_heap_sites(report, WS_METRIC_LIVE, "Live at the end", SUMMARY_ROWS);
    else
        ws_print_heap_sites(report, WS_METRIC_PEAK, "Live at the peak", SUMMARY_ROWS);
}

static void sections(const ws_report *report)
{
    size_t rows = report->analysis->options->top.given ? report->top : 5;
    ws_print_entries(report);
    print_overview(report);
    ws_print_classes(report, 2 * rows);
    ws_print_handles(report, 2 * rows);
    if (((const ws_heap *)report->analysis->results)->walked)
        return;
    print_timeline(report);
    const ws_heap *heap = report->analysis->results;
    if (heap->collected)
        ws_print_heap_sites(report, WS_METRIC_BYTES, "Allocated", rows);
    if (!heap->allocations_only)
        ws_print_between_marks(report, rows);
    ws_print_heap_sites(report, WS_METRIC_PEAK, "Live at the peak", rows);
    ws_print_heap_sites(report, WS_METRIC_LIVE, "Live at the end", rows);
    ws_print_heap_sites(report, WS_METRIC_GROWTH,
                        heap->collected ? "Shares of the memory's growth" : "Made the memory grow",
                        rows);
    ws_print_heap_sites(report, WS_METRIC_SHORT_LIVED, "Freed before the next allocation", rows);
    ws_print_longest_pause(report);
}

static void json_time(ws_json *json, const ws_report *report, uint64_t time)
{
    uint64_t start = report->analysis->recording->start_time;
    ws_json_double(json, "time_ms", (double)(time - WS_MIN(time, start)) / 1e6);
}

static bool knows_history(const ws_heap *heap)
{
    return heap->watched && !heap->walked && !heap->allocations_only;
}

static void json_history(const ws_report *report, ws_json *json)
{
    const ws_heap *heap = report->analysis->results;
    ws_json_array(json, "timeline");
    WS_EACH (point, &heap->timeline) {
        ws_json_object(json, NULL);
        json_time(json, report, point->time);
        if (knows_history(heap))
            ws_json_u64(json, "live_bytes", point->live_bytes);
        ws_json_u64(json, "memory_bytes", point->memory_bytes);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_array(json, "growth");
    WS_EACH (growth, &heap->growths) {
        ws_json_object(json, NULL);
        json_time(json, report, growth->time);
        ws_json_u64(json, "from_bytes", growth->from_bytes);
        ws_json_u64(json, "to_bytes", growth->to_bytes);
        ws_json_stack(json, "stack", &report->analysis->profile, growth->stack);
        ws_json_object_end(json);
        ws_out_drain(report->out);
    }
    ws_json_array_end(json);
}

static void json_marks(const ws_report *report, ws_json *json)
{
    const ws_heap *heap = report->analysis->results;
    ws_json_array(json, "marks");
    WS_EACH (mark, &heap->marks) {
        ws_json_object(json, NULL);
        ws_json_text(json, "name", mark->name);
        json_time(json, report, mark->time);
        if (knows_history(heap))
            ws_json_u64(json, "live_bytes", mark->live_bytes);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    if (!knows_history(heap))
        return;
    ws_json_object(json, "between");
    ws_json_text(json, "from", heap->from_mark);
    ws_json_text(json, "to", heap->to_mark);
    ws_json_between_marks(report, json, "sites");
    ws_json_object_end(json);
}

static void json_entries(const ws_heap *heap, ws_json *json)
{
    ws_json_array(json, "allocator_entries");
    WS_EACH (entry, &heap->entries) {
        ws_json_object(json, NULL);
        ws_json_text(json, "module", entry->module);
        ws_json_u64(json, "index", entry->func);
        ws_json_text(json, "role", entry->role);
        ws_json_text(json, "parameters", entry->params);
        ws_json_text(json, "found_by", entry->evidence);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

void ws_json_heap(const ws_report *report, ws_json *json, bool brief)
{
    const ws_heap *heap = report->analysis->results;
    ws_json_gc(report, json);
    ws_json_handles(report, json);
    if (heap->walked) {
        ws_json_object(json, "heap");
        ws_json_u64(json, "live_blocks", heap->live_blocks);
        ws_json_u64(json, "live_bytes", heap->live_bytes);
        ws_json_u64(json, "memory_bytes", heap->memory_bytes);
        ws_json_object_end(json);
        ws_json_texts(json, "allocators", &heap->allocators);
    } else if (heap->allocations_only) {
        ws_json_object(json, "heap");
        ws_json_u64(json, "allocations", heap->allocations);
        ws_json_u64(json, "bytes", heap->bytes);
        if (heap->is_cut)
            ws_json_u64(json, "events_left_out", heap->events_left_out);
        ws_json_u64(json, "memory_bytes", heap->memory_bytes);
        ws_json_object_end(json);
        ws_json_texts(json, "allocators", &heap->allocators);
    } else if (heap->watched) {
        ws_json_object(json, "heap");
        ws_json_u64(json, "allocations", heap->allocations);
        ws_json_u64(json, "frees", heap->frees);
        ws_json_u64(json, "resizes", heap->resizes);
        ws_json_u64(json, "moves", heap->moves);
        ws_json_u64(json, "peak_bytes", heap->peak_bytes);
        ws_json_u64(json, "live_blocks", heap->live_blocks);
        ws_json_u64(json, "live_bytes", heap->live_bytes);
        ws_json_u64(json, "bytes", heap->bytes);
        ws_json_u64(json, "short_lived", heap->short_lived);
        ws_json_u64(json, "failures", heap->failures);
        if (heap->is_cut)
            ws_json_u64(json, "events_left_out", heap->events_left_out);
        ws_json_u64(json, "memory_bytes", heap->memory_bytes);
        ws_json_text(json, "growth_cause", causes[heap->cause].name);
        ws_json_object_end(json);
        ws_json_texts(json, "allocators", &heap->allocators);
        json_entries(heap, json);
        ws_json_heap_sites(report, json, "live_sites", WS_METRIC_LIVE);
    }
    if (heap->from_mark)
        json_marks(report, json);
    if (brief)
        return;
    ws_json_heap_sites(report, json, "sites", WS_METRIC_BYTES);
    json_history(report, json);
}

static void write_json(const ws_report *report, ws_json *json)
{
    ws_json_heap(report, json, false);
}

const ws_reporter ws_heap_reporter = {.sections = sections, .summary = summary, .json = write_json};
