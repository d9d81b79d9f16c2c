/* The profile as the page gets it: samples on stacks, and the names of all that they refer to. */
#include <string.h>

#include "analysis/model/copies.h"
#include "report/view/parts.h"

enum { HINTED_FUNCTIONS = 20 };

static void put_metrics(ws_view *view)
{
    const ws_profile *profile = view->profile;
    ws_json_array(view->json, "metrics");
    for (size_t metric = 0; metric < profile->metric_count; metric++) {
        ws_series weights = {0};
        for (size_t i = 0; i < profile->samples.len; i++)
            ws_series_number(&weights, ws_sample_weight(profile, i, metric));
        ws_json_object(view->json, NULL);
        ws_json_text(view->json, "name", profile->metrics[metric].name);
        ws_json_text(view->json, "unit", profile->metrics[metric].unit);
        ws_json_bool(view->json, "measured", !profile->metrics[metric].unmeasured);
        ws_payload_series(view->payload, "weights", &weights);
        ws_json_object_end(view->json);
    }
    ws_json_array_end(view->json);
}

static void put_samples(ws_view *view)
{
    ws_series stacks = {0}, threads = {0}, times = {0};
    WS_EACH (sample, &view->profile->samples) {
        ws_series_id(&stacks, sample->stack);
        ws_series_id(&threads, sample->thread);
        ws_series_delta(&times, sample->time ? ws_view_time(view, sample->time) : -1);
    }
    ws_json_object(view->json, "samples");
    ws_payload_series(view->payload, "stack", &stacks);
    ws_payload_series(view->payload, "thread", &threads);
    ws_payload_series(view->payload, "time", &times);
    ws_json_object_end(view->json);
}

static void put_stacks(ws_view *view)
{
    ws_series parents = {0}, locations = {0};
    WS_EACH (stack, &view->profile->stacks) {
        ws_series_delta(&parents, (int32_t)stack->parent);
        ws_series_id(&locations, stack->location);
    }
    ws_json_object(view->json, "stacks");
    ws_payload_series(view->payload, "parent", &parents);
    ws_payload_series(view->payload, "location", &locations);
    ws_json_object_end(view->json);
}

static void put_locations(ws_view *view)
{
    ws_series sites = {0}, offsets = {0};
    for (uint32_t i = 0; i < view->profile->locations.len; i++) {
        size_t count;
        const ws_frame *frames = ws_profile_frames(view->profile, i, &count);
        ws_series_id(&sites, ws_view_site(view, frames, count));
        ws_location at = view->profile->locations.items[i];
        uint64_t address = ws_primary_address(view->profile, at.function, at.address);
        ws_series_id(&offsets, address < INT32_MAX ? (uint32_t)address : WS_NONE);
    }
    ws_json_object(view->json, "locations");
    ws_payload_series(view->payload, "site", &sites);
    ws_payload_series(view->payload, "offset", &offsets);
    ws_json_object_end(view->json);
}

typedef struct counted {
    ws_view *view;
    ws_map by_site;
} counted;

static void add_counted(void *context, uint32_t function, uint64_t address, uint64_t weight)
{
    counted *sums = context;
    *ws_map_at(&sums->by_site, ws_view_site_at(sums->view, function, address), NULL) += weight;
}

static void put_counted(ws_view *view)
{
    counted sums = {view};
    if (ws_selection_has_counts(&view->selection))
        ws_each_address(&view->selection, WS_NONE, add_counted, &sums);
    ws_series sites = {0}, weights = {0};
    WS_EACH (sum, &sums.by_site.entries) {
        ws_series_id(&sites, (uint32_t)sum->key);
        ws_series_number(&weights, sum->value);
    }
    ws_json_object(view->json, "counted");
    ws_payload_series(view->payload, "site", &sites);
    ws_payload_series(view->payload, "weight", &weights);
    ws_json_object_end(view->json);
    ws_map_free(&sums.by_site);
}

void ws_view_samples(ws_view *view)
{
    ws_json_bool(view->json, "hasStacks", view->profile->has_stacks);
    ws_json_bool(view->json, "hasTotals", ws_profile_has_totals(view->profile));
    ws_json_bool(view->json, "hasCalls", view->profile->has_calls);
    ws_json_bool(view->json, "hasCounts", view->profile->has_counts);
    ws_json_bool(view->json, "hasTimes", view->profile->has_times);
    put_metrics(view);
    put_samples(view);
    put_stacks(view);
    put_locations(view);
    put_counted(view);
}

static void put_sites(ws_view *view)
{
    ws_series firsts = {0}, functions = {0}, files = {0}, lines = {0};
    WS_EACH (site, &view->sites.strings) {
        ws_series_delta(&firsts, (int64_t)functions.count);
        for (size_t at = 0; at < site->len; at += sizeof(ws_frame)) {
            ws_frame frame;
            memcpy(&frame, site->data + at, sizeof frame);
            ws_series_id(&functions, frame.function);
            ws_series_id(&files, frame.file);
            ws_series_number(&lines, frame.line);
        }
    }
    ws_series_delta(&firsts, (int64_t)functions.count);
    ws_json_object(view->json, "sites");
    ws_payload_series(view->payload, "first", &firsts);
    ws_payload_series(view->payload, "func", &functions);
    ws_payload_series(view->payload, "file", &files);
    ws_payload_series(view->payload, "line", &lines);
    ws_json_object_end(view->json);
}

static void put_hints(ws_view *view)
{
    ws_function_totals totals = {0};
    ws_total_functions(&view->selection, &totals);
    ws_json_array(view->json, "hints");
    for (size_t i = 0; i < WS_MIN(totals.len, HINTED_FUNCTIONS); i++) {
        const char *hint = ws_analysis_hint(view->analysis, totals.items[i].function);
        if (!hint)
            continue;
        ws_json_array(view->json, NULL);
        ws_json_u64(view->json, NULL, totals.items[i].function);
        ws_json_text(view->json, NULL, hint);
        ws_json_array_end(view->json);
    }
    ws_json_array_end(view->json);
    WS_FREE(&totals);
}

static void put_functions(ws_view *view)
{
    ws_profile *profile = view->profile;
    ws_series kinds = {0}, homes = {0}, calls = {0}, files = {0}, lines = {0};
    ws_interner home_names = {0};
    ws_json_object(view->json, "functions");
    ws_json_array(view->json, "name");
    for (uint32_t i = 0; i < profile->functions.len; i++) {
        bool is_copy = ws_primary(profile, i) != i; /* no frame has it, and no name must find it */
        ws_json_text(view->json, NULL, is_copy ? "" : ws_function_label(profile, i));
        ws_frame declared = ws_function_declaration(profile, i);
        ws_view_show_file(view, declared.file, profile->functions.items[i].module);
        ws_series_id(&kinds, profile->functions.items[i].kind);
        size_t modules = is_copy ? 1 : ws_function_module_count(profile, i);
        ws_series_id(&homes, ws_intern(&home_names,
                                       ws_str_of(modules > 1 ? ws_quantity(modules, "modules").text
                                                             : ws_function_home(profile, i))));
        ws_series_number(&calls, profile->functions.items[i].calls);
        ws_series_id(&files, declared.file);
        ws_series_number(&lines, declared.line);
    }
    ws_json_array_end(view->json);
    ws_payload_series(view->payload, "kind", &kinds);
    ws_payload_series(view->payload, "home", &homes);
    ws_payload_series(view->payload, "calls", &calls);
    ws_payload_series(view->payload, "file", &files);
    ws_payload_series(view->payload, "line", &lines);
    put_hints(view);
    ws_json_object_end(view->json);
    ws_payload_strings(view->payload, "homes", &home_names);
    ws_interner_free(&home_names);
}

void ws_view_names(ws_view *view)
{
    put_sites(view);
    put_functions(view);
    ws_json_array(view->json, "files");
    WS_EACH (file, &view->profile->files.strings)
        ws_json_text(view->json, NULL, ws_short_path(file->data));
    ws_json_array_end(view->json);
}
