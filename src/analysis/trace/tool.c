/* The profile of a trace: the sum of its instances' tallies. */
#include "analysis/trace/tool.h"

#include "analysis/trace/instances.h"
#include "format/contexts.h"
#include "replay/tally.h"

/* The summary after a run decodes no more than this, which takes a tenth of a second or two. */
enum { BRIEF_TICKS = 1000000 };

/* Adds one instance's tally to the profile. */
typedef struct reader {
    ws_trace *trace;
    ws_profile *profile;
    ws_trace_sequence *sequence;
    uint32_t function; /* of the last WS_TALLY_FUNCTION */
    ws_u32_vec stacks; /* for each context */
} reader;

static uint32_t function_of(const reader *r, uint64_t func)
{
    return ws_profile_wasm_function(r->profile, r->trace->source.loaded->index, (uint32_t)func);
}

static void add_edge(reader *r, uint32_t offset, uint64_t func, uint64_t count)
{
    const ws_module *module = r->trace->m.module;
    uint32_t caller = function_of(r, ws_module_func_at(module, offset));
    uint32_t callee = function_of(r, func);
    WS_PUSH(&r->profile->edges, (ws_call_edge){caller, callee, offset, count});
    if (func < module->imported[WS_FUNC])
        r->profile->functions.items[callee].calls += count;
}

static void add_context(reader *r, uint64_t parent, uint64_t func, uint64_t steps)
{
    uint32_t instance = r->sequence->instance;
    uint32_t function =
        func == WS_NONE ? ws_profile_function(r->profile, WS_FUNCTION_HOST, "[other callers]", NULL)
                        : function_of(r, func);
    uint32_t location = ws_profile_location(r->profile, function, WS_NO_ADDRESS);
    ws_sample sample = {ws_profile_stack(r->profile, r->stacks.items[parent], location),
                        r->trace->source.recording->instances.items[instance].thread, instance};
    WS_PUSH(&r->stacks, sample.stack);
    if (steps)
        ws_profile_add(r->profile, sample, &steps);
}

static void add_item(reader *r, ws_tally_kind kind, const uint64_t *field)
{
    switch (kind) {
    case WS_TALLY_RUN:
        r->sequence->steps = field[0];
        r->sequence->entries = field[1];
        r->sequence->ending = (ws_trace_ending)field[2];
        r->sequence->confirmed = field[3] & 1;
        r->sequence->trapped = field[3] & 2;
        break;
    case WS_TALLY_FUNCTION:
        r->function = function_of(r, field[0]);
        r->profile->functions.items[r->function].calls += field[1];
        break;
    case WS_TALLY_INSN:
        WS_PUSH(&r->profile->functions.items[r->function].insns,
                (ws_counted_insn){(uint32_t)field[0],
                                  ws_op_by_code((uint8_t)field[1], (uint32_t)field[2]), field[3]});
        break;
    case WS_TALLY_ARM:
        WS_PUSH(&r->profile->functions.items[r->function].branches,
                (ws_counted_branch){(uint32_t)field[0], (uint32_t)field[1], field[2]});
        break;
    case WS_TALLY_EDGE:
        add_edge(r, (uint32_t)field[0], field[1], field[2]);
        break;
    case WS_TALLY_CONTEXT:
        add_context(r, field[0], field[1], field[2]);
        break;
    case WS_TALLY_FOLDED:
        ws_warn_of_folding(r->trace->source.recording, r->trace->source.loaded->name,
                           WS_CONTEXT_DEPTH);
        break;
    case WS_TALLY_OVERFLOW:
        ws_recording_warn(r->trace->source.recording,
                          "there are too many different call stacks to keep, so totals are too "
                          "low; each function's own steps are exact");
    }
}

static void add_instance(ws_trace *trace, ws_profile *profile, ws_trace_sequence *sequence)
{
    reader r = {trace, profile, sequence};
    ws_buf tally = {0};
    ws_trace_tally(trace, &tally);
    ws_trace_warn(trace);
    if (!ws_symbols_go(trace->source.loaded->symbols))
        ws_warn_of_unwinding(trace->source.recording, trace->source.loaded);
    WS_PUSH(&r.stacks, WS_NONE);
    for (ws_cursor c = ws_cursor_of(ws_buf_bytes(&tally), 0); ws_cursor_left(&c);) {
        ws_tally_kind kind = (ws_tally_kind)ws_cursor_uleb(&c);
        uint64_t fields[WS_TALLY_FIELDS];
        for (size_t i = 0; i < WS_TALLY_FIELDS; i++)
            fields[i] = ws_cursor_uleb(&c);
        add_item(&r, kind, fields);
    }
    WS_FREE(&r.stacks);
    ws_buf_free(&tally);
}

static int compare_insns(const void *left, const void *right)
{
    const ws_counted_insn *a = left, *b = right;
    return WS_ORDER(a->offset, b->offset);
}

static int compare_branches(const void *left, const void *right)
{
    const ws_counted_branch *a = left, *b = right;
    return WS_ORDER(ws_pair(a->offset, a->arm), ws_pair(b->offset, b->arm));
}

static int compare_edges(const void *left, const void *right)
{
    const ws_call_edge *a = left, *b = right;
    return WS_ORDER(ws_pair(a->callee, a->offset), ws_pair(b->callee, b->offset));
}

/* Sorts, and adds up the counts of items that compare equal. */
#define MERGE(vec, compare)                                          \
    do {                                                             \
        size_t kept = 0;                                             \
        WS_SORT(vec, compare);                                       \
        WS_EACH (item, vec) {                                        \
            if (kept && compare(item, &(vec)->items[kept - 1]) == 0) \
                (vec)->items[kept - 1].count += item->count;         \
            else                                                     \
                (vec)->items[kept++] = *item;                        \
        }                                                            \
        (vec)->len = kept;                                           \
    } while (0)

static void merge_instances(ws_profile *profile)
{
    WS_EACH (function, &profile->functions) {
        MERGE(&function->insns, compare_insns);
        MERGE(&function->branches, compare_branches);
        WS_EACH (insn, &function->insns)
            insn->weight = insn->count;
    }
    MERGE(&profile->edges, compare_edges);
}

static uint64_t stored_bytes(const ws_recording *recording, uint32_t instance)
{
    uint64_t bytes = 0;
    WS_EACH (chunk, &recording->instances.items[instance].data)
        bytes += WS_CHUNK_HEADER_SIZE + recording->chunks.items[*chunk].stored.len;
    return bytes;
}

static bool build(ws_analysis *analysis, ws_error *err)
{
    ws_recording *recording = analysis->recording;
    ws_profile *profile = &analysis->profile;
    ws_trace_results *results = analysis->results = WS_NEW(&analysis->arena, ws_trace_results, 1);
    ws_profile_metric(profile, "instructions", "instructions");
    uint64_t ticks = 0;
    for (uint32_t i = 0; i < recording->instances.len; i++) {
        WS_PUSH(&results->sequences,
                (ws_trace_sequence){i, ws_trace_ticks(recording, i), stored_bytes(recording, i)});
        ticks += WS_MIN(WS_LAST(&results->sequences).ticks, UINT32_MAX);
    }
    results->decoded = !analysis->brief || ticks <= BRIEF_TICKS;
    profile->metrics[0].unmeasured = !results->decoded;
    profile->has_stacks = profile->has_calls = profile->has_counts = results->decoded;
    WS_EACH (sequence, &results->sequences) {
        ws_trace *trace =
            results->decoded ? ws_open_instance_trace(analysis, sequence->instance, err) : NULL;
        if (trace)
            add_instance(trace, profile, sequence);
        else if (results->decoded)
            ws_recording_damaged(recording, "%s", ws_explain(err).text);
        else if (ws_log_read_progress(recording, sequence->instance).stopped)
            ws_recording_damaged(recording, "the trace stopped at --max-size; the program ran on");
        ws_trace_close(trace);
    }
    merge_instances(profile);
    return true;
}

static void free_results(void *results)
{
    WS_FREE(&((ws_trace_results *)results)->sequences);
}

const ws_analyzer ws_trace_analyzer = {build, free_results};
