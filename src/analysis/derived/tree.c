#include "analysis/derived/tree.h"

#include "analysis/derived/contexts.h"
#include "base/preorder.h"

/* Three of the trees can be far larger than the profile. They grow heaviest node first. */
enum { MAX_NODES = 500000, MAX_MATCHES = 20000000 };

/* One place in the tree of contexts where a node's run of frames occurs. */
typedef struct match {
    uint32_t inner;  /* the preorder place of the run's innermost frame */
    uint32_t newest; /* the context of the frame that the node added to the run */
    uint64_t key;    /* to group by */
} match;

typedef WS_VEC(match) matches;

typedef struct pending {
    matches matches;
    uint64_t self, total;
    uint32_t function, node;
} pending;

typedef struct grower {
    const ws_selection *selection;
    ws_tree_options options;
    ws_tree tree;
    ws_contexts contexts;
    ws_preorder order;
    WS_VEC(pending) queue; /* a heap, by total */
    size_t work;
} grower;

static int by_key(const void *left, const void *right)
{
    const match *a = left, *b = right;
    return a->key != b->key ? WS_ORDER(a->key, b->key) : WS_ORDER(a->inner, b->inner);
}

static int groups_by_total(const void *left, const void *right)
{
    const pending *a = left, *b = right;
    return a->total != b->total ? WS_ORDER(b->total, a->total) : WS_ORDER(a->function, b->function);
}

static int lines_by_total(const void *left, const void *right)
{
    const ws_tree_line *a = left, *b = right;
    return a->total != b->total ? WS_ORDER(b->total, a->total)
                                : WS_ORDER(ws_pair(a->file, a->line), ws_pair(b->file, b->line));
}

/* Adds up the sorted matches that share the key at `at`, and returns the index after them. */
static size_t weigh(const grower *g, const matches *all, size_t at, uint64_t *self, uint64_t *total)
{
    uint32_t counted_until = 0;
    for (uint64_t key = all->items[at].key; at < all->len && all->items[at].key == key; at++) {
        uint32_t inner = g->order.node[all->items[at].inner];
        const ws_context *context = &g->contexts.nodes.items[inner];
        *self += context->self;
        if (g->options.kind == WS_BOTTOM_UP) {
            *total += context->self;
        } else if (all->items[at].inner >= counted_until) {
            *total += context->total;
            counted_until = g->order.end[inner];
        }
    }
    return at;
}

static void add_lines(grower *g, ws_tree_node *node, matches *own)
{
    WS_EACH (each, own) {
        ws_frame frame = g->contexts.nodes.items[each->newest].frame;
        each->key = ws_pair(frame.file, frame.line);
    }
    WS_SORT(own, by_key);
    node->first_line = (uint32_t)g->tree.lines.len;
    for (size_t at = 0; at < own->len;) {
        ws_tree_line line = {(uint32_t)(own->items[at].key >> 32), (uint32_t)own->items[at].key};
        at = weigh(g, own, at, &line.self, &line.total);
        if (line.line)
            WS_PUSH(&g->tree.lines, line);
    }
    node->line_count = (uint32_t)g->tree.lines.len - node->first_line;
    if (node->line_count)
        qsort(g->tree.lines.items + node->first_line, node->line_count, sizeof(ws_tree_line),
              lines_by_total);
}

static void enqueue(grower *g, pending item)
{
    WS_PUSH(&g->queue, item);
    size_t at = g->queue.len - 1;
    for (; at && g->queue.items[(at - 1) / 2].total < item.total; at = (at - 1) / 2)
        g->queue.items[at] = g->queue.items[(at - 1) / 2];
    g->queue.items[at] = item;
}

static pending dequeue(grower *g)
{
    pending *heap = g->queue.items;
    pending top = heap[0], last = WS_POP(&g->queue);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < g->queue.len; at = child) {
        child += child + 1 < g->queue.len && heap[child + 1].total > heap[child].total;
        if (heap[child].total <= last.total)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

/* `found` is keyed by function. */
static void add_children(grower *g, uint32_t parent, matches *found)
{
    WS_SORT(found, by_key);
    WS_VEC(pending) groups = {0};
    for (size_t at = 0, end; at < found->len; at = end) {
        pending group = {.function = (uint32_t)found->items[at].key};
        end = weigh(g, found, at, &group.self, &group.total);
        for (size_t i = at; group.total >= g->options.min_weight && i < end; i++)
            WS_PUSH(&group.matches, found->items[i]);
        WS_PUSH(&groups, group);
    }
    WS_SORT(&groups, groups_by_total);
    g->tree.nodes.items[parent].first_child = (uint32_t)g->tree.nodes.len;
    WS_EACH (group, &groups) {
        ws_tree_node *above = &g->tree.nodes.items[parent];
        if (!group->matches.len || (!parent && above->child_count >= g->options.max_roots)) {
            above->pruned = true;
            WS_FREE(&group->matches);
            continue;
        }
        above->child_count++;
        ws_tree_node node = {group->function, above->depth + 1, .self = group->self,
                             .total = group->total};
        add_lines(g, &node, &group->matches);
        group->node = (uint32_t)g->tree.nodes.len;
        WS_PUSH(&g->tree.nodes, node);
        enqueue(g, *group);
    }
    WS_FREE(&groups);
}

static void add_match(const grower *g, matches *found, uint32_t inner, uint32_t newest)
{
    WS_PUSH(found, (match){inner, newest, g->contexts.nodes.items[newest].frame.function});
}

static void expand(grower *g, const pending *item, matches *found)
{
    bool downwards = !g->tree.upwards;
    WS_EACH (each, &item->matches) {
        uint32_t caller = g->contexts.nodes.items[each->newest].parent;
        if (!downwards && caller != WS_NONE)
            add_match(g, found, each->inner, caller);
        for (uint32_t place = each->inner + 1; downwards && place < g->order.end[each->newest];
             place = g->order.end[g->order.node[place]])
            add_match(g, found, place, g->order.node[place]);
    }
    g->work += found->len;
    g->tree.cut |= found->len && (g->tree.nodes.len > MAX_NODES || g->work > MAX_MATCHES);
    if (g->tree.cut || g->tree.nodes.items[item->node].depth >= g->options.max_depth)
        g->tree.nodes.items[item->node].pruned = found->len > 0;
    else
        add_children(g, item->node, found);
}

static bool is_root(const grower *g, const ws_context *context)
{
    if (g->options.kind == WS_TOP_DOWN)
        return context->parent == WS_NONE;
    if (g->options.kind == WS_BOTTOM_UP)
        return context->self > 0;
    return !g->selection->focus || ws_selection_in_focus(g->selection, context->frame.function);
}

ws_tree ws_tree_of(const ws_selection *selection, ws_tree_options options)
{
    grower g = {selection, options};
    g.tree.upwards = options.kind == WS_BOTTOM_UP || options.kind == WS_CALLERS;
    g.contexts = ws_contexts_of(
        selection, WS_CONTEXT_LINES | (options.kind == WS_TOP_DOWN ? WS_CONTEXT_FROM_FOCUS : 0));
    g.order = ws_preorder_of(g.contexts.nodes.items, g.contexts.nodes.len, sizeof(ws_context));
    WS_PUSH(&g.tree.nodes, (ws_tree_node){WS_NONE, .total = selection->total});
    matches found = {0};
    for (uint32_t i = 0; i < g.contexts.nodes.len; i++) {
        if (is_root(&g, &g.contexts.nodes.items[i]))
            add_match(&g, &found, g.order.place[i], i);
    }
    add_children(&g, 0, &found);
    while (g.queue.len) {
        pending item = dequeue(&g);
        found.len = 0;
        expand(&g, &item, &found);
        WS_FREE(&item.matches);
    }
    WS_FREE(&found);
    WS_FREE(&g.queue);
    ws_preorder_free(&g.order);
    ws_contexts_free(&g.contexts);
    return g.tree;
}

void ws_tree_free(ws_tree *tree)
{
    WS_FREE(&tree->nodes);
    WS_FREE(&tree->lines);
}
