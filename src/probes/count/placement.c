/* Chooses the edges that get a counter: those outside a spanning tree of the hottest ones.
 *
 * Frequencies are guesses. A poor guess costs time, never exactness. */
#include <string.h>

#include "probes/count/count.h"

/* How a node ends, as far as it hints at how often it runs. */
enum { FATE_PLAIN, FATE_CALLS, FATE_ABORTS };

static const float LOOP_TRIPS = 8, RARELY = 1.0F / 1024, HOTTEST = 1e20F;

static void find_fates(ws_count_placement *p)
{
    WS_RESIZE(&p->fates, p->flow.node_count);
    uint8_t *fates = memset(p->fates.items, FATE_PLAIN, p->fates.len);
    for (size_t i = p->flow.edges.len; i-- > 0;) {
        const ws_edge *edge = &p->flow.edges.items[i];
        if (edge->kind == WS_EDGE_ABORT)
            fates[edge->from] = FATE_ABORTS;
        else if (edge->kind == WS_EDGE_CALL)
            fates[edge->from] = WS_MAX(fates[edge[1].to], FATE_CALLS);
        else if (edge->kind == WS_EDGE_JUMP && fates[edge->to] == FATE_ABORTS)
            fates[edge->from] = FATE_ABORTS;
    }
}

static float odds_of(const ws_count_placement *p, const ws_edge *edge)
{
    uint8_t fate = p->fates.items[edge->to];
    if (fate == FATE_ABORTS)
        return RARELY;
    if (edge->backward)
        return LOOP_TRIPS - 1;
    if (edge->leaves_loop)
        return 1 / (LOOP_TRIPS - 1);
    return fate == FATE_CALLS ? 0.6F : 1;
}

/* `before` is the frequency of the edge before this one. */
static float frequency_of(const ws_count_placement *p, const ws_body *body, const ws_edge *edge,
                          float before)
{
    float source = p->frequencies.items[edge->from];
    switch ((ws_edge_kind)edge->kind) {
    case WS_EDGE_ENTRY:
        return 1;
    case WS_EDGE_TAKEN:
        return source * odds_of(p, edge) / (odds_of(p, edge) + odds_of(p, edge + 1));
    case WS_EDGE_UNTAKEN:
        return source - before;
    case WS_EDGE_TABLE:
        return source / (float)body->insns.items[edge->insn].index;
    case WS_EDGE_LOOP:
        return WS_MIN(source * LOOP_TRIPS, HOTTEST);
    case WS_EDGE_RESUME:
        return before;
    case WS_EDGE_CAUGHT:
        return RARELY;
    default:
        return source;
    }
}

/* The higher it is, the sooner the edge goes into the tree. 16 bits are precise enough. */
static uint32_t cost_of(const ws_edge *edge, float frequency)
{
    if (edge->site_kind == WS_SITE_NOWHERE)
        return UINT16_MAX;
    /* A counter at the entry is right even if the function never leaves. One on a branch adds a
     * jump. */
    float factor = edge->site_kind == WS_SITE_ENTRY  ? 0.95F
                   : edge->site_kind >= WS_SITE_ELSE ? 1.3F
                                                     : 1;
    float cost = WS_MIN(WS_MAX(frequency * factor, 0), HOTTEST * 2);
    uint32_t bits = 0;
    memcpy(&bits, &cost, sizeof bits);
    return bits >> 15 & UINT16_MAX;
}

/* Sorts `order` by bits 32 to 47, and keeps the order of equals. */
static void sort_by_cost(ws_count_placement *p)
{
    enum { FEW = 48 };
    size_t count = p->order.len;
    uint64_t *from = p->order.items;
    if (count <= FEW) {
        for (size_t i = 1; i < count; i++) {
            uint64_t moved = from[i];
            size_t j = i;
            for (; j > 0 && from[j - 1] > moved; j--)
                from[j] = from[j - 1];
            from[j] = moved;
        }
        return;
    }
    WS_RESIZE(&p->sorted, count);
    uint64_t *to = p->sorted.items;
    for (unsigned shift = 32; shift < 48; shift += 8) {
        uint32_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(from[i] >> shift) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(uint8_t)(from[i] >> shift)]++] = from[i];
        uint64_t *spare = from;
        from = to;
        to = spare;
    }
}

static void rank_edges(ws_count_placement *p, const ws_body *body)
{
    find_fates(p);
    p->frequencies.len = 0;
    WS_RESIZE(&p->frequencies, p->flow.node_count);
    WS_RESIZE(&p->order, p->flow.edges.len);
    float frequency = 0;
    for (uint32_t i = 0; i < p->flow.edges.len; i++) {
        const ws_edge *edge = &p->flow.edges.items[i];
        frequency = frequency_of(p, body, edge, frequency);
        if (!edge->backward && edge->to != WS_FLOW_OUTSIDE)
            p->frequencies.items[edge->to] =
                WS_MIN(p->frequencies.items[edge->to] + frequency, HOTTEST);
        p->order.items[i] = (uint64_t)cost_of(edge, frequency) << 32 | i;
    }
    sort_by_cost(p);
}

static uint32_t root_of(uint32_t *parents, uint32_t node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

void ws_count_place(ws_count_placement *placement, const ws_body *body, const bool *returns)
{
    ws_count_placement *p = placement;
    p->flow.skips_nodes = true;
    ws_flow_build(&p->flow, body, returns);
    rank_edges(p, body);

    WS_RESIZE(&p->parents, p->flow.node_count);
    for (uint32_t node = 0; node < p->parents.len; node++)
        p->parents.items[node] = node;
    WS_RESIZE(&p->counters, p->flow.edges.len);
    for (size_t i = p->order.len; i-- > 0;) {
        uint32_t index = (uint32_t)p->order.items[i];
        const ws_edge *edge = &p->flow.edges.items[index];
        uint32_t from = root_of(p->parents.items, edge->from),
                 to = root_of(p->parents.items, edge->to);
        p->parents.items[WS_MAX(from, to)] = WS_MIN(from, to);
        p->counters.items[index] = from == to ? 0 : WS_NONE;
    }
    p->counted = 0;
    WS_EACH (counter, &p->counters) {
        if (*counter != WS_NONE)
            *counter = p->counted++;
    }
}

void ws_count_placement_free(ws_count_placement *placement)
{
    ws_flow_free(&placement->flow);
    WS_FREE(&placement->counters);
    WS_FREE(&placement->frequencies);
    WS_FREE(&placement->fates);
    WS_FREE(&placement->order);
    WS_FREE(&placement->sorted);
    WS_FREE(&placement->parents);
}
