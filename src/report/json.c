/* `report --json`. Its keys are a promise: they may be added, never renamed. */
#include "report/sections.h"

enum { JSON_FORMAT = 1, HINTED_FUNCTIONS = 20 };

void ws_json_texts(ws_json *json, const char *key, const ws_text_vec *texts)
{
    ws_json_array(json, key);
    WS_EACH (text, texts)
        ws_json_text(json, NULL, *text);
    ws_json_array_end(json);
}

void ws_json_function(ws_json *json, ws_profile *profile, uint32_t function)
{
    const ws_function *found = &profile->functions.items[function];
    const char *home = ws_function_home(profile, function);
    if (home[0])
        ws_json_text(json, "module", home);
    if (found->index != WS_NONE)
        ws_json_u64(json, "index", found->index);
    ws_json_text(json, "name", ws_function_name(profile, function));
    ws_json_text(json, "kind", ws_function_kind_name(found->kind));
    if (ws_function_is_inferred(profile, function))
        ws_json_bool(json, "inferred", true);
    if (found->next_copy == WS_NONE)
        return;
    ws_json_array(json, "copies");
    for (uint32_t i = found->next_copy; i != WS_NONE; i = profile->functions.items[i].next_copy) {
        ws_json_object(json, NULL);
        ws_json_text(json, "module", ws_function_home(profile, i));
        ws_json_u64(json, "index", profile->functions.items[i].index);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

static void put_metrics(const ws_selection *selection, ws_json *json)
{
    const ws_profile *profile = selection->profile;
    ws_json_text(json, "metric", ws_selection_metric(selection)->name);
    ws_json_array(json, "metrics");
    for (size_t i = 0; i < profile->metric_count; i++) {
        uint64_t total = 0;
        WS_EACH (sample, &selection->samples)
            total += ws_sample_weight(profile, *sample, i);
        ws_json_object(json, NULL);
        ws_json_text(json, "name", profile->metrics[i].name);
        ws_json_text(json, "unit", profile->metrics[i].unit);
        if (!profile->metrics[i].unmeasured)
            ws_json_u64(json, "total", total);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

static void put_modules(ws_analysis *analysis, ws_json *json)
{
    const ws_recording *recording = analysis->recording;
    ws_json_array(json, "modules");
    for (uint32_t i = 0; i < recording->modules.len; i++) {
        const ws_recorded_module *module = &recording->modules.items[i];
        if (module->original == WS_NONE || !ws_module_is_selected(analysis, i))
            continue;
        ws_json_object(json, NULL);
        ws_json_text(json, "name", ws_modules_name(analysis->modules, i));
        ws_json_u64(json, "size", recording->chunks.items[module->original].size);
        if (module->path)
            ws_json_text(json, "path", module->path);
        if (analysis->options->module)
            ws_json_recognition(analysis, i, json);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

static void put_functions(const ws_report *report, ws_json *json)
{
    ws_profile *profile = report->selection->profile;
    ws_function_totals totals = {0};
    ws_total_functions(report->selection, &totals);
    ws_json_array(json, "functions");
    for (size_t i = 0; i < WS_MIN(totals.len, report->top); i++) {
        const ws_function_total *total = &totals.items[i];
        ws_json_object(json, NULL);
        ws_json_function(json, profile, total->function);
        ws_json_u64(json, "self", total->self);
        if (ws_profile_has_totals(profile))
            ws_json_u64(json, "total", total->total);
        if (profile->has_calls && !report->selection->filtered)
            ws_json_u64(json, "calls", profile->functions.items[total->function].calls);
        const char *hint =
            i < HINTED_FUNCTIONS ? ws_analysis_hint(report->analysis, total->function) : NULL;
        if (hint)
            ws_json_text(json, "hint", hint);
        ws_json_object_end(json);
        ws_out_drain(report->out);
    }
    ws_json_array_end(json);
    WS_FREE(&totals);
}

static void put_lines(const ws_report *report, ws_json *json)
{
    ws_line_totals lines = {0};
    ws_total_lines(report->selection, WS_NONE, &lines);
    ws_json_array(json, "lines");
    size_t shown = 0;
    WS_EACH (line, &lines) {
        if (!line->line || shown++ >= report->top)
            continue;
        ws_json_object(json, NULL);
        ws_json_text(json, "file", ws_profile_file(report->selection->profile, line->file));
        ws_json_u64(json, "line", line->line);
        ws_json_u64(json, "self", line->self);
        if (line->with_inlined != line->self)
            ws_json_u64(json, "with_inlined", line->with_inlined);
        ws_json_object_end(json);
        ws_out_drain(report->out);
    }
    ws_json_array_end(json);
    WS_FREE(&lines);
}

static void put_thread(ws_json *json, const ws_recorded_thread *thread)
{
    ws_json_u64(json, "process", thread->process);
    ws_json_u64(json, "thread", thread->thread);
    if (thread->name)
        ws_json_text(json, "name", thread->name);
    if (thread->process_name)
        ws_json_text(json, "command", thread->process_name);
}

static void put_shares(const ws_report *report, ws_json *json, const char *key, ws_share_kind kind)
{
    const ws_recording *recording = report->analysis->recording;
    ws_shares shares = {0};
    ws_total_shares(report->selection, kind, &shares);
    ws_json_array(json, key);
    WS_EACH (share, &shares) {
        ws_json_object(json, NULL);
        if (kind == WS_BY_OPCODE) {
            ws_json_text(json, "opcode", ws_opcode_name(share->id));
        } else if (kind == WS_BY_THREAD) {
            put_thread(json, &recording->threads.items[share->id]);
        } else {
            const ws_recorded_instance *instance = &recording->instances.items[share->id];
            ws_json_text(json, "module",
                         ws_modules_name(report->analysis->modules, instance->module));
            ws_json_u64(json, "process", instance->origin.process);
            ws_json_u64(json, "thread", instance->origin.thread);
            ws_json_u64(json, "instance", instance->origin.instance);
        }
        ws_json_u64(json, "self", share->weight);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    WS_FREE(&shares);
}

void ws_json_profile(const ws_report *report, ws_json *json)
{
    const ws_selection *selection = report->selection;
    ws_json_u64(json, "format", JSON_FORMAT);
    ws_json_text(json, "tool", report->analysis->tool->name);
    ws_json_text(json, "unit", ws_selection_metric(selection)->unit);
    if (!ws_selection_metric(selection)->unmeasured)
        ws_json_u64(json, "total", selection->total);
    if (selection->profile->metric_count > 1)
        put_metrics(selection, json);
    put_modules(report->analysis, json);
    put_functions(report, json);
    put_lines(report, json);
    if (ws_selection_has_counts(selection))
        put_shares(report, json, "opcodes", WS_BY_OPCODE);
    put_shares(report, json, "threads", WS_BY_THREAD);
    put_shares(report, json, "instances", WS_BY_INSTANCE);
}

static void put_traps(ws_analysis *analysis, ws_json *json)
{
    ws_stack_frames frames = {0};
    ws_json_array(json, "traps");
    WS_EACH (trap, &analysis->recording->traps) {
        if (!ws_trap_is_selected(analysis, trap))
            continue;
        frames.len = 0;
        ws_modules_trap_frames(analysis->modules, trap, &frames);
        ws_json_object(json, NULL);
        ws_json_text(json, "message", trap->message);
        ws_json_bool(json, "fatal", trap->fatal);
        ws_json_frames(json, "stack", &frames);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    WS_FREE(&frames);
}

void ws_json_outcome(const ws_report *report, ws_json *json)
{
    const ws_recording *recording = report->analysis->recording;
    ws_json_texts(json, "command", &recording->command);
    if (recording->ended)
        ws_json_i64(json, "status", recording->status);
    if (recording->traps.len)
        put_traps(report->analysis, json);
    ws_json_texts(json, "warnings", ws_analysis_warnings(report->analysis));
    ws_json_bool(json, "complete", recording->complete);
}
