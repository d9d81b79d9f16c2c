/* `report --function`: callers, callees, annotated source and disassembly. */
#include <inttypes.h>

#include "analysis/derived/call_graph.h"
#include "analysis/derived/listing.h"
#include "analysis/model/copies.h"
#include "analysis/sources/files.h"
#include "report/sections.h"

enum {
    CONTEXT_LINES = 2,
    DEEPEST_INDENT = 8,
    MAX_ARMS_SHOWN = 6,
    TAB_WIDTH = 4,
    LONGEST_LINE = 200
};

typedef struct detail {
    const ws_report *report;
    const ws_selection *selection;
    ws_profile *profile;
    ws_source_files *sources;
    ws_arcs arcs;
    ws_listing listing;
    ws_buf text;
    ws_function_total total;
    uint32_t function;
    bool inlines; /* at some line of the file being printed */
} detail;

/* The arcs into or out of the function, with those to one other function merged. Each address is
 * that of the heaviest. */
static ws_arcs neighbours(const detail *d, bool callers)
{
    ws_arcs merged = {0};
    ws_map ids = {0};
    WS_EACH (arc, &d->arcs) {
        if ((callers ? arc->callee : arc->caller) != d->function)
            continue;
        uint32_t id = ws_map_number(&ids, ws_pair(arc->caller, arc->callee), merged.len);
        if (id == merged.len)
            WS_PUSH(&merged, (ws_arc){arc->caller, arc->callee, arc->address});
        merged.items[id].calls += arc->calls;
        merged.items[id].total += arc->total;
    }
    ws_map_free(&ids);
    WS_SORT(&merged, ws_arc_heaviest_first);
    return merged;
}

static void add_place(ws_grid *grid, ws_profile *profile, ws_frame at)
{
    ws_grid_place(grid, at.line ? ws_path_base(ws_profile_file(profile, at.file)) : NULL, at.line);
}

static void print_neighbours(detail *d, bool callers)
{
    ws_arcs arcs = neighbours(d, callers);
    ws_grid grid = {0};
    if (ws_profile_has_totals(d->profile))
        ws_grid_weight_columns(&grid, "total");
    ws_grid_column(&grid, "calls", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "function", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "mostly at", WS_COLUMN_PATH);
    for (size_t i = 0; i < WS_MIN(arcs.len, d->report->top); i++) {
        const ws_arc *arc = &arcs.items[i];
        if (ws_profile_has_totals(d->profile))
            ws_grid_weight(&grid, d->selection, arc->total);
        ws_grid_cell(&grid, WS_PLAIN, "%s", arc->calls ? ws_amount(arc->calls, NULL).text : "");
        ws_grid_name(&grid, WS_PLAIN, "",
                     ws_function_name(d->profile, callers ? arc->caller : arc->callee), "");
        add_place(&grid, d->profile, ws_profile_line(d->profile, arc->caller, arc->address));
    }
    if (arcs.len > d->report->top)
        ws_grid_remark(&grid, "... and %zu more", arcs.len - d->report->top);
    if (arcs.len)
        ws_print_heading(d->report->out, "%s", callers ? "Callers" : "Callees");
    ws_grid_print(&grid, d->report->out);
    WS_FREE(&arcs);
}

/* As a share of the function, which is what one compares inside it. */
static void add_weight(ws_grid *grid, const detail *d, uint64_t weight)
{
    const char *unit = ws_selection_metric(d->selection)->unit;
    ws_style style = weight >= d->total.self / 20 ? WS_RED : WS_PLAIN;
    ws_grid_cell(grid, WS_PLAIN, "%s", weight ? ws_amount(weight, unit).text : "");
    ws_grid_cell(grid, style, "%s", weight ? ws_percent(weight, d->total.self).text : "");
}

static void add_source_row(ws_grid *grid, detail *d, const ws_source_file *file, uint64_t line,
                           const ws_line_total *hit)
{
    uint64_t weight = hit ? hit->with_inlined : 0;
    ws_str text = file && line <= file->line_count ? file->lines[line - 1] : (ws_str){0};
    d->text.len = 0;
    for (size_t i = 0; i < WS_MIN(text.len, LONGEST_LINE); i++) {
        if (text.data[i] == '\t')
            ws_buf_printf(&d->text, "%*s", (int)(TAB_WIDTH - d->text.len % TAB_WIDTH), "");
        else
            ws_buf_put_u8(&d->text, (uint8_t)text.data[i]);
    }
    add_weight(grid, d, hit ? hit->self : 0);
    if (d->inlines)
        add_weight(grid, d, weight);
    ws_grid_cell(grid, WS_CYAN, "%" PRIu64, line);
    ws_grid_cell(grid, weight ? WS_PLAIN : WS_DIM, "%s", ws_buf_text(&d->text));
}

/* The lines are of one file, in order. */
static void print_source_file(detail *d, const ws_line_total *first, const ws_line_total *end)
{
    const char *name = ws_profile_file(d->profile, first->file);
    const ws_source_file *file =
        ws_source_files_get(d->sources, d->profile->functions.items[d->function].module, name);
    ws_print_heading(d->report->out, "Source: %s%s", ws_short_path(name),
                     file ? "" : " (for its text, give its folder with --source-dir)");
    ws_grid grid = {0};
    ws_grid_weight_columns(&grid, "self");
    d->inlines = false;
    for (const ws_line_total *hit = first; hit < end; hit++)
        d->inlines |= hit->with_inlined > hit->self;
    if (d->inlines)
        ws_grid_weight_columns(&grid, "with inlined");
    ws_grid_column(&grid, "line", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "", WS_COLUMN_TEXT);
    uint64_t context = file ? CONTEXT_LINES : 0, next = 1;
    for (const ws_line_total *hit = first; hit < end; hit++) {
        uint64_t from = hit->line > next + context + 1 ? hit->line - context : next;
        if (file && from > next && hit > first)
            ws_grid_remark(&grid, "...");
        uint64_t to = WS_MAX(hit->line, WS_MIN(hit->line + context, file ? file->line_count : 0));
        to = hit + 1 < end ? WS_MIN(to, hit[1].line - 1) : to;
        for (next = file ? from : hit->line; next <= to; next++)
            add_source_row(&grid, d, file, next, next == hit->line ? hit : NULL);
    }
    ws_grid_print(&grid, d->report->out);
}

static int by_place(const void *left, const void *right)
{
    const ws_line_total *a = left, *b = right;
    return WS_ORDER(ws_pair(a->file, a->line), ws_pair(b->file, b->line));
}

static void print_source(detail *d)
{
    ws_line_totals lines = {0};
    ws_total_lines(d->selection, d->function, &lines);
    WS_SORT(&lines, by_place);
    for (size_t first = 0, end; first < lines.len; first = end) {
        for (end = first; end < lines.len && lines.items[end].file == lines.items[first].file;)
            end++;
        first += !lines.items[first].line;
        if (first < end)
            print_source_file(d, lines.items + first, lines.items + end);
    }
    WS_FREE(&lines);
}

static void put_outcomes(ws_buf *text, const ws_listing *listing, const ws_listed *row)
{
    const ws_arm *arms = listing->arms.items + row->first_arm;
    if (arms[0].label == WS_NONE) {
        ws_buf_printf(text, "  ;; taken %s",
                      ws_percent(arms[0].count, arms[0].count + arms[1].count).text);
        return;
    }
    for (size_t i = 0, shown = 0; i < row->arm_count && shown <= MAX_ARMS_SHOWN; i++) {
        if (arms[i].count && shown++ == MAX_ARMS_SHOWN)
            ws_buf_put_text(text, ", ...");
        else if (arms[i].count)
            ws_buf_printf(text, "%s to %u %s", shown > 1 ? "," : "  ;;", arms[i].label,
                          ws_percent(arms[i].count, row->count).text);
    }
}

static void print_disassembly(detail *d)
{
    ws_symbols *symbols = ws_function_module(d->profile, d->function)->symbols;
    ws_grid grid = {0};
    ws_grid_weight_columns(&grid, "self");
    ws_grid_column(&grid, "offset", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "instruction", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "line", WS_COLUMN_PATH);
    ws_frame previous = {0};
    for (size_t i = 0; i < d->listing.rows.len; i++) {
        const ws_listed *row = &d->listing.rows.items[i];
        d->text.len = 0;
        ws_listing_text(&d->listing, i, symbols, &d->text);
        if (row->arm_count && row->count)
            put_outcomes(&d->text, &d->listing, row);
        add_weight(&grid, d, row->weight);
        ws_grid_cell(&grid, WS_DIM, "0x%x",
                     row->offset + ws_function_module(d->profile, d->function)->file_offset);
        ws_grid_cell(&grid, row->weight ? WS_PLAIN : WS_DIM, "%*s%s",
                     (int)WS_MIN(row->nesting, DEEPEST_INDENT), "", ws_buf_text(&d->text));
        ws_frame at = ws_profile_line(d->profile, d->function, row->offset);
        add_place(&grid, d->profile,
                  at.file == previous.file && at.line == previous.line ? (ws_frame){0} : at);
        previous = at;
    }
    if (d->listing.unlisted)
        ws_grid_remark(&grid, "%s is in other modules' copies, which have other instructions",
                       ws_percent(d->listing.unlisted, d->total.self).text);
    ws_print_heading(d->report->out, "Disassembly");
    ws_grid_print(&grid, d->report->out);
}

static void print_function(detail *d)
{
    ws_out *out = d->report->out;
    const ws_function function = d->profile->functions.items[d->function];
    const char *unit = ws_selection_metric(d->selection)->unit;
    size_t others = ws_function_module_count(d->profile, d->function) - 1;
    ws_print_heading(out, "%s in %s%s%s", ws_function_name(d->profile, d->function),
                     ws_function_home(d->profile, d->function), others ? " and " : "",
                     others ? ws_quantity(others, "more modules").text : "");
    ws_buf figures = {0};
    ws_buf_printf(&figures, "self %s (%s)", ws_quantity(d->total.self, unit).text,
                  ws_percent(d->total.self, d->selection->total).text);
    if (ws_profile_has_totals(d->profile))
        ws_buf_printf(&figures, ", total %s (%s)", ws_amount(d->total.total, unit).text,
                      ws_percent(d->total.total, d->selection->total).text);
    if (d->profile->has_calls && !d->selection->filtered)
        ws_buf_printf(&figures, ", %s", ws_quantity(function.calls, "calls").text);
    bool measured = ws_function_measured(d->profile, d->function);
    ws_print_note(out, WS_PLAIN, "  ", "%s", measured ? ws_buf_text(&figures) : "not traced");
    ws_buf_free(&figures);
    const char *hint = ws_analysis_hint(d->report->analysis, d->function);
    if (hint)
        ws_print_note(out, WS_DIM, "  ", "%s", hint);
    print_neighbours(d, true);
    print_neighbours(d, false);
    print_source(d);
    if (d->listing.rows.len)
        print_disassembly(d);
}

static void put_neighbours(detail *d, ws_json *json, bool callers)
{
    ws_arcs arcs = neighbours(d, callers);
    ws_json_array(json, callers ? "callers" : "callees");
    WS_EACH (arc, &arcs) {
        ws_json_object(json, NULL);
        ws_json_function(json, d->profile, callers ? arc->caller : arc->callee);
        if (arc->calls)
            ws_json_u64(json, "calls", arc->calls);
        if (ws_profile_has_totals(d->profile))
            ws_json_u64(json, "total", arc->total);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    WS_FREE(&arcs);
}

static void put_instruction(detail *d, ws_json *json, size_t index)
{
    const ws_listed *row = &d->listing.rows.items[index];
    d->text.len = 0;
    ws_listing_text(&d->listing, index, ws_function_module(d->profile, d->function)->symbols,
                    &d->text);
    ws_frame at = ws_profile_line(d->profile, d->function, row->offset);
    ws_json_object(json, NULL);
    ws_json_u64(json, "offset",
                row->offset + ws_function_module(d->profile, d->function)->file_offset);
    ws_json_text(json, "text", ws_buf_text(&d->text));
    ws_json_u64(json, "self", row->weight);
    if (at.line) {
        ws_json_text(json, "file", ws_profile_file(d->profile, at.file));
        ws_json_u64(json, "line", at.line);
    }
    if (ws_selection_has_counts(d->selection))
        ws_json_u64(json, "count", row->count);
    if (ws_selection_has_counts(d->selection) && row->arm_count) {
        ws_json_array(json, "outcomes");
        for (uint32_t i = 0; i < row->arm_count; i++)
            ws_json_u64(json, NULL, d->listing.arms.items[row->first_arm + i].count);
        ws_json_array_end(json);
    }
    ws_json_object_end(json);
}

static void put_function(detail *d, ws_json *json)
{
    ws_json_object(json, NULL);
    ws_json_function(json, d->profile, d->function);
    put_neighbours(d, json, true);
    put_neighbours(d, json, false);
    ws_json_array(json, "instructions");
    for (size_t i = 0; i < d->listing.rows.len; i++)
        put_instruction(d, json, i);
    ws_json_array_end(json);
    ws_json_object_end(json);
}

static void write_functions(detail *d, const ws_u32_vec *found, ws_json *json)
{
    ws_function_totals totals = {0};
    ws_total_functions(d->selection, &totals);
    ws_call_graph(d->selection, &d->arcs);
    for (size_t i = 0; i < WS_MIN(found->len, d->report->top); i++) {
        d->function = found->items[i];
        d->total = (ws_function_total){d->function};
        WS_EACH (total, &totals)
            d->total = total->function == d->function ? *total : d->total;
        ws_listing_read(&d->listing, d->selection, d->function);
        if (json)
            put_function(d, json);
        else
            print_function(d);
    }
    if (found->len > d->report->top)
        ws_recording_warn(d->report->analysis->recording,
                          "%zu functions match; --top 0 shows them all", found->len);
    WS_FREE(&totals);
}

typedef struct host_search {
    ws_profile *profile;
    const ws_map *inlined; /* may be NULL */
    ws_map hosts;          /* to the weight of those functions in each */
} host_search;

static void note_host(void *context, uint32_t function, uint64_t address, uint64_t weight)
{
    host_search *search = context;
    size_t count;
    const ws_frame *frames = ws_profile_frames_at(search->profile, function, address, &count);
    for (size_t i = 0; search->inlined && i + 1 < count; i++) {
        if (ws_map_find(search->inlined, frames[i].function)) {
            *ws_map_at(&search->hosts, frames[count - 1].function, NULL) += weight;
            break;
        }
    }
}

/* A function that was only ever inlined has no code, so those that hold it take its place. */
static bool find_functions(const detail *d, ws_u32_vec *found, ws_error *err)
{
    const char *name = ws_chosen_function(d->report->analysis->options);
    host_search search = {d->profile};
    if (!ws_find_functions(d->profile, name, found, err)) {
        /* Inlined functions exist only once their frames have been asked for. */
        ws_each_address(d->selection, WS_NONE, note_host, &search);
        if (!ws_find_functions(d->profile, name, found, err))
            return false;
    }
    ws_map inlined = {0};
    size_t kept = 0;
    WS_EACH (function, found) {
        if (d->profile->functions.items[*function].kind == WS_FUNCTION_INLINED)
            ws_map_at(&inlined, *function, NULL);
        else
            found->items[kept++] = *function;
    }
    found->len = kept;
    if (!kept) {
        search.inlined = &inlined;
        ws_each_address(d->selection, WS_NONE, note_host, &search);
        WS_SORT(&search.hosts.entries, ws_map_largest_first);
        WS_EACH (host, &search.hosts.entries)
            WS_PUSH(found, (uint32_t)host->key);
        ws_recording_warn(d->report->analysis->recording,
                          "`%s` was inlined, so the functions that hold it are shown; "
                          "--focus selects its own part",
                          name);
    }
    ws_map_free(&inlined);
    ws_map_free(&search.hosts);
    return true;
}

ws_verdict ws_report_function(const ws_report *report, ws_json *json, ws_error *err)
{
    detail d = {report, report->selection, report->selection->profile,
                ws_source_files_new(report->analysis, err)};
    ws_u32_vec found = {0};
    bool ok = d.sources && find_functions(&d, &found, err);
    if (ok && json)
        ws_json_array(json, "details");
    if (ok)
        write_functions(&d, &found, json);
    if (ok && json)
        ws_json_array_end(json);
    if (ok)
        ws_source_files_warn(d.sources);
    WS_FREE(&found);
    WS_FREE(&d.arcs);
    ws_listing_free(&d.listing);
    ws_buf_free(&d.text);
    ws_source_files_free(d.sources);
    return ok ? WS_VERDICT_OK : WS_VERDICT_ERROR;
}
