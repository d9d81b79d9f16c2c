/* `report --coverage`, and its gate --fail-under. */
#include <inttypes.h>

#include "report/coverage/listed.h"
#include "report/sections.h"

enum { MISSED_WIDTH = 72 };

/* Steps to the next run of lines that never ran. Lines without code do not interrupt one. */
static bool next_missed(const ws_covered_file *file, size_t *at, uint32_t *first, uint32_t *last)
{
    const ws_covered_line *lines = file->lines.items;
    while (*at < file->lines.len && lines[*at].count)
        ++*at;
    if (*at == file->lines.len)
        return false;
    for (*first = lines[*at].line; *at < file->lines.len && !lines[*at].count; ++*at)
        *last = lines[*at].line;
    return true;
}

static void add_missed(ws_grid *grid, const ws_covered_file *file)
{
    ws_buf text = {0};
    const char *label = "missed:";
    uint32_t first = 0, last = 0;
    for (size_t at = 0; next_missed(file, &at, &first, &last);) {
        if (text.len > MISSED_WIDTH - sizeof "missed: 10000-10000," - sizeof "10000-10000") {
            ws_grid_remark(grid, "%s%s,", label, ws_buf_text(&text));
            label = "       ";
            text.len = 0;
        }
        ws_buf_printf(&text, "%s %u", text.len ? "," : "", first);
        if (last > first)
            ws_buf_printf(&text, "-%u", last);
    }
    if (text.len)
        ws_grid_remark(grid, "%s%s", label, ws_buf_text(&text));
    ws_buf_free(&text);
}

static void add_row(ws_grid *grid, ws_style style, ws_tallies tallies, const char *name)
{
    ws_grid_cell(grid, style, "%s", ws_percent(tallies.lines.run, tallies.lines.all).text);
    const ws_tally each[] = {tallies.lines, tallies.functions, tallies.arms};
    for (size_t i = 0; i < WS_COUNT_OF(each); i++) {
        if (each[i].all)
            ws_grid_cell(grid, style, "%" PRIu64 "/%" PRIu64, each[i].run, each[i].all);
        else
            ws_grid_cell(grid, style, "%s", "");
    }
    ws_grid_cell(grid, style, "%s", name);
}

static void print_table(const ws_report *report, const ws_coverage *coverage)
{
    ws_grid grid = {0};
    ws_grid_column(&grid, "%", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "lines", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "functions", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "branches", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "file", WS_COLUMN_PATH);
    WS_EACH (file, &coverage->files) {
        ws_tallies tallies = {0};
        ws_tally_file(&tallies, file);
        add_row(&grid, WS_PLAIN, tallies, ws_short_path(file->path));
        add_missed(&grid, file);
    }
    add_row(&grid, WS_BOLD, ws_tally_coverage(coverage), "(total)");
    ws_print_heading(report->out, "Coverage");
    ws_grid_print(&grid, report->out);
}

static void put_tallies(ws_json *json, ws_tallies tallies)
{
    static const char *const keys[] = {"lines", "functions", "branches"};
    const ws_tally each[] = {tallies.lines, tallies.functions, tallies.arms};
    for (size_t i = 0; i < WS_COUNT_OF(each); i++) {
        ws_json_object(json, keys[i]);
        ws_json_u64(json, "covered", each[i].run);
        ws_json_u64(json, "total", each[i].all);
        ws_json_object_end(json);
    }
}

static void put_json(ws_json *json, const ws_coverage *coverage)
{
    ws_json_object(json, "coverage");
    put_tallies(json, ws_tally_coverage(coverage));
    ws_json_array(json, "files");
    WS_EACH (file, &coverage->files) {
        ws_tallies tallies = {0};
        ws_tally_file(&tallies, file);
        ws_json_object(json, NULL);
        ws_json_text(json, "file", file->path);
        put_tallies(json, tallies);
        ws_json_array(json, "missed");
        WS_EACH (line, &file->lines) {
            if (!line->count)
                ws_json_u64(json, NULL, line->line);
        }
        ws_json_array_end(json);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_object_end(json);
}

/* A gate must not pass on the figures of other people's files, or of a part of the suite. */
static bool can_decide(const ws_report *report, const ws_coverage *coverage, ws_error *err)
{
    const ws_recording *recording = report->analysis->recording;
    if (!recording->complete || recording->damaged)
        return ws_fail(err, "%s is incomplete or damaged, so --fail-under cannot judge it",
                       recording->path) ||
               ws_advise(err, "record it again");
    return report->analysis->options->all_sources ||
           coverage->files.items[0].owner <= WS_OWNER_TESTS ||
           ws_fail(err, "none of the project's source files was found, so --fail-under has nothing "
                        "to judge") ||
           ws_advise(err,
                     "build with -g, and run this in the project's folder or give --source-dir");
}

static ws_verdict judge(const ws_report *report, ws_json *json, ws_tally lines)
{
    double least = report->analysis->options->fail_under.value;
    bool under = (double)lines.run * 100 < least * (double)lines.all;
    if (json)
        ws_json_bool(json, "under_minimum", under);
    else
        ws_print(report->out, under ? WS_RED : WS_GREEN,
                 "\n%.2f%% of the lines ran, which %s the minimum of %g%%\n",
                 (double)(uint64_t)(lines.run * 10000 / lines.all) / 100,
                 under ? "is under" : "meets", least);
    return under ? WS_VERDICT_FOUND : WS_VERDICT_OK;
}

ws_verdict ws_report_coverage(const ws_report *report, ws_json *json, ws_error *err)
{
    bool gated = report->analysis->options->fail_under.given;
    ws_coverage coverage;
    ws_verdict verdict = WS_VERDICT_ERROR;
    if (ws_listed_coverage(report->selection, &coverage, err) &&
        (!gated || can_decide(report, &coverage, err))) {
        if (json)
            put_json(json, &coverage);
        else
            print_table(report, &coverage);
        verdict = gated ? judge(report, json, ws_tally_coverage(&coverage).lines) : WS_VERDICT_OK;
    }
    ws_coverage_free(&coverage);
    return verdict;
}
