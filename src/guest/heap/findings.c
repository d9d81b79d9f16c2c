/* The slow path of the access checks, and the table of findings. */
#include "guest/heap/runtime.h"

enum { SEEN_SLOTS = 2 * WS_HEAP_MAX_FINDINGS, LEAF_ZONE = 128, KEPT_FRAMES = 4 };

WS_GUEST_EXPORT void check_access(thread *t, frame *top, uint64_t address, uint64_t access);
WS_GUEST_EXPORT void check_range(thread *t, frame *top, uint64_t address, uint64_t bytes,
                                 uint64_t access);
WS_GUEST_EXPORT void check_stack(thread *t, frame *top, uint32_t from, uint32_t bytes,
                                 uint32_t site);

/* Repeats are those with the same `key`. */
static void report_once(thread *t, uint32_t key, uint32_t stack, const ws_heap_finding *finding)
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
    log_long(t, WS_EVENT_FINDING, stack, seen->number - 1u, finding, sizeof *finding);
    /* Saved at once: what follows a fault may be anything. */
    host_drain(t->events);
    if (t->config.halts >> finding->kind & 1)
        host_halt();
}

void report(thread *t, uint32_t stack, const ws_heap_finding *finding)
{
    report_once(t, stack, stack, finding);
}

/* Only the innermost frames tell repeats apart, or a fault in a recursion would fill the table. */
static void report_at(thread *t, frame *top, uint32_t site, const ws_heap_finding *finding)
{
    uint32_t key = site;
    for (frame *f = top - 1; f >= first_frame(t) && top - f <= KEPT_FRAMES; f--)
        key = (key ^ key >> 15) * 0x85ebca6bu + f->site;
    uint32_t stack = stack_below(t, top);
    report_once(t, key, site ? stack_child(t, stack, site) : stack, finding);
}

block *attribute(ws_heap_finding *finding)
{
    block *b = block_near(finding->first_bad);
    if (b) {
        finding->block = b->address;
        finding->block_size = b->size;
        finding->allocated = b->allocated;
        finding->freed = b->freed;
    }
    return b;
}

/* With the stack first in memory, its last bytes are also those that a null pointer reaches. */
static bool is_stack(const thread *t, uint32_t address)
{
    return t->overflowed || (t->config.stack_top && t->config.stack_low < t->config.null_end &&
                             address + LEAF_ZONE >= guest_stack_pointer());
}

static void mark_damage(uint32_t address, uint32_t bytes)
{
    for (uint32_t at = 0; at < bytes + 8 && at < 256; at += 4) {
        block *b = block_find((address & ~3u) + 4 + at, 0);
        if (b)
            b->damaged = true;
    }
}

static void bad_access(thread *t, frame *top, ws_heap_finding *finding, uint32_t site)
{
    bool rewound = rewind_noticed(t);
    rewind_make_way(finding->address, finding->bytes);
    if (finding->first_bad < t->config.null_end) {
        if (is_stack(t, finding->first_bad))
            return;
        finding->kind = WS_NULL_ACCESS;
    } else if (t->config.mode & WS_MODE_ASSEMBLYSCRIPT) {
        if (heap_distrusted || !as_attribute(t, finding))
            return;
    } else {
        if (heap_distrusted || rewound)
            return;
        lock(t);
        const block *b = attribute(finding);
        bool freed = b && b->state == BLOCK_FREED && finding->first_bad - b->address < b->size;
        finding->kind = freed ? WS_USE_AFTER_FREE : WS_HEAP_OVERFLOW;
        if (!freed && finding->action == WS_WRITES)
            mark_damage(finding->first_bad, finding->address + finding->bytes - finding->first_bad);
        unlock(t);
    }
    report_at(t, top, site, finding);
}

void check_range(thread *t, frame *top, uint64_t address, uint64_t bytes, uint64_t access)
{
    if (!bytes || address > UINT32_MAX)
        return;
    uint32_t from = (uint32_t)address, room = UINT32_MAX - from;
    uint32_t length = bytes < room ? (uint32_t)bytes : room;
    uint32_t clean = shadow_clean(from, length);
    if (clean == length || in_allocator(t, top))
        return;
    ws_heap_finding finding = {.action = access >> 32 & WS_SITE_WRITES ? WS_WRITES : WS_READS,
                               .address = from,
                               .bytes = length,
                               .first_bad = from + clean};
    bad_access(t, top, &finding, (uint32_t)access);
}

void check_access(thread *t, frame *top, uint64_t address, uint64_t access)
{
    uint32_t flags = (uint32_t)(access >> 32), bytes = flags & WS_SITE_BYTES;
    address += flags >> WS_SITE_DISTANCE_SHIFT;
    if (address > UINT32_MAX)
        return;
    if (flags & WS_SITE_SCANS && !(address & (bytes - 1)))
        for (uint32_t i = 0; i < bytes; i++)
            if (!is_poisoned((uint32_t)address + i))
                return;
    if (flags & WS_SITE_HEADER && is_poisoned((uint32_t)address) &&
        header_read(t, (uint32_t)address, flags & WS_SITE_SIZE))
        return;
    if (!(flags & WS_SITE_ALLOCATOR))
        check_range(t, top, address, bytes, access);
}

void check_stack(thread *t, frame *top, uint32_t from, uint32_t bytes, uint32_t site)
{
    if (from > t->config.stack_top)
        return;
    t->overflowed = true;
    rewind_make_way(0, t->config.null_end);
    ws_heap_finding finding = {.kind = WS_STACK_OVERFLOW,
                               .action = WS_PUSHES,
                               .address = from - bytes,
                               .bytes = bytes,
                               .first_bad = from,
                               .block = t->config.stack_low,
                               .block_size = t->config.stack_top - t->config.stack_low};
    report_at(t, top, site, &finding);
}
