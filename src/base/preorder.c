#include "base/preorder.h"

static uint32_t parent_of(const void *nodes, size_t node, size_t node_size)
{
    return *(const uint32_t *)((const char *)nodes + node * node_size);
}

ws_preorder ws_preorder_of(const void *nodes, size_t count, size_t node_size)
{
    ws_preorder order = {
        .place = ws_alloc(count, sizeof(uint32_t)),
        .end = ws_alloc(count, sizeof(uint32_t)),
        .node = ws_alloc(count, sizeof(uint32_t)),
    };
    uint32_t *descendants = ws_alloc(count, sizeof *descendants);
    for (size_t i = count; i-- > 0;) {
        uint32_t parent = parent_of(nodes, i, node_size);
        if (parent != WS_NONE)
            descendants[parent] += descendants[i] + 1;
    }
    /* Until all its children are placed, a node's `end` is the place for the next of them. */
    uint32_t next_root = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parent = parent_of(nodes, i, node_size);
        uint32_t *next = parent == WS_NONE ? &next_root : &order.end[parent];
        order.place[i] = *next;
        order.node[*next] = i;
        order.end[i] = *next + 1;
        *next += descendants[i] + 1;
    }
    free(descendants);
    return order;
}

void ws_preorder_free(ws_preorder *order)
{
    free(order->place);
    free(order->end);
    free(order->node);
}
