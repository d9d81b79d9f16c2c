#include "recognize/search.h"

#include "recognize/dlmalloc.h"
#include "recognize/forms.h"
#include "recognize/inlined.h"
#include "recognize/relatives.h"
#include "recognize/trial.h"

enum { FUNC_MOST = 9000, SBRK_MOST = 100, REACH_MOST = 60000 }; /* instructions */
enum { MOST_WAVES = 10, MOST_IN_WAVE = 24, MOST_CLIMBED = 800, MOST_CALLERS = 32, FEW_CALLERS = 3 };
enum { MOST_EXPORTS = 16, MOST_FAMILIES = 3, LARGEST_PREFIX = 256 };

typedef struct search {
    const ws_facts *facts;
    ws_workbench *bench;
    const ws_named_vec *named;
    ws_family_vec *found;
    ws_map queue; /* functions, in the order in which they were met */
    size_t next;
    uint32_t *above; /* by function: 1 if it is, or leads to, an entry of a settled family */
    /* A family with few users, which may only supply the memory of another. */
    size_t supplier;
    uint64_t supplier_block;
} search;

static void climb_from(search *s, uint32_t func)
{
    const ws_u32_vec *callers = &s->facts->funcs[func].callers;
    WS_EACH (caller, callers)
        if (callers->len <= MOST_CALLERS && s->queue.entries.len < MOST_CLIMBED &&
            ws_set_has(&s->facts->funcs[*caller].returning, func))
            ws_map_at(&s->queue, *caller, NULL);
}

static bool has_few_users(const search *s, uint32_t func)
{
    return !s->facts->module->funcs.items[func].exported &&
           s->facts->funcs[func].callers.len <= FEW_CALLERS;
}

static bool frees_inline(const search *s, const ws_family *family)
{
    ws_body body = {0};
    ws_operands v = {0};
    ws_inlined_sites sites = {0};
    ws_error ignored;
    bool found = false;
    for (size_t i = 0; i < family->inliners.len && !found; i++) {
        if (!ws_body_read(&body, s->facts->module, family->inliners.items[i], &ignored))
            continue;
        sites.len = 0;
        WS_RESIZE(&sites, body.insns.len);
        found = ws_find_inlined(s->facts, family, &body, &v, &sites) == WS_INLINED_FOLLOWED;
    }
    ws_body_free(&body);
    ws_operands_free(&v);
    WS_FREE(&sites);
    return found;
}

/* Whether only `upper` uses the supplier, as mimalloc uses emmalloc. */
static bool owns_supplier(const search *s, const ws_family *upper)
{
    ws_map reach = {0};
    WS_EACH (entry, &upper->entries)
        ws_add_reachable(s->facts, entry->func, REACH_MOST, &reach);
    bool owns = true;
    WS_EACH (caller, &s->facts->funcs[s->found->items[s->supplier].entries.items[0].func].callers)
        owns &=
            ws_map_find(&reach, *caller) || ws_family_has(&s->found->items[s->supplier], *caller);
    ws_map_free(&reach);
    return owns;
}

static bool reaches_supplier(const search *s, uint32_t func)
{
    if (s->supplier == SIZE_MAX)
        return false;
    ws_map reach = {0};
    ws_add_reachable(s->facts, func, REACH_MOST, &reach);
    bool reaches = ws_map_find(&reach, s->found->items[s->supplier].entries.items[0].func);
    ws_map_free(&reach);
    return reaches;
}

static void keep(search *s, const ws_family *family, uint64_t first_block)
{
    uint32_t core = family->entries.items[0].func;
    WS_PUSH(s->found, *family);
    if (s->supplier == SIZE_MAX && family->headers != WS_FAMILY_DLMALLOC &&
        has_few_users(s, core)) {
        s->supplier = s->found->len - 1;
        s->supplier_block = first_block;
        climb_from(s, core);
        return;
    }
    WS_EACH (entry, &family->entries)
        s->above[entry->func] = 1;
    WS_EACH (helper, &family->helpers)
        s->above[*helper] = 1;
    ws_mark_callers(s->facts, s->above, 1, false);
}

/* Returns false if the function only hands out memory, as sbrk does, so that the search goes on. */
static bool adopt(search *s, const ws_entry *alloc, ws_habits habits)
{
    bool supplied = reaches_supplier(s, alloc->func);
    if (supplied && habits.first_block - s->supplier_block <= LARGEST_PREFIX)
        return !has_few_users(s, alloc->func); /* a wrapper */
    ws_family family = {.headers = habits.headers, .size_word = habits.size_word, .tried = true};
    ws_family_add(&family, alloc);
    ws_find_relatives(&family, s->bench, s->named);
    bool whole =
        family.headers || ws_family_entry(&family, WS_ROLE_FREE) || frees_inline(s, &family);
    if (!whole || (supplied && !owns_supplier(s, &family))) {
        ws_family_free(&family);
        return whole;
    }
    if (supplied) {
        ws_family_free(&s->found->items[s->supplier]);
        s->found->items[s->supplier] = WS_POP(s->found);
        s->supplier = SIZE_MAX;
    }
    keep(s, &family, habits.first_block);
    return true;
}

static bool is_taken(const search *s, uint32_t func)
{
    WS_EACH (family, s->found)
        if (ws_family_has(family, func) || ws_set_has(&family->helpers, func) ||
            ws_set_has(&family->inliners, func))
            return true;
    return s->above[func];
}

static void try_candidate(search *s, uint32_t func, const ws_u32_vec *wave)
{
    ws_entry alloc;
    ws_habits habits;
    ws_workbench_load(s->bench, wave);
    for (size_t next = 0; ws_next_form(s->facts, func, WS_ROLE_ALLOC, &next, &alloc);)
        if (!(alloc.flags & (WS_ENTRY_COUNTED | WS_ENTRY_OUT)) &&
            ws_try_alloc(s->bench, &alloc, &habits) == WS_TRIAL_PASSED) {
            if (adopt(s, &alloc, habits))
                return;
            break;
        }
    climb_from(s, func);
}

static bool is_self_contained(const search *s, uint32_t func)
{
    ws_map reach = {0};
    bool small = ws_add_reachable(s->facts, func, REACH_MOST, &reach) < REACH_MOST;
    ws_map_free(&reach);
    return small;
}

static void run_wave(search *s)
{
    ws_u32_vec wave = {0};
    for (; s->next < s->queue.entries.len && wave.len < MOST_IN_WAVE; s->next++) {
        uint32_t func = (uint32_t)s->queue.entries.items[s->next].key;
        if (s->above[func] || s->facts->funcs[func].insns > FUNC_MOST)
            continue;
        if (is_taken(s, func) || !ws_has_form(s->facts, func, WS_ROLE_ALLOC))
            climb_from(s, func);
        else if (is_self_contained(s, func))
            WS_PUSH(&wave, func);
    }
    WS_EACH (func, &wave)
        if (!is_taken(s, *func) && s->found->len < MOST_FAMILIES)
            try_candidate(s, *func, &wave);
    WS_FREE(&wave);
}

static void climb(search *s)
{
    for (int wave = 0; wave < MOST_WAVES && s->next < s->queue.entries.len; wave++)
        run_wave(s);
}

/* An allocator that serves from a fixed array takes no memory. It keeps variables, has users, and
 * needs little else. */
static void add_self_sufficient(search *s)
{
    enum { LITTLE = 3000 };
    size_t room = MOST_IN_WAVE;
    for (uint32_t func = 0; func < s->facts->module->funcs.len && room; func++) {
        if (!ws_has_form(s->facts, func, WS_ROLE_ALLOC) || ws_map_find(&s->queue, func) ||
            (s->facts->funcs[func].callers.len < 2 &&
             !s->facts->module->funcs.items[func].exported))
            continue;
        ws_map reach = {0};
        bool little = ws_add_reachable(s->facts, func, LITTLE, &reach) < LITTLE, has_state = false;
        WS_EACH (each, &reach.entries) {
            const ws_func_facts *f = &s->facts->funcs[each->key];
            has_state |= ws_sets_meet(&f->variables, &f->loads);
        }
        ws_map_free(&reach);
        if (little && has_state) {
            ws_map_at(&s->queue, func, NULL);
            room--;
        }
    }
}

void ws_search_allocators(ws_workbench *bench, const ws_named_vec *named, ws_family_vec *found)
{
    const ws_facts *facts = bench->facts;
    search s = {facts,
                bench,
                named,
                found,
                .supplier = SIZE_MAX,
                .above = ws_alloc(facts->module->funcs.len + 1, sizeof *s.above)};
    uint32_t shaped = ws_dlmalloc_by_shape(facts);
    /* dlmalloc sets itself up. */
    if (shaped != WS_NONE) {
        ws_workbench_skip_constructors(bench, true);
        try_candidate(&s, shaped, &(ws_u32_vec){&shaped, 1});
        ws_workbench_skip_constructors(bench, false);
    }
    /* If dlmalloc does not work without its host, neither does what lies above it. A second
     * allocator grows the memory, or calls sbrk. */
    if (shaped == WS_NONE || found->len) {
        for (uint32_t func = 0; func < facts->module->funcs.len; func++) {
            const ws_func_facts *f = &facts->funcs[func];
            if (f->grows || (f->asks_size && (!found->len || f->insns < SBRK_MOST)))
                ws_map_at(&s.queue, func, NULL);
        }
        climb(&s);
    }
    if (shaped == WS_NONE && !found->len) {
        add_self_sufficient(&s);
        climb(&s);
    }
    ws_map_free(&s.queue);
    free(s.above);
}
