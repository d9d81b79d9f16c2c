#include "analysis/derived/call_graph.h"

#include "analysis/model/copies.h"

int ws_arc_heaviest_first(const void *left, const void *right)
{
    const ws_arc *a = left, *b = right;
    if (a->total != b->total)
        return WS_ORDER(b->total, a->total);
    if (a->calls != b->calls)
        return WS_ORDER(b->calls, a->calls);
    return a->address != b->address
               ? WS_ORDER(a->address, b->address)
               : WS_ORDER(ws_pair(a->caller, a->callee), ws_pair(b->caller, b->callee));
}

static ws_arc *arc_at(ws_profile *profile, ws_map *ids, ws_arcs *arcs, ws_arc key)
{
    key.address = ws_primary_address(profile, key.caller, key.address);
    key.caller = ws_primary(profile, key.caller);
    key.callee = ws_primary(profile, key.callee);
    uint32_t site = ws_profile_location(profile, key.caller, key.address);
    uint32_t id = ws_map_number(ids, ws_pair(site, key.callee), arcs->len);
    if (id == arcs->len)
        WS_PUSH(arcs, key);
    return &arcs->items[id];
}

void ws_call_graph(const ws_selection *selection, ws_arcs *arcs)
{
    ws_profile *profile = selection->profile;
    uint64_t *totals = ws_total_stacks(selection);
    /* Calls can be told apart by site only if the stacks can too. */
    bool by_site = true;
    ws_map ids = {0};
    for (uint32_t i = 0; i < selection->stack_weights.len; i++) {
        uint32_t parent = profile->stacks.items[i].parent;
        if (parent == WS_NONE || !totals[i])
            continue;
        const ws_location *site = ws_stack_location(profile, parent);
        ws_arc key = {site->function, ws_stack_location(profile, i)->function, site->address};
        by_site &= key.address != WS_NO_ADDRESS;
        arc_at(profile, &ids, arcs, key)->total += totals[i];
    }
    for (size_t i = 0; !selection->filtered && i < profile->edges.len; i++) {
        ws_call_edge edge = profile->edges.items[i];
        ws_arc key = {edge.caller, edge.callee,
                      by_site && edge.offset != WS_NONE ? edge.offset : WS_NO_ADDRESS};
        if (edge.count && edge.caller != WS_NONE && edge.callee != WS_NONE)
            arc_at(profile, &ids, arcs, key)->calls += edge.count;
    }
    ws_map_free(&ids);
    free(totals);
    WS_SORT(arcs, ws_arc_heaviest_first);
}
