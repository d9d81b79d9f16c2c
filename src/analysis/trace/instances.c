#include "analysis/trace/instances.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/model/selection.h"
#include "recognize/recognize.h"
#include "repeat/standalone.h"

/* The longest of one thread's instances, or with NULL of all. */
static uint32_t longest_instance(ws_recording *recording, const char *thread)
{
    uint32_t best = WS_NONE;
    uint64_t best_ticks = 0;
    for (uint32_t i = 0; i < recording->instances.len; i++) {
        const ws_recorded_thread *own =
            &recording->threads.items[recording->instances.items[i].thread];
        if (thread && !ws_thread_matches(own, thread))
            continue;
        uint64_t ticks = ws_trace_ticks(recording, i);
        if (best == WS_NONE || ticks > best_ticks) {
            best = i;
            best_ticks = ticks;
        }
    }
    return best;
}

uint32_t ws_trace_main_instance(ws_analysis *analysis)
{
    return longest_instance(analysis->recording, NULL);
}

uint32_t ws_trace_choose_instance(ws_analysis *analysis, ws_error *err)
{
    ws_recording *recording = analysis->recording;
    const ws_read_options *options = analysis->options;
    const char *thread = options->threads.len ? WS_LAST(&options->threads) : NULL;
    uint64_t instance = WS_GIVEN_OR(options->instance, longest_instance(recording, thread));
    bool chosen = options->instance.given || thread;
    if (instance < recording->instances.len) {
        if (!chosen && recording->instances.len > 1)
            ws_recording_warn(recording,
                              "this is instance %" PRIu64
                              ", the longest of %zu; `wasmscope report` "
                              "lists them, and --instance or --thread chooses",
                              instance, recording->instances.len);
        return (uint32_t)instance;
    }
    if (options->instance.given)
        ws_fail(err, "%s has no instance \"%" PRIu64 "\"", recording->path, instance);
    else if (thread)
        ws_fail(err, "%s has no thread \"%s\"", recording->path, thread);
    else
        ws_fail(err, "%s: no module was instantiated, so there are no steps", recording->path);
    if (chosen)
        ws_advise(err, "`wasmscope report` lists them");
    return WS_NONE;
}

/* Reading a recording runs none of its code, so no allocator is tried: names and shapes count. */
static void find_allocator(const ws_loaded_module *loaded, ws_allocator_calls *calls)
{
    if (!loaded->module->memories.len)
        return;
    ws_recognition found;
    ws_error ignored;
    ws_recognize_request request = {loaded->module, loaded->symbols, NULL, &(ws_text_vec){0}};
    bool ok = ws_recognize(&found, &request, &ignored);
    for (size_t i = 0; ok && i < WS_MAX_FAMILIES; i++) {
        const ws_family *family = &found.families[i];
        WS_EACH (entry, &family->entries) {
            ws_allocator_call call = {entry->func, entry->role,
                                      .sees_all = family->treatment.flags & WS_FAMILY_ALLOCS_SEEN};
            static_assert(sizeof call.params == sizeof entry->params, "they are copied");
            memcpy(call.params, entry->params, sizeof call.params);
            WS_PUSH(calls, call);
        }
    }
    ws_recognition_free(&found);
}

ws_trace *ws_open_instance_trace(ws_analysis *analysis, uint32_t instance, ws_error *err)
{
    ws_recording *recording = analysis->recording;
    const ws_loaded_module *loaded =
        instance < recording->instances.len
            ? ws_modules_get(analysis->modules, recording->instances.items[instance].module)
            : NULL;
    if (loaded && loaded->plan.data)
        return ws_trace_open(
            &(ws_trace_source){recording, loaded, instance, analysis->progress, find_allocator},
            err);
    ws_fail(err, "%s: the traced module is missing from the recording", recording->path);
    ws_advise(err, "record it again");
    return NULL;
}

bool ws_instance_script(ws_analysis *analysis, uint32_t instance, ws_script *script, ws_error *err)
{
    *script = (ws_script){0};
    ws_trace *trace = ws_open_instance_trace(analysis, instance, err);
    bool ok = trace && ws_trace_script(trace, script, err);
    ws_trace_close(trace);
    return ok;
}

bool ws_instance_standalone(ws_analysis *analysis, uint32_t instance, const ws_script *script,
                            ws_buf *out, ws_error *err)
{
    ws_recording *recording = analysis->recording;
    const ws_loaded_module *loaded =
        ws_modules_get(analysis->modules, recording->instances.items[instance].module);
    ws_standalone made;
    bool ok = ws_make_standalone(loaded->module, script, &made, err);
    if (ok)
        ws_buf_put(out, made.module.data, made.module.len);
    if (made.lost_dwarf)
        ws_recording_warn(recording,
                          "the module that repeats %s has no DWARF, since its code had to move; a "
                          "build that wasm-opt has not packed keeps it",
                          loaded->name);
    ws_buf_free(&made.module);
    return ok || ws_fail_in(err, "%s: %s", recording->path, loaded->name);
}
