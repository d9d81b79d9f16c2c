#include "recognize/treatment.h"

#include "recognize/dlmalloc.h"
#include "recognize/inlined.h"

enum { RED_ZONE = 32, CUSTOM_RED_ZONE = 16, VALIDATED_RED_ZONE = 8 };
enum {
    ACCESSOR_MOST = 24,
    CHECK_MOST = 64,
    RESIZER_MOST = 250,
    SBRK_MOST = 100
}; /* instructions */
enum { PRIMED_WORDS = 3, MOST_PRIVATE_STATICS = 512 };

static void mark_all(ws_recognition *r, const ws_u32_vec *funcs, uint32_t parts)
{
    WS_EACH (func, funcs)
        r->parts[*func] |= parts;
}

/* What the program reaches only through the allocator is part of the allocator. */
static void close_over_callees(ws_recognition *r)
{
    const ws_module *module = r->facts.module;
    ws_map outside = {0};
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        const ws_func *about = &module->funcs.items[func];
        if (!ws_is(r, func, WS_PART_INTERNAL) &&
            (about->exported || about->referenced || func == module->start ||
             about->import != WS_NONE || !r->facts.funcs[func].callers.len))
            ws_map_at(&outside, func, NULL);
    }
    for (size_t i = 0; i < outside.entries.len; i++)
        WS_EACH (callee, &r->facts.funcs[outside.entries.items[i].key].callees)
            if (!ws_is(r, *callee, WS_PART_INTERNAL))
                ws_map_at(&outside, *callee, NULL);
    for (uint32_t func = 0; func < module->funcs.len; func++)
        r->parts[func] |= ws_map_find(&outside, func) ? 0u : WS_PART_INTERNAL;
    ws_map_free(&outside);
}

static void mark_accessors(ws_recognition *r, uint32_t user)
{
    WS_EACH (callee, &r->facts.funcs[user].callees) {
        const ws_func_facts *f = &r->facts.funcs[*callee];
        if (f->insns && f->insns <= ACCESSOR_MOST && !f->callees.len && !f->calls_indirect)
            r->parts[*callee] |= WS_PART_INTERNAL;
    }
}

static void mark_family(ws_recognition *r, const ws_family *family)
{
    WS_EACH (entry, &family->entries) {
        r->parts[entry->func] |= WS_PART_ENTRY | WS_PART_INTERNAL;
        if (family->outlined)
            mark_accessors(r, entry->func);
    }
    mark_all(r, &family->helpers, WS_PART_INTERNAL);
    /* The constructors have the program's own code in them too. */
    WS_EACH (func, &family->chores)
        r->parts[*func] |=
            r->facts.module->funcs.items[*func].referenced ? WS_PART_INTERNAL : WS_PART_INLINES;
    for (size_t i = 0; family->outlined && i < family->helpers.len; i++)
        mark_accessors(r, family->helpers.items[i]);
    for (size_t i = 0; family->outlined && i < family->inliners.len; i++)
        mark_accessors(r, family->inliners.items[i]);
}

/* Marks the inliners, and gives the most that any of them does. */
static ws_inlined_effect weigh_inliners(ws_recognition *r, const ws_family *family)
{
    ws_body body = {0};
    ws_operands v = {0};
    ws_inlined_sites sites = {0};
    ws_error ignored;
    ws_inlined_effect most = WS_INLINED_READS;
    WS_EACH (func, &family->inliners) {
        if (ws_is(r, *func, WS_PART_INTERNAL) ||
            !ws_body_read(&body, r->facts.module, *func, &ignored))
            continue;
        r->parts[*func] |= WS_PART_INLINES;
        sites.len = 0;
        WS_RESIZE(&sites, body.insns.len);
        ws_inlined_effect effect = ws_find_inlined(&r->facts, family, &body, &v, &sites);
        most = WS_MAX(most, effect);
    }
    ws_body_free(&body);
    ws_operands_free(&v);
    WS_FREE(&sites);
    return most;
}

static bool validates_or_has_it_done(const ws_recognition *r, uint32_t func)
{
    WS_EACH (callee, &r->facts.funcs[func].returning)
        if (r->facts.funcs[*callee].insns <= CHECK_MOST && !ws_is(r, *callee, WS_PART_ENTRY) &&
            ws_dlmalloc_validates(&r->facts, *callee))
            return true;
    return ws_dlmalloc_validates(&r->facts, func);
}

/* The program's own code compares sizes, so a red zone must pass for the allocator's slack. */
static bool program_validates(const ws_recognition *r, const ws_family *family)
{
    WS_EACH (entry, &family->entries)
        WS_EACH (caller, &r->facts.funcs[entry->func].callers)
            if (entry->role == WS_ROLE_FREE && !ws_is(r, *caller, WS_PART_INTERNAL) &&
                validates_or_has_it_done(r, *caller))
                return true;
    WS_EACH (func, &family->inliners)
        if (!ws_is(r, *func, WS_PART_INTERNAL) && validates_or_has_it_done(r, *func))
            return true;
    return false;
}

/* In a snapshot of a run, the allocator's variables are set, and the data includes the heap. */
static bool is_primed(const ws_recognition *r, const ws_family *family)
{
    size_t set = 0;
    WS_EACH (place, &family->state)
        set += *place < WS_STATIC_ARRAY && ws_initial_word(&r->facts, *place);
    if (family->headers)
        return set >= PRIMED_WORDS;
    return set && r->map.data_end > r->map.stack_top &&
           r->map.data_end > WS_LAST(&r->facts.statics) + WS_PAGE / 16;
}

/* sbrk's atomic update is no lock. */
static bool takes_lock(const ws_facts *facts, const ws_family *family, uint32_t func)
{
    enum { REACH_MOST = 3000 };
    ws_map reach = {0};
    WS_EACH (entry, &family->entries)
        if (entry->func != func)
            ws_map_at(&reach, entry->func, NULL);
    size_t first = reach.entries.len;
    ws_add_reachable(facts, func, REACH_MOST + facts->funcs[func].insns, &reach);
    bool locks = false;
    for (size_t i = first; i < reach.entries.len; i++) {
        const ws_func_facts *f = &facts->funcs[reach.entries.items[i].key];
        locks |= f->updates_atomically && !f->asks_size && !f->grows;
    }
    ws_map_free(&reach);
    return locks;
}

/* An entry that calls one that locks cannot hold the lock itself, so it counts as locking. An
 * allocator without headers may use atomics in place of a lock, on some paths only. */
static void find_locks(const ws_facts *facts, ws_family *family)
{
    if (!family->headers)
        return;
    WS_EACH (entry, &family->entries)
        entry->flags |= takes_lock(facts, family, entry->func) ? WS_ENTRY_LOCKS : 0u;
    WS_EACH (entry, &family->entries)
        WS_EACH (other, &family->entries)
            if (ws_set_has(&facts->funcs[entry->func].returning, other->func))
                entry->flags |= other->flags & WS_ENTRY_LOCKS;
}

uint32_t ws_entry_code(const ws_recognition *r, size_t family, const ws_entry *entry)
{
    size_t index = (size_t)(entry - r->families[family].entries.items) +
                   (family ? r->families[0].entries.len : 0);
    return entry->role | entry->flags | (uint32_t)index << WS_ENTRY_INDEX_SHIFT |
           (uint32_t)family << WS_ENTRY_FAMILY_SHIFT;
}

/* An entry that the run-time can call of its own accord. It cannot know what to pass for a `_` of
 * --allocator. */
static uint32_t pick(const ws_recognition *r, size_t family, ws_entry_role role, bool aligned)
{
    const uint32_t special = WS_ENTRY_ZEROES | WS_ENTRY_OUT | WS_ENTRY_COUNTED;
    WS_EACH (entry, &r->families[family].entries)
        if (entry->role == role && !(entry->flags & special) &&
            (entry->evidence == WS_BY_TRIAL || !ws_entry_takes(entry, '_')) &&
            (!aligned || ws_entry_takes(entry, 'a') || ws_entry_takes(entry, 'l')))
            return ws_entry_code(r, family, entry);
    return WS_NONE;
}

static uint32_t flags_with_headers(const ws_recognition *r, const ws_family *family,
                                   ws_inlined_effect effect)
{
    bool inlined = effect != WS_INLINED_READS;
    bool has_free = ws_family_entry(family, WS_ROLE_FREE);
    uint32_t flags = family->headers;
    if (family->entries.items[0].evidence == WS_BY_SHAPE)
        flags |= WS_FAMILY_GUESSED;
    /* Inlined code that leaves its stores to accessors cannot be followed. */
    if ((inlined && family->outlined) || effect == WS_INLINED_UNKNOWN || family->partial)
        return flags & WS_FAMILY_GUESSED;
    /* With no copy inlined, a missing free means that the program never frees. */
    if (has_free || !inlined)
        flags |= WS_FAMILY_FREES_SEEN | WS_FAMILY_ALLOCS_SEEN | WS_FAMILY_QUARANTINE;
    if (family->headers == WS_FAMILY_DLMALLOC && program_validates(r, family))
        flags |= WS_FAMILY_VALIDATES | WS_FAMILY_FIXED_ZONE;
    return flags;
}

static uint32_t flags_without_headers(const ws_family *family, ws_inlined_effect effect)
{
    uint32_t seen = WS_FAMILY_FREES_SEEN | (family->tried ? WS_FAMILY_ALLOCS_SEEN : 0u);
    if (effect == WS_INLINED_UNKNOWN || family->partial)
        return 0;
    if (effect == WS_INLINED_FOLLOWED)
        return seen;
    if (!ws_family_entry(family, WS_ROLE_FREE))
        return 0;
    if (family->entries.items[0].evidence == WS_BY_OPTION)
        seen |= WS_FAMILY_ALLOCS_SEEN | WS_FAMILY_FIXED_ZONE;
    return seen | WS_FAMILY_QUARANTINE;
}

/* A function that is the allocator's by its name, such as mi_heap_strdup, and that the program
 * calls. */
static bool has_unknown_entry(const ws_recognition *r, const ws_family *family)
{
    WS_EACH (func, &family->inliners) {
        if (!ws_is(r, *func, WS_PART_INTERNAL) ||
            !ws_func_type(r->facts.module, *func)->results.len)
            continue;
        WS_EACH (caller, &r->facts.funcs[*func].callers)
            if (!ws_is(r, *caller, WS_PART_INTERNAL))
                return true;
        if (r->facts.module->funcs.items[*func].exported)
            return true;
    }
    return false;
}

/* Zig's allocator resizes a block by comparing two size classes, which touches no state. Where the
 * compiler sees through the vtable, it inlines that beside its direct calls of the other entries.
 */
static bool resize_is_inlined(const ws_recognition *r, const ws_family *family)
{
    if (!ws_entry_takes(family->entries.items, 'l'))
        return false;
    WS_EACH (entry, &family->entries)
        WS_EACH (caller, &r->facts.funcs[entry->func].callers)
            if (!ws_is(r, *caller, WS_PART_INTERNAL) && r->facts.funcs[*caller].logarithms >= 2)
                return true;
    return false;
}

static void decide(ws_recognition *r, size_t index)
{
    ws_family *family = &r->families[index];
    ws_heap_family *treatment = &family->treatment;
    ws_inlined_effect effect = weigh_inliners(r, family);
    r->inlined |= effect != WS_INLINED_READS;
    find_locks(&r->facts, family);
    *treatment = (ws_heap_family){.flags = family->headers ? flags_with_headers(r, family, effect)
                                                           : flags_without_headers(family, effect),
                                  .alloc = pick(r, index, WS_ROLE_ALLOC, false),
                                  .aligned_alloc = pick(r, index, WS_ROLE_ALLOC, true),
                                  .free = pick(r, index, WS_ROLE_FREE, false)};
    /* An inlined free cannot be put off, nor be told of a red zone if it needs the block's size. */
    const ws_entry *freer = ws_family_entry(family, WS_ROLE_FREE);
    if (treatment->flags & WS_FAMILY_QUARANTINE ||
        (treatment->flags & WS_FAMILY_FREES_SEEN && freer && !(freer->flags & WS_ENTRY_SIZED)))
        treatment->red_zone = treatment->flags & WS_FAMILY_VALIDATES    ? VALIDATED_RED_ZONE
                              : treatment->flags & WS_FAMILY_FIXED_ZONE ? CUSTOM_RED_ZONE
                                                                        : RED_ZONE;
    if (treatment->free == WS_NONE || family->has_side_effects)
        treatment->flags &= ~(uint32_t)WS_FAMILY_QUARANTINE;
    if (!family->headers && has_unknown_entry(r, family))
        treatment->flags &= ~(uint32_t)WS_FAMILY_ALLOCS_SEEN;
    if (resize_is_inlined(r, family)) {
        treatment->flags |= WS_FAMILY_ELASTIC;
        r->inlined = true;
    }
    if (is_primed(r, family))
        treatment->flags |= WS_FAMILY_PRIMED;
}

/* Rust's default realloc allocates, copies and frees, and is inlined into a Vec's growth. */
static void mark_resizers(ws_recognition *r, const ws_family *family)
{
    const ws_entry *freer = ws_family_entry(family, WS_ROLE_FREE);
    if (family->headers || (freer && !(freer->flags & WS_ENTRY_SIZED)))
        return;
    WS_EACH (caller, &r->facts.funcs[family->entries.items[0].func].callers) {
        const ws_func_facts *f = &r->facts.funcs[*caller];
        bool frees =
            ws_is(r, *caller, WS_PART_INLINES) || (freer && ws_set_has(&f->returning, freer->func));
        bool copies = f->copies;
        WS_EACH (callee, &f->returning)
            copies |= ws_has_shape(&r->facts, *callee, 3, 1) && !ws_is(r, *callee, WS_PART_REACHES);
        if (frees && copies && f->insns <= RESIZER_MOST && f->returning.len <= 4 &&
            !f->calls_indirect && !f->has_frame && !ws_is(r, *caller, WS_PART_INTERNAL))
            r->parts[*caller] |= WS_PART_RESIZES;
    }
}

/* The allocator's own records point into blocks, and must not keep them from being leaks. */
static void find_private_memory(ws_recognition *r)
{
    const ws_facts *facts = &r->facts;
    ws_u32_vec shared = {0};
    bool takes_memory = false;
    for (uint32_t func = 0; func < facts->module->funcs.len; func++) {
        const ws_func_facts *f = &facts->funcs[func];
        bool own = ws_is(r, func, WS_PART_INTERNAL), is_sbrk = f->asks_size && f->insns < SBRK_MOST;
        takes_memory |= !own && (f->grows || (is_sbrk && f->stores.len));
        if (!own && is_sbrk)
            continue;
        WS_EACH (place, &f->variables)
            if (*place < WS_STATIC_ARRAY && (own || !ws_is(r, func, WS_PART_INLINES)))
                WS_PUSH(own ? &r->private_statics : &shared, *place);
    }
    ws_set_tidy(&shared);
    ws_set_tidy(&r->private_statics);
    size_t kept = 0;
    WS_EACH (place, &r->private_statics)
        if (!ws_set_has(&shared, *place) && kept < MOST_PRIVATE_STATICS)
            r->private_statics.items[kept++] = *place;
    r->private_statics.len = kept;
    WS_FREE(&shared);
    /* The program break starts above all statics and the stack. */
    WS_EACH (place, &r->private_statics) {
        uint32_t value = ws_initial_word(facts, *place);
        if (!takes_memory && !r->families[0].headers && value > WS_LAST(&facts->statics) &&
            value >= r->map.stack_top && value % 8 == 0 && !r->heap_base &&
            value / WS_PAGE <= facts->module->memories.items[0].min &&
            !(r->families[0].treatment.flags & WS_FAMILY_PRIMED))
            r->heap_base = value;
    }
}

void ws_decide_treatment(ws_recognition *r)
{
    for (size_t i = 0; i < WS_MAX_FAMILIES; i++)
        mark_family(r, &r->families[i]);
    if (r->families[0].entries.len)
        ws_mark_named(&r->facts, "mallinfo|dlmallinfo|malloc_trim|dlmalloc_*|emmalloc_*", r->parts,
                      WS_PART_INTERNAL);
    bool mimalloc = ws_find_named(&r->facts, "*mi_malloc*") != WS_NONE;
    if (mimalloc)
        ws_mark_named(&r->facts, "mi_*|_mi_*", r->parts, WS_PART_INTERNAL);
    close_over_callees(r);
    for (size_t i = 0; i < WS_MAX_FAMILIES; i++)
        if (r->families[i].entries.len) {
            decide(r, i);
            mark_resizers(r, &r->families[i]);
        }
    find_private_memory(r);
}
