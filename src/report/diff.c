#include "report/diff.h"

#include <math.h>
#include <string.h>

#include "analysis/model/copies.h"
#include "report/gate.h"
#include "report/sections.h"

enum { OLD, NEW, SIDES };

typedef struct change {
    const char *name;
    uint64_t self[SIDES];
} change;

typedef struct comparison {
    ws_selection sides[SIDES];
    change total;
    WS_VEC(change) changes;
    ws_interner names, shared_names;
    size_t top;
    double budget; /* in percent; negative if there is none */
    bool over;
} comparison;

static uint64_t size_of(const change *c)
{
    return WS_MAX(c->self[OLD], c->self[NEW]) - WS_MIN(c->self[OLD], c->self[NEW]);
}

static int largest_first(const void *left, const void *right)
{
    const change *a = left, *b = right;
    return size_of(a) != size_of(b) ? WS_ORDER(size_of(b), size_of(a)) : strcmp(a->name, b->name);
}

static double percent_of(const change *c)
{
    if (!c->self[OLD])
        return c->self[NEW] ? INFINITY : 0;
    return (c->self[NEW] < c->self[OLD] ? -100.0 : 100.0) * (double)size_of(c) /
           (double)c->self[OLD];
}

/* Notes each name that unrelated functions of one run share. */
static void note_shared_names(comparison *c, size_t side)
{
    WS_EACH (function, &c->sides[side].profile->functions) {
        if (function->label)
            ws_intern(&c->shared_names, ws_str_of(function->name));
    }
}

static const char *pairing_name(const comparison *c, size_t side, uint32_t function)
{
    ws_profile *profile = c->sides[side].profile;
    const char *name = ws_function_label(profile, function);
    bool shared_elsewhere = ws_interner_find(&c->shared_names, ws_str_of(name)) != WS_NONE;
    return shared_elsewhere ? ws_function_qualified(profile, function) : name;
}

static void add_side(comparison *c, size_t side)
{
    ws_function_totals totals = {0};
    ws_total_functions(&c->sides[side], &totals);
    WS_EACH (total, &totals) {
        const char *name = pairing_name(c, side, total->function);
        uint32_t id = ws_intern(&c->names, ws_str_of(name));
        if (id == c->changes.len)
            WS_PUSH(&c->changes, (change){name});
        c->changes.items[id].self[side] += total->self;
    }
    c->total.self[side] = c->sides[side].total;
    WS_FREE(&totals);
}

/* Another metric's weight counts: a run that leaks nothing has still measured its leaks. */
static ws_gated_run gated(const ws_selection *side)
{
    bool counted = false;
    WS_EACH (sample, &side->samples) {
        for (size_t metric = 0; metric < side->profile->metric_count; metric++)
            counted |= ws_sample_weight(side->profile, *sample, metric) != 0;
    }
    return (ws_gated_run){side->analysis, counted};
}

static bool compare(comparison *c, ws_error *err)
{
    for (size_t side = 0; side < SIDES; side++) {
        if (ws_selection_metric(&c->sides[side])->unmeasured)
            return ws_fail(
                err, "%s counted nothing: its run did not measure %s; `wasmscope report` says why",
                c->sides[side].analysis->recording->path,
                ws_selection_metric(&c->sides[side])->name);
    }
    const char *old_unit = ws_selection_metric(&c->sides[OLD])->unit;
    const char *new_unit = ws_selection_metric(&c->sides[NEW])->unit;
    if (strcmp(old_unit, new_unit) != 0)
        return ws_fail(err, "cannot compare %s with %s", old_unit, new_unit) ||
               ws_advise(err, "record both runs with the same options");
    note_shared_names(c, OLD);
    note_shared_names(c, NEW);
    add_side(c, OLD);
    add_side(c, NEW);
    WS_SORT(&c->changes, largest_first);
    while (c->changes.len && !size_of(&WS_LAST(&c->changes)))
        c->changes.len--;
    ws_recording *recording = c->sides[NEW].analysis->recording;
    if (c->changes.len && ws_str_starts(ws_str_of(c->changes.items[0].name), "func["))
        ws_recording_warn(
            recording,
            "functions without names are paired by index, and an index may differ between builds");
    c->over = c->budget >= 0 && percent_of(&c->total) > c->budget;
    if (c->budget >= 0 &&
        !ws_gate_can_decide(gated(&c->sides[OLD]), gated(&c->sides[NEW]), c->over, err))
        return false;
    if (strcmp(recording->reason, c->sides[OLD].analysis->recording->reason) != 0 ||
        recording->status != c->sides[OLD].analysis->recording->status)
        ws_recording_warn(recording, "the two runs ended in different ways: their exit statuses or "
                                     "the causes of their ends differ");
    return true;
}

static void add_row(ws_grid *grid, const change *c, const char *unit, ws_style style)
{
    bool grew = c->self[NEW] > c->self[OLD];
    ws_style color = grew ? WS_RED : WS_GREEN;
    ws_grid_cell(grid, style, "%s", ws_amount(c->self[OLD], unit).text);
    ws_grid_cell(grid, style, "%s", ws_amount(c->self[NEW], unit).text);
    ws_grid_cell(grid, color, "%c%s", c->self[NEW] < c->self[OLD] ? '-' : '+',
                 ws_amount(size_of(c), unit).text);
    if (!c->self[OLD] != !c->self[NEW])
        ws_grid_cell(grid, color, "%s", grew ? "new" : "gone");
    else if (c->self[OLD] && c->self[NEW] / c->self[OLD] >= 10)
        ws_grid_cell(grid, color, "x%s", ws_amount(c->self[NEW] / c->self[OLD], NULL).text);
    else
        ws_grid_cell(grid, color, "%+.2f%%", percent_of(c));
    ws_grid_name(grid, style, "", c->name, "");
}

static void print_text(const comparison *c, ws_out *out)
{
    const ws_metric *metric = ws_selection_metric(&c->sides[NEW]);
    ws_print(out, WS_BOLD, "%s from %s to %s\n\n", metric->name,
             c->sides[OLD].analysis->recording->path, c->sides[NEW].analysis->recording->path);
    ws_grid grid = {0};
    ws_grid_column(&grid, "old", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "new", WS_COLUMN_NUMBER);
    ws_grid_weight_columns(&grid, "change");
    ws_grid_column(&grid, "function", WS_COLUMN_TEXT);
    add_row(&grid, &c->total, metric->unit, WS_BOLD);
    for (size_t i = 0; i < WS_MIN(c->changes.len, c->top); i++)
        add_row(&grid, &c->changes.items[i], metric->unit, WS_PLAIN);
    if (c->changes.len > c->top)
        ws_grid_remark(&grid, "... and %zu more that changed", c->changes.len - c->top);
    else if (!c->changes.len)
        ws_grid_remark(&grid, "no function changed");
    ws_grid_print(&grid, out);
    if (c->budget >= 0)
        ws_print(out, c->over ? WS_RED : WS_GREEN, "\n%+.2f%% is %s the budget of %g%%\n",
                 percent_of(&c->total), c->over ? "over" : "within", c->budget);
}

static void put_change(ws_json *json, const change *c)
{
    ws_json_u64(json, "old", c->self[OLD]);
    ws_json_u64(json, "new", c->self[NEW]);
    ws_json_i64(json, "change", (int64_t)(c->self[NEW] - c->self[OLD]));
    ws_json_double(json, "percent", percent_of(c));
}

static void print_json(const comparison *c, ws_out *out)
{
    ws_json json = {.out = &out->buf};
    ws_json_object(&json, NULL);
    ws_json_u64(&json, "format", 1);
    ws_json_text(&json, "tool", c->sides[NEW].analysis->tool->name);
    ws_json_text(&json, "unit", ws_selection_metric(&c->sides[NEW])->unit);
    ws_json_bool(&json, "complete",
                 c->sides[OLD].analysis->recording->complete &&
                     c->sides[NEW].analysis->recording->complete);
    put_change(&json, &c->total);
    if (c->budget >= 0)
        ws_json_bool(&json, "over_budget", c->over);
    ws_json_array(&json, "functions");
    for (size_t i = 0; i < WS_MIN(c->changes.len, c->top); i++) {
        ws_json_object(&json, NULL);
        ws_json_text(&json, "name", c->changes.items[i].name);
        put_change(&json, &c->changes.items[i]);
        ws_json_object_end(&json);
    }
    ws_json_array_end(&json);
    ws_json_object_end(&json);
    ws_json_newline(&json);
}

ws_verdict ws_report_diff(ws_analysis *before, ws_analysis *after, ws_out *out, ws_error *err)
{
    if (before->tool != after->tool) {
        ws_fail(err, "%s was recorded by `%s` and %s by `%s`", before->recording->path,
                before->tool->name, after->recording->path, after->tool->name);
        ws_advise(err, "record both with one tool");
        return WS_VERDICT_ERROR;
    }
    if (ws_reporter_of(after)->diff)
        return ws_reporter_of(after)->diff(before, after, out, err);
    comparison c = {.total.name = "(total)",
                    .top = ws_top_rows(after->options),
                    .budget = WS_GIVEN_OR(after->options->fail_above, -1)};
    before->coarse = after->coarse = !ws_selects_part(after->options);
    ws_verdict verdict = WS_VERDICT_ERROR;
    if (ws_select(&c.sides[OLD], before, err) && ws_select(&c.sides[NEW], after, err) &&
        compare(&c, err)) {
        (after->options->json ? print_json : print_text)(&c, out);
        verdict = c.over ? WS_VERDICT_FOUND : WS_VERDICT_OK;
    }
    ws_selection_free(&c.sides[OLD]);
    ws_selection_free(&c.sides[NEW]);
    WS_FREE(&c.changes);
    ws_interner_free(&c.names);
    ws_interner_free(&c.shared_names);
    return verdict;
}
