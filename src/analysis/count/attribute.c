/* From one set of counters to the count of every edge and instruction, and to samples. */
#include <string.h>

#include "analysis/count/counts.h"

enum { LIGHT_CONTEXT = 1000 };

static uint64_t counter_at(const uint8_t *counters, size_t index)
{
    uint64_t value = 0;
    memcpy(&value, counters + index * sizeof value, sizeof value);
    return value;
}

static uint64_t *zeroed(ws_u64_vec *vec, size_t count)
{
    vec->len = 0;
    WS_RESIZE(vec, count);
    return vec->items;
}

typedef struct cut_range {
    const ws_count_cut *first, *end;
} cut_range;

/* The first cut that is not before this owner and offset. */
static const ws_count_cut *find_cut(const ws_count_cuts *cuts, uint64_t owner, uint32_t offset)
{
    size_t before =
        WS_COUNT_WHILE(cut, cuts->items, cuts->len,
                       cut->owner < owner || (cut->owner == owner && cut->offset < offset));
    return cuts->items ? cuts->items + before : NULL;
}

/* Fills in reader->flows for each edge, and reader->inflows for each node. */
static void solve(ws_count_reader *reader, const ws_count_model *model, const uint8_t *counters,
                  cut_range cuts)
{
    const ws_edge *edges = model->edges.items;
    uint64_t *flows = zeroed(&reader->flows, model->edges.len);
    uint64_t *balances =
        zeroed(&reader->balances, model->node_count); /* known in, less known out */
    uint64_t *inflows = zeroed(&reader->inflows, model->node_count);
    for (size_t i = 0; i < model->counted.len; i++) {
        uint32_t edge = model->counted.items[i];
        flows[edge] = counter_at(counters, i);
        balances[edges[edge].to] += flows[edge];
        balances[edges[edge].from] -= flows[edge];
    }
    for (const ws_count_cut *cut = cuts.first; cut != cuts.end; cut++)
        balances[ws_count_step_at(model, cut->offset)->node]--;
    WS_EACH (step, &model->derivations) {
        const ws_edge *edge = &edges[step->edge];
        bool leaves = edge->from == step->leaf;
        flows[step->edge] = leaves ? balances[step->leaf] : 0 - balances[step->leaf];
        balances[leaves ? edge->to : edge->from] += balances[step->leaf];
    }
    for (size_t i = 0; i < model->edges.len; i++) {
        if (flows[i] > INT64_MAX) { /* something left a node, and no trap says where */
            flows[i] = 0;
            reader->module->lost_trap = true;
        }
        inflows[edges[i].to] += flows[i];
    }
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return text ? ws_hash(text, strlen(text), seed) : seed;
}

static uint32_t place_of(ws_count_reader *reader, ws_count_model *model, uint32_t offset)
{
    ws_symbols *symbols = reader->module->loaded->symbols;
    uint64_t key = 0;
    /* Tables take their lines from the counted instructions; for them a function is one place. */
    if (!reader->analysis->coarse && ws_symbols_has_lines(symbols)) {
        ws_symbols_frames(symbols, offset, &reader->frames);
        WS_EACH (frame, &reader->frames)
            key = hash_text(frame->function, hash_text(frame->at.file, key + frame->at.line));
    }
    bool added = false;
    uint64_t *place = ws_map_at(&model->place_by_frames, key, &added);
    if (added) {
        *place = model->places.len;
        WS_PUSH(&model->places,
                ws_profile_location(&reader->analysis->profile, model->function, offset));
    }
    return (uint32_t)*place;
}

static void add_weight(ws_count_reader *reader, ws_count_model *model, ws_count_step *step,
                       uint64_t weight)
{
    if (!weight)
        return;
    if (step->place == WS_NONE)
        step->place = place_of(reader, model, step->offset);
    if (step->place >= reader->place_weights.len)
        WS_RESIZE(&reader->place_weights, model->places.len);
    reader->place_weights.items[step->place] += weight;
    step->weight += weight;
}

static void attribute_node(ws_count_reader *reader, ws_count_model *model, uint32_t node,
                           const uint8_t *counters, uint64_t owner)
{
    const ws_weights *weights = &reader->module->weights;
    uint64_t count = reader->inflows.items[node];
    ws_count_step *step = &model->steps.items[model->node_steps.items[node]];
    const ws_count_cut *cut = find_cut(&reader->cuts, owner, step->offset);
    const ws_count_cut *no_cut = find_cut(&reader->cuts, owner + 1, 0);
    for (; count && step <= &WS_LAST(&model->steps) && step->node == node; step++) {
        uint64_t weight = count * weights->each[step->op];
        if (weights->per_item[step->op]) {
            bool constant = step->operand == WS_NONE;
            weight += weights->per_item[step->op] *
                      (constant ? count * step->length : counter_at(counters, step->operand));
        }
        step->count += count;
        add_weight(reader, model, step, weight);
        for (; cut != no_cut && cut->offset == step->offset; cut++)
            count -= count > 0;
    }
}

static void add_samples(ws_count_reader *reader, const ws_count_model *model, uint32_t caller)
{
    ws_profile *profile = &reader->analysis->profile;
    ws_sample sample = {.thread =
                            reader->analysis->recording->instances.items[reader->instance].thread,
                        .instance = reader->instance};
    uint64_t whole = 0;
    WS_EACH (weight, &reader->place_weights)
        whole += *weight;
    /* In an interpreter, these would be nine samples in ten. */
    if (reader->crowded && caller != WS_NONE && whole && whole < LIGHT_CONTEXT &&
        model->places.len > 1) {
        ws_stack leaf = {caller, ws_profile_location(profile, model->function, WS_NO_ADDRESS)};
        ws_profile_add_leaf(profile, sample, leaf, &whole);
        reader->module->unsplit += whole;
        return;
    }
    for (size_t place = 0; place < reader->place_weights.len; place++) {
        if (!reader->place_weights.items[place])
            continue;
        uint32_t location = model->places.items[place];
        const uint64_t *weight = &reader->place_weights.items[place];
        if (caller != WS_NONE) {
            ws_profile_add_leaf(profile, sample, (ws_stack){caller, location}, weight);
        } else {
            sample.stack = ws_profile_stack(profile, WS_NONE, location);
            ws_profile_add(profile, sample, weight);
        }
    }
}

void ws_count_attribute(ws_count_reader *reader, ws_count_model *model, uint32_t func,
                        uint32_t context, const uint8_t *counters, uint32_t caller)
{
    uint64_t owner = ws_pair(func, context);
    solve(reader, model, counters,
          (cut_range){find_cut(&reader->cuts, owner, 0), find_cut(&reader->cuts, owner + 1, 0)});
    for (size_t i = 0; i < model->edges.len; i++)
        model->edge_counts.items[i] += reader->flows.items[i];

    reader->place_weights.len = 0;
    add_weight(reader, model, &model->steps.items[0],
               reader->flows.items[0] * reader->module->weights.entry);
    if (func == reader->module->loaded->module->start && caller == WS_NONE &&
        reader->flows.items[0])
        add_weight(reader, model, &model->steps.items[0], reader->module->weights.start);
    for (uint32_t node = 1; node < model->node_count; node++) {
        if (reader->inflows.items[node] && model->node_steps.items[node] != WS_NONE)
            attribute_node(reader, model, node, counters, owner);
    }
    add_samples(reader, model, caller);
}
