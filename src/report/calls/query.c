/* `query calls`, and what `report` and the summary add to the profile. */
#include "analysis/calls/summary.h"
#include "report/calls/text.h"
#include "report/export.h"
#include "symbols/pattern.h"

enum { SUMMARY_CALLS = 16, SUMMARY_FAILURES = 5, REPORT_CALLS = 40 };

typedef struct filter {
    ws_analysis *analysis;
    ws_text_vec patterns, threads;
    bool failed, as_json;
    ws_map selected; /* by module and function; WS_NONE marks a module that has been searched */
    ws_map verdicts; /* by instance and function */
    bool any_selected;
} filter;

static bool thread_matches(const filter *f, const ws_call *call)
{
    const ws_recording *recording = f->analysis->recording;
    uint32_t thread = recording->instances.items[call->instance].thread;
    WS_EACH (text, &f->threads) {
        if (ws_thread_matches(&recording->threads.items[thread], *text))
            return true;
    }
    return !f->threads.len;
}

static void select_functions(filter *f, const ws_loaded_module *loaded)
{
    WS_EACH (list, &f->patterns) {
        for (ws_str rest = ws_str_of(*list), pattern; ws_next_pattern(&rest, &pattern);) {
            ws_u32_vec found = ws_select_functions(pattern, loaded->module, loaded->symbols);
            WS_EACH (func, &found)
                ws_map_at(&f->selected, ws_pair(loaded->index, *func), NULL);
            f->any_selected |= found.len > 0;
            WS_FREE(&found);
        }
    }
}

static bool function_matches(filter *f, const ws_call *call)
{
    const ws_loaded_module *loaded = call->module->loaded;
    bool first;
    ws_map_at(&f->selected, ws_pair(loaded->index, WS_NONE), &first);
    if (first)
        select_functions(f, loaded);
    return !f->patterns.len || ws_map_find(&f->selected, ws_pair(loaded->index, call->func));
}

static bool keeps(filter *f, const ws_call *call)
{
    if (f->failed && call->outcome != WS_CALL_EXCEPTION && call->outcome != WS_CALL_TRAP &&
        !ws_call_errno(call))
        return false;
    if (!f->patterns.len && !f->threads.len)
        return true;
    bool added;
    uint64_t *verdict = ws_map_at(&f->verdicts, ws_pair(call->instance, call->func), &added);
    if (added)
        *verdict = thread_matches(f, call) && function_matches(f, call);
    return *verdict;
}

static void print_call(ws_out *out, const ws_call *call, uint32_t depth)
{
    ws_call_print_indent(out, depth);
    ws_call_print_entry(out, call);
    ws_call_print_ending(out, call);
}

typedef struct open_call {
    uint32_t thread;
    uint64_t end;
} open_call;

typedef WS_VEC(open_call) open_calls;

/* The calls of modules that interleave make one log, in which each lies inside those around it in
 * time. */
static uint32_t depth_by_time(open_calls *open, const ws_call *call, uint32_t thread)
{
    while (open->len && (WS_LAST(open).thread != thread || WS_LAST(open).end <= call->start))
        open->len--;
    WS_PUSH(open, (open_call){thread, call->end});
    return WS_MAX(call->depth, (uint32_t)open->len - 1);
}

/* Leaves out the first `skip` of the calls kept, and gives how many those were in all. */
static uint64_t print_log(filter *f, uint64_t skip, uint32_t margin, ws_out *out)
{
    const ws_recording *recording = f->analysis->recording;
    bool nested = !f->failed && !f->patterns.len;
    ws_calls *calls = ws_calls_open(f->analysis);
    ws_json json = {.out = &out->buf};
    uint32_t instance = recording->instances.len > 1 ? WS_NONE : 0, thread = 0, goroutine = 0;
    bool interleaved = false;
    open_calls open = {0};
    uint64_t count = 0;
    for (const ws_call *call; ws_out_drain(out) && (call = ws_calls_next(calls));) {
        const ws_recorded_instance *its = &recording->instances.items[call->instance];
        bool joins = ws_calls_interleave(call->module);
        uint32_t depth = depth_by_time(&open, call, its->thread);
        if (!keeps(f, call) || count++ < skip)
            continue;
        if (f->as_json) {
            ws_call_json(&json, recording, call);
            ws_json_newline(&json);
            continue;
        }
        if (call->instance != instance && !((joins || interleaved) && its->thread == thread))
            ws_call_print_origin(out, call, its->origin);
        ws_call_print_goroutine(out, call, &goroutine);
        instance = call->instance;
        thread = its->thread;
        interleaved |= joins;
        print_call(out, call, margin + (!nested ? 0 : joins ? depth : call->depth));
    }
    ws_calls_close(calls);
    WS_FREE(&open);
    return count;
}

/* Names that are near one of the patterns, from the first searched module that has any. */
static void put_suggestions(const filter *f, ws_buf *near)
{
    WS_EACH (entry, &f->selected.entries) {
        const ws_loaded_module *loaded =
            ws_modules_get(f->analysis->modules, (uint32_t)(entry->key >> 32));
        WS_EACH (list, &f->patterns) {
            for (ws_str rest = ws_str_of(*list), pattern; ws_next_pattern(&rest, &pattern);) {
                ws_put_module_suggestions(near, pattern, loaded->module, loaded->symbols);
                if (near->len)
                    return;
            }
        }
    }
}

static void warn_of_no_call(const filter *f)
{
    ws_buf near = {0};
    if (!f->any_selected)
        put_suggestions(f, &near);
    ws_recording_warn(f->analysis->recording, "no recorded call %s%s",
                      f->patterns.len || f->failed || f->threads.len ? "matches" : "was made",
                      ws_buf_text(&near));
    ws_buf_free(&near);
}

static ws_verdict answer(ws_analysis *analysis, char *const *operands, ws_out *out, ws_error *err)
{
    const ws_read_options *options = analysis->options;
    (void)err;
    uint64_t last = WS_GIVEN_OR(options->last, UINT64_MAX);
    filter f = {analysis, .threads = options->threads, .failed = options->failed,
                .as_json = options->json};
    WS_EACH (pattern, &options->functions)
        WS_PUSH(&f.patterns, *pattern);
    for (; *operands; operands++)
        WS_PUSH(&f.patterns, *operands);
    uint64_t total = last == UINT64_MAX ? 0 : print_log(&f, UINT64_MAX, 0, out);
    if (!print_log(&f, total - WS_MIN(total, last), 0, out))
        warn_of_no_call(&f);
    WS_FREE(&f.patterns);
    ws_map_free(&f.selected);
    ws_map_free(&f.verdicts);
    return WS_VERDICT_OK;
}

const ws_question ws_question_calls = {"calls", "[FUNCTION...]",
                                       "each call, nested, with its values", "calls", answer};

static void print_failures(const ws_report *report, uint64_t most)
{
    const ws_calls_summary *summary = report->analysis->results;
    uint64_t count = summary->failures, shown = WS_MIN(count, most);
    if (!count)
        return;
    ws_print_heading(report->out, "Failed WASI calls");
    if (shown < count)
        ws_print(report->out, WS_DIM, "  ... %s; `query calls --failed` has them all\n",
                 ws_quantity(count - shown, "earlier ones").text);
    for (uint64_t i = count - shown; i < count; i++)
        print_call(report->out, &summary->failed[i % WS_CALLS_KEPT_FAILURES].call, 1);
}

/* A short log is shown whole. */
static void print_calls(const ws_report *report, uint64_t most_calls, uint64_t most_failures)
{
    const ws_calls_summary *summary = report->analysis->results;
    if (summary->calls && summary->calls <= most_calls) {
        ws_print_heading(report->out, "Calls");
        print_log(&(filter){report->analysis}, 0, 1, report->out);
        return;
    }
    ws_print(report->out, WS_PLAIN, "%s", ws_quantity(summary->calls, "calls").text);
    for (ws_call_outcome how = WS_CALL_EXCEPTION; how <= WS_CALL_TRAP; how++) {
        if (summary->outcomes[how])
            ws_print(report->out, WS_PLAIN, ", %s ended by %s",
                     ws_amount(summary->outcomes[how], NULL).text,
                     how == WS_CALL_TRAP ? "a trap" : "an exception");
    }
    ws_buf_put_u8(&report->out->buf, '\n');
    print_failures(report, most_failures);
}

static void print_sections(const ws_report *report)
{
    if (!report->selection->filtered)
        print_calls(report, REPORT_CALLS, WS_CALLS_KEPT_FAILURES);
}

static void print_summary(const ws_report *report)
{
    bool live = report->analysis->options->calls_shown;
    print_calls(report, live ? 0 : SUMMARY_CALLS, SUMMARY_FAILURES);
}

static void put_json(const ws_report *report, ws_json *json)
{
    const ws_calls_summary *summary = report->analysis->results;
    ws_json_u64(json, "calls", summary->calls);
    ws_json_object(json, "outcomes");
    for (size_t how = 0; how < WS_COUNT_OF(summary->outcomes); how++)
        ws_json_u64(json, ws_call_outcome_name((ws_call_outcome)how), summary->outcomes[how]);
    ws_json_object_end(json);
    ws_json_u64(json, "wasi_errors", summary->failures);
}

const ws_reporter ws_calls_reporter = {.sections = print_sections,
                                       .summary = print_summary,
                                       .json = put_json,
                                       .next = "query %s calls"};
