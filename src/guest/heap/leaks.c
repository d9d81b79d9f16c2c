/* Finds the blocks that nothing reaches. Any aligned word that points into a block holds it. */
#include "guest/heap/runtime.h"

enum { MAX_ROOTS = 1024 };
enum { UNREACHED, REACHED, DIRECT, INDIRECT };

typedef struct span {
    uint32_t address, size, mark;
} span;

static uint32_t roots[MAX_ROOTS], root_count;
static span *spans; /* the live blocks, by address */
static uint32_t span_count, *pending, pending_count;

WS_GUEST_EXPORT void heap_root(uint32_t pointer);
WS_GUEST_EXPORT void heap_finish(thread *t, frame *top, uint32_t trapped);

/* A pointer that a scan of memory would miss: in a global, in a local, or known only to libc. */
void heap_root(uint32_t pointer)
{
    if (pointer >= 1024)
        roots[root_count++ % MAX_ROOTS] = pointer;
}

static void sift(uint32_t at, uint32_t count)
{
    span moving = spans[at];
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && spans[child + 1].address > spans[child].address;
        if (spans[child].address <= moving.address)
            break;
        spans[at] = spans[child];
    }
    spans[at] = moving;
}

static void sort_spans(void)
{
    for (uint32_t i = span_count / 2; i-- > 0;)
        sift(i, span_count);
    for (uint32_t end = span_count; end-- > 1;) {
        span largest = spans[0];
        spans[0] = spans[end];
        spans[end] = largest;
        sift(0, end);
    }
}

static span *span_at(uint32_t pointer)
{
    if (pointer < spans[0].address)
        return NULL;
    uint32_t low = 0;
    for (uint32_t count = span_count; count > 1; count -= count / 2)
        if (spans[low + count / 2].address <= pointer)
            low += count / 2;
    span *s = &spans[low];
    return pointer == s->address || pointer - s->address < s->size ? s : NULL;
}

/* `leader` is the lost block being followed, if any. It adopts the earlier ones that it reaches. */
static void reach(uint32_t pointer, const span *leader)
{
    span *s = span_at(pointer);
    if (!s || s == leader)
        return;
    if (s->mark == UNREACHED)
        pending[pending_count++] = (uint32_t)(s - spans);
    if (s->mark != REACHED)
        s->mark = leader ? INDIRECT : REACHED;
}

static void scan(uint64_t from, uint64_t to, const span *leader)
{
    for (uint64_t at = (from + 3) & ~UINT64_C(3); at + 4 <= to; at += 4) {
        uint32_t word = guest_load32(at);
        if (word && !is_poisoned((uint32_t)at))
            reach(word, leader);
    }
}

static void follow(const span *leader)
{
    while (pending_count) {
        const span *s = &spans[pending[--pending_count]];
        scan(s->address, (uint64_t)s->address + s->size, leader);
    }
}

/* Statics, the part of the stack in use, and whatever memory the program took for itself. */
static void scan_outside(const thread *t, uint32_t stack_pointer)
{
    uint64_t from = 0, end = guest_size() >> 32 ? UINT32_MAX : guest_size();
    uint32_t low = t->config.stack_low, top = t->config.stack_top;
    if (top && top <= end && stack_pointer >= low && stack_pointer <= top) {
        scan(0, low, NULL);
        from = stack_pointer;
    }
    for (const span *s = spans; s < spans + span_count; s++) {
        scan(from, s->address, NULL);
        if (from < (uint64_t)s->address + s->size)
            from = (uint64_t)s->address + s->size;
    }
    scan(from, end, NULL);
}

static bool list_spans(thread *t)
{
    spans = take_memory(t, block_count() * (sizeof *spans + sizeof *pending) + 1);
    if (!spans)
        return false;
    pending = (uint32_t *)(spans + block_count());
    for (const block *b = block_next(NULL); b; b = block_next(b))
        if (b->state == BLOCK_LIVE)
            spans[span_count++] = (span){b->address, b->size, b->held ? REACHED : UNREACHED};
    sort_spans();
    for (uint32_t i = 0; i < span_count; i++)
        if (spans[i].mark == REACHED)
            pending[pending_count++] = i;
    return true;
}

static void find_leaks(thread *t, frame *top)
{
    if (spans || !list_spans(t))
        return;
    if (span_count) {
        for (uint32_t i = 0; i < root_count && i < MAX_ROOTS; i++)
            reach(roots[i], NULL);
        scan_outside(t, guest_stack_pointer());
        follow(NULL);
    }
    for (span *s = spans; s < spans + span_count; s++) {
        if (s->mark != UNREACHED)
            continue;
        s->mark = DIRECT;
        pending[pending_count++] = (uint32_t)(s - spans);
        follow(s);
    }
    for (const span *s = spans; s < spans + span_count; s++)
        if (s->mark != REACHED)
            log_event(t, WS_EVENT_LOST, 0, s->address, s->mark == INDIRECT);
    log_event(t, WS_EVENT_SCANNED, stack_below(t, top), 0, 0);
}

void heap_finish(thread *t, frame *top, uint32_t trapped)
{
    as_flush(t);
    log_memory(t, 0);
    log_time(t);
    /* A program that dies has had no chance to free anything, unless memory is what it died of. */
    if (!t->first || !(t->config.mode & WS_MODE_LEAKS) || heap_distrusted ||
        (trapped && !heap_ran_out))
        return;
    rewind_noticed(t);
    lock(t);
    find_leaks(t, top);
    unlock(t);
}
