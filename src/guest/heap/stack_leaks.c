/* Finds calls from JavaScript that keep leaving the stack pointer lower.
 *
 * One such call is no fault: that is how stackAlloc works. So each is remembered until the pointer
 * is back above it, and only a heap of them is a finding. */
#include "guest/heap/runtime.h"

enum { MOST_RUNS = 1024 };

/* Calls that followed each other, from one place. */
typedef struct run {
    uint32_t from, bytes, calls, stack;
    uint32_t excused; /* of the calls */
    bool has_callers;
} run;

struct lowerings {
    uint32_t count, calls;
    uint32_t in_a_row; /* the latest calls that each returned with the pointer lower */
    bool reported;
    run runs[MOST_RUNS];
};

static void forget_up_to(struct lowerings *all, uint32_t pointer)
{
    while (all->count) {
        run *last = &all->runs[all->count - 1];
        if (pointer < last->from) {
            uint32_t left = last->from - pointer;
            if (left >= last->bytes)
                return;
            uint32_t calls = 1 + (uint32_t)((uint64_t)(left - 1) * last->calls / last->bytes);
            all->calls -= last->calls - calls;
            last->calls = calls;
            last->excused = last->excused < calls ? last->excused : calls;
            last->bytes = left;
            return;
        }
        all->calls -= last->calls;
        all->count--;
    }
}

/* The stack that has taken the most, among those whose JavaScript is known if there are any. */
static uint32_t culprit(const struct lowerings *all)
{
    uint64_t most = 0;
    uint32_t stack = 0;
    for (const run *r = all->runs; r < all->runs + all->count; r++) {
        uint64_t weight = (uint64_t)r->has_callers << 32;
        for (const run *same = r; same < all->runs + all->count; same++)
            weight += same->stack == r->stack ? same->bytes : 0;
        stack = weight > most ? r->stack : stack;
        most = weight > most ? weight : most;
    }
    return stack;
}

COLD static void report_leak(thread *t)
{
    struct lowerings *all = t->lowerings;
    uint32_t pointer = guest_stack_pointer();
    ws_heap_finding finding = {.kind = WS_STACK_LEAK,
                               .action = WS_PUSHES,
                               .address = pointer,
                               .bytes = all->runs[0].from - pointer,
                               .block = t->room.low,
                               .block_size = t->room.top - t->room.low,
                               .detail = {[WS_DETAIL_CALLS] = all->calls}};
    all->reported = true;
    report_once(t, 0, culprit(all), &finding);
}

COLD static void remember(thread *t, frame *top, uint32_t from, uint32_t pointer, bool threw)
{
    if (!t->lowerings && !(t->lowerings = take_memory(t, sizeof *t->lowerings)))
        return;
    struct lowerings *all = t->lowerings;
    if (all->reported)
        return;
    forget_up_to(all, from);
    /* Glue often has a call or two outstanding, and their stacks are not worth taking. */
    uint32_t bare = stack_below(t, top);
    uint32_t stack = all->calls < 2 ? bare
                     : all->calls <= WS_LEAKING_AT_HALF && all->calls >= WS_LEAKING_NEAR_LIMIT - 1
                         ? stack_in_full(t, bare)
                         : stack_sampled(t, bare, from - pointer);
    run *last = all->count ? &all->runs[all->count - 1] : NULL;
    if (!last || (last->stack != stack && all->count < MOST_RUNS)) {
        last = &all->runs[all->count++];
        *last = (run){from, 0, 0, stack, 0, stack != bare && t->callers >= WS_CALLERS_FIRST};
    }
    last->bytes = last->from - pointer;
    last->calls++;
    all->calls++;
    all->in_a_row += !threw;
    uint32_t size = t->room.top - t->room.low, lost = all->runs[0].from - pointer;
    if (size && ws_is_stack_leak(all->calls, lost, size))
        report_leak(t);
}

/* What a row of calls took was for the arguments of the next, as when Emscripten's glue calls main.
 * So at the end they count as one. */
COLD static void end_row(struct lowerings *all)
{
    uint32_t left = all->in_a_row - 1;
    for (run *r = all->runs + all->count; left && r-- > all->runs;) {
        uint32_t more = r->calls - r->excused < left ? r->calls - r->excused : left;
        r->excused += more;
        left -= more;
    }
    all->in_a_row = 0;
}

HOT void watch_stack_pointer(thread *t, frame *top, bool threw)
{
    uint32_t from = t->entry_pointer, pointer = guest_stack_pointer();
    if (t->lowerings && t->lowerings->in_a_row && (threw || pointer >= from))
        end_row(t->lowerings);
    /* A coroutine's stack is another one, wherever it lies. */
    bool same_stack = !t->room.top || (from <= t->room.top && pointer >= t->room.low);
    if (pointer < from && same_stack)
        remember(t, top, from, pointer, threw);
    else if (t->lowerings && t->lowerings->count)
        forget_up_to(t->lowerings, pointer);
}

void report_stack_leak_at_end(thread *t)
{
    if (!t->lowerings || t->lowerings->reported)
        return;
    struct lowerings *all = t->lowerings;
    if (t->calls_under_way && all->in_a_row)
        end_row(all);
    forget_up_to(all, guest_stack_pointer());
    uint32_t calls = all->calls;
    for (const run *r = all->runs; r < all->runs + all->count; r++)
        calls -= r->excused;
    if (calls >= WS_LEAKING_AT_END)
        report_leak(t);
}
