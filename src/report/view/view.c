#include "report/view/view.h"

#include <string.h>

#include "report/sections.h"
#include "report/trace/request.h"
#include "report/view/page.h"
#include "report/view/parts.h"

enum { MAX_TRAPS = 20 };

/* The tools that have a panel of their own. */
static const struct {
    const char *tool;
    bool (*put)(ws_view *view, ws_error *err);
} panels[] = {
    {"calls", ws_view_calls},
    {"heap", ws_view_heap},
    {"check", ws_view_check},
    {"trace", ws_view_trace},
};

static void put_threads(ws_view *view)
{
    ws_json_array(view->json, "threads");
    WS_EACH (thread, &view->analysis->recording->threads) {
        ws_json_object(view->json, NULL);
        ws_json_u64(view->json, "process", thread->process);
        ws_json_u64(view->json, "thread", thread->thread);
        ws_json_text(view->json, "name", thread->name ? thread->name : "");
        ws_json_text(view->json, "command", thread->process_name ? thread->process_name : "");
        ws_json_object_end(view->json);
    }
    ws_json_array_end(view->json);
}

static uint32_t stack_of_trap(ws_view *view, const ws_recorded_trap *trap)
{
    ws_stack_frames frames = {0};
    ws_modules_trap_frames(view->analysis->modules, trap, &frames);
    uint32_t stack = WS_NONE;
    for (size_t i = frames.len; i-- > 0;) {
        const ws_stack_frame *frame = &frames.items[i];
        if (!frame->inlined)
            stack = ws_profile_stack(
                view->profile, stack,
                ws_profile_wasm_location(view->profile, frame->module, frame->offset));
    }
    WS_FREE(&frames);
    return stack;
}

static void put_traps(ws_view *view)
{
    const ws_recording *recording = view->analysis->recording;
    size_t first = recording->traps.len - WS_MIN(recording->traps.len, MAX_TRAPS);
    if (first)
        ws_view_note(view, "only the last %d of %zu traps are shown", MAX_TRAPS,
                     recording->traps.len);
    ws_json_array(view->json, "traps");
    for (size_t i = first; i < recording->traps.len; i++) {
        const ws_recorded_trap *trap = &recording->traps.items[i];
        ws_json_object(view->json, NULL);
        ws_json_text(view->json, "message", trap->message);
        ws_json_bool(view->json, "fatal", trap->fatal);
        ws_view_stack(view, "stack", stack_of_trap(view, trap));
        ws_json_object_end(view->json);
    }
    ws_json_array_end(view->json);
}

static void put_run(ws_view *view)
{
    const ws_recording *recording = view->analysis->recording;
    ws_json_text(view->json, "file", ws_path_base(recording->path));
    ws_json_text(view->json, "tool", view->analysis->tool->name);
    ws_json_text(view->json, "engine", recording->engine);
    ws_json_texts(view->json, "command", &recording->command);
    ws_json_i64(view->json, "duration", ws_view_time(view, recording->end_time));
    if (view->selection.filtered) {
        ws_json_i64(view->json, "from", ws_view_time(view, view->selection.from));
        ws_json_i64(view->json, "to", ws_view_time(view, view->selection.to));
    }
    put_threads(view);
    put_traps(view);
}

static bool put_panel(ws_view *view, ws_error *err)
{
    for (size_t i = 0; i < WS_COUNT_OF(panels); i++) {
        if (strcmp(panels[i].tool, view->analysis->tool->name) == 0 && !panels[i].put(view, err))
            return false;
    }
    return true;
}

/* Of a recording that is only compared with, the profile is enough. */
static bool put_recording(ws_view *view, const char *key, bool whole, ws_error *err)
{
    ws_json_object(view->json, key);
    put_run(view);
    if (whole && !put_panel(view, err))
        return false;
    ws_view_samples(view);
    if (whole) {
        ws_view_code(view);
        if (!ws_view_coverage(view, err))
            return false;
    }
    ws_view_names(view);
    if (whole && !ws_view_sources(view, err))
        return false;
    ws_json_texts(view->json, "warnings", ws_analysis_warnings(view->analysis));
    ws_json_bool(view->json, "complete", view->analysis->recording->complete);
    ws_json_object_end(view->json);
    return true;
}

static bool open_view(ws_view *view, ws_analysis *analysis, ws_payload *payload, ws_page *page,
                      ws_error *err)
{
    *view = (ws_view){analysis, &analysis->profile, .payload = payload, .json = &payload->json,
                      .page = page};
    return ws_select(&view->selection, analysis, err);
}

static void close_view(ws_view *view)
{
    ws_selection_free(&view->selection);
    ws_interner_free(&view->sites);
    ws_map_free(&view->shown_files);
    WS_FREE(&view->featured);
}

static bool comparable(const ws_view *before, const ws_view *after, ws_error *err)
{
    const ws_analysis *old = before->analysis, *new = after->analysis;
    if (old->tool != new->tool)
        return ws_fail(err, "%s was recorded by `%s` and %s by `%s`", old->recording->path,
                       old->tool->name, new->recording->path, new->tool->name) ||
               ws_advise(err, "record both with one tool");
    const char *old_unit = ws_selection_metric(&before->selection)->unit;
    const char *new_unit = ws_selection_metric(&after->selection)->unit;
    return strcmp(old_unit, new_unit) == 0 ||
           ws_fail(err, "cannot compare %s with %s", old_unit, new_unit) ||
           ws_advise(err, "record both runs with the same options");
}

static bool finish(ws_payload *payload, ws_page *page, ws_error *err)
{
    ws_json_texts(&payload->json, "notes", &page->notes);
    ws_json_object_end(&payload->json);
    ws_buf data = {0};
    bool ok = ws_payload_encode(payload, &data) ||
              ws_fail(err, "the recording is too large for a page") ||
              ws_advise(err, "`report` and `export` read it");
    if (ok)
        ws_page_assemble(ws_buf_bytes(&data), &page->html);
    ws_buf_free(&data);
    return ok;
}

static bool check_trace_options(const ws_analysis *analysis, ws_error *err)
{
    const char *steps = analysis->options->steps;
    if (strcmp(analysis->tool->name, "trace") == 0)
        return ws_parse_steps(steps, &(ws_step_range){0}, err);
    return (!steps && !analysis->options->instance.given) ||
           ws_fail_usage(err, "--steps and --instance are for a trace, and %s was recorded by `%s`",
                         analysis->recording->path, analysis->tool->name);
}

ws_verdict ws_view_write(ws_analysis *analysis, ws_analysis *before, ws_page *page, ws_error *err)
{
    if (!check_trace_options(analysis, err))
        return WS_VERDICT_ERROR;
    ws_payload payload;
    ws_payload_init(&payload);
    ws_json_object(&payload.json, NULL);
    ws_view view = {0}, old = {0};
    bool ok =
        open_view(&view, analysis, &payload, page, err) &&
        (!before || (open_view(&old, before, &payload, page, err) && comparable(&old, &view, err) &&
                     put_recording(&old, "before", false, err))) &&
        put_recording(&view, "recording", true, err) && finish(&payload, page, err);
    close_view(&view);
    close_view(&old);
    ws_payload_free(&payload);
    return ok ? WS_VERDICT_OK : WS_VERDICT_ERROR;
}

void ws_page_free(ws_page *page)
{
    ws_buf_free(&page->html);
    WS_FREE(&page->sources);
    WS_FREE(&page->notes);
}
