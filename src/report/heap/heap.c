/* The report of `heap`. */
#include "report/heap/parts.h"
#include "report/sections.h"

enum { CALLERS_SHOWN = 3, SUMMARY_ROWS = 4, CHART_COLUMNS = 60, CHART_ROWS = 8, JSON_SITES = 200 };

/* A metric, or this for the bytes between the marks. */
enum { BETWEEN = WS_HEAP_METRICS };

typedef struct ranked {
    uint64_t weight;
    const ws_heap_site *site;
} ranked;
typedef WS_VEC(ranked) ranking;

static int compare_ranked(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    return a->weight != b->weight ? WS_ORDER(b->weight, a->weight) : WS_ORDER(a->site, b->site);
}

static ranking rank(const ws_heap *heap, unsigned metric)
{
    ranking all = {0};
    WS_EACH (site, &heap->sites) {
        uint64_t weight = metric == BETWEEN ? site->between_bytes : site->weights[metric];
        if (weight)
            WS_PUSH(&all, (ranked){weight, site});
    }
    WS_SORT(&all, compare_ranked);
    return all;
}

static ws_short_text size_text(uint64_t bytes)
{
    return ws_amount(bytes, WS_UNIT_BYTES);
}

/* The program's own innermost frame, with its callers on a line below. */
static void grid_stack(ws_grid *grid, ws_profile *profile, uint32_t stack)
{
    ws_stack_frames frames = {0};
    size_t own =
        ws_finding_frames(profile, &(ws_finding){.kind = WS_LEAK, .allocated = stack}, &frames);
    const ws_source_frame *frame = own < frames.len ? &frames.items[own].source : NULL;
    ws_grid_cell(grid, WS_PLAIN, "%s", frame ? frame->function : "[unknown]");
    ws_grid_place(grid, frame ? frame->at.file : NULL, frame ? frame->at.line : 0);
    ws_buf callers = {0};
    for (size_t i = own + 1; i < frames.len && i <= own + CALLERS_SHOWN; i++)
        ws_buf_printf(&callers, "%s< %s", callers.len ? " " : "", frames.items[i].source.function);
    if (callers.len)
        ws_grid_remark(grid, "%s", ws_buf_text(&callers));
    ws_buf_free(&callers);
    WS_FREE(&frames);
}

static void print_ranking(const ws_report *report, unsigned metric, const char *title, size_t rows)
{
    ranking all = rank(report->analysis->results, metric);
    if (!all.len)
        return;
    uint64_t total = 0;
    WS_EACH (row, &all)
        total += row->weight;
    bool counts = metric == WS_METRIC_SHORT_LIVED;
    ws_print_heading(report->out, "%s", title);
    ws_grid grid = {0};
    ws_grid_column(&grid, counts ? "blocks" : "bytes", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "%", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, metric == WS_METRIC_LIVE || metric == BETWEEN ? "blocks" : "calls",
                   WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "allocated in", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "at", WS_COLUMN_PATH);
    for (const ranked *row = all.items; row < all.items + WS_MIN(rows, all.len); row++) {
        uint64_t blocks = metric == BETWEEN          ? row->site->between_blocks
                          : metric == WS_METRIC_LIVE ? row->site->weights[WS_METRIC_LIVE_BLOCKS]
                                                     : row->site->weights[WS_METRIC_ALLOCATIONS];
        ws_grid_cell(&grid, WS_PLAIN, "%s",
                     ws_amount(row->weight, counts ? NULL : WS_UNIT_BYTES).text);
        ws_grid_cell(&grid, WS_DIM, "%s", ws_percent(row->weight, total).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s", ws_amount(blocks, NULL).text);
        grid_stack(&grid, &report->analysis->profile, row->site->stack);
    }
    ws_grid_print(&grid, report->out);
    WS_FREE(&all);
}

void ws_print_heap_sites(const ws_report *report, ws_heap_metric metric, const char *title,
                         size_t rows)
{
    print_ranking(report, metric, title, rows);
}

void ws_print_between_marks(const ws_report *report, size_t rows)
{
    const ws_heap *heap = report->analysis->results;
    if (!heap->from_mark)
        return;
    uint64_t bytes = 0;
    WS_EACH (site, &heap->sites)
        bytes += site->between_bytes;
    char *title = heap->to_mark ? ws_format("Allocated between '%s' and '%s', and still live: %s",
                                            heap->from_mark, heap->to_mark, size_text(bytes).text)
                                : ws_format("Allocated after '%s', and still live: %s",
                                            heap->from_mark, size_text(bytes).text);
    if (bytes)
        print_ranking(report, BETWEEN, title, rows);
    else
        ws_print_heading(report->out, "%s", title);
    free(title);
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
    ws_print_note(
        report->out, WS_PLAIN, "Heap: ", "%s, %s and %s; peak %s; %s in %s live at the end (%s)",
        ws_quantity(heap->allocations, "allocations").text,
        ws_quantity(heap->resizes, "resizes").text, ws_quantity(heap->frees, "frees").text,
        size_text(heap->peak_bytes).text, size_text(heap->live_bytes).text,
        ws_quantity(heap->live_blocks, "blocks").text, heap->allocators.items[0]);
}

static const struct {
    const char *name, *text;
} causes[] = {
    [WS_GROWTH_NONE] = {"none", ""},
    [WS_GROWTH_LIVE] = {"live", ", mostly for live data"},
    [WS_GROWTH_PEAK] = {"peak",
                        ", mostly for a past peak: that data is freed, but a memory never shrinks"},
    [WS_GROWTH_WASTE] = {"waste", ", mostly for the allocator's waste (overhead, fragmentation and "
                                  "room ahead) or for memory taken past it"},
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
    else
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
    if (heap->timeline.len < 2 || !heap->memory_bytes)
        return;
    uint64_t start = heap->timeline.items[0].time, span = WS_LAST(&heap->timeline).time - start;
    uint64_t live[CHART_COLUMNS], memory[CHART_COLUMNS];
    const ws_heap_point *point = heap->timeline.items, *last = &WS_LAST(&heap->timeline);
    for (size_t column = 0; column < CHART_COLUMNS; column++) {
        live[column] = point->live_bytes;
        while (point < last && (point[1].time - start) / (span / CHART_COLUMNS + 1) <= column) {
            point++;
            live[column] = WS_MAX(live[column], point->most_bytes);
        }
        memory[column] = point->memory_bytes;
    }
    ws_print_heading(report->out, "Live bytes (#) and memory size (.) over %s",
                     ws_amount(span, WS_UNIT_TIME).text);
    for (uint64_t row = CHART_ROWS; row > 0; row--) {
        uint64_t level =
            heap->memory_bytes / CHART_ROWS * row - heap->memory_bytes / CHART_ROWS / 2;
        char cells[CHART_COLUMNS + 1] = "";
        for (size_t i = 0; i < CHART_COLUMNS; i++)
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
    if (heap->walked)
        return;
    if (heap->from_mark)
        ws_print_between_marks(report, SUMMARY_ROWS);
    else if (heap->live_bytes >= heap->peak_bytes / 2)
        print_ranking(report, WS_METRIC_LIVE, "Live at the end", SUMMARY_ROWS);
    else
        print_ranking(report, WS_METRIC_PEAK, "Live at the peak", SUMMARY_ROWS);
}

static void sections(const ws_report *report)
{
    size_t rows = ws_settings_has(report->analysis->settings, "top") ? report->top : 5;
    print_overview(report);
    ws_print_classes(report, 2 * rows);
    if (((const ws_heap *)report->analysis->results)->walked)
        return;
    print_timeline(report);
    ws_print_between_marks(report, rows);
    print_ranking(report, WS_METRIC_PEAK, "Live at the peak", rows);
    print_ranking(report, WS_METRIC_LIVE, "Live at the end", rows);
    print_ranking(report, WS_METRIC_GROWTH, "Made the memory grow", rows);
    print_ranking(report, WS_METRIC_SHORT_LIVED, "Freed before the next allocation", rows);
    ws_print_longest_pause(report);
}

static void json_sites(const ws_report *report, ws_json *json, const char *key, unsigned metric)
{
    ranking all = rank(report->analysis->results, metric);
    size_t rows = ws_settings_has(report->analysis->settings, "top") ? report->top : JSON_SITES;
    static const char *const keys[WS_HEAP_METRICS] = {"bytes",       "allocations", "peak_bytes",
                                                      "live_bytes",  "live_blocks", "short_lived",
                                                      "growth_bytes"};
    ws_json_array(json, key);
    for (size_t i = 0; i < WS_MIN(rows, all.len); i++) {
        const ws_heap_site *site = all.items[i].site;
        ws_json_object(json, NULL);
        if (metric == BETWEEN) {
            ws_json_u64(json, "live_bytes", site->between_bytes);
            ws_json_u64(json, "live_blocks", site->between_blocks);
        }
        for (size_t m = 0; m < WS_HEAP_METRICS && metric != BETWEEN; m++)
            ws_json_u64(json, keys[m], site->weights[m]);
        ws_json_stack(json, "stack", &report->analysis->profile, site->stack);
        ws_json_object_end(json);
        ws_out_drain(report->out);
    }
    ws_json_array_end(json);
    WS_FREE(&all);
}

static void json_time(ws_json *json, const ws_report *report, uint64_t time)
{
    uint64_t start = report->analysis->recording->start_time;
    ws_json_double(json, "time_ms", (double)(time - WS_MIN(time, start)) / 1e6);
}

static void json_history(const ws_report *report, ws_json *json)
{
    const ws_heap *heap = report->analysis->results;
    ws_json_array(json, "timeline");
    WS_EACH (point, &heap->timeline) {
        ws_json_object(json, NULL);
        json_time(json, report, point->time);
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
        ws_json_u64(json, "live_bytes", mark->live_bytes);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_object(json, "between");
    ws_json_text(json, "from", heap->from_mark);
    ws_json_text(json, "to", heap->to_mark);
    json_sites(report, json, "sites", BETWEEN);
    ws_json_object_end(json);
}

void ws_json_heap(const ws_report *report, ws_json *json, bool brief)
{
    const ws_heap *heap = report->analysis->results;
    ws_json_gc(report, json);
    if (heap->walked) {
        ws_json_object(json, "heap");
        ws_json_u64(json, "live_blocks", heap->live_blocks);
        ws_json_u64(json, "live_bytes", heap->live_bytes);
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
        ws_json_u64(json, "memory_bytes", heap->memory_bytes);
        ws_json_text(json, "growth_cause", causes[heap->cause].name);
        ws_json_object_end(json);
        ws_json_texts(json, "allocators", &heap->allocators);
        json_sites(report, json, "live_sites", WS_METRIC_LIVE);
    }
    if (heap->from_mark)
        json_marks(report, json);
    if (brief)
        return;
    json_sites(report, json, "sites", WS_METRIC_BYTES);
    json_history(report, json);
}

static void write_json(const ws_report *report, ws_json *json)
{
    ws_json_heap(report, json, false);
}

const ws_reporter ws_reporter_heap = {
    .tool = "heap", .sections = sections, .summary = summary, .json = write_json};
