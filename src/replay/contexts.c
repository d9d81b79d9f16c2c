/* The calling-context tree, for the profile of a trace. */
#include "replay/machine.h"

void ws_step_tree_charge(ws_machine *m)
{
    ws_step_tree *contexts = m->contexts;
    if (!contexts || !m->frames.len || WS_LAST(&m->frames).context == WS_NONE)
        return;
    contexts->steps.items[WS_LAST(&m->frames).context] += m->r.step - contexts->charged;
    contexts->charged = m->r.step;
}

uint32_t ws_step_tree_enter(ws_step_tree *contexts, const ws_activation *frame, uint32_t site)
{
    if (site != WS_NONE)
        ++*ws_map_at(&contexts->edges, ws_pair(site, frame->func), NULL);
    uint32_t context = ws_context_enter(&contexts->tree, frame->context, frame->func);
    if (context >= contexts->steps.len)
        WS_RESIZE(&contexts->steps, contexts->tree.contexts.len);
    return context;
}
