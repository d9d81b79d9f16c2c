/* Judges each free, and puts it off. */
#include "guest/heap/runtime.h"

enum { NEAR_BLOCK = 64, LARGEST_ALIGN = 1 << 16 };

static void report_mismatch(const call *c, const block *b, ws_mismatch what,
                            uint32_t allocated_with, uint32_t freed_with)
{
    ws_heap_finding finding = {.kind = WS_MISMATCHED_FREE,
                               .action = WS_FREES,
                               .address = b->address,
                               .first_bad = b->address,
                               .detail = {what, allocated_with, freed_with}};
    describe_block(&finding, b);
    report(c->t, c->stack, &finding);
}

/* Older wasm-bindgen glue allocated a string with room to spare, which Rust then
 * freed with its length. That is let pass where only a wrapper is told the size. */
static bool sizes_differ(const block *b, uint64_t told)
{
    return told != b->size && !(b->held && told < b->size);
}

/* Every allocator gives the small alignments anyway. */
static bool alignments_differ(uint64_t a, uint64_t b)
{
    return a != b && (a > MIN_ALIGN || b > MIN_ALIGN) && a && b && (a | b) < 2 * LARGEST_ALIGN &&
           !(a & (a - 1)) && !(b & (b - 1));
}

COLD static bool wrapper_mismatches(const call *c, const block *b)
{
    const wrapper_call *via = &c->t->via;
    ws_heap_interface interface = family_of(via->code);
    bool paired = c->t->config.mode & WS_MODE_PAIRS && interface <= WS_VIA_NEW_ARRAY &&
                  b->interface <= WS_VIA_NEW_ARRAY;
    bool same = interface == b->interface && (paired || interface == WS_VIA_RUST);
    uint32_t align = b->wrapper_align_log ? 1u << (b->wrapper_align_log - 1) : 0;
    if (paired && !same)
        report_mismatch(c, b, WS_WRONG_FUNCTION, b->interface, interface);
    else if (same && b->passed_on && via->code & WS_ENTRY_SIZED && sizes_differ(b, via->old_size))
        report_mismatch(c, b, WS_WRONG_SIZE, b->size, via->old_size);
    else if (same && (paired ? align != via->align : alignments_differ(align, via->align)))
        report_mismatch(c, b, WS_WRONG_ALIGNMENT, align, via->align);
    else
        return false;
    return true;
}

static HOT void check_match(const call *c, const block *b)
{
    if ((c->t->via.code || b->interface) && wrapper_mismatches(c, b))
        return;
    if (!(c->entry & WS_ENTRY_SIZED) || !(c->family->flags & WS_FAMILY_FREES_SEEN))
        return;
    if (b->exact && c->old_size != b->size)
        report_mismatch(c, b, WS_WRONG_SIZE, b->size, (uint32_t)c->old_size);
    else if (c->entry & WS_ENTRY_ALIGNED && alignments_differ(b->align, c->align))
        report_mismatch(c, b, WS_WRONG_ALIGNMENT, b->align, (uint32_t)c->align);
}

/* Whether a pointer that is no live block is surely a fault. Call it with the lock. */
COLD static bool is_surely_bad(const call *c, const block *freed, ws_heap_finding *finding)
{
    uint32_t address = finding->address;
    bool primed = c->family->flags & WS_FAMILY_PRIMED || heap_rewound;
    /* Outside the quarantine, a call that we do not see may have allocated the block again. */
    bool all_seen = c->family->flags & WS_FAMILY_ALLOCS_SEEN;
    bool certain = freed ? freed->waiting || all_seen : all_seen && !primed;
    if (!certain && !c->family->red_zone)
        return false;
    certain = certain || is_poisoned(address) || address & 3 || address < c->t->config.stack_top;
    /* After a rewind or a snapshot, any number of blocks may be unknown. */
    const block *near =
        certain || !(c->family->flags & WS_FAMILY_HEADERS) ? attribute(finding) : NULL;
    certain |= near && near->state == BLOCK_LIVE && near->family == family_of(c->entry) &&
               address - near->address < near->size;
    if (address - finding->block > finding->block_size + NEAR_BLOCK &&
        finding->block - address > NEAR_BLOCK)
        finding->block = finding->block_size = finding->allocated = finding->freed = 0;
    return certain;
}

HOT verdict examine(const call *c, block *copy)
{
    thread *t = c->t;
    if (c->pointer > UINT32_MAX || !checking(t) || !lock(t))
        return UNKNOWN;
    uint32_t address = (uint32_t)c->pointer;
    const block *b = block_find(address, family_of(c->entry));
    if (b && b->state == BLOCK_LIVE) {
        *copy = *b;
        unlock(t);
        check_match(c, copy);
        return KNOWN;
    }
    ws_heap_finding finding = {.kind = b ? WS_DOUBLE_FREE : WS_INVALID_FREE,
                               .action = WS_FREES,
                               .address = address,
                               .first_bad = address};
    bool bad = address != heap_untracked && is_surely_bad(c, b, &finding);
    unlock(t);
    if (bad)
        report(t, c->stack, &finding);
    else
        log_note(t, heap_rewound ? WS_NOTE_REWOUND : WS_NOTE_UNKNOWN_FREE);
    return bad ? BAD : UNKNOWN;
}

bool release(const call *c, uint32_t limit)
{
    thread *t = c->t;
    bool any = false;
    for (; lock(t); any = true) {
        block *b = quarantine_oldest(limit);
        if (!b || !may_call(c, b->free_locks ? WS_ENTRY_LOCKS : 0)) {
            unlock(t);
            break;
        }
        ws_heap_finding finding;
        bool written = seal_is_broken(b, WS_NOTICED_AT_REUSE, &finding);
        quarantine_pop();
        block old = *b;
        block_remove(b);
        if (!(t->config.families[old.family].flags & WS_FAMILY_ALLOCS_SEEN))
            shadow_set(old.address, old.size + old.red_zone, false);
        unlock(t);
        if (written)
            report_once(t, old.allocated, 0, &finding);
        if (!old.damaged)
            call_entry(old.free_entry, old.address, 0, 0, old.align ? old.align : 1,
                       old.size + old.red_zone);
    }
    return any;
}

static HOT void retire_block(const call *c, block *b, uint32_t free_entry)
{
    drop_fences(b);
    b->state = BLOCK_FREED;
    b->freed = c->stack;
    if (free_entry != UINT32_MAX || c->family->flags & WS_FAMILY_ALLOCS_SEEN)
        shadow_set(b->address, b->size, true);
    else
        shadow_set(b->address + b->size, b->red_zone, false);
    if (free_entry == UINT32_MAX)
        return;
    b->free_entry = (uint8_t)index_of(free_entry);
    b->free_locks = free_entry & WS_ENTRY_LOCKS;
    if (!b->align)
        b->align = (uint32_t)c->align;
    seal_freed(b);
    quarantine_push(c->t, b);
}

void retire(const call *c, uint32_t free_entry)
{
    if (!lock(c->t))
        return;
    block *b = block_find((uint32_t)c->pointer, family_of(c->entry));
    if (b && b->state == BLOCK_LIVE)
        retire_block(c, b, free_entry);
    bool full = free_entry != UINT32_MAX && quarantine_is_full(c->t);
    unlock(c->t);
    if (full)
        release(c, c->t->config.quarantine);
}

/* Whether the free says just what the allocation did. If not, check_match judges the difference. */
static inline bool repeats_allocation(const call *c, const block *b)
{
    const wrapper_call *via = &c->t->via;
    uint32_t align = b->wrapper_align_log ? 1u << (b->wrapper_align_log - 1) : 0;
    return family_of(via->code) == b->interface && via->align == align &&
           (!(via->code & WS_ENTRY_SIZED) || via->old_size == b->size) &&
           (!(c->entry & WS_ENTRY_SIZED) || c->old_size == b->size) &&
           (!(c->entry & WS_ENTRY_ALIGNED) || c->align == b->align);
}

COLD static void trim_quarantine(thread *t, uint32_t entry)
{
    release(&(call){.t = t, .entry = entry}, t->config.quarantine);
}

COLD bool deallocate_usual(thread *t, uint32_t entry, uint32_t stack, uint32_t address,
                           uint32_t align, uint32_t old_size)
{
    const call c = {t,
                    &t->config.families[family_of(entry)],
                    entry,
                    stack,
                    address,
                    .align = align,
                    .old_size = old_size};
    block *b = block_find(address, family_of(entry));
    if (!b || b->state != BLOCK_LIVE || !repeats_allocation(&c, b) || !live_seal_is_intact(b))
        return false;
    log_free(t, stack, address);
    retire_block(&c, b, entry);
    if (quarantine_is_full(t))
        trim_quarantine(t, entry);
    return true;
}

uint64_t deallocate(call *c)
{
    const uint32_t never_empty = WS_ENTRY_NEVER_EMPTY | WS_ENTRY_SIZED;
    if (!c->pointer || ((c->entry & never_empty) == never_empty && !c->old_size))
        return forward(c);
    block old;
    verdict verdict = examine(c, &old);
    if (verdict == BAD)
        return 0;
    if (c->pointer <= UINT32_MAX)
        log_free(c->t, c->stack, (uint32_t)c->pointer);
    if (verdict == UNKNOWN) {
        /* The block may have a red zone that we can no longer look up. */
        bool unsafe = heap_distrusted && c->entry & WS_ENTRY_SIZED && c->family->red_zone &&
                      c->t->config.mode & WS_MODE_CHECK;
        return unsafe ? 0 : forward(c);
    }
    check_seal(c->t, c->stack, old.address, old.family);
    bool delayed = c->family->flags & WS_FAMILY_QUARANTINE;
    if (c->family->flags & WS_FAMILY_FREES_SEEN)
        c->old_size = old.size + old.red_zone;
    retire(c, delayed ? c->entry : UINT32_MAX);
    return delayed ? 0 : forward(c);
}
