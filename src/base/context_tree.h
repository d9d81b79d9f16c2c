/* A tree of calling contexts, bounded in depth and size. A context is a function with the chain of
 * functions that led to it. Both bounds leave each function's own figures exact. */
#ifndef WS_BASE_CONTEXT_TREE_H
#define WS_BASE_CONTEXT_TREE_H

#include "base/map.h"

typedef struct ws_context {
    uint32_t parent; /* an earlier context, or WS_NONE */
    uint32_t func;   /* WS_NONE in the context that stands for all callers once the tree is full */
    uint32_t depth;
    uint32_t last_child;
} ws_context;

/* Zero it, then set the two limits. */
typedef struct ws_context_tree {
    uint32_t max_depth, max_contexts;
    WS_VEC(ws_context) contexts;
    bool folded; /* a recursive call was given the context of an outer one */
    bool full;   /* a call was given a context without its callers */
    ws_map children;
} ws_context_tree;

/* The context of a call of `func` from `parent`, which may be WS_NONE. It may add contexts. */
uint32_t ws_context_enter(ws_context_tree *tree, uint32_t parent, uint32_t func);
void ws_context_tree_free(ws_context_tree *tree);

#endif
