/* speedscope's file format: https://www.speedscope.app/file-format-schema.json */
#include "analysis/derived/contexts.h"
#include "analysis/model/copies.h"
#include "report/export.h"

typedef struct row {
    uint32_t thread, node;
    uint64_t time, weight;
} row;

typedef WS_VEC(row) rows;

static int by_thread_and_time(const void *left, const void *right)
{
    const row *a = left, *b = right;
    if (a->thread != b->thread)
        return WS_ORDER(a->thread, b->thread);
    return a->time != b->time ? WS_ORDER(a->time, b->time) : WS_ORDER(a->node, b->node);
}

/* The lines of one function are one stack here. */
static void merge_untimed(rows *all)
{
    size_t kept = 0;
    WS_EACH (each, all) {
        if (kept && !each->time && by_thread_and_time(each, &all->items[kept - 1]) == 0)
            all->items[kept - 1].weight += each->weight;
        else
            all->items[kept++] = *each;
    }
    all->len = kept;
}

static void put_profile(ws_json *json, ws_out *out, const ws_selection *selection,
                        const ws_contexts *contexts, const row *first, const row *end)
{
    const ws_recording *recording = selection->analysis->recording;
    const char *unit = ws_selection_metric(selection)->unit;
    ws_recorded_thread thread = {0};
    if (first < end && first->thread != WS_NONE)
        thread = recording->threads.items[first->thread];
    char *name =
        ws_format("%s %u/%u", thread.name ? thread.name : "thread", thread.process, thread.thread);
    ws_json_object(json, NULL);
    ws_json_text(json, "type", "sampled");
    ws_json_text(json, "name", name);
    ws_json_text(json, "unit", ws_unit_is_plain(unit) ? "none" : unit);
    ws_json_array(json, "samples");
    ws_u32_vec path = {0};
    for (const row *each = first; each < end && ws_out_drain(out); each++) {
        ws_context_path(selection, contexts, each->node, &path);
        ws_json_array(json, NULL);
        while (path.len)
            ws_json_u64(json, NULL, WS_POP(&path));
        ws_json_array_end(json);
    }
    ws_json_array_end(json);
    uint64_t total = 0;
    ws_json_array(json, "weights");
    for (const row *each = first; each < end; each++) {
        ws_json_u64(json, NULL, each->weight);
        total += each->weight;
    }
    ws_json_array_end(json);
    ws_json_u64(json, "startValue", 0);
    ws_json_u64(json, "endValue", total);
    ws_json_object_end(json);
    WS_FREE(&path);
    free(name);
}

static void put_frames(ws_json *json, ws_profile *profile)
{
    ws_json_object(json, "shared");
    ws_json_array(json, "frames");
    for (uint32_t i = 0; i < profile->functions.len; i++) {
        ws_frame declared = ws_function_declaration(profile, i);
        ws_json_object(json, NULL);
        ws_json_text(json, "name", ws_function_label(profile, i));
        if (declared.file != WS_NONE) {
            ws_json_text(json, "file", ws_profile_file(profile, declared.file));
            ws_json_u64(json, "line", declared.line);
        }
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_object_end(json);
}

static bool write_speedscope(const ws_selection *selection, ws_out *out, ws_error *err)
{
    (void)err;
    ws_contexts contexts = ws_contexts_of(selection, WS_CONTEXT_OF_STACK);
    rows all = {0};
    WS_RESERVE(&all, selection->samples.len + 1);
    WS_EACH (index, &selection->samples) {
        const ws_sample *sample = &selection->profile->samples.items[*index];
        uint64_t weight = ws_sample_weight(selection->profile, *index, selection->metric);
        if (weight)
            WS_PUSH(&all, (row){sample->thread, contexts.of_stack.items[sample->stack],
                                sample->time, weight});
    }
    WS_SORT(&all, by_thread_and_time);
    merge_untimed(&all);

    ws_json json = {.out = &out->buf};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    ws_json_text(&json, "exporter", "wasmscope@" WS_VERSION);
    ws_json_text(&json, "name", ws_path_base(selection->analysis->recording->path));
    put_frames(&json, selection->profile);
    ws_json_array(&json, "profiles");
    size_t end = 0;
    do {
        size_t first = end;
        while (end < all.len && all.items[end].thread == all.items[first].thread)
            end++;
        put_profile(&json, out, selection, &contexts, all.items + first, all.items + end);
    } while (end < all.len);
    ws_json_array_end(&json);
    ws_json_object_end(&json);
    ws_json_newline(&json);
    WS_FREE(&all);
    ws_contexts_free(&contexts);
    return true;
}

const ws_export_format ws_format_speedscope = {
    "speedscope",
    "a profile for each thread, for speedscope",
    .write_profile = write_speedscope,
    .pattern = "^\\{\"\\$schema\":\"https://www.speedscope.app/",
};
