/* The calling-context tree, for the profile of a trace. */
#include "replay/machine.h"

enum { MAX_CONTEXTS = 1 << 21 };

void ws_step_tree_charge(ws_machine *m)
{
    ws_step_tree *contexts = m->contexts;
    if (!contexts || !m->frames.len)
        return;
    contexts->nodes.items[WS_LAST(&m->frames).context].steps += m->r.step - contexts->charged;
    contexts->charged = m->r.step;
}

static uint32_t new_child(ws_step_tree *contexts, uint32_t parent, const ws_activation *frame)
{
    uint32_t outer = frame->depth > WS_STEP_TREE_DEPTH ? parent : 0;
    for (size_t i = 0; outer && i < WS_STEP_TREE_DEPTH;
         i++, outer = contexts->nodes.items[outer].parent) {
        if (contexts->nodes.items[outer].func == frame->func) {
            contexts->folded = true;
            return outer;
        }
    }
    WS_PUSH(&contexts->nodes, (ws_step_node){.parent = parent, .func = frame->func});
    return (uint32_t)contexts->nodes.len - 1;
}

uint32_t ws_step_tree_enter(ws_step_tree *contexts, const ws_activation *frame, uint32_t site)
{
    uint32_t parent = frame->context, func = frame->func;
    if (site != WS_NONE)
        ++*ws_map_at(&contexts->edges, ws_pair(site, func), NULL);
    if (frame->depth > WS_STEP_TREE_DEPTH && contexts->nodes.items[parent].func == func) {
        contexts->folded = true;
        return parent;
    }
    uint32_t last = contexts->nodes.items[parent].last_child;
    if (last && contexts->nodes.items[last].func == func)
        return last;
    /* Once the tree is full, new calls start stacks of their own, so `self` stays exact. */
    if (contexts->nodes.len >= MAX_CONTEXTS &&
        !ws_map_find(&contexts->children, ws_pair(parent, func))) {
        contexts->full = true;
        parent = 0;
    }
    bool added;
    uint64_t *child = ws_map_at(&contexts->children, ws_pair(parent, func), &added);
    if (added)
        *child = new_child(contexts, parent, frame);
    return contexts->nodes.items[parent].last_child = (uint32_t)*child;
}
