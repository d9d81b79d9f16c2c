/* The table of findings. */
#include "guest/heap/runtime.h"

enum { SEEN_SLOTS = 2 * WS_HEAP_MAX_FINDINGS, KEPT_FRAMES = 4 };

void report_once(thread *t, uint32_t key, uint32_t stack, const ws_heap_finding *finding)
{
    if (!t->seen && !(t->seen = take_memory(t, SEEN_SLOTS * sizeof *t->seen)))
        return;
    seen_finding *seen;
    for (uint32_t at = key * 0x9e3779b1u >> 16;; at++) {
        seen = &t->seen[at % SEEN_SLOTS];
        if (!seen->number || (seen->stack == key && seen->kind == finding->kind))
            break;
    }
    bool is_new = !seen->number;
    if (is_new && t->finding_count == WS_HEAP_MAX_FINDINGS) {
        log_note(t, WS_NOTE_FINDINGS_FULL);
        return;
    }
    if (is_new)
        *seen = (seen_finding){key, (uint16_t)finding->kind, (uint16_t)++t->finding_count};
    ((uint64_t *)(t->base + WS_AT_COUNTS))[seen->number - 1]++;
    if (!is_new)
        return;
    if (finding->kind != WS_STACK_LEAK)
        stack = stack_in_full(t, stack);
    log_long(t, WS_EVENT_FINDING, stack, seen->number - 1u, finding, sizeof *finding);
    /* Saved at once: what follows a fault may be anything. */
    host_drain(t->events);
    if (t->config.halts >> finding->kind & 1)
        host_halt();
}

void report(thread *t, uint32_t stack, const ws_heap_finding *finding)
{
    stack = stack_in_full(t, stack);
    report_once(t, stack, stack, finding);
}

/* Only the innermost frames tell repeats apart, or a fault in a recursion would fill the table. */
void report_at(thread *t, frame *top, uint32_t site, const ws_heap_finding *finding)
{
    uint32_t key = site;
    for (frame *f = top - 1; f >= first_frame(t) && top - f <= KEPT_FRAMES; f--)
        key = (key ^ key >> 15) * 0x85ebca6bu + f->site;
    uint32_t stack = stack_below(t, top);
    report_once(t, key, site ? stack_child(t, stack, site) : stack, finding);
}

void describe_block(ws_heap_finding *finding, const block *b)
{
    finding->block = b->address;
    finding->block_size = b->size;
    finding->allocated = b->allocated;
    finding->freed = b->freed;
}

block *attribute(ws_heap_finding *finding)
{
    block *b = block_near(finding->first_bad);
    if (b)
        describe_block(finding, b);
    return b;
}
