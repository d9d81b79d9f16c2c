/* Builds the analysis of `heap` and `check`. */
#include <string.h>

#include "analysis/heap/replay.h"
#include "analysis/heap/suppress.h"

static const ws_metric metrics[WS_HEAP_METRICS] = {
    {"bytes", WS_UNIT_BYTES},  {"allocations", "allocations"}, {"peak", WS_UNIT_BYTES},
    {"live", WS_UNIT_BYTES},   {"live-blocks", "blocks"},      {"short-lived", "blocks"},
    {"growth", WS_UNIT_BYTES},
};

static bool is_check(const ws_analysis *analysis)
{
    return strcmp(analysis->tool->name, "check") == 0;
}

static const ws_recorded_mark *find_mark(const ws_recording *recording, ws_str name,
                                         const ws_recorded_mark *after)
{
    WS_EACH (mark, &recording->marks)
        if ((!after || mark > after) && ws_str_is(name, mark->name))
            return mark;
    return NULL;
}

/* --marks FROM[,TO]; by default the first and the last. */
static bool choose_marks(ws_replay *r, ws_error *err)
{
    const ws_recording *recording = r->analysis->recording;
    const char *given = r->analysis->options->marks;
    const ws_recorded_mark *from = recording->marks.len ? recording->marks.items : NULL;
    const ws_recorded_mark *to = recording->marks.len > 1 ? &WS_LAST(&recording->marks) : NULL;
    if (given) {
        ws_str rest = ws_str_of(given), name = rest;
        ws_str_split(&rest, ',', &name);
        from = find_mark(recording, name, NULL);
        to = from && rest.len ? find_mark(recording, rest, from) : NULL;
        if (!from || (rest.len && !to))
            return ws_fail(err, "--marks: there is no mark '%.*s'%s",
                           WS_STR_ARGS(from ? rest : name), from ? " after the first" : "") ||
                   ws_advise(err, "`query REC heap` lists them");
    }
    r->from_mark = from ? from->chunk : WS_NONE;
    r->to_mark = to ? to->chunk : WS_NONE;
    r->out->from_mark = from ? from->name : NULL;
    r->out->to_mark = to ? to->name : NULL;
    return true;
}

/* The largest of three shares of what the memory grew by. */
static ws_growth_cause find_cause(const ws_heap *heap, uint64_t live)
{
    uint64_t grown = heap->memory_bytes - heap->first_memory_bytes;
    if (!grown || !heap->watched || heap->walked || heap->allocations_only)
        return WS_GROWTH_NONE;
    uint64_t passed = heap->peak_bytes - live;
    uint64_t waste = grown > heap->peak_bytes ? grown - heap->peak_bytes : 0;
    if (waste > live && waste > passed)
        return WS_GROWTH_WASTE;
    return live >= passed ? WS_GROWTH_LIVE : WS_GROWTH_PEAK;
}

static void mark_unmeasured(const ws_replay *r)
{
    ws_metric *all = r->analysis->profile.metrics;
    for (ws_heap_metric metric = 0; metric < WS_METRIC_GROWTH; metric++) {
        bool needs_calls = metric == WS_METRIC_ALLOCATIONS || metric == WS_METRIC_PEAK ||
                           metric == WS_METRIC_SHORT_LIVED;
        all[metric].unmeasured = !r->out->watched || (r->out->walked && needs_calls) ||
                                 (r->out->allocations_only && metric > WS_METRIC_ALLOCATIONS);
    }
    all[WS_METRIC_GROWTH].unmeasured = !r->heaps.len;
}

static void fill_profile(ws_replay *r)
{
    WS_EACH (site, &r->out->sites)
        ws_replay_settle(r, site);
    ws_replay_share_growth(r);
    ws_replay_finish_callers(r);
    WS_EACH (site, &r->out->sites) {
        ws_profile_add(&r->analysis->profile, (ws_sample){site->stack, WS_NONE, WS_NONE, 0},
                       site->weights);
    }
    uint64_t end = 0;
    WS_EACH (heap, &r->heaps)
        end = WS_MAX(end, heap->time);
    if (r->heaps.len)
        ws_replay_point(r, end, true);
    r->out->cause =
        find_cause(r->out, WS_MAX(r->ending_bytes, r->out->live_bytes - r->ended_bytes));
}

static bool settle_findings(ws_replay *r, ws_error *err)
{
    ws_analysis *analysis = r->analysis;
    WS_EACH (heap, &r->heaps)
        if (heap->deep)
            ws_add_deep_findings(r, heap);
    ws_find_leaks(r);
    ws_list_checked(r);
    ws_buf rules = {0};
    /* The run's own rules are in its plans, so that the recording needs no other file. */
    bool ok = ws_suppressions_load(&analysis->options->suppressions, &rules, err);
    WS_EACH (heap, &r->heaps)
        ws_buf_put(&rules, heap->plan.suppressions.data, heap->plan.suppressions.len);
    ws_suppress(&analysis->profile, r->out, (ws_str){(const char *)rules.data, rules.len});
    WS_EACH (finding, &r->out->findings)
        WS_PUSH(&r->out->unmerged, *finding);
    ws_merge_findings(&analysis->profile, &r->out->findings);
    analysis->unchecked = !r->out->watched;
    WS_EACH (heap, &r->heaps)
        analysis->unchecked |= heap->deep && heap->deep->scope & WS_DEEP_CUT_SHORT;
    analysis->findings = r->out->findings.len;
    ws_buf_free(&rules);
    return ok;
}

bool ws_heap_replay(ws_analysis *analysis, ws_heap_visitor *visit, void *context, ws_error *err)
{
    ws_heap *out = analysis->results = ws_alloc(1, sizeof *out);
    out->failed_stack = WS_NONE;
    out->deep = analysis->recording->has_trace;
    analysis->profile.has_stacks = true;
    for (size_t i = 0; i < WS_HEAP_METRICS; i++)
        ws_profile_metric(&analysis->profile, metrics[i].name, metrics[i].unit);
    ws_replay r = {.analysis = analysis, .out = out, .visit = visit, .context = context};
    if (!choose_marks(&r, err))
        return false;
    ws_replay_open(&r);
    ws_replay_run(&r);
    ws_describe_heaps(&r);
    ws_replay_finish_gc(&r);
    ws_replay_finish_handles(&r);
    mark_unmeasured(&r);
    fill_profile(&r);
    bool ok = !is_check(analysis) || r.stopped || settle_findings(&r, err);
    ws_replay_free(&r);
    return ok;
}

static bool build(ws_analysis *analysis, ws_error *err)
{
    return ws_heap_replay(analysis, NULL, NULL, err);
}

static void free_results(void *results)
{
    ws_heap *heap = results;
    WS_FREE(&heap->allocators);
    WS_FREE(&heap->entries);
    WS_FREE(&heap->sites);
    WS_FREE(&heap->timeline);
    WS_FREE(&heap->growths);
    WS_FREE(&heap->marks);
    WS_FREE(&heap->handles);
    WS_FREE(&heap->gc.pauses);
    WS_FREE(&heap->gc.classes);
    WS_FREE(&heap->findings);
    WS_FREE(&heap->unmerged);
    WS_FREE(&heap->checked);
    WS_FREE(&heap->unchecked);
    free(heap);
}

const ws_analyzer ws_heap_analyzer = {build, free_results};
