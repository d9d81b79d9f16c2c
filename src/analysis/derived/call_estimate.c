/* Totals for a call graph that has counts and no stacks, as gprof makes them. */
#include "analysis/derived/call_graph.h"

typedef struct node {
    uint32_t first_arc, next_arc, end_arc; /* of those that it makes, sorted by caller */
    uint32_t finished;                     /* its place in `order`, from 1 */
    bool seen, called;
    uint64_t recursive_calls, other_calls;
    uint64_t total;
} node;

static int by_caller(const void *left, const void *right)
{
    const ws_arc *a = left, *b = right;
    return a->caller != b->caller ? WS_ORDER(a->caller, b->caller) : ws_arc_heaviest_first(a, b);
}

/* Depth first, so that `order` has callees before their callers, but for the calls that recur. */
static void visit(node *nodes, const ws_arcs *arcs, uint32_t root, ws_u32_vec *order)
{
    ws_u32_vec open = {0};
    if (!nodes[root].seen)
        WS_PUSH(&open, root);
    while (open.len) {
        node *at = &nodes[WS_LAST(&open)];
        at->seen = true;
        if (at->next_arc == at->end_arc) {
            WS_PUSH(order, WS_POP(&open));
            at->finished = (uint32_t)order->len;
        } else if (!nodes[arcs->items[at->next_arc++].callee].seen) {
            WS_PUSH(&open, arcs->items[at->next_arc - 1].callee);
        }
    }
    WS_FREE(&open);
}

static bool recurs(const node *nodes, const ws_arc *arc)
{
    return nodes[arc->callee].finished >= nodes[arc->caller].finished;
}

static void share_out(const ws_profile *profile, node *nodes, ws_arcs *arcs, uint32_t caller)
{
    for (size_t i = nodes[caller].first_arc; i < nodes[caller].end_arc; i++) {
        ws_arc *arc = &arcs->items[i];
        const node *callee = &nodes[arc->callee];
        if (recurs(nodes, arc))
            continue;
        /* The host's calls have no arc, and keep their share. */
        uint64_t entries = profile->functions.items[arc->callee].calls;
        entries = WS_MAX(entries - WS_MIN(entries, callee->recursive_calls), callee->other_calls);
        arc->total = entries ? (uint64_t)((long double)callee->total * arc->calls / entries) : 0;
        nodes[caller].total += arc->total;
    }
}

void ws_estimate_totals(const ws_selection *selection, ws_arcs *arcs)
{
    size_t count = selection->profile->functions.len;
    node *nodes = ws_alloc(count, sizeof *nodes);
    for (uint32_t i = 0; i < selection->stack_weights.len; i++)
        nodes[ws_stack_function(selection->profile, i)].total += selection->stack_weights.items[i];
    WS_SORT(arcs, by_caller);
    for (uint32_t i = 0; i < arcs->len; i++) {
        node *caller = &nodes[arcs->items[i].caller];
        if (!caller->end_arc)
            caller->first_arc = caller->next_arc = i;
        caller->end_arc = i + 1;
        nodes[arcs->items[i].callee].called = true;
    }
    ws_u32_vec order = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (!nodes[i].called)
            visit(nodes, arcs, i, &order);
    }
    for (uint32_t i = 0; i < count; i++)
        visit(nodes, arcs, i, &order);
    WS_EACH (arc, arcs) {
        node *callee = &nodes[arc->callee];
        *(recurs(nodes, arc) ? &callee->recursive_calls : &callee->other_calls) += arc->calls;
    }
    WS_EACH (function, &order)
        share_out(selection->profile, nodes, arcs, *function);
    WS_FREE(&order);
    free(nodes);
}
