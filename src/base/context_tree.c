#include "base/context_tree.h"

static uint32_t child_of(ws_context_tree *tree, uint32_t parent, uint32_t func)
{
    uint32_t child = ws_map_number(&tree->children, ws_pair(parent, func), tree->contexts.len);
    if (child == tree->contexts.len) {
        uint32_t depth = parent == WS_NONE ? 0 : tree->contexts.items[parent].depth + 1;
        WS_PUSH(&tree->contexts, (ws_context){parent, func, depth, child});
    }
    return child;
}

/* Recursion is folded once the tree is deep, or half full. */
static uint32_t first_call(ws_context_tree *tree, uint32_t parent, uint32_t func)
{
    const ws_context *contexts = tree->contexts.items;
    uint32_t found = WS_NONE;
    if (contexts[parent].depth >= tree->max_depth || tree->contexts.len >= tree->max_contexts / 2) {
        for (found = parent; found != WS_NONE && contexts[found].func != func;)
            found = contexts[found].parent;
    }
    if (found != WS_NONE) {
        tree->folded = true;
    } else if (tree->contexts.len >= tree->max_contexts) {
        tree->full = true;
        found = child_of(tree, child_of(tree, WS_NONE, WS_NONE), func);
    } else {
        return child_of(tree, parent, func);
    }
    if (tree->children.entries.len < 2 * (size_t)tree->max_contexts)
        *ws_map_at(&tree->children, ws_pair(parent, func), NULL) = found;
    return found;
}

uint32_t ws_context_enter(ws_context_tree *tree, uint32_t parent, uint32_t func)
{
    if (parent == WS_NONE)
        return child_of(tree, parent, func);
    uint32_t child = tree->contexts.items[parent].last_child;
    if (child != parent && tree->contexts.items[child].func == func)
        return child;
    const uint64_t *known = ws_map_find(&tree->children, ws_pair(parent, func));
    child = known ? (uint32_t)*known : first_call(tree, parent, func);
    return tree->contexts.items[parent].last_child = child;
}

void ws_context_tree_free(ws_context_tree *tree)
{
    WS_FREE(&tree->contexts);
    ws_map_free(&tree->children);
}
