/* The allocation stacks that weigh most, as tables and as JSON. */
#include "analysis/model/callers.h"
#include "base/file.h"
#include "report/heap/parts.h"
#include "report/sections.h"
#include "symbols/abbreviate.h"

enum { CALLERS_SHOWN = 3, NAME_WIDTH = 40, JSON_SITES = 200 };

/* A metric, or one of these: the bytes between the marks, and those that only JavaScript has. */
enum { BETWEEN = WS_HEAP_METRICS, HELD };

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
        uint64_t weight = metric == BETWEEN ? site->between_bytes
                          : metric == HELD  ? site->held_bytes
                                            : site->weights[metric];
        if (weight)
            WS_PUSH(&all, (ranked){weight, site});
    }
    WS_SORT(&all, compare_ranked);
    return all;
}

/* What a table shows of a stack: the program's own innermost frame, and on a line below the library
 * function that it called and its nearest callers. Sites that differ in nothing else share a row.
 */
typedef struct row {
    ws_source_frame own;
    const char *callers;
    uint64_t weight, blocks;
    size_t order;
    bool growing;
} row;

typedef struct table {
    WS_VEC(row) rows;
    ws_interner labels;
    ws_stack_frames frames;
    ws_buf label;
} table;

/* embind enters each method through a function that has no name. */
static ws_str outermost_name(const ws_stack_frames *frames, size_t entered)
{
    ws_str name = ws_str_of(frames->items[entered].source.function);
    bool unnamed = ws_str_starts(name, "func[");
    for (size_t i = entered; unnamed && i > 0 && !frames->items[i - 1].host; i--)
        if (frames->items[i - 1].inferred)
            return ws_str_of(frames->items[i - 1].source.function);
    return name;
}

static void put_callers(ws_buf *text, const ws_stack_frames *frames, size_t own)
{
    if (own) {
        /* From JavaScript: the function that it called, and the one at which that entered wasm. */
        size_t entered = own - 1;
        while (entered && frames->items[entered].host)
            entered--;
        ws_buf_put_text(text, "through ");
        if (entered < own - 1 && !frames->items[entered].host) {
            ws_name_abbreviate(text, outermost_name(frames, entered), NAME_WIDTH);
            ws_buf_put_text(text, " < ");
        }
        ws_name_abbreviate(text, ws_str_of(frames->items[own - 1].source.function), NAME_WIDTH);
        const ws_source_line *at = &frames->items[own - 1].source.at;
        if (frames->items[own - 1].host && at->file)
            ws_buf_printf(text, " (%s:%u)", ws_path_base(at->file), at->line);
        ws_buf_put_text(text, own + 1 < frames->len ? "; " : "");
    }
    for (size_t i = own + 1; i < frames->len && i <= own + CALLERS_SHOWN; i++) {
        ws_buf_put_text(text, i > own + 1 ? " < " : "< ");
        ws_name_abbreviate(text, ws_str_of(frames->items[i].source.function), NAME_WIDTH);
    }
}

static row *row_of(table *t, ws_profile *profile, uint32_t stack)
{
    t->frames.len = t->label.len = 0;
    ws_profile_stack_frames(profile, stack, &t->frames);
    size_t at = ws_shown_frame(profile, &t->frames);
    ws_source_frame own =
        at < t->frames.len ? t->frames.items[at].source : (ws_source_frame){"[unknown]"};
    ws_buf_printf(&t->label, "%s %s:%u\n", own.function, own.at.file ? own.at.file : "",
                  own.at.line);
    size_t callers = t->label.len;
    put_callers(&t->label, &t->frames, at);
    uint32_t id = ws_intern(&t->labels, ws_str_of(ws_buf_text(&t->label)));
    if (id == t->rows.len)
        WS_PUSH(&t->rows, (row){own, t->labels.strings.items[id].data + callers, .order = id});
    return &t->rows.items[id];
}

static int compare_rows(const void *left, const void *right)
{
    const row *a = left, *b = right;
    return a->weight != b->weight ? WS_ORDER(b->weight, a->weight) : WS_ORDER(a->order, b->order);
}

static uint64_t fill_table(table *t, ws_analysis *analysis, unsigned metric)
{
    ranking all = rank(analysis->results, metric);
    uint64_t total = 0;
    WS_EACH (each, &all) {
        const ws_heap_site *site = each->site;
        row *found = row_of(t, &analysis->profile, site->stack);
        found->weight += each->weight;
        found->blocks += metric == BETWEEN          ? site->between_blocks
                         : metric == HELD           ? site->held_blocks
                         : metric == WS_METRIC_LIVE ? site->weights[WS_METRIC_LIVE_BLOCKS]
                                                    : site->weights[WS_METRIC_ALLOCATIONS];
        found->growing |= site->growing;
        total += each->weight;
    }
    WS_SORT(&t->rows, compare_rows);
    WS_FREE(&all);
    return total;
}

static void print_ranking(const ws_report *report, unsigned metric, const char *title, size_t rows)
{
    table t = {0};
    uint64_t total = fill_table(&t, report->analysis, metric);
    if (!t.rows.len)
        return;
    bool counts = metric == WS_METRIC_SHORT_LIVED;
    const ws_heap *heap = report->analysis->results;
    bool has_blocks = heap->watched;
    bool has_trend = metric == HELD || (metric == WS_METRIC_LIVE && heap->has_callers);
    ws_print_heading(report->out, "%s", title);
    ws_grid grid = {0};
    ws_grid_column(&grid, counts ? "blocks" : "bytes", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "%", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, metric == WS_METRIC_LIVE || metric >= BETWEEN ? "blocks" : "calls",
                   WS_COLUMN_NUMBER);
    if (has_trend)
        ws_grid_column(&grid, "trend", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "allocated in", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "at", WS_COLUMN_PATH);
    for (const row *r = t.rows.items; r < t.rows.items + WS_MIN(rows, t.rows.len); r++) {
        ws_grid_cell(&grid, WS_PLAIN, "%s",
                     ws_amount(r->weight, counts ? NULL : WS_UNIT_BYTES).text);
        ws_grid_cell(&grid, WS_DIM, "%s", ws_percent(r->weight, total).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s", has_blocks ? ws_amount(r->blocks, NULL).text : "");
        if (has_trend)
            ws_grid_cell(&grid, r->growing ? WS_YELLOW : WS_DIM, r->growing ? "growing" : "level");
        ws_grid_name(&grid, WS_PLAIN, "", r->own.function, "");
        ws_grid_place(&grid, r->own.at.file ? ws_short_path(r->own.at.file) : NULL, r->own.at.line);
        if (r->callers[0])
            ws_grid_remark(&grid, "%s", r->callers);
    }
    ws_grid_print(&grid, report->out);
    WS_FREE(&t.rows);
    WS_FREE(&t.frames);
    ws_interner_free(&t.labels);
    ws_buf_free(&t.label);
}

void ws_print_heap_sites(const ws_report *report, ws_heap_metric metric, const char *title,
                         size_t rows)
{
    print_ranking(report, metric, title, rows);
}

void ws_print_between_marks(const ws_report *report, size_t rows)
{
    const ws_heap *heap = report->analysis->results;
    if (!heap->from_mark || !heap->watched)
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

void ws_print_held(const ws_report *report, size_t rows)
{
    const ws_heap *heap = report->analysis->results;
    char *title = ws_format("Left with JavaScript, and never freed: %s in %s",
                            ws_amount(heap->held_bytes, WS_UNIT_BYTES).text,
                            ws_quantity(heap->held_blocks, "blocks").text);
    print_ranking(report, HELD, title, rows);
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
        if (metric == HELD) {
            ws_json_u64(json, "live_bytes", site->held_bytes);
            ws_json_u64(json, "live_blocks", site->held_blocks);
        }
        if (site->growing)
            ws_json_bool(json, "growing", true);
        for (size_t m = 0; m < WS_HEAP_METRICS && metric < BETWEEN; m++) {
            if (!report->analysis->profile.metrics[m].unmeasured)
                ws_json_u64(json, keys[m], site->weights[m]);
        }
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

void ws_json_held(const ws_report *report, ws_json *json)
{
    json_sites(report, json, "held_sites", HELD);
}

void ws_json_between_marks(const ws_report *report, ws_json *json, const char *key)
{
    json_sites(report, json, key, BETWEEN);
}
