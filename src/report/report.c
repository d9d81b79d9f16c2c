/* Puts `report` and the end-of-run summary together. */
#include <string.h>

#include "base/file.h"
#include "report/sections.h"

enum { REPORT_ROWS = 20, SUMMARY_ROWS = 8 };

/* If no module ran, a tool that measures would have only zeros to add. */
static const ws_reporter *reporter_for(const ws_report *report)
{
    static const ws_reporter silent;
    const ws_reporter *reporter = ws_reporter_of(report->analysis);
    return report->analysis->recording->instances.len || reporter->has_findings ? reporter
                                                                                : &silent;
}

static void print_overview(const ws_report *report)
{
    const ws_reporter *reporter = reporter_for(report);
    ws_print_traps(report->out, report->analysis, false);
    ws_print_recognition(report);
    if (reporter->sections)
        reporter->sections(report);
    ws_function_totals totals = {0};
    ws_total_functions(report->selection, &totals);
    if (!reporter->hide_profile && totals.len) {
        ws_print_heading(report->out, "Functions");
        ws_print_functions(report, &totals);
        ws_print_lines(report);
        ws_print_opcodes(report);
        ws_print_shares(report);
    }
    ws_print_footer(report, &totals);
    WS_FREE(&totals);
}

static bool wants_coverage(const ws_read_options *options)
{
    return options->coverage || options->fail_under.given;
}

/* Only the views that were asked for by name. `json` is NULL for the terminal. */
static ws_verdict write_views(const ws_report *report, ws_json *json, ws_error *err)
{
    const ws_read_options *options = report->analysis->options;
    if (options->tree.given)
        ws_report_tree(report, json);
    if (options->functions.len && ws_report_function(report, json, err) != WS_VERDICT_OK)
        return WS_VERDICT_ERROR;
    return wants_coverage(options) ? ws_report_coverage(report, json, err) : WS_VERDICT_OK;
}

static ws_verdict write_text(const ws_report *report, ws_error *err)
{
    const ws_read_options *options = report->analysis->options;
    ws_print_headline(report);
    if (!options->tree.given && !options->functions.len && !wants_coverage(options)) {
        print_overview(report);
        return WS_VERDICT_OK;
    }
    ws_verdict verdict = write_views(report, NULL, err);
    ws_print_footer(report, &(ws_function_totals){0});
    return verdict;
}

static ws_verdict write_json(const ws_report *report, ws_error *err)
{
    const ws_reporter *reporter = reporter_for(report);
    ws_json json = {.out = &report->out->buf};
    ws_json_object(&json, NULL);
    /* The views can fail, so they go first: before any output has been drained. */
    ws_verdict verdict = write_views(report, &json, err);
    if (verdict == WS_VERDICT_ERROR)
        return verdict;
    ws_json_profile(report, &json);
    if (reporter->json)
        reporter->json(report, &json);
    ws_json_outcome(report, &json);
    ws_json_object_end(&json);
    ws_json_newline(&json);
    return verdict;
}

size_t ws_top_rows(const ws_read_options *options)
{
    uint64_t rows = WS_GIVEN_OR(options->top, options->json ? 0 : REPORT_ROWS);
    return rows ? rows : SIZE_MAX;
}

ws_verdict ws_report_write(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    ws_selection selection;
    ws_report report = {analysis, &selection, out, ws_top_rows(analysis->options)};
    analysis->coarse = !analysis->options->tree.given && !ws_selects_part(analysis->options);
    ws_verdict verdict = WS_VERDICT_ERROR;
    if (ws_select(&selection, analysis, err))
        verdict = analysis->options->json ? write_json(&report, err) : write_text(&report, err);
    ws_selection_free(&selection);
    if (verdict == WS_VERDICT_ERROR)
        out->buf.len = 0;
    return verdict;
}

/* As a shell would need it, with a space before it; nothing for the default name. */
static void put_path_argument(ws_buf *text, const char *path, bool optional)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=.,/:@";
    path = ws_short_path(path);
    if (optional && strcmp(path, WS_DEFAULT_RECORDING) == 0)
        return;
    const char *quote = path[strspn(path, plain)] ? "'" : "";
    ws_buf_printf(text, " %s%s", quote, path[0] == '-' ? "./" : "");
    for (; *path; path++) {
        if (*path == '\'')
            ws_buf_put_text(text, "'\\'");
        ws_buf_put_u8(text, (uint8_t)*path);
    }
    ws_buf_put_text(text, quote);
}

static void print_next_step(const ws_report *report, const char *output)
{
    if (output && ws_is_stream(output)) {
        ws_print(report->out, WS_PLAIN,
                 "\nSent the recording to %s. For a report, give -o a file.\n", output);
        return;
    }
    const char *next = ws_reporter_of(report->analysis)->next;
    const char *path = report->analysis->recording->path;
    next = next ? next : "report %s";
    const char *slot = strstr(next, " %s");
    ws_buf command = {0};
    ws_buf_printf(&command, "wasmscope %.*s", (int)(slot ? (size_t)(slot - next) : strlen(next)),
                  next);
    if (slot) {
        put_path_argument(&command, path, !ws_str_starts(ws_str_of(next), "query"));
        ws_buf_put_text(&command, slot + strlen(" %s"));
    }
    ws_print(report->out, WS_PLAIN, "\nSaved %s. Next: ", ws_short_path(path));
    ws_print(report->out, WS_BOLD, "%s\n", ws_buf_text(&command));
    ws_buf_free(&command);
}

static void print_summary(const ws_report *report)
{
    const ws_reporter *reporter = reporter_for(report);
    ws_print(report->out, WS_PLAIN, "\n");
    ws_print_headline(report);
    if (reporter->summary)
        reporter->summary(report);
    ws_function_totals totals = {0};
    ws_total_functions(report->selection, &totals);
    if (!reporter->hide_profile && totals.len) {
        ws_print(report->out, WS_PLAIN, "\n");
        ws_print_functions(report, &totals);
    }
    ws_print_footer(report, &totals);
    WS_FREE(&totals);
}

bool ws_report_summary(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    analysis->brief = analysis->coarse = true;
    bool quiet = analysis->options->quiet;
    const ws_reporter *reporter = ws_reporter_of(analysis);
    ws_print_traps(out, analysis, true);
    if (quiet && !reporter->has_findings)
        return true;
    ws_selection selection;
    ws_report report = {analysis, &selection, out, SUMMARY_ROWS};
    bool ok = ws_select(&selection, analysis, err);
    if (ok && !quiet) {
        print_summary(&report);
        print_next_step(&report, analysis->options->output);
    } else if (ok) {
        reporter->quiet_summary(&report);
    }
    ws_selection_free(&selection);
    return ok;
}
