/* Gives each stack an id. A stack is its parent and one more call site.
 *
 * A large program has more stacks than fit in the cache, but it asks for them in much the same
 * order each time. So the hash table is consulted only when that order changes. */
#include "guest/heap/runtime.h"

enum { FIRST_SLOTS = 1 << 12 };

static uint32_t last_id;

static inline stack_node **slot_of(const thread *t, uint32_t parent, uint32_t site)
{
    for (uint32_t at = (parent * 0x9e3779b1u + site * 0x85ebca6bu) >> 8;; at++) {
        stack_node **slot = &t->stacks[at & t->stack_mask];
        if (!*slot || ((*slot)->parent == parent && (*slot)->site == site))
            return slot;
    }
}

/* Doubles the table, and takes as many nodes as will make it half full. */
static bool grow(thread *t)
{
    stack_node **old = t->stacks;
    uint32_t old_slots = old ? t->stack_mask + 1 : 0;
    uint32_t slots = old ? old_slots * 2 : FIRST_SLOTS;
    stack_node **larger = take_memory(t, slots * sizeof(stack_node *) +
                                             (slots / 2 - t->stack_count) * sizeof(stack_node));
    if (!larger)
        return false;
    t->stacks = larger;
    t->stack_mask = slots - 1;
    t->spare_stack = (stack_node *)(larger + slots);
    for (uint32_t i = 0; i < old_slots; i++)
        if (old[i])
            *slot_of(t, old[i]->parent, old[i]->site) = old[i];
    return true;
}

static stack_node *new_node(thread *t, uint32_t parent, uint32_t site)
{
    stack_node *node = t->spare_stack++;
    *node = (stack_node){parent, site, __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED), node};
    t->stack_count++;
    return node;
}

bool stacks_start(thread *t)
{
    if (!grow(t))
        return false;
    t->last_asked = new_node(t, 0, 0);
    t->root = t->last_asked->id;
    if (!first_frame(t)[-1].stack)
        first_frame(t)[-1].stack = t->root;
    return true;
}

COLD static uint32_t add_stack(thread *t, uint32_t parent, uint32_t site)
{
    /* When there are too many, a new stack keeps only its innermost frame. */
    if (last_id >= WS_HEAP_MAX_STACKS && parent != t->root) {
        log_note(t, WS_NOTE_STACKS_FULL);
        parent = t->root;
        if (*slot_of(t, parent, site))
            return (*slot_of(t, parent, site))->id;
    }
    if (last_id >= 2 * WS_HEAP_MAX_STACKS || (t->stack_count > t->stack_mask / 2 && !grow(t)))
        return parent;
    stack_node *node = new_node(t, parent, site);
    *slot_of(t, parent, site) = t->last_asked->next = node;
    t->last_asked = node;
    log_event(t, WS_EVENT_STACK, node->id, parent, site);
    return node->id;
}

HOT uint32_t stack_child(thread *t, uint32_t parent, uint32_t site)
{
    stack_node *node = t->last_asked->next;
    if (node->parent != parent || node->site != site) {
        node = *slot_of(t, parent, site);
        if (!node)
            return add_stack(t, parent, site);
        t->last_asked->next = node;
    }
    t->last_asked = node;
    return node->id;
}

COLD static uint32_t linked_child(thread *t, uint32_t parent, const frame *f)
{
    uint32_t tag = f->stack & WS_SITE_TAG;
    if (tag != (t->config.module_tag & WS_SITE_TAG)) {
        uint32_t in_module = stack_child(t, parent, WS_SITE_MODULE | tag);
        if (in_module == parent || last_id >= WS_HEAP_MAX_STACKS)
            return parent;
        parent = in_module;
    }
    return stack_child(t, parent, f->site & ~WS_FRAME_LIBRARY);
}

/* Only the frames that have made a call since the last time are looked up. */
HOT uint32_t stack_below(thread *t, frame *top)
{
    frame *known = top - 1;
    while ((int32_t)known->stack <= 0)
        known--;
    uint32_t id = known->stack;
    while (++known < top) {
        if (known->stack)
            id = linked_child(t, id, known);
        else if (known->site > ALLOCATOR_MARK)
            id = stack_child(t, id, known->site);
        known->stack = id;
    }
    return id;
}
