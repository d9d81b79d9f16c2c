/* The allocation stacks that weigh most, as tables and as JSON. */
#include "report/heap/parts.h"
#include "report/sections.h"
#include "symbols/abbreviate.h"

enum { CALLERS_SHOWN = 3, NAME_WIDTH = 40, JSON_SITES = 200 };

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

/* The program's own innermost frame. A line below has the library function that it called, which
 * may be all that tells two rows apart, and its callers. */
static void grid_stack(ws_grid *grid, ws_profile *profile, uint32_t stack)
{
    ws_stack_frames frames = {0};
    size_t own =
        ws_finding_frames(profile, &(ws_finding){.kind = WS_LEAK, .allocated = stack}, &frames);
    const ws_source_frame *frame = own < frames.len ? &frames.items[own].source : NULL;
    ws_grid_name(grid, WS_PLAIN, "", frame ? frame->function : "[unknown]", "");
    ws_grid_place(grid, frame && frame->at.file ? ws_short_path(frame->at.file) : NULL,
                  frame ? frame->at.line : 0);
    ws_buf callers = {0};
    if (own) {
        ws_buf_put_text(&callers, "through ");
        ws_name_abbreviate(&callers, ws_str_of(frames.items[own - 1].source.function), NAME_WIDTH);
        ws_buf_put_text(&callers, own + 1 < frames.len ? ";" : "");
    }
    for (size_t i = own + 1; i < frames.len && i <= own + CALLERS_SHOWN; i++) {
        ws_buf_put_text(&callers, callers.len ? " < " : "< ");
        ws_name_abbreviate(&callers, ws_str_of(frames.items[i].source.function), NAME_WIDTH);
    }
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
                                            heap->from_mark, heap->to_mark,
                                            ws_amount(bytes, WS_UNIT_BYTES).text)
                                : ws_format("Allocated after '%s', and still live: %s",
                                            heap->from_mark, ws_amount(bytes, WS_UNIT_BYTES).text);
    if (bytes)
        print_ranking(report, BETWEEN, title, rows);
    else
        ws_print_heading(report->out, "%s", title);
    free(title);
}

static void json_sites(const ws_report *report, ws_json *json, const char *key, unsigned metric)
{
    ranking all = rank(report->analysis->results, metric);
    size_t rows = report->analysis->options->top.given ? report->top : JSON_SITES;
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

void ws_json_heap_sites(const ws_report *report, ws_json *json, const char *key,
                        ws_heap_metric metric)
{
    json_sites(report, json, key, metric);
}

void ws_json_between_marks(const ws_report *report, ws_json *json, const char *key)
{
    json_sites(report, json, key, BETWEEN);
}
