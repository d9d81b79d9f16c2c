/* V8's .cpuprofile: the Profiler.Profile type of the Chrome DevTools Protocol.
 *
 * It has one thread and knows only time, in microseconds. So each call path is one sample that
 * lasts as long as its weight, and a weight that is no time counts one microsecond for each unit.
 */
#include <string.h>

#include "analysis/derived/contexts.h"
#include "analysis/model/copies.h"
#include "base/preorder.h"
#include "report/export.h"

enum { ROOT_ID = 1, FIRST_ID = 2 };

/* The node's children lie at the places from `place` to `end`. */
static void put_node(ws_json *json, uint64_t id, const char *name, const char *url, uint32_t line,
                     const ws_preorder *order, uint32_t place, uint32_t end)
{
    ws_json_object(json, NULL);
    ws_json_u64(json, "id", id);
    ws_json_object(json, "callFrame");
    ws_json_text(json, "functionName", name);
    ws_json_text(json, "scriptId", "0");
    ws_json_text(json, "url", url);
    ws_json_i64(json, "lineNumber", (int64_t)line - 1);
    ws_json_i64(json, "columnNumber", line ? 0 : -1);
    ws_json_object_end(json);
    ws_json_array(json, "children");
    for (; place < end; place = order->end[order->node[place]])
        ws_json_u64(json, NULL, FIRST_ID + (uint64_t)place);
    ws_json_array_end(json);
    ws_json_object_end(json);
}

static void put_samples(ws_json *json, const ws_selection *selection, const ws_contexts *contexts,
                        const ws_preorder *order)
{
    uint64_t scale = strcmp(ws_selection_metric(selection)->unit, WS_UNIT_TIME) == 0 ? 1000 : 1;
    ws_u64_vec deltas = {0};
    WS_PUSH(&deltas, 0);
    uint64_t sum = 0;
    ws_json_array(json, "samples");
    for (size_t place = 0; place < contexts->nodes.len; place++) {
        uint64_t self = contexts->nodes.items[order->node[place]].self;
        if (self) {
            ws_json_u64(json, NULL, FIRST_ID + place);
            WS_PUSH(&deltas, (sum + self) / scale - sum / scale);
            sum += self;
        }
    }
    /* A sample lasts until the next, so one more closes the last. */
    ws_json_u64(json, NULL, ROOT_ID);
    ws_json_array_end(json);
    ws_json_array(json, "timeDeltas");
    WS_EACH (delta, &deltas)
        ws_json_u64(json, NULL, *delta);
    ws_json_array_end(json);
    ws_json_u64(json, "startTime", 0);
    ws_json_u64(json, "endTime", sum / scale);
    WS_FREE(&deltas);
}

static bool write_cpuprofile(const ws_selection *selection, ws_out *out, ws_error *err)
{
    (void)err;
    ws_profile *profile = selection->profile;
    ws_contexts contexts = ws_contexts_of(selection, 0);
    ws_preorder order =
        ws_preorder_of(contexts.nodes.items, contexts.nodes.len, sizeof(ws_context));
    ws_json json = {.out = &out->buf};
    ws_json_object(&json, NULL);
    ws_json_array(&json, "nodes");
    put_node(&json, ROOT_ID, "(root)", "", 0, &order, 0, (uint32_t)contexts.nodes.len);
    for (uint32_t place = 0; place < contexts.nodes.len && ws_out_drain(out); place++) {
        uint32_t function = contexts.nodes.items[order.node[place]].frame.function;
        ws_frame declared = ws_function_declaration(profile, function);
        const char *file = ws_profile_file(profile, declared.file);
        put_node(&json, FIRST_ID + (uint64_t)place, ws_function_label(profile, function),
                 file ? file : ws_function_home(profile, function), declared.line, &order,
                 place + 1, order.end[order.node[place]]);
    }
    ws_json_array_end(&json);
    put_samples(&json, selection, &contexts, &order);
    ws_json_object_end(&json);
    ws_json_newline(&json);
    ws_preorder_free(&order);
    ws_contexts_free(&contexts);
    return true;
}

const ws_export_format ws_format_cpuprofile = {
    "cpuprofile",
    "for Chrome's DevTools and VS Code",
    .write_profile = write_cpuprofile,
    .pattern = "^\\{\"nodes\":\\[\\{\"id\":1,\"callFrame\":",
};
