/* The tables of the terminal report. */
#include <string.h>

#include "analysis/model/copies.h"
#include "report/sections.h"
#include "symbols/abbreviate.h"

enum {
    MAX_OPCODES_SHOWN = 10,
    MAX_CAUSES_SHOWN = 3,
    CAUSE_WIDTH = 24,
    /* A function with less than this share of the total gets no hint in a short table. */
    HINT_FROM_PERCENT = 1,
};

void ws_grid_weight_columns(ws_grid *grid, const char *title)
{
    ws_grid_column(grid, title, WS_COLUMN_NUMBER);
    ws_grid_column(grid, "%", WS_COLUMN_NUMBER);
}

void ws_grid_weight(ws_grid *grid, const ws_selection *selection, uint64_t weight)
{
    ws_style style = weight ? WS_PLAIN : WS_DIM;
    ws_grid_cell(grid, style, "%s", ws_amount(weight, ws_selection_metric(selection)->unit).text);
    ws_grid_cell(grid, weight && weight >= selection->total / 10 ? WS_BOLD : style, "%s",
                 ws_percent(weight, selection->total).text);
}

static void add_hottest_line(ws_grid *grid, const ws_selection *selection, uint32_t function)
{
    ws_line_totals lines = {0};
    ws_total_lines(selection, function, &lines);
    size_t hottest = 0;
    while (hottest + 1 < lines.len && !lines.items[hottest].line)
        hottest++;
    for (size_t i = hottest; i < lines.len; i++)
        if (lines.items[i].line && lines.items[i].own > lines.items[hottest].own)
            hottest = i;
    const char *file =
        lines.len ? ws_profile_file(selection->profile, lines.items[hottest].file) : NULL;
    ws_grid_place(grid, file ? ws_path_base(file) : NULL, file ? lines.items[hottest].line : 0);
    WS_FREE(&lines);
}

static bool has_several_homes(ws_profile *profile, const ws_function_totals *totals)
{
    const char *first = NULL;
    WS_EACH (total, totals) {
        const char *home = ws_function_home(profile, total->function);
        if ((home[0] && first && strcmp(home, first) != 0) ||
            profile->functions.items[total->function].next_copy != WS_NONE)
            return true;
        first = home[0] ? home : first;
    }
    return false;
}

static const char *kind_suffix(const ws_function *function)
{
    if (function->kind == WS_FUNCTION_HOST && function->module != WS_NONE)
        return " (import)";
    return function->kind == WS_FUNCTION_JS ? " (js)" : "";
}

/* Waiting and the kernel have one row each, which tells little without what led there. */
static void add_causes(ws_grid *grid, const ws_selection *selection, uint32_t function)
{
    ws_profile *profile = selection->profile;
    ws_map callers = {0};
    for (uint32_t i = 0; i < selection->stack_weights.len; i++) {
        uint32_t parent = profile->stacks.items[i].parent;
        uint64_t weight = selection->stack_weights.items[i];
        if (weight && parent != WS_NONE && ws_stack_location(profile, i)->function == function)
            *ws_map_at(&callers, ws_stack_function(profile, parent), NULL) += weight;
    }
    WS_SORT(&callers.entries, ws_map_largest_first);
    ws_buf text = {0};
    for (size_t i = 0; i < WS_MIN(callers.entries.len, MAX_CAUSES_SHOWN); i++) {
        const ws_map_entry *caller = &callers.entries.items[i];
        ws_buf_put_text(&text, i ? ", " : "in ");
        ws_name_abbreviate(&text, ws_str_of(ws_function_name(profile, (uint32_t)caller->key)),
                           CAUSE_WIDTH);
        ws_buf_printf(&text, " %s", ws_percent(caller->value, selection->total).text);
    }
    if (text.len)
        ws_grid_remark(grid, "%s%s", ws_buf_text(&text),
                       callers.entries.len > MAX_CAUSES_SHOWN ? ", ..." : "");
    ws_buf_free(&text);
    ws_map_free(&callers);
}

static void add_function_row(ws_grid *grid, const ws_report *report, const ws_function_total *total,
                             bool with_home)
{
    const ws_selection *selection = report->selection;
    ws_profile *profile = selection->profile;
    const ws_function function = profile->functions.items[total->function];
    bool with_calls = profile->has_calls && !selection->filtered;
    ws_grid_weight(grid, selection, total->self);
    if (ws_profile_has_totals(profile))
        ws_grid_weight(grid, selection, total->total);
    ws_grid_cell(grid, WS_PLAIN, "%s", with_calls ? ws_amount(function.calls, NULL).text : "");
    ws_grid_name(grid, WS_PLAIN, "", ws_function_name(profile, total->function),
                 ws_function_is_inferred(profile, total->function) ? " (inferred)"
                                                                   : kind_suffix(&function));
    if (function.next_copy != WS_NONE)
        ws_grid_cell(grid, WS_DIM, "%zu modules",
                     ws_function_module_count(profile, total->function));
    else
        ws_grid_cell(grid, WS_DIM, "%s",
                     with_home ? ws_path_base(ws_function_home(profile, total->function)) : "");
    add_hottest_line(grid, selection, total->function);

    const char *hint = total->self && total->self >= selection->total / 100 * HINT_FROM_PERCENT
                           ? ws_analysis_hint(report->analysis, total->function)
                           : NULL;
    if (hint)
        ws_grid_remark(grid, "%s", hint);
    if (ws_function_is_system(profile, total->function))
        add_causes(grid, selection, total->function);
}

void ws_print_functions(const ws_report *report, const ws_function_totals *totals)
{
    ws_profile *profile = report->selection->profile;
    ws_grid grid = {0};
    ws_grid_weight_columns(&grid, "self");
    if (ws_profile_has_totals(profile))
        ws_grid_weight_columns(&grid, "total");
    ws_grid_column(&grid, "calls", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "function", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "module", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "hottest line", WS_COLUMN_PATH);
    bool with_home = has_several_homes(profile, totals);
    uint64_t rest = 0;
    for (size_t i = 0; i < totals->len; i++) {
        if (i < report->top)
            add_function_row(&grid, report, &totals->items[i], with_home);
        else
            rest += totals->items[i].self;
    }
    if (totals->len > report->top)
        ws_grid_remark(&grid, "... and %s in %s", ws_percent(rest, report->selection->total).text,
                       ws_quantity(totals->len - report->top, "more functions").text);
    ws_grid_print(&grid, report->out);
}

/* The program's own lines come first, with what they cost through the toolchain's inlined code. */
static int by_own_weight(const void *left, const void *right)
{
    const ws_line_total *a = left, *b = right;
    uint64_t first = WS_MAX(a->own, a->self), second = WS_MAX(b->own, b->self);
    if (first != second)
        return WS_ORDER(second, first);
    if (a->own != b->own)
        return WS_ORDER(b->own, a->own);
    return WS_ORDER(ws_pair(a->file, a->line), ws_pair(b->file, b->line));
}

void ws_print_lines(const ws_report *report)
{
    const ws_selection *selection = report->selection;
    ws_line_totals lines = {0};
    ws_total_lines(selection, WS_NONE, &lines);
    WS_SORT(&lines, by_own_weight);
    bool inlines = false;
    WS_EACH (line, &lines)
        inlines |= line->with_inlined > line->self;
    ws_grid grid = {0};
    ws_grid_weight_columns(&grid, "self");
    if (inlines)
        ws_grid_weight_columns(&grid, "with inlined");
    ws_grid_column(&grid, "line", WS_COLUMN_PATH);
    ws_grid_column(&grid, "function", WS_COLUMN_TEXT);
    size_t shown = 0;
    uint64_t placed = 0;
    WS_EACH (line, &lines) {
        placed += line->line ? line->self : 0;
        if (!line->line || !(line->self || line->own) || shown++ >= report->top)
            continue;
        ws_grid_weight(&grid, selection, line->self);
        if (inlines)
            ws_grid_weight(&grid, selection, line->with_inlined);
        ws_grid_place(&grid, ws_short_path(ws_profile_file(selection->profile, line->file)),
                      line->line);
        ws_grid_name(&grid, WS_PLAIN, "", ws_function_name(selection->profile, line->function), "");
    }
    if (shown)
        ws_print_heading(report->out, "Lines");
    if (shown && placed < selection->total)
        ws_grid_remark(&grid, "%s is in code that has no line information",
                       ws_percent(selection->total - placed, selection->total).text);
    ws_grid_print(&grid, report->out);
    WS_FREE(&lines);
}

void ws_print_opcodes(const ws_report *report)
{
    if (!ws_selection_has_counts(report->selection) || !report->selection->total)
        return;
    ws_shares opcodes = {0};
    ws_total_shares(report->selection, WS_BY_OPCODE, &opcodes);
    ws_grid grid = {0};
    ws_grid_weight_columns(&grid, "self");
    ws_grid_column(&grid, "opcode", WS_COLUMN_TEXT);
    size_t rows = report->analysis->options->top.given ? report->top : MAX_OPCODES_SHOWN;
    for (size_t i = 0; i < WS_MIN(opcodes.len, rows); i++) {
        ws_grid_weight(&grid, report->selection, opcodes.items[i].weight);
        ws_grid_cell(&grid, WS_PLAIN, "%s", ws_opcode_name(opcodes.items[i].id));
    }
    ws_print_heading(report->out, "Opcodes");
    ws_grid_print(&grid, report->out);
    WS_FREE(&opcodes);
}

static void add_thread_cells(ws_grid *grid, const ws_recorded_thread *thread)
{
    ws_grid_cell(grid, WS_PLAIN, "%u/%u%s%s", thread->process, thread->thread,
                 thread->name ? " " : "", thread->name ? thread->name : "");
    ws_grid_cell(grid, WS_PLAIN, "%s", thread->process_name ? thread->process_name : "");
}

static void print_shares(const ws_report *report, const char *title, const ws_shares *shares,
                         ws_share_kind kind)
{
    const ws_recording *recording = report->analysis->recording;
    ws_grid grid = {0};
    ws_grid_weight_columns(&grid, "self");
    if (kind == WS_BY_INSTANCE)
        ws_grid_column(&grid, "instance", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "process/thread", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "command", WS_COLUMN_TEXT);
    for (size_t i = 0; i < WS_MIN(shares->len, report->top); i++) {
        uint32_t thread = shares->items[i].id;
        ws_grid_weight(&grid, report->selection, shares->items[i].weight);
        if (kind == WS_BY_INSTANCE) {
            const ws_recorded_instance *instance = &recording->instances.items[shares->items[i].id];
            ws_grid_cell(&grid, WS_PLAIN, "%s #%u",
                         ws_modules_name(report->analysis->modules, instance->module),
                         instance->origin.instance);
            thread = instance->thread;
        }
        add_thread_cells(&grid, &recording->threads.items[thread]);
    }
    if (shares->len > report->top)
        ws_grid_remark(&grid, "... and %zu more", shares->len - report->top);
    ws_print_heading(report->out, "%s", title);
    ws_grid_print(&grid, report->out);
}

/* Returns how many there are. */
static size_t print_homes(const ws_report *report)
{
    const ws_selection *selection = report->selection;
    ws_map functions = {0};
    for (uint32_t i = 0; i < selection->stack_weights.len; i++)
        *ws_map_at(&functions, ws_stack_location(selection->profile, i)->function, NULL) +=
            selection->stack_weights.items[i];
    ws_interner homes = {0};
    ws_map weights = {0};
    WS_EACH (function, &functions.entries) {
        const char *home = ws_function_home(selection->profile, (uint32_t)function->key);
        if (home[0] && function->value)
            *ws_map_at(&weights, ws_intern(&homes, ws_str_of(home)), NULL) += function->value;
    }
    ws_map_free(&functions);
    size_t count = weights.entries.len;
    if (count > 1) {
        WS_SORT(&weights.entries, ws_map_largest_first);
        ws_grid grid = {0};
        ws_grid_weight_columns(&grid, "self");
        ws_grid_column(&grid, "module", WS_COLUMN_PATH);
        for (size_t i = 0; i < WS_MIN(count, report->top); i++) {
            ws_grid_weight(&grid, report->selection, weights.entries.items[i].value);
            ws_grid_cell(&grid, WS_PLAIN, "%s",
                         homes.strings.items[weights.entries.items[i].key].data);
        }
        if (count > report->top)
            ws_grid_remark(&grid, "... and %zu more", count - report->top);
        ws_print_heading(report->out, "Modules");
        ws_grid_print(&grid, report->out);
    }
    ws_map_free(&weights);
    ws_interner_free(&homes);
    return count;
}

void ws_print_shares(const ws_report *report)
{
    size_t homes = print_homes(report);
    ws_shares threads = {0};
    ws_shares instances = {0};
    ws_total_shares(report->selection, WS_BY_THREAD, &threads);
    ws_total_shares(report->selection, WS_BY_INSTANCE, &instances);
    if (threads.len > 1)
        print_shares(report, "Threads", &threads, WS_BY_THREAD);
    if (instances.len > WS_MAX(threads.len, homes))
        print_shares(report, "Instances", &instances, WS_BY_INSTANCE);
    WS_FREE(&threads);
    WS_FREE(&instances);
}
