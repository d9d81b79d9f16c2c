/* Builds the profile of a `calls` recording: time and calls on each stack of traced functions. */
#include "analysis/calls/summary.h"
#include "analysis/model/callers.h"
#include "base/context_tree.h"
#include "format/calls.h"
#include "format/contexts.h"

enum {
    MAX_NODES = 1 << 19,
    SLICES = 1000,         /* of the run's time: each has samples of its own */
    MAX_SAMPLES = 1 << 19, /* after each so many, slices grow longer */
    SHORTCUT_BITS = 14,
    LOCATION = 1 << 30, /* in a context's `func`: the rest is a location in JavaScript */
};

/* A context's stack in the profile, with the weight that no sample has yet. */
typedef struct node {
    uint32_t stack;
    uint64_t time, calls;
} node;

/* Where a call from some node and site led last time. */
typedef struct shortcut {
    uint32_t owner; /* the module, plus 1 */
    uint32_t parent, func, site;
    uint32_t node, edge;
} shortcut;

/* An instance being read, with its next event. */
typedef struct source {
    ws_calls_decoder decoder;
    ws_call_event event;
    bool has_event;
    ws_kept_call import; /* the last call of an import that began */
    uint64_t import_number;
    ws_callers callers;
    ws_map scripts; /* from ws_pair(node, a JavaScript stack's number) to its innermost node */
} source;

typedef struct open_call {
    const source *source;
    uint32_t node;
} open_call;

typedef struct builder {
    ws_profile *profile;
    ws_recording *recording;
    ws_calls_summary *summary;
    bool timed;
    const char *folded; /* the first module whose recursion was, or NULL */
    ws_context_tree tree;
    WS_VEC(node) nodes; /* by context */
    ws_u32_vec dirty;
    ws_map edges;
    shortcut *shortcuts;

    source *at;
    WS_VEC(open_call) open; /* while instances are interleaved */
    uint64_t time, slice, slice_start;
} builder;

static uint32_t function_of(const builder *b, uint32_t func)
{
    return ws_profile_wasm_function(b->profile, b->at->decoder.module->loaded->index, func);
}

static uint32_t find_node(builder *b, uint32_t parent, uint32_t function)
{
    uint32_t found = ws_context_enter(&b->tree, parent, function);
    if (b->tree.folded && !b->folded)
        b->folded = b->at->decoder.module->loaded->name;
    while (b->nodes.len < b->tree.contexts.len) {
        ws_context added = b->tree.contexts.items[b->nodes.len];
        if (added.func == WS_NONE)
            added.func = ws_profile_function(b->profile, WS_FUNCTION_HOST, "[other callers]", NULL);
        uint32_t caller = added.parent == WS_NONE ? WS_NONE : b->nodes.items[added.parent].stack;
        uint32_t location = added.func & LOCATION
                                ? added.func ^ LOCATION
                                : ws_profile_location(b->profile, added.func, WS_NO_ADDRESS);
        WS_PUSH(&b->nodes, (node){.stack = ws_profile_stack(b->profile, caller, location)});
    }
    return found;
}

static uint32_t find_script_node(builder *b, uint32_t parent, uint32_t number)
{
    bool added;
    uint64_t *found = ws_map_at(&b->at->scripts, ws_pair(parent, number), &added);
    if (!added)
        return (uint32_t)*found;
    ws_u32_vec locations = {0};
    ws_callers_read(&b->at->callers, b->profile, b->recording, b->at->decoder.instance);
    for (uint32_t stack = ws_callers_below(&b->at->callers, b->profile, number, WS_NONE);
         stack != WS_NONE; stack = b->profile->stacks.items[stack].parent)
        WS_PUSH(&locations, b->profile->stacks.items[stack].location);
    while (locations.len)
        parent = find_node(b, parent, WS_POP(&locations) | LOCATION);
    WS_FREE(&locations);
    *found = parent;
    return parent;
}

/* The host's calls have an edge too while they are counted. */
static uint32_t find_edge(builder *b, uint32_t site, uint32_t function)
{
    ws_profile *profile = b->profile;
    uint32_t edge = ws_map_number(&b->edges, ws_pair(site, function), profile->edges.len);
    if (edge == profile->edges.len) {
        uint32_t caller = ws_module_func_at(b->at->decoder.module->loaded->module, site);
        caller = caller == WS_NONE ? WS_NONE : function_of(b, caller);
        WS_PUSH(&profile->edges, (ws_call_edge){caller, function, site});
    }
    return edge;
}

static inline const shortcut *follow(builder *b, uint32_t parent, uint32_t func, uint32_t site)
{
    uint32_t owner = b->at->decoder.module->loaded->index + 1;
    uint32_t hash = parent * 0x9e3779b1U ^ site * 0x85ebca6bU ^ func * 0xc2b2ae35U;
    shortcut *s = &b->shortcuts[hash >> (32 - SHORTCUT_BITS)];
    if (s->parent != parent || s->site != site || s->func != func || s->owner != owner) {
        uint32_t function = function_of(b, func), found = find_node(b, parent, function);
        *s = (shortcut){owner, parent, func, site, found, find_edge(b, site, function)};
    }
    return s;
}

static inline node *touch(builder *b, uint32_t stack)
{
    node *n = &b->nodes.items[stack];
    if (!n->time && !n->calls)
        WS_PUSH(&b->dirty, stack);
    return n;
}

static void end_slice(builder *b)
{
    uint32_t instance = b->at->decoder.instance;
    size_t before = b->profile->samples.len;
    WS_EACH (stack, &b->dirty) {
        node *n = &b->nodes.items[*stack];
        uint64_t weights[] = {n->time, n->calls};
        ws_sample sample = {n->stack, b->recording->instances.items[instance].thread, instance,
                            b->slice_start};
        ws_profile_add(b->profile, sample, weights + !b->timed);
        n->time = n->calls = 0;
    }
    b->dirty.len = 0;
    if (before / MAX_SAMPLES != b->profile->samples.len / MAX_SAMPLES)
        b->slice = WS_MIN(b->slice, UINT64_MAX / 64) * 16;
}

/* Gives the time since the last event to `stack`, which may be WS_NONE. */
static inline void pass_time(builder *b, uint32_t stack, uint64_t now)
{
    while (now - b->slice_start >= b->slice) {
        /* A long wait is spread over its slices, unless the times are out of all proportion. */
        bool spread = stack != WS_NONE && (now - b->slice_start) / b->slice <= SLICES;
        uint64_t end = spread ? b->slice_start + b->slice : now;
        if (stack != WS_NONE && end > b->time)
            touch(b, stack)->time += end - b->time;
        end_slice(b);
        b->time = b->slice_start = end;
    }
    if (stack != WS_NONE && now > b->time)
        touch(b, stack)->time += now - b->time;
    b->time = now;
}

static void keep_values(ws_call_values *values, ws_buf *storage)
{
    storage->len = 0;
    ws_call_values_keep(values, storage);
}

/* libc finds its directories by asking until fd_prestat_get fails. */
static void note_failure(builder *b, const ws_call_event *event)
{
    const ws_bytes *result = &event->values.values;
    if (event->frame->number != b->at->import_number || !result->len || !result->data[0])
        return;
    const ws_wasi_func *wasi =
        ws_wasi_of(b->at->decoder.module->loaded->module, event->frame->func, NULL);
    if (!wasi || wasi->id == WS_WASI_FD_PRESTAT_GET)
        return;
    ws_kept_call *kept = &b->summary->failed[b->summary->failures++ % WS_CALLS_KEPT_FAILURES];
    kept->call = b->at->import.call;
    kept->call.outcome = event->outcome;
    kept->call.end = event->time;
    kept->call.out = event->values;
    keep_values(&kept->call.in, &kept->in);
    keep_values(&kept->call.out, &kept->out);
}

static void watch_import(builder *b, const ws_call_event *event)
{
    if (!event->enters) {
        note_failure(b, event);
        return;
    }
    b->at->import.call = ws_call_of_entry(&b->at->decoder, event);
    b->at->import_number = event->frame->number;
    keep_values(&b->at->import.call.in, &b->at->import.in);
}

/* The event follows time in `running`, and if it begins a call, does so under `caller`. */
static inline void take_event(builder *b, uint32_t caller, uint32_t running, bool in_order)
{
    const ws_call_event *event = &b->at->event;
    ws_call_frame *frame = event->frame;
    if (event->time && !b->time) {
        b->time = b->slice_start = event->time;
    } else if (in_order) {
        pass_time(b, running, WS_MAX(event->time, b->time));
    } else { /* other stacks have run meanwhile */
        pass_time(b, WS_NONE, event->time);
        if (running != WS_NONE && event->ran)
            touch(b, running)->time += event->ran;
    }
    if (event->enters) {
        if (ws_is_from_script(event))
            caller = find_script_node(b, caller, frame->callers & WS_CALLERS_NUMBER);
        const shortcut *s = follow(b, caller, frame->func, frame->site);
        frame->mark = s->node;
        touch(b, s->node)->calls++;
        b->profile->edges.items[s->edge].count++;
    } else {
        b->summary->outcomes[event->outcome]++;
    }
    if (frame->func < b->at->decoder.module->loaded->module->imported[WS_FUNC])
        watch_import(b, event);
}

static void read_alone(builder *b)
{
    for (ws_call_event *event = &b->at->event; ws_calls_decode(&b->at->decoder, event);) {
        uint32_t caller = event->depth ? event->frame[-1].mark : WS_NONE;
        take_event(b, caller, event->enters ? caller : event->frame->mark,
                   event->ran == event->time - b->time);
    }
}

static void close_call(builder *b)
{
    size_t at = b->open.len;
    while (at && b->open.items[at - 1].source != b->at)
        at--;
    for (b->open.len -= at > 0; at && at <= b->open.len; at++)
        b->open.items[at - 1] = b->open.items[at];
}

/* Reads several instances in order of time, with one stack for all. */
static void read_together(builder *b, source *sources, size_t count)
{
    for (source *s = sources; s < sources + count; s++)
        s->has_event = ws_calls_decode(&s->decoder, &s->event);
    for (b->open.len = 0;;) {
        source *next = NULL;
        for (source *s = sources; s < sources + count; s++)
            next = s->has_event && (!next || s->event.time < next->event.time) ? s : next;
        if (!next)
            return;
        b->at = next;
        uint32_t innermost = b->open.len ? WS_LAST(&b->open).node : WS_NONE;
        take_event(b, innermost, innermost, true);
        if (next->event.enters)
            WS_PUSH(&b->open, (open_call){next, next->event.frame->mark});
        else
            close_call(b);
        next->has_event = ws_calls_decode(&next->decoder, &next->event);
    }
}

static const ws_calls_module *module_of(const builder *b, uint32_t instance)
{
    return ws_calls_modules_get(&b->summary->modules,
                                b->recording->instances.items[instance].module);
}

static void read_instances(builder *b, const uint32_t *instances, size_t count)
{
    source *sources = b->at = ws_alloc(count, sizeof *sources);
    for (size_t i = 0; i < count; i++)
        ws_calls_decoder_open(&sources[i].decoder, b->recording, module_of(b, instances[i]),
                              instances[i]);
    b->time = b->slice_start = 0;
    if (count == 1)
        read_alone(b);
    else
        read_together(b, sources, count);
    end_slice(b);
    for (size_t i = 0; i < count; i++) {
        ws_calls_decoder_close(&sources[i].decoder);
        ws_buf_free(&sources[i].import.in);
        ws_callers_free(&sources[i].callers);
        ws_map_free(&sources[i].scripts);
    }
    free(sources);
}

/* Time in a component's module or a side module may lie inside a call of another, and must not
 * count twice. */
static void read_all(builder *b)
{
    enum { MOST_TOGETHER = 256 };
    const ws_recording *recording = b->recording;
    ws_u32_vec *together = ws_alloc(recording->threads.len, sizeof *together);
    bool *in_component = ws_alloc(recording->threads.len, sizeof *in_component);
    for (uint32_t i = 0; i < recording->instances.len; i++)
        in_component[recording->instances.items[i].thread] |=
            module_of(b, i) && b->timed && ws_calls_in_component(module_of(b, i));
    for (uint32_t i = 0; i < recording->instances.len; i++) {
        uint32_t thread = recording->instances.items[i].thread;
        bool joins = module_of(b, i) && (in_component[thread] || module_of(b, i)->is_linked);
        if (joins && together[thread].len < MOST_TOGETHER)
            WS_PUSH(&together[thread], i);
        else if (module_of(b, i))
            read_instances(b, &i, 1);
    }
    for (ws_u32_vec *group = together; group < together + recording->threads.len; group++) {
        if (group->len)
            read_instances(b, group->items, group->len);
        WS_FREE(group);
    }
    free(together);
    free(in_component);
}

static void settle_calls(const builder *b)
{
    ws_profile *profile = b->profile;
    size_t kept = 0;
    WS_EACH (edge, &profile->edges) {
        profile->functions.items[edge->callee].calls += edge->count;
        b->summary->calls += edge->count;
        if (edge->caller != WS_NONE)
            profile->edges.items[kept++] = *edge;
    }
    profile->edges.len = kept;
}

static void warn(const builder *b)
{
    if (b->folded)
        ws_warn_of_folding(b->recording, b->folded, WS_CONTEXT_DEPTH);
    if (b->tree.full)
        ws_recording_warn(
            b->recording,
            "there were too many different stacks; later ones are under [other "
            "callers], so totals are too low; calls and self figures are still exact");
}

static void free_summary(void *results)
{
    ws_calls_summary *summary = results;
    for (size_t i = 0; i < WS_CALLS_KEPT_FAILURES; i++) {
        ws_buf_free(&summary->failed[i].in);
        ws_buf_free(&summary->failed[i].out);
    }
    ws_calls_modules_free(&summary->modules);
    free(summary);
}

static void start_profile(builder *b)
{
    WS_EACH (instance, &b->recording->instances) {
        const ws_calls_module *module =
            ws_calls_modules_get(&b->summary->modules, instance->module);
        b->timed |= module && module->plan.timed;
    }
    if (b->timed)
        ws_profile_metric(b->profile, "time", WS_UNIT_TIME);
    ws_profile_metric(b->profile, "calls", "calls");
    b->profile->has_stacks = b->profile->has_calls = true;
    uint64_t span = b->recording->end_time - b->recording->start_time;
    b->slice = span ? WS_MAX(span / SLICES + 1, 1) : UINT64_MAX;
}

static bool build(ws_analysis *analysis, ws_error *err)
{
    (void)err;
    builder b = {&analysis->profile, analysis->recording, ws_alloc(1, sizeof *b.summary)};
    b.tree = (ws_context_tree){.max_depth = WS_CONTEXT_DEPTH, .max_contexts = MAX_NODES};
    analysis->results = b.summary;
    b.summary->modules.analysis = analysis;
    ws_calls_modules_link(&b.summary->modules);
    b.shortcuts = ws_alloc((size_t)1 << SHORTCUT_BITS, sizeof *b.shortcuts);
    start_profile(&b);
    read_all(&b);
    settle_calls(&b);
    warn(&b);
    WS_FREE(&b.nodes);
    WS_FREE(&b.dirty);
    ws_context_tree_free(&b.tree);
    ws_map_free(&b.edges);
    WS_FREE(&b.open);
    free(b.shortcuts);
    return true;
}

const ws_analyzer ws_calls_analyzer = {build, free_summary};
