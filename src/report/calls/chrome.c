/* The Trace Event format, which Perfetto and chrome://tracing open. */
#include <inttypes.h>
#include <stdio.h>

#include "report/calls/text.h"
#include "report/export.h"

enum { NS_PER_US = 1000 };

static void put_microseconds(ws_json *json, const char *key, uint64_t ns)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64 ".%03" PRIu64, ns / NS_PER_US, ns % NS_PER_US);
    ws_json_raw(json, key, text);
}

static void begin_event(ws_json *json, const char *name, const char *phase, uint32_t process,
                        uint32_t thread)
{
    ws_json_object(json, NULL);
    ws_json_text(json, "name", name);
    ws_json_text(json, "ph", phase);
    ws_json_u64(json, "pid", process);
    ws_json_u64(json, "tid", thread);
}

static void end_event(ws_json *json)
{
    ws_json_object_end(json);
    ws_json_object_end(json);
    ws_buf_put_u8(json->out, '\n');
}

static void put_name(ws_json *json, const char *kind, const ws_recorded_thread *thread,
                     const char *name)
{
    if (!name)
        return;
    begin_event(json, kind, "M", thread->process, thread->thread);
    ws_json_object(json, "args");
    ws_json_text(json, "name", name);
    end_event(json);
}

/* The calls on one track must nest, so each goroutine has its own. */
static uint32_t track_of(ws_json *json, ws_map *named, ws_origin origin, uint32_t goroutine)
{
    bool is_new = false;
    if (goroutine)
        ws_map_at(named, ws_pair(origin.process, goroutine), &is_new);
    if (is_new) {
        char *name = ws_format("goroutine 0x%" PRIx32, goroutine);
        put_name(json, "thread_name",
                 &(ws_recorded_thread){.process = origin.process, .thread = goroutine}, name);
        free(name);
    }
    return goroutine ? goroutine : origin.thread;
}

static void put_text(ws_json *json, const char *key, ws_buf *text)
{
    if (text->len)
        ws_json_str(json, key, (ws_str){(const char *)text->data, text->len});
    text->len = 0;
}

static void put_details(ws_json *json, const ws_call *call, ws_buf *text)
{
    ws_json_text(json, "cat", call->module->loaded->name);
    ws_json_object(json, "args");
    ws_call_put_args(text, call);
    put_text(json, "args", text);
    ws_call_put_results(text, call);
    put_text(json, "results", text);
    const char *caller = ws_call_caller_name(call);
    if (caller)
        ws_json_text(json, "caller", caller);
    if (call->outcome != WS_CALL_RETURN)
        ws_json_text(json, "outcome", ws_call_outcome_name(call->outcome));
}

static bool write_events(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    (void)err;
    ws_recording *recording = analysis->recording;
    ws_json json = {.out = &out->buf};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "displayTimeUnit", "ns");
    ws_json_array(&json, "traceEvents");
    WS_EACH (thread, &recording->threads) {
        put_name(&json, "process_name", thread, thread->process_name);
        put_name(&json, "thread_name", thread, thread->name);
    }
    ws_calls *calls = ws_calls_open(analysis);
    ws_buf text = {0};
    ws_map goroutines = {0};
    uint64_t earlier = 0,
             latest = 0; /* without times: the calls of earlier instances, and of all */
    for (const ws_call *call; ws_out_drain(out) && (call = ws_calls_next(calls));) {
        ws_origin origin = recording->instances.items[call->instance].origin;
        uint32_t track = track_of(&json, &goroutines, origin, call->goroutine);
        begin_event(&json, ws_call_name(call), "X", origin.process, track);
        uint64_t start = call->start - WS_MIN(call->start, recording->start_time);
        uint64_t length = call->end - call->start;
        if (!call->module->plan.timed) {
            earlier = call->first ? earlier : latest;
            latest = WS_MAX(latest, earlier + call->next);
            start = (earlier + call->first) * NS_PER_US;
            length = (call->next - call->first) * NS_PER_US;
        }
        put_microseconds(&json, "ts", start);
        put_microseconds(&json, "dur", length);
        put_details(&json, call, &text);
        end_event(&json);
    }
    if (latest)
        ws_recording_warn(recording, "it was recorded with --no-time, so each call is drawn as "
                                     "taking one microsecond of its own");
    ws_json_array_end(&json);
    ws_json_object_end(&json);
    ws_json_newline(&json);
    ws_buf_free(&text);
    ws_map_free(&goroutines);
    ws_calls_close(calls);
    return true;
}

const ws_export_format ws_format_chrome = {
    .name = "chrome",
    .summary = "every call on a timeline, for Perfetto",
    .tool = "calls",
    .write = write_events,
    .pattern = "^\\{\"displayTimeUnit\":\"ns\",\"traceEvents\":",
};
