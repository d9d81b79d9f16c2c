#include "analysis/derived/contexts.h"

typedef struct builder {
    const ws_selection *selection;
    ws_contexts contexts;
    bool lines, from_focus, inlined;
    ws_map places, frames, children;
} builder;

static uint32_t child_of(builder *b, uint32_t parent, ws_frame frame)
{
    if (!b->lines)
        frame = (ws_frame){frame.function, WS_NONE, 0};
    uint32_t place =
        ws_map_number(&b->places, ws_pair(frame.file, frame.line), b->places.entries.len);
    uint32_t id = ws_map_number(&b->frames, ws_pair(frame.function, place), b->frames.entries.len);
    uint32_t node = ws_map_number(&b->children, ws_pair(parent, id), b->contexts.nodes.len);
    if (node == b->contexts.nodes.len)
        WS_PUSH(&b->contexts.nodes, (ws_context){parent, frame});
    return node;
}

static uint32_t descend(builder *b, uint32_t node, const ws_frame *frames, size_t count,
                        uint64_t weight)
{
    for (size_t i = count; i-- > (b->inlined ? 0 : count - 1);) {
        if (node != WS_NONE || !b->from_focus ||
            ws_selection_in_focus(b->selection, frames[i].function))
            node = child_of(b, node, frames[i]);
    }
    if (node != WS_NONE)
        b->contexts.nodes.items[node].self += weight;
    return node;
}

static void add_address(void *context, uint32_t function, uint64_t address, uint64_t weight)
{
    builder *b = context;
    size_t count;
    const ws_frame *frames = ws_profile_frames_at(b->selection->profile, function, address, &count);
    descend(b, WS_NONE, frames, count, weight);
}

static void add_stacks(builder *b)
{
    ws_profile *profile = b->selection->profile;
    const ws_u64_vec *weights = &b->selection->stack_weights;
    bool *used = ws_alloc(weights->len, sizeof *used);
    for (size_t i = weights->len; i-- > 0;) {
        used[i] |= weights->items[i] > 0;
        if (profile->stacks.items[i].parent != WS_NONE)
            used[profile->stacks.items[i].parent] |= used[i];
    }
    ws_u32_vec *of_stack = &b->contexts.of_stack;
    for (size_t i = 0; i < weights->len; i++) {
        WS_PUSH(of_stack, WS_NONE);
        if (!used[i])
            continue;
        ws_stack stack = profile->stacks.items[i];
        uint32_t parent = stack.parent == WS_NONE ? WS_NONE : of_stack->items[stack.parent];
        size_t count;
        const ws_frame *frames = ws_profile_frames(profile, stack.location, &count);
        of_stack->items[i] = descend(b, parent, frames, count, weights->items[i]);
    }
    free(used);
}

ws_contexts ws_contexts_of(const ws_selection *selection, unsigned flags)
{
    builder b = {
        .selection = selection,
        .lines = flags & WS_CONTEXT_LINES,
        .from_focus = (flags & WS_CONTEXT_FROM_FOCUS) && selection->focus,
        .inlined = !selection->analysis->options->no_inline,
    };
    if (ws_selection_has_counts(selection) && !selection->profile->has_stacks &&
        !(flags & WS_CONTEXT_OF_STACK))
        ws_each_address(selection, WS_NONE, add_address, &b);
    else
        add_stacks(&b);
    ws_context *nodes = b.contexts.nodes.items;
    for (size_t i = b.contexts.nodes.len; i-- > 0;) {
        nodes[i].total += nodes[i].self;
        if (nodes[i].parent != WS_NONE)
            nodes[nodes[i].parent].total += nodes[i].total;
    }
    ws_map_free(&b.places);
    ws_map_free(&b.frames);
    ws_map_free(&b.children);
    return b.contexts;
}

void ws_contexts_free(ws_contexts *contexts)
{
    WS_FREE(&contexts->nodes);
    WS_FREE(&contexts->of_stack);
}

bool ws_may_export_depth(const ws_selection *selection, size_t depth)
{
    if (depth >= WS_MAX_EXPORTED_DEPTH)
        ws_recording_warn(selection->analysis->recording,
                          "stacks were cut to their innermost %d frames", WS_MAX_EXPORTED_DEPTH);
    return depth < WS_MAX_EXPORTED_DEPTH;
}

void ws_context_path(const ws_selection *selection, const ws_contexts *contexts, uint32_t node,
                     ws_u32_vec *path)
{
    path->len = 0;
    for (; node != WS_NONE && ws_may_export_depth(selection, path->len);
         node = contexts->nodes.items[node].parent)
        WS_PUSH(path, contexts->nodes.items[node].frame.function);
}
