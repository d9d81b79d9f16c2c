/* Orders the nodes of a forest depth first, with no recursion. */
#ifndef WS_BASE_PREORDER_H
#define WS_BASE_PREORDER_H

#include "base/vec.h"

/* A node's descendants follow it directly: it and they take the places from `place` up to `end`. */
typedef struct ws_preorder {
    uint32_t *place, *end; /* by node */
    uint32_t *node;        /* by place */
} ws_preorder;

/* Each node starts with its parent's uint32_t index, which is less than its own, or WS_NONE. */
ws_preorder ws_preorder_of(const void *nodes, size_t count, size_t node_size);
void ws_preorder_free(ws_preorder *order);

#endif
