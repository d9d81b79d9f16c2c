/* What the terminal report says around its tables: the headline, traps and the footer. */
#include <string.h>

#include "analysis/modules/hints.h"
#include "report/sections.h"

enum {
    SIGNALLED = 128, /* plus its number, in an exit status */
    MAX_TRAPS_SHOWN = 5,
    MAX_COMMAND_BYTES = 72,
};

static void put_command(ws_buf *text, const ws_recording *recording)
{
    if (!recording->command.len && recording->modules.len)
        ws_buf_printf(text, " %s", recording->modules.items[0].name);
    for (size_t i = 0; i < recording->command.len; i++) {
        const char *word = recording->command.items[i];
        word = i ? word : ws_path_base(word);
        if (i && (text->len + strlen(word) > MAX_COMMAND_BYTES || strchr(word, '\n'))) {
            ws_buf_put_text(text, " ...");
            break;
        }
        ws_buf_printf(text, " %s", word);
    }
}

static void put_total(ws_buf *text, const ws_selection *selection)
{
    const ws_profile *profile = selection->profile;
    const ws_metric *metric = ws_selection_metric(selection);
    ws_buf_put_text(text, ws_quantity(selection->total, metric->unit).text);
    if (profile->metric_count > 1 && strcmp(metric->name, metric->unit) != 0)
        ws_buf_printf(text, " (%s)", metric->name);
    if (selection->filtered) {
        uint64_t all = 0;
        for (size_t i = 0; i < profile->samples.len; i++)
            all += ws_sample_weight(profile, i, selection->metric);
        ws_buf_printf(text, " selected, %s of the run", ws_percent(selection->total, all).text);
    }
}

static void put_ending(ws_buf *text, const ws_recording *recording)
{
    const char *before = text->len ? "; " : "";
    if (!recording->ended)
        ws_buf_printf(text, "%sincomplete", before);
    else if (strcmp(recording->reason, "trap") == 0)
        ws_buf_printf(text, "%sended by a trap", before);
    else if (strcmp(recording->reason, "signal") == 0 && recording->status > SIGNALLED)
        ws_buf_printf(text, "%sended by a signal (%s)", before,
                      strsignal(recording->status - SIGNALLED));
    else if (strcmp(recording->reason, "signal") == 0)
        ws_buf_printf(text, "%sended by a signal", before);
    else if (strcmp(recording->reason, "halt") == 0)
        ws_buf_printf(text, "%shalted", before);
    else if (recording->status)
        ws_buf_printf(text, "%sexit status %d", before, recording->status);
}

void ws_print_headline(const ws_report *report)
{
    const ws_recording *recording = report->analysis->recording;
    ws_buf title = {0};
    ws_buf_printf(&title, "wasmscope %s", recording->tool);
    put_command(&title, recording);
    ws_buf facts = {0};
    if (!ws_reporter_of(report->analysis)->hide_profile &&
        !ws_selection_metric(report->selection)->unmeasured)
        put_total(&facts, report->selection);
    put_ending(&facts, recording);
    ws_buf_put_text(&title, facts.len ? ": " : "");
    ws_print_note(report->out, WS_BOLD, ws_buf_text(&title), "%s", ws_buf_text(&facts));
    ws_buf_free(&title);
    ws_buf_free(&facts);
}

bool ws_trap_is_selected(ws_analysis *analysis, const ws_recorded_trap *trap)
{
    return trap->instance == WS_NONE || trap->fatal ||
           ws_module_is_selected(analysis,
                                 analysis->recording->instances.items[trap->instance].module);
}

bool ws_print_traps(ws_out *out, ws_analysis *analysis, bool fatal_only)
{
    size_t shown = 0;
    size_t left_out = 0;
    WS_EACH (trap, &analysis->recording->traps) {
        if ((fatal_only && !trap->fatal) || !ws_trap_is_selected(analysis, trap))
            continue;
        if (shown >= MAX_TRAPS_SHOWN && !trap->fatal) {
            left_out++;
            continue;
        }
        ws_buf_put_text(&out->buf, shown++ || !fatal_only ? "\n" : "");
        ws_print_note(out, WS_RED, trap->fatal ? "trap: " : "trap, caught by the host: ", "%s",
                      trap->message);
        ws_stack_frames frames = {0};
        ws_modules_trap_frames(analysis->modules, trap, &frames);
        ws_print_frames(out, &frames);
        WS_FREE(&frames);
    }
    if (left_out)
        ws_print(out, WS_DIM, "  ... and %s; --json has them all\n",
                 ws_quantity(left_out, "more traps").text);
    return shown > 0;
}

static const ws_loaded_module *hottest_module(ws_profile *profile, const ws_function_totals *totals)
{
    WS_EACH (total, totals) {
        if (profile->functions.items[total->function].kind == WS_FUNCTION_WASM)
            return ws_function_module(profile, total->function);
    }
    return NULL;
}

void ws_print_footer(const ws_report *report, const ws_function_totals *totals)
{
    const ws_loaded_module *loaded = hottest_module(report->selection->profile, totals);
    bool lacks_names = loaded && !ws_symbols_has_names(loaded->symbols);
    bool lacks_lines = loaded && !ws_symbols_has_lines(loaded->symbols);
    if (lacks_names || lacks_lines || ws_analysis_warnings(report->analysis)->len)
        ws_print(report->out, WS_PLAIN, "\n");
    if (lacks_names || lacks_lines) {
        const char *lack = !lacks_names                              ? "has no line information"
                           : ws_symbols_named_count(loaded->symbols) ? "names few of its functions"
                                                                     : "has no function names";
        ws_print_note(report->out, WS_BOLD, "note: ", "%s %s: %s", loaded->name, lack,
                      ws_build_advice(loaded->module, lacks_names));
    }
    ws_print_warnings(report->out, report->analysis);
}
