/* Applies --metric, --from, --to, --thread and --focus. */
#include "analysis/model/selection.h"

#include <stdio.h>
#include <string.h>

#include "analysis/model/copies.h"
#include "symbols/pattern.h"

enum { MAX_THREADS_LISTED = 12 };

typedef struct filter {
    uint64_t from, to; /* on the recording's clock */
    bool *threads;     /* NULL for all */
    bool *stacks;      /* NULL for all */
} filter;

static bool choose_metric(ws_selection *selection, const char *name, ws_error *err)
{
    const ws_profile *profile = selection->profile;
    ws_buf names = {0};
    for (size_t i = 0; name && i < profile->metric_count; i++) {
        ws_buf_printf(&names, "%s%s", i ? ", " : "", profile->metrics[i].name);
        if (strcmp(profile->metrics[i].name, name) == 0) {
            selection->metric = i;
            name = NULL;
        }
    }
    bool ok = !name || ws_fail(err, "this recording has no metric `%s`; it has: %s", name,
                               ws_buf_text(&names));
    ws_buf_free(&names);
    return ok;
}

static bool choose_time(const ws_selection *selection, const char *option, ws_duration given,
                        uint64_t *time, ws_error *err)
{
    if (!given.given)
        return true;
    *time = selection->analysis->recording->start_time + given.value;
    return selection->profile->has_times ||
           ws_fail(err, "--%s needs times, which this `%s` recording does not have", option,
                   selection->analysis->tool->name);
}

bool ws_thread_matches(const ws_recorded_thread *thread, const char *text)
{
    char id[32];
    snprintf(id, sizeof id, "%u/%u", thread->process, thread->thread);
    return strcmp(id, text) == 0 || strcmp(strchr(id, '/') + 1, text) == 0 ||
           (thread->name && ws_str_glob(ws_str_of(text), ws_str_of(thread->name)));
}

static bool no_such_thread(const ws_recording *recording, const char *text, ws_error *err)
{
    ws_buf list = {0};
    for (size_t i = 0; i < WS_MIN(recording->threads.len, MAX_THREADS_LISTED); i++) {
        const ws_recorded_thread *thread = &recording->threads.items[i];
        ws_buf_printf(&list, "%s%u/%u", i ? ", " : "", thread->process, thread->thread);
        if (thread->name)
            ws_buf_printf(&list, " (%s)", thread->name);
    }
    ws_fail(err, "no thread matches `%s`; the recording has: %s%s", text, ws_buf_text(&list),
            recording->threads.len > MAX_THREADS_LISTED ? ", ..." : "");
    ws_buf_free(&list);
    return false;
}

static bool choose_threads(const ws_analysis *analysis, filter *keep, ws_error *err)
{
    const ws_recording *recording = analysis->recording;
    WS_EACH (text, &analysis->options->threads) {
        if (!keep->threads)
            keep->threads = ws_alloc(recording->threads.len, sizeof(bool));
        bool matched = false;
        for (size_t i = 0; i < recording->threads.len; i++) {
            if (ws_thread_matches(&recording->threads.items[i], *text))
                matched = keep->threads[i] = true;
        }
        if (!matched)
            return no_such_thread(recording, *text, err);
    }
    return true;
}

static bool no_such_function(ws_profile *profile, const char *text, ws_error *err)
{
    ws_text_vec names = {0};
    for (uint32_t i = 0; i < profile->functions.len; i++)
        WS_PUSH(&names, ws_function_name(profile, i));
    ws_buf near = {0};
    ws_put_suggestions(&near, ws_str_of(text), &names);
    ws_fail(err, "no function that ran matches `%s`%s", text, ws_buf_text(&near));
    ws_buf_free(&near);
    WS_FREE(&names);
    return false;
}

/* A profile has only the functions that ran, and a pattern must not select another one for that. */
static void drop_looser_than_unrun(ws_profile *profile, ws_str pattern, ws_matches *matches)
{
    ws_map closest = {0};
    size_t kept = 0;
    WS_EACH (function, &matches->ids) {
        const ws_loaded_module *loaded = ws_function_module(profile, *function);
        bool first;
        uint64_t *in_module = ws_map_at(&closest, loaded ? loaded->index : WS_NONE, &first);
        if (first && loaded) {
            ws_matches all = ws_match_module(pattern, loaded->module, loaded->symbols);
            *in_module = all.closest;
            WS_FREE(&all.ids);
        }
        if (*in_module <= matches->closest)
            matches->ids.items[kept++] = *function;
    }
    matches->ids.len = kept;
    ws_map_free(&closest);
}

bool ws_find_functions(ws_profile *profile, const char *text, ws_u32_vec *found, ws_error *err)
{
    ws_str pattern = ws_str_of(text);
    ws_matches matches = {0};
    for (uint32_t i = 0; i < profile->functions.len; i++) {
        const ws_loaded_module *loaded = ws_function_module(profile, i);
        ws_matches_offer(&matches, i,
                         loaded ? ws_match_function(pattern, loaded->module, loaded->symbols,
                                                    profile->functions.items[i].index)
                                : ws_match_name(pattern, ws_str_of(ws_function_name(profile, i))));
    }
    drop_looser_than_unrun(profile, pattern, &matches);
    bool any = matches.ids.len > 0;
    ws_map primaries = {0};
    WS_EACH (function, &matches.ids)
        ws_map_at(&primaries, ws_primary(profile, *function), NULL);
    WS_EACH (primary, &primaries.entries)
        WS_PUSH(found, (uint32_t)primary->key);
    ws_map_free(&primaries);
    WS_FREE(&matches.ids);
    return any || no_such_function(profile, text, err);
}

static bool *stacks_in_focus(const ws_selection *selection)
{
    ws_profile *profile = selection->profile;
    bool *stacks = ws_alloc(profile->stacks.len, sizeof(bool));
    for (size_t i = 0; i < profile->stacks.len; i++) {
        ws_stack stack = profile->stacks.items[i];
        stacks[i] = stack.parent != WS_NONE && stacks[stack.parent];
        size_t count;
        const ws_frame *frames = ws_profile_frames(profile, stack.location, &count);
        for (size_t j = 0; j < count; j++)
            stacks[i] |= ws_selection_in_focus(selection, frames[j].function);
    }
    return stacks;
}

static bool choose_focus(ws_selection *selection, filter *keep, ws_error *err)
{
    ws_profile *profile = selection->profile;
    const char *text = selection->analysis->options->focus;
    if (!text)
        return true;
    /* The function may be an inlined one, and those exist only once their frames are known. */
    size_t count;
    for (uint32_t i = 0; i < profile->locations.len; i++)
        ws_profile_frames(profile, i, &count);
    ws_u32_vec found = {0};
    if (!ws_find_functions(profile, text, &found, err))
        return false;
    selection->focus_count = profile->functions.len;
    selection->focus = ws_alloc(selection->focus_count, sizeof(bool));
    WS_EACH (function, &found)
        selection->focus[*function] = true;
    WS_FREE(&found);
    keep->stacks = stacks_in_focus(selection);
    return true;
}

static bool check_module_glob(const ws_analysis *analysis, ws_error *err)
{
    bool matched = !analysis->options->module;
    ws_buf names = {0};
    for (uint32_t i = 0; i < analysis->recording->modules.len && !matched; i++) {
        matched = ws_module_is_selected(analysis, i);
        if (i < MAX_THREADS_LISTED)
            ws_buf_printf(&names, "%s%s", i ? ", " : "", ws_modules_name(analysis->modules, i));
    }
    if (!matched)
        ws_fail(err, "no module matches `%s`; the recording has: %s", analysis->options->module,
                names.len ? ws_buf_text(&names) : "none");
    ws_buf_free(&names);
    return matched;
}

/* Takes the other modules out of the profile, so that what is left keeps its exact counts. A sample
 * belongs to the innermost module on its stack. */
static void drop_other_modules(ws_analysis *analysis)
{
    ws_profile *profile = &analysis->profile;
    bool *selected = ws_alloc(analysis->recording->modules.len + 1, sizeof(bool));
    for (uint32_t i = 0; i < analysis->recording->modules.len; i++)
        selected[i] = ws_module_is_selected(analysis, i);
    bool *functions = ws_alloc(profile->functions.len + 1, sizeof(bool));
    for (size_t i = 0; i < profile->functions.len; i++) {
        ws_function *function = &profile->functions.items[i];
        functions[i] =
            function->module < analysis->recording->modules.len && selected[function->module];
        if (!functions[i])
            function->calls = function->insns.len = function->branches.len = 0;
        function->own_calls = function->calls;
    }
    bool *stacks = ws_alloc(profile->stacks.len + 1, sizeof(bool));
    for (uint32_t i = 0; i < profile->stacks.len; i++) {
        uint32_t function = ws_stack_location(profile, i)->function;
        uint32_t parent = profile->stacks.items[i].parent;
        stacks[i] = profile->functions.items[function].module != WS_NONE
                        ? functions[function]
                        : parent != WS_NONE && stacks[parent];
    }
    for (size_t i = 0; i < profile->samples.len; i++)
        if (!stacks[profile->samples.items[i].stack])
            memset(profile->weights.items + i * profile->metric_count, 0,
                   profile->metric_count * sizeof(uint64_t));
    size_t kept = 0;
    WS_EACH (edge, &profile->edges)
        if (functions[edge->caller] || functions[edge->callee])
            profile->edges.items[kept++] = *edge;
    profile->edges.len = kept;
    free(selected);
    free(functions);
    free(stacks);
}

static void apply(ws_selection *selection, const filter *keep)
{
    const ws_profile *profile = selection->profile;
    bool timed = keep->from || keep->to != UINT64_MAX;
    selection->from = keep->from;
    selection->to = keep->to;
    selection->filtered = timed || keep->threads || keep->stacks;
    WS_RESIZE(&selection->stack_weights, profile->stacks.len);
    for (uint32_t i = 0; i < profile->samples.len; i++) {
        const ws_sample *sample = &profile->samples.items[i];
        if (timed && (!sample->time || sample->time < keep->from || sample->time >= keep->to))
            continue;
        if (keep->threads && (sample->thread == WS_NONE || !keep->threads[sample->thread]))
            continue;
        if (keep->stacks && !keep->stacks[sample->stack])
            continue;
        uint64_t weight = ws_sample_weight(profile, i, selection->metric);
        selection->stack_weights.items[sample->stack] += weight;
        selection->total += weight;
        WS_PUSH(&selection->samples, i);
    }
}

bool ws_selects_part(const ws_read_options *options)
{
    return options->from.given || options->to.given || options->threads.len || options->focus;
}

bool ws_select(ws_selection *selection, ws_analysis *analysis, ws_error *err)
{
    *selection = (ws_selection){.analysis = analysis, .profile = &analysis->profile};
    filter keep = {.to = UINT64_MAX};
    if (!check_module_glob(analysis, err) || !ws_analysis_build(analysis, err))
        return false;
    if (!analysis->options->module)
        ws_profile_join_copies(selection->profile);
    else if (!analysis->selects_modules)
        drop_other_modules(analysis);
    bool ok = choose_metric(selection, analysis->options->metric, err) &&
              choose_time(selection, "from", analysis->options->from, &keep.from, err) &&
              choose_time(selection, "to", analysis->options->to, &keep.to, err) &&
              (keep.from <= keep.to || ws_fail(err, "--from is later than --to")) &&
              choose_threads(analysis, &keep, err) && choose_focus(selection, &keep, err);
    if (ok)
        apply(selection, &keep);
    free(keep.threads);
    free(keep.stacks);
    return ok;
}

void ws_selection_free(ws_selection *selection)
{
    WS_FREE(&selection->stack_weights);
    WS_FREE(&selection->samples);
    free(selection->focus);
    selection->focus = NULL;
}
