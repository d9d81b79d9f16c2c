/* The profile of a trace: decodes every instance from its start, and counts. */
#include "analysis/trace/tool.h"

#include "analysis/trace/cursor.h"

/* The summary after a run decodes no more than this, which is some tens of milliseconds' worth. */
enum { BRIEF_TICKS = 500000 };

static void add_arm(ws_function *function, const ws_code_op *op, uint32_t arm, uint64_t count)
{
    if (count)
        WS_PUSH(&function->branches, (ws_counted_branch){op->offset, arm, count});
}

static void add_arms(ws_function *function, const ws_code *code, const ws_code_op *op)
{
    if (op->op == WS_OP_BR_TABLE) {
        for (uint32_t arm = 0; arm <= op->b; arm++)
            add_arm(function, op, arm, code->targets.items[op->a + arm].taken);
    } else if (op->op == WS_OP_IF || ws_op_has(op->op, WS_FLAG_BRANCHES)) {
        uint64_t taken = op->op == WS_OP_IF ? op->hits - op->b : op->b;
        if (op->action == WS_DO_CONTROL)
            taken = code->targets.items[code->details.items[op->a].target].taken;
        add_arm(function, op, 0, taken);
        add_arm(function, op, 1, op->hits - taken);
    }
}

static void add_code(ws_profile *profile, uint32_t module, uint32_t func, const ws_code *code)
{
    uint32_t id = ws_profile_wasm_function(profile, module, func);
    ws_function *function = &profile->functions.items[id];
    function->calls += code->calls;
    WS_EACH (op, &code->ops) {
        if (!op->hits || !ws_code_is_step(op))
            continue;
        WS_PUSH(&function->insns, (ws_counted_insn){op->offset, op->op, op->hits, op->hits});
        add_arms(function, code, op);
    }
}

static void add_edges(ws_profile *profile, const ws_trace *trace, const ws_step_tree *contexts)
{
    const ws_module *module = trace->m.module;
    uint32_t index = trace->loaded->index;
    WS_EACH (entry, &contexts->edges.entries) {
        uint32_t offset = (uint32_t)(entry->key >> 32), func = (uint32_t)entry->key;
        uint32_t caller =
            ws_profile_wasm_function(profile, index, ws_module_func_at(module, offset));
        uint32_t callee = ws_profile_wasm_function(profile, index, func);
        WS_PUSH(&profile->edges, (ws_call_edge){caller, callee, offset, entry->value});
        if (func < module->imported[WS_FUNC])
            profile->functions.items[callee].calls += entry->value;
    }
}

static void add_samples(ws_profile *profile, const ws_trace *trace, const ws_step_tree *contexts)
{
    ws_sample sample = {.thread =
                            trace->analysis->recording->instances.items[trace->instance].thread,
                        .instance = trace->instance};
    uint32_t *stacks = ws_alloc(contexts->nodes.len, sizeof *stacks);
    stacks[0] = WS_NONE;
    for (size_t i = 1; i < contexts->nodes.len; i++) {
        const ws_step_node *node = &contexts->nodes.items[i];
        uint32_t function = ws_profile_wasm_function(profile, trace->loaded->index, node->func);
        sample.stack = stacks[i] = ws_profile_stack(
            profile, stacks[node->parent], ws_profile_location(profile, function, WS_NO_ADDRESS));
        if (node->steps)
            ws_profile_add(profile, sample, &node->steps);
    }
    free(stacks);
}

static void decode(ws_trace *trace, ws_trace_sequence *sequence)
{
    ws_profile *profile = &trace->analysis->profile;
    ws_machine *m = &trace->m;
    ws_step_tree contexts = {0};
    WS_PUSH(&contexts.nodes, (ws_step_node){0});
    m->contexts = &contexts;
    ws_trace_run(trace, UINT64_MAX);
    ws_trace_warn(trace);
    if (contexts.full)
        ws_recording_warn(trace->analysis->recording,
                          "there are too many different call stacks to keep, so totals are too "
                          "low; each function's own steps are exact");
    for (uint32_t func = 0; func < m->module->funcs.len; func++)
        if (m->code[func])
            add_code(profile, trace->loaded->index, func, m->code[func]);
    add_edges(profile, trace, &contexts);
    add_samples(profile, trace, &contexts);
    sequence->steps = m->r.step;
    sequence->entries = m->r.entries;
    sequence->ending = m->ending;
    sequence->confirmed = m->confirmed;
    sequence->trapped = ws_trace_trap(trace) != NULL;
    m->contexts = NULL;
    WS_FREE(&contexts.nodes);
    ws_map_free(&contexts.children);
    ws_map_free(&contexts.edges);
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
                (ws_trace_sequence){i, ws_trace_ticks(analysis, i), stored_bytes(recording, i)});
        ticks += WS_MIN(WS_LAST(&results->sequences).ticks, UINT32_MAX);
    }
    results->decoded = !analysis->brief || ticks <= BRIEF_TICKS;
    analysis->total_unknown = !results->decoded;
    profile->has_stacks = profile->has_calls = profile->has_counts = results->decoded;
    WS_EACH (sequence, &results->sequences) {
        ws_trace *trace =
            results->decoded ? ws_trace_open(analysis, sequence->instance, err) : NULL;
        if (trace)
            decode(trace, sequence);
        else if (results->decoded)
            ws_recording_damaged(recording, "%s", err->message);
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

const ws_tool ws_tool_trace = {.name = "trace", .build = build, .free_results = free_results};
