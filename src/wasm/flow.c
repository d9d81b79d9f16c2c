#include "wasm/flow.h"

typedef struct ws_flow_block {
    uint32_t opener;    /* WS_NONE if the block cannot run */
    uint32_t label;     /* its node; WS_NONE until something goes there */
    uint32_t last_edge; /* into the label */
    uint32_t edges;     /* how many go there */
    uint32_t otherwise; /* the node of an `if`'s else */
    uint32_t loop;      /* the index of the innermost loop here, itself included; or 0 */
    bool is_loop, caught;
} block;

typedef struct builder {
    ws_flow *flow;
    const ws_body *body;
    uint32_t at;   /* the position of the current instruction */
    uint32_t node; /* that it is in, or WS_FLOW_OUTSIDE if it cannot run */
} builder;

static inline ws_edge *add_edge(builder *b, uint32_t from, uint32_t to, ws_edge_kind kind,
                                ws_site_kind site)
{
    WS_PUSH(&b->flow->edges, (ws_edge){.from = from,
                                       .to = to,
                                       .insn = b->at,
                                       .site = b->at,
                                       .arm = kind == WS_EDGE_UNTAKEN,
                                       .kind = (uint8_t)kind,
                                       .site_kind = (uint8_t)site});
    return &WS_LAST(&b->flow->edges);
}

/* Goes on in a new node, which starts after the current instruction. */
static void start_node(builder *b, uint32_t from, ws_edge_kind kind)
{
    b->node = b->flow->node_count++;
    add_edge(b, from, b->node, kind, WS_SITE_AFTER);
}

static block *block_at(const builder *b, uint32_t depth)
{
    return &b->flow->blocks.items[b->flow->blocks.len - 1 - depth];
}

static ws_edge *edge_to_label(builder *b, uint32_t from, uint32_t depth, ws_edge_kind kind,
                              ws_site_kind site)
{
    block *target = block_at(b, depth);
    if (target->label == WS_NONE)
        target->label = b->flow->node_count++;
    target->last_edge = (uint32_t)b->flow->edges.len;
    target->edges++;
    ws_edge *edge = add_edge(b, from, target->label, kind, site);
    edge->backward = target->is_loop;
    edge->leaves_loop = target->loop < block_at(b, 0)->loop;
    return edge;
}

static void add_handlers(builder *b, const ws_insn *insn)
{
    for (uint32_t i = 0; i < insn->index; i++) {
        uint32_t depth = b->body->branches.items[insn->list + i].depth;
        block *target = block_at(b, depth);
        if (!target->caught && target->label != WS_FLOW_OUTSIDE)
            edge_to_label(b, WS_FLOW_OUTSIDE, depth, WS_EDGE_CAUGHT, WS_SITE_NOWHERE);
        target->caught = true;
    }
}

static void open_block(builder *b, const ws_insn *insn)
{
    ws_flow *flow = b->flow;
    uint32_t from = b->node;
    if (from && insn->op == WS_OP_TRY_TABLE)
        add_handlers(b, insn);
    block opened = {.opener = from ? b->at : WS_NONE,
                    .label = WS_NONE,
                    .last_edge = WS_NONE,
                    .otherwise = WS_NONE,
                    .loop = block_at(b, 0)->loop};
    if (from && insn->op == WS_OP_LOOP) {
        opened.is_loop = true;
        opened.loop = (uint32_t)flow->blocks.len;
        opened.label = flow->node_count++;
        add_edge(b, from, opened.label, WS_EDGE_JUMP, WS_SITE_BEFORE);
        start_node(b, opened.label, WS_EDGE_LOOP);
    }
    WS_PUSH(&flow->blocks, opened);
    if (!from || insn->op != WS_OP_IF)
        return;
    start_node(b, from, WS_EDGE_TAKEN);
    if (insn->index2) {
        block_at(b, 0)->otherwise = flow->node_count++;
        add_edge(b, from, block_at(b, 0)->otherwise, WS_EDGE_UNTAKEN, WS_SITE_AFTER)->site =
            insn->index2;
    } else {
        edge_to_label(b, from, 0, WS_EDGE_UNTAKEN, WS_SITE_ELSE)->site = insn->target;
    }
}

static void next_arm(builder *b, const ws_insn *insn)
{
    const block *current = block_at(b, 0);
    if (current->opener == WS_NONE) /* the whole block cannot run */
        return;
    if (b->node)
        edge_to_label(b, b->node, 0, WS_EDGE_JUMP, WS_SITE_BEFORE);
    if (insn->op == WS_OP_ELSE)
        b->node = current->otherwise;
    else
        start_node(b, WS_FLOW_OUTSIDE, WS_EDGE_CAUGHT);
}

static void close_block(builder *b)
{
    const block *closed = block_at(b, 0);
    if (closed->label != WS_NONE && !closed->is_loop) {
        if (b->node) {
            edge_to_label(b, b->node, 0, WS_EDGE_JUMP, WS_SITE_BEFORE);
        } else if (closed->edges == 1 && closed->label != WS_FLOW_OUTSIDE) {
            ws_edge *only = &b->flow->edges.items[closed->last_edge];
            only->site = b->at;
            only->site_kind = WS_SITE_AFTER;
        }
        b->node = closed->label;
    }
    b->flow->blocks.len--;
}

static void branch_by_table(builder *b, const ws_insn *insn)
{
    ws_flow *flow = b->flow;
    size_t first_edge = flow->edges.len;
    for (uint32_t i = 0; i < insn->index; i++) {
        uint32_t depth = b->body->branches.items[insn->list + i].depth;
        const block *target = block_at(b, depth);
        if (target->last_edge == WS_NONE || target->last_edge < first_edge)
            edge_to_label(b, b->node, depth, WS_EDGE_TABLE, WS_SITE_BRANCH)->arm = i;
        flow->table_edges.items[insn->list + i] = target->last_edge;
    }
}

static void leave_node(builder *b, const ws_insn *insn)
{
    uint32_t from = b->node;
    bool stops = ws_op_has(insn->op, WS_FLAG_STOPS);
    if (ws_op_has(insn->op, WS_FLAG_BRANCHES)) {
        edge_to_label(b, from, insn->index, WS_EDGE_TAKEN, WS_SITE_BRANCH);
        start_node(b, from, WS_EDGE_UNTAKEN);
    } else if (insn->op == WS_OP_BR_TABLE) {
        branch_by_table(b, insn);
    } else if (insn->op == WS_OP_BR) {
        edge_to_label(b, from, insn->index, WS_EDGE_JUMP, WS_SITE_BEFORE);
    } else if (ws_op_has(insn->op, WS_FLAG_CALLS) && !stops) {
        add_edge(b, from, WS_FLOW_OUTSIDE, WS_EDGE_CALL, WS_SITE_BEFORE);
        start_node(b, WS_FLOW_OUTSIDE, WS_EDGE_RESUME);
    } else {
        bool returns = insn->op == WS_OP_RETURN || ws_op_has(insn->op, WS_FLAG_CALLS);
        add_edge(b, from, WS_FLOW_OUTSIDE, returns ? WS_EDGE_JUMP : WS_EDGE_ABORT, WS_SITE_BEFORE);
    }
    if (stops)
        b->node = WS_FLOW_OUTSIDE;
}

void ws_flow_build(ws_flow *flow, const ws_body *body, const bool *returns)
{
    enum { LEAVES = WS_FLAG_BRANCHES | WS_FLAG_STOPS | WS_FLAG_CALLS };
    builder b = {.flow = flow, .body = body};
    flow->node_count = 1;
    flow->edges.len = flow->blocks.len = 0;
    WS_RESIZE(&flow->nodes, flow->skips_nodes ? 0 : body->insns.len);
    WS_RESIZE(&flow->table_edges, body->branches.len);
    WS_PUSH(&flow->blocks, (block){.label = WS_FLOW_OUTSIDE, .last_edge = WS_NONE});
    start_node(&b, WS_FLOW_OUTSIDE, WS_EDGE_ENTRY);
    flow->edges.items[0].site_kind = WS_SITE_ENTRY;

    uint32_t placed = flow->skips_nodes ? WS_NONE : 0;
    WS_EACH (landmark, &body->landmarks) {
        b.at = *landmark;
        const ws_insn *insn = &body->insns.items[b.at];
        while (placed <= b.at)
            flow->nodes.items[placed++] = b.node;
        if (!ws_op_has(insn->op, LEAVES | WS_FLAG_OPENS | WS_FLAG_FREE))
            continue;
        if (ws_op_has(insn->op, WS_FLAG_OPENS))
            open_block(&b, insn);
        else if (insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE)
            close_block(&b);
        else if (insn->op == WS_OP_ELSE || insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL)
            next_arm(&b, insn);
        else if (b.node && insn->op != WS_OP_NOP &&
                 !(insn->op == WS_OP_CALL && returns[insn->index]))
            leave_node(&b, insn);
    }
}

void ws_flow_free(ws_flow *flow)
{
    WS_FREE(&flow->edges);
    WS_FREE(&flow->nodes);
    WS_FREE(&flow->table_edges);
    WS_FREE(&flow->blocks);
}
