/* What a trace adds to `report` and to the summary: its sequences of steps. */
#include "analysis/trace/tool.h"
#include "report/trace/diff.h"

static const char *ending_of(const ws_trace_sequence *sequence)
{
    static const char *const names[] = {[WS_TRACE_GOING] = "",
                                        [WS_TRACE_FINISHED] = "finished",
                                        [WS_TRACE_STOPPED] = "stopped",
                                        [WS_TRACE_CUT] = "cut",
                                        [WS_TRACE_FAILED] = "failed"};
    return sequence->trapped ? "trapped" : names[sequence->ending];
}

static int longest_first(const void *left, const void *right)
{
    const ws_trace_sequence *a = left, *b = right;
    return a->steps != b->steps ? WS_ORDER(b->steps, a->steps) : WS_ORDER(a->instance, b->instance);
}

static void print_sequences(const ws_report *report)
{
    const ws_recording *recording = report->analysis->recording;
    ws_trace_results *results = report->analysis->results;
    WS_SORT(&results->sequences, longest_first);
    ws_print_heading(report->out, "Instances");
    ws_grid grid = {0};
    ws_grid_column(&grid, "instance", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "thread", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "steps", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "entries", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "log", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "end", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "module", WS_COLUMN_PATH);
    size_t shown = WS_MIN(results->sequences.len, report->top);
    for (size_t i = 0; i < shown; i++) {
        const ws_trace_sequence *sequence = &results->sequences.items[i];
        const ws_recorded_instance *instance = &recording->instances.items[sequence->instance];
        ws_grid_cell(&grid, WS_BOLD, "%u", sequence->instance);
        ws_grid_cell(&grid, WS_PLAIN, "%u", instance->origin.thread);
        ws_grid_cell(&grid, WS_PLAIN, "%s", ws_amount(sequence->steps, NULL).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s", ws_amount(sequence->entries, NULL).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s", ws_amount(sequence->log_bytes, WS_UNIT_BYTES).text);
        ws_grid_cell(&grid, WS_PLAIN, "%s", ending_of(sequence));
        ws_grid_cell(&grid, WS_PLAIN, "%s",
                     ws_modules_name(report->analysis->modules, instance->module));
    }
    ws_grid_print(&grid, report->out);
    if (shown < results->sequences.len)
        ws_print(report->out, WS_DIM, "  ... and %zu more; see --top\n",
                 results->sequences.len - shown);
}

static void print_summary(const ws_report *report)
{
    const ws_trace_results *results = report->analysis->results;
    uint64_t ticks = 0, bytes = 0;
    WS_EACH (sequence, &results->sequences) {
        ticks += sequence->ticks;
        bytes += sequence->log_bytes;
    }
    if (results->decoded)
        ws_print(report->out, WS_PLAIN, "The log takes %s.\n",
                 ws_amount(bytes, WS_UNIT_BYTES).text);
    else
        ws_print_note(report->out, WS_PLAIN, "",
                      "%s calls and loop iterations, in a log of %s. The steps are rebuilt when "
                      "they are first asked for; `wasmscope report` counts them.",
                      ws_amount(ticks, NULL).text, ws_amount(bytes, WS_UNIT_BYTES).text);
}

static void print_sections(const ws_report *report)
{
    if (((const ws_trace_results *)report->analysis->results)->sequences.len > 1)
        print_sequences(report);
    else
        print_summary(report);
}

static void put_json(const ws_report *report, ws_json *json)
{
    const ws_trace_results *results = report->analysis->results;
    ws_json_array(json, "sequences");
    WS_EACH (sequence, &results->sequences) {
        const ws_recorded_instance *instance =
            &report->analysis->recording->instances.items[sequence->instance];
        ws_json_object(json, NULL);
        ws_json_u64(json, "instance", sequence->instance);
        ws_json_text(json, "module", ws_modules_name(report->analysis->modules, instance->module));
        ws_json_u64(json, "process", instance->origin.process);
        ws_json_u64(json, "thread", instance->origin.thread);
        ws_json_u64(json, "steps", sequence->steps);
        ws_json_u64(json, "entries", sequence->entries);
        ws_json_u64(json, "log_bytes", sequence->log_bytes);
        ws_json_text(json, "end", ending_of(sequence));
        ws_json_bool(json, "final_state_checked", sequence->confirmed);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

const ws_reporter ws_trace_reporter = {
    .sections = print_sections,
    .summary = print_summary,
    .json = put_json,
    .next = "query %s steps --last 20",
    .diff = ws_trace_diff,
};
