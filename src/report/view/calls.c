/* The calls that the chart shows. If there are too many, it gets the longest: their callers are
 * longer still, so the chart has no holes above what it draws. */
#include "report/calls/text.h"
#include "report/view/parts.h"

enum {
    MAX_CALLS = 200000,
    MAX_TEXT_BYTES = 32 << 20,
    SHORT_TEXT = 240,
    CLASS_BITS = 3,
    CLASSES = 64 << CLASS_BITS
};

typedef struct chart {
    ws_view *view;
    bool timed;
    uint64_t counts[CLASSES], all;
    size_t least_class;
    uint64_t spare; /* of that class, only the earliest so many fit */
    size_t text_bytes;
    bool cut; /* `texts` is full, so later values are cut to SHORT_TEXT */
    ws_buf scratch;
    ws_interner texts;
    ws_series functions, instances, depths, starts, lengths, outcomes, args, results, sites;
} chart;

/* In time, or without times in calls. */
static uint64_t length_of(const chart *c, const ws_call *call)
{
    uint64_t from = c->timed ? call->start : call->first, to = c->timed ? call->end : call->next;
    return to > from ? to - from : 0;
}

/* Grows with the length: its leading bit's position, then the bits that follow that one. */
static size_t class_of(uint64_t length)
{
    if (length < 1 << CLASS_BITS)
        return length;
    unsigned shift = 63 - CLASS_BITS - (unsigned)__builtin_clzll(length);
    return ((size_t)shift << CLASS_BITS) + (length >> shift);
}

static const ws_call *next_in_range(const chart *c, ws_calls *calls)
{
    const ws_selection *selection = &c->view->selection;
    const ws_call *call = ws_calls_next(calls);
    while (call && c->timed && call->end < selection->from)
        call = ws_calls_next(calls);
    return call && call->start < selection->to ? call : NULL;
}

static void choose_least_class(chart *c)
{
    ws_calls *calls = ws_calls_open(c->view->analysis);
    for (const ws_call *call; (call = next_in_range(c, calls)); c->all++)
        c->counts[class_of(length_of(c, call))]++;
    ws_calls_close(calls);
    c->spare = MAX_CALLS;
    for (c->least_class = CLASSES - 1; c->least_class && c->counts[c->least_class] <= c->spare;)
        c->spare -= c->counts[c->least_class--];
}

static void add_text(chart *c, ws_series *series)
{
    if (c->text_bytes > MAX_TEXT_BYTES && c->scratch.len > SHORT_TEXT) {
        c->scratch.len = SHORT_TEXT;
        ws_buf_put_text(&c->scratch, "...");
        c->cut = true;
    }
    size_t known = c->texts.strings.len, bytes = c->scratch.len;
    ws_series_text(series, &c->texts, &c->scratch);
    c->text_bytes += c->texts.strings.len > known ? bytes : 0;
}

static void add_call(chart *c, const ws_call *call)
{
    ws_profile *profile = c->view->profile;
    uint32_t module = call->module->loaded->index;
    ws_series_id(&c->functions, ws_profile_wasm_function(profile, module, call->func));
    ws_series_id(&c->instances, call->instance);
    ws_series_id(&c->depths, call->depth);
    ws_series_delta(&c->starts,
                    c->timed ? ws_view_time(c->view, call->start) : (int64_t)call->first);
    ws_series_number(&c->lengths, length_of(c, call));
    ws_buf_put_text(&c->scratch, ws_call_outcome_name(call->outcome));
    add_text(c, &c->outcomes);
    ws_call_put_args(&c->scratch, call);
    add_text(c, &c->args);
    ws_call_put_results(&c->scratch, call);
    add_text(c, &c->results);
    ws_series_id(&c->sites,
                 call->site ? ws_profile_wasm_location(profile, module, call->site) : WS_NONE);
}

static void put_chart(chart *c)
{
    ws_view *view = c->view;
    ws_json_object(view->json, "calls");
    ws_json_bool(view->json, "timed", c->timed);
    ws_payload_series(view->payload, "func", &c->functions);
    ws_payload_series(view->payload, "instance", &c->instances);
    ws_payload_series(view->payload, "depth", &c->depths);
    ws_payload_series(view->payload, "start", &c->starts);
    ws_payload_series(view->payload, "length", &c->lengths);
    ws_payload_series(view->payload, "outcome", &c->outcomes);
    ws_payload_series(view->payload, "args", &c->args);
    ws_payload_series(view->payload, "results", &c->results);
    ws_payload_series(view->payload, "location", &c->sites);
    ws_payload_strings(view->payload, "texts", &c->texts);
    ws_json_array(view->json, "instances");
    WS_EACH (instance, &view->analysis->recording->instances) {
        ws_json_object(view->json, NULL);
        ws_json_i64(view->json, "thread", (int32_t)instance->thread);
        ws_json_text(view->json, "module",
                     ws_modules_name(view->analysis->modules, instance->module));
        ws_json_object_end(view->json);
    }
    ws_json_array_end(view->json);
    ws_json_object_end(view->json);
}

bool ws_view_calls(ws_view *view, ws_error *err)
{
    (void)err;
    chart c = {view, .timed = view->profile->has_times};
    choose_least_class(&c);
    ws_calls *calls = ws_calls_open(view->analysis);
    for (const ws_call *call; (call = next_in_range(&c, calls));) {
        size_t class = class_of(length_of(&c, call));
        if (class < c.least_class || (class == c.least_class && !c.spare))
            continue;
        c.spare -= class == c.least_class;
        add_call(&c, call);
    }
    ws_calls_close(calls);
    if (c.functions.count < c.all)
        ws_view_note(view, "the chart has the longest %s of %s%s; the trees count them all",
                     ws_amount(c.functions.count, NULL).text, ws_quantity(c.all, "calls").text,
                     c.timed ? " (`view --from TIME --to TIME` shows more calls of a shorter range)"
                             : "");
    if (c.cut)
        ws_view_note(view,
                     "the page holds %d MiB of arguments and results, and only the first %d bytes "
                     "of later ones; `wasmscope query` has them all",
                     MAX_TEXT_BYTES >> 20, SHORT_TEXT);
    if (view->selection.filtered)
        ws_view_note(view, "the chart has only the calls between --from and --to");
    put_chart(&c);
    ws_buf_free(&c.scratch);
    ws_interner_free(&c.texts);
    return true;
}
