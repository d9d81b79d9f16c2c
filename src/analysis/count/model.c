/* Rebuilds a function's flow graph, and works out how to derive the edges that have no counter. */
#include "analysis/count/counts.h"

static uint32_t read_steps(ws_count_model *model, const ws_body *body, const ws_flow *flow)
{
    uint32_t counter = (uint32_t)model->counted.len;
    WS_RESIZE(&model->node_steps, flow->node_count);
    for (uint32_t node = 0; node < flow->node_count; node++)
        model->node_steps.items[node] = WS_NONE;
    for (size_t at = 0; at < body->insns.len; at++) {
        const ws_insn *insn = &body->insns.items[at];
        ws_count_step step = {.offset = insn->offset,
                              .node = flow->nodes.items[at],
                              .place = WS_NONE,
                              .operand = insn->index,
                              .op = insn->op};
        uint32_t index = step.node ? (uint32_t)model->steps.len : WS_NONE;
        if (ws_count_is_site(insn))
            WS_PUSH(&model->sites, insn->offset);
        if (ws_count_is_indirect(insn))
            WS_PUSH(&model->indirects, (ws_count_indirect){index, insn->index2});
        if (ws_count_has_length(insn)) {
            step.operand = counter++;
        } else if (ws_has_length(insn->op) && !insn->dead) {
            step.operand = WS_NONE;
            step.length = insn[-1].value;
        }
        if (!step.node)
            continue;
        model->node_steps.items[step.node] = WS_MIN(model->node_steps.items[step.node], index);
        WS_PUSH(&model->steps, step);
    }
    return counter;
}

static bool read_counted(ws_count_model *model, ws_bytes encoded)
{
    ws_cursor c = ws_cursor_of(encoded, 0);
    for (uint64_t edge = 0; ws_cursor_left(&c);) {
        uint32_t step = ws_cursor_uleb32(&c);
        edge += step;
        if (c.error || edge >= model->edges.len || (!step && model->counted.len))
            return false;
        WS_PUSH(&model->counted, (uint32_t)edge);
    }
    return true;
}

/* For each node, its uncounted edges: how many, and their indices XORed, which names the last. */
typedef struct unknowns {
    uint32_t count, edges;
} unknowns;

static void toggle_edge(unknowns *nodes, const ws_edge *edges, uint32_t edge, uint32_t change)
{
    const uint32_t ends[] = {edges[edge].from, edges[edge].to};
    for (size_t i = 0; i < 2; i++) {
        nodes[ends[i]].count += change;
        nodes[ends[i]].edges ^= edge;
    }
}

/* Peels the spanning tree from its leaves towards the outside. False if it is no tree. */
static bool order_derivations(ws_count_model *model)
{
    const ws_edge *edges = model->edges.items;
    unknowns *nodes = ws_alloc(model->node_count, sizeof *nodes);
    for (uint32_t edge = 0; edge < model->edges.len; edge++)
        toggle_edge(nodes, edges, edge, 1);
    WS_EACH (edge, &model->counted)
        toggle_edge(nodes, edges, *edge, UINT32_MAX);
    for (uint32_t start = 1; start < model->node_count; start++) {
        for (uint32_t leaf = start; leaf != WS_FLOW_OUTSIDE && nodes[leaf].count == 1;) {
            uint32_t edge = nodes[leaf].edges;
            WS_PUSH(&model->derivations, (ws_count_derivation){edge, leaf});
            toggle_edge(nodes, edges, edge, UINT32_MAX);
            leaf = edges[edge].from == leaf ? edges[edge].to : edges[edge].from;
        }
    }
    free(nodes);
    return model->derivations.len + model->counted.len == model->edges.len;
}

static bool build_model(ws_count_model *model, ws_count_reader *reader, uint32_t func)
{
    const ws_count_module *module = reader->module;
    ws_error ignored; /* the pass accepted this code, so any failure is the recording's */
    if (!ws_body_read(&reader->body, module->loaded->module, func, &ignored))
        return false;
    ws_flow_build(&reader->flow, &reader->body, module->plan.returns);
    model->node_count = reader->flow.node_count;
    WS_EACH (edge, &reader->flow.edges) {
        WS_PUSH(&model->edges, *edge);
        WS_PUSH(&model->edge_offsets, reader->body.insns.items[edge->insn].offset);
    }
    WS_RESIZE(&model->edge_counts, model->edges.len);
    if (!read_counted(model, module->plan.funcs[func].edges) || !order_derivations(model))
        return false;
    model->counters = read_steps(model, &reader->body, &reader->flow);
    model->function =
        ws_profile_wasm_function(&reader->analysis->profile, module->loaded->index, func);
    return true;
}

ws_count_model *ws_count_model_of(ws_count_reader *reader, uint32_t func)
{
    ws_count_model **model = &reader->module->models[func];
    if (!*model) {
        *model = ws_alloc(1, sizeof **model);
        if (!build_model(*model, reader, func)) {
            (*model)->function = WS_NONE;
            ws_recording_damaged(
                reader->analysis->recording,
                "%s: the counters of some functions do not fit their code, and are left out",
                reader->module->loaded->name);
        }
    }
    return (*model)->function == WS_NONE ? NULL : *model;
}

void ws_count_model_free(ws_count_model *model)
{
    if (!model)
        return;
    WS_FREE(&model->edges);
    WS_FREE(&model->edge_offsets);
    WS_FREE(&model->counted);
    WS_FREE(&model->derivations);
    WS_FREE(&model->steps);
    WS_FREE(&model->node_steps);
    WS_FREE(&model->sites);
    WS_FREE(&model->indirects);
    WS_FREE(&model->places);
    WS_FREE(&model->edge_counts);
    ws_map_free(&model->place_by_frames);
    free(model);
}

static int by_offset(const void *offset, const void *step)
{
    return WS_ORDER(*(const uint32_t *)offset, ((const ws_count_step *)step)->offset);
}

const ws_count_step *ws_count_step_at(const ws_count_model *model, uint32_t offset)
{
    return bsearch(&offset, model->steps.items, model->steps.len, sizeof *model->steps.items,
                   by_offset);
}
