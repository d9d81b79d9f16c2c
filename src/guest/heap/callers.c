/* Adds to a stack the JavaScript that called the module.
 *
 * Taking a JavaScript stack costs as much as hundreds of allocations. So one serves a whole call,
 * and once a budget is spent, each stack of the module takes a new one only after a random share of
 * the bytes that it has allocated so far. */
#include "guest/heap/runtime.h"

enum { METERS = 1 << 11, BLOCK_WEIGHT = 16, SHARE = 32 };

typedef struct meter {
    uint64_t bytes, due;
} meter;

/* Threads may race on these, which only changes what is sampled or asked again. */
static meter meters[METERS];
static uint32_t crossings, dice;

HOT void callers_changed(thread *t, bool all_over)
{
    t->callers_untaken |= all_over && t->callers;
    __atomic_store_n(&crossings, __atomic_load_n(&crossings, __ATOMIC_RELAXED) + 1,
                     __ATOMIC_RELAXED);
}

static inline bool is_due(uint32_t stack, uint32_t bytes)
{
    meter *m = &meters[stack % METERS];
    m->bytes += (uint64_t)bytes + BLOCK_WEIGHT;
    if (m->bytes < m->due)
        return false;
    dice = dice * 1664525u + 1013904223u;
    m->due = m->bytes + (m->bytes * 2 / SHARE * (dice >> 24) >> 8);
    return true;
}

static inline uint32_t called(thread *t, uint32_t stack, uint32_t callers)
{
    t->bare_stack = stack;
    t->called_stack = callers ? stack_child(t, stack, WS_SITE_CALLERS | callers) : stack;
    return t->called_stack;
}

static inline bool is_current(const thread *t)
{
    return t->callers && t->callers_crossing == crossings;
}

static inline uint32_t ask(thread *t, bool take)
{
    uint32_t answer = host_callers(take), callers = answer & ~(uint32_t)WS_CALLERS_FLEETING;
    t->callers_taken += take && callers && t->callers_taken < UINT32_MAX;
    t->callers = answer == callers ? callers : WS_CALLERS_NONE;
    t->callers_crossing = crossings;
    t->callers_untaken = false;
    return callers;
}

HOT uint32_t stack_sampled(thread *t, uint32_t stack, uint32_t bytes)
{
    if (!t->config.js_stacks)
        return called(t, stack, WS_CALLERS_NONE);
    if (is_current(t) && t->callers != WS_CALLERS_NOT_TAKEN)
        return called(t, stack, t->callers);
    bool take = t->callers_taken < t->config.js_stacks || is_due(stack, bytes);
    if (take || !(is_current(t) || t->callers_untaken))
        return called(t, stack, ask(t, take));
    t->callers = WS_CALLERS_NOT_TAKEN;
    return called(t, stack, WS_CALLERS_NOT_TAKEN);
}

uint32_t stack_in_full(thread *t, uint32_t stack)
{
    if (!t->config.js_stacks || !stack)
        return stack;
    return called(t, stack == t->called_stack ? t->bare_stack : stack, ask(t, true));
}

uint32_t last_bare_stack(const thread *t)
{
    return t->bare_stack;
}
