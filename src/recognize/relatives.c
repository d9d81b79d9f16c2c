#include "recognize/relatives.h"

#include "recognize/dlmalloc.h"
#include "recognize/forms.h"
#include "recognize/trial.h"

/* In instructions. */
enum {
    ENTRY_MOST = 3000,
    OWN_CODE_MOST = 12000,
    REACH_MOST = 60000,
    TINY = 100,
    UNTRIED_MOST = 200
};
enum {
    MOST_WAVES = 8,
    MOST_IN_WAVE = 48,
    MOST_CALLERS = 24,
    LOWEST_DATA = 1024,
    FIRST_FIELDS = 16,
    ALL_FIELDS = 512
};

typedef struct search {
    ws_family *family;
    const ws_facts *facts;
    ws_workbench *bench;
    const ws_named_vec *named;
    ws_map reach;         /* the functions that the entries reach */
    ws_u32_vec territory; /* the statics that those name */
    ws_map involved;      /* functions that lead to the state other than through an entry */
    size_t next_involved; /* the first that has not been looked at */
    ws_map examined;      /* those that have had their trial */
} search;

static const ws_func_facts *facts_of(const search *s, uint64_t func)
{
    return &s->facts->funcs[func];
}

static void append(ws_u32_vec *to, const ws_u32_vec *from)
{
    WS_EACH (item, from)
        WS_PUSH(to, *item);
}

static void extend_reach(search *s)
{
    WS_EACH (entry, &s->family->entries)
        ws_add_reachable(s->facts, entry->func, REACH_MOST, &s->reach);
    WS_EACH (func, &s->reach.entries) {
        append(&s->territory, &facts_of(s, func->key)->loads);
        append(&s->territory, &facts_of(s, func->key)->stores);
    }
    ws_set_tidy(&s->territory);
}

/* sbrk serves the program too, so its variable is not the allocator's. */
static bool belongs_to_sbrk(const search *s, uint32_t place)
{
    WS_EACH (func, &s->reach.entries) {
        const ws_func_facts *f = facts_of(s, func->key);
        if (f->insns < TINY && !f->uses_pointers && (f->asks_size || f->grows) &&
            ws_set_has(&f->stores, place) && !ws_family_has(s->family, (uint32_t)func->key))
            return true;
    }
    return false;
}

/* A method gets the address of the allocator's state as its first argument. `span` is how far from
 * there the state that the code names may start. */
static bool is_method(const search *s, uint32_t func, uint32_t span)
{
    const ws_func_facts *f = facts_of(s, func);
    const ws_u32_vec *state = &s->family->state;
    if (f->self >= WS_SELF_VARIES || f->self < LOWEST_DATA || !f->uses_first_param)
        return false;
    WS_EACH (entry, &s->family->entries)
        if (f->self == ws_entry_self(entry, s->facts))
            return true;
    size_t before = WS_COUNT_WHILE(place, state->items, state->len, *place < f->self);
    return before < state->len && state->items[before] - f->self < span;
}

static bool names_state(const search *s, uint32_t func)
{
    const ws_func_facts *f = facts_of(s, func);
    const ws_u32_vec *state = &s->family->state;
    return ws_sets_meet(&f->loads, state) || ws_sets_meet(&f->stores, state) ||
           (!s->family->headers && ws_sets_meet(&f->cursors, state));
}

static void load_entries(const search *s, ws_u32_vec *also)
{
    WS_EACH (entry, &s->family->entries)
        WS_PUSH(also, entry->func);
    ws_workbench_load(s->bench, also);
}

static void find_state(search *s)
{
    ws_family *family = s->family;
    ws_u32_vec found = {0}, arrays = {0}, loaded = {0};
    extend_reach(s);
    uint32_t insns = 0;
    WS_EACH (func, &s->reach.entries)
        insns += facts_of(s, func->key)->insns;
    /* A list of free blocks does not change until the free is known. In a small allocator, each
     * variable that a function both reads and writes is taken for such a list. */
    bool small = !family->headers && insns <= ENTRY_MOST;
    for (size_t i = 0; i < s->reach.entries.len && family->tried; i++) {
        const ws_func_facts *f = facts_of(s, s->reach.entries.items[i].key);
        WS_EACH (place, &f->variables)
            if (*place & WS_STATIC_GLOBAL || (small && ws_set_has(&f->loads, *place)))
                WS_PUSH(&found, *place);
            else if (*place & WS_STATIC_ARRAY)
                WS_PUSH(&arrays, *place);
    }
    if (family->tried) {
        load_entries(s, &loaded);
        family->witness = ws_observe_state(s->bench, family->entries.items,
                                           ws_family_entry(family, WS_ROLE_FREE), &arrays, &found);
    }
    /* A trial does not take every path. A large entry that was not tried may do anything. */
    WS_EACH (entry, &family->entries) {
        const ws_func_facts *f = facts_of(s, entry->func);
        if (family->headers ? entry == family->entries.items
                            : !family->tried && f->insns <= UNTRIED_MOST)
            append(&found, &f->variables);
    }
    WS_EACH (place, &found)
        if (!belongs_to_sbrk(s, *place))
            WS_PUSH(&family->state, *place);
    ws_set_tidy(&family->state);
    for (uint32_t func = 0; func < s->facts->module->funcs.len; func++)
        if (names_state(s, func) || is_method(s, func, FIRST_FIELDS))
            ws_map_at(&s->involved, func, NULL);
    WS_FREE(&found);
    WS_FREE(&arrays);
    WS_FREE(&loaded);
}

typedef enum purity { IMPURE, HAS_SIDE_EFFECTS, PURE } purity;

/* Whether a function does nothing but the allocator's work, which may include a copy, a lock and a
 * panic. Emscripten's memcpy leaves long copies to an import. */
static purity purity_of(const search *s, uint32_t func)
{
    ws_map own = {0};
    ws_map_at(&own, func, NULL);
    purity verdict = facts_of(s, func)->insns <= ENTRY_MOST ? PURE : IMPURE;
    uint32_t insns = 0;
    for (size_t i = 0; i < own.entries.len && verdict != IMPURE; i++) {
        uint32_t each = (uint32_t)own.entries.items[i].key;
        const ws_func_facts *f = facts_of(s, each);
        if (ws_map_find(&s->reach, each))
            continue;
        WS_EACH (place, &f->stores)
            if (!ws_set_has(&s->territory, *place) && !(*place & WS_STATIC_ARRAY))
                verdict = HAS_SIDE_EFFECTS;
        WS_EACH (callee, &f->returning)
            ws_map_at(&own, *callee, NULL);
        insns += f->insns;
        /* operator new calls its handler. */
        verdict = f->calls_indirect ? HAS_SIDE_EFFECTS : verdict;
        if (insns > OWN_CODE_MOST || (f->calls_indirect && insns > 3 * TINY) ||
            (!f->insns && ws_func_type(s->facts->module, each)->params.len != 3))
            verdict = IMPURE;
    }
    ws_map_free(&own);
    return verdict;
}

static bool is_public(const search *s, uint32_t func)
{
    const ws_func *about = &s->facts->module->funcs.items[func];
    return about->exported || about->referenced;
}

static bool is_used_outside(const search *s, uint32_t func)
{
    WS_EACH (caller, &facts_of(s, func)->callers)
        if (!ws_map_find(&s->reach, *caller))
            return true;
    return is_public(s, func);
}

/* A function that is no entry passes its involvement on, unless it is plainly the program's. */
static void involve_callers(search *s, uint32_t func)
{
    const ws_func_facts *f = facts_of(s, func);
    if (ws_map_find(&s->reach, func) || (f->callers.len <= MOST_CALLERS && purity_of(s, func)))
        WS_EACH (caller, &f->callers)
            ws_map_at(&s->involved, *caller, NULL);
}

static bool has_any_form(const search *s, uint32_t func)
{
    for (ws_entry_role role = 0; role < WS_ROLE_COUNT; role++)
        if (ws_has_form(s->facts, func, role))
            return true;
    return false;
}

/* Returns whether the function is now an entry, or waits in `wave` for its trial. */
static bool consider(search *s, uint32_t func, ws_u32_vec *wave)
{
    if (ws_family_has(s->family, func))
        return true;
    if (ws_map_find(&s->examined, func) || !facts_of(s, func)->insns || !is_used_outside(s, func))
        return false;
    ws_map_at(&s->examined, func, NULL);
    const ws_named *named = ws_named_of(s->named, func);
    /* The forms of operator delete may have been merged, so that the name does not tell what the
     * second parameter is. */
    if (named && !(named->layer == WS_LAYER_CXX && s->family->tried)) {
        ws_family_add(s->family, &named->entry);
        return true;
    }
    if (!has_any_form(s, func) || !purity_of(s, func))
        return false;
    if (s->family->tried) {
        WS_PUSH(wave, func);
        return true;
    }
    if (!s->family->headers || !ws_map_find(&s->involved, func))
        return false;
    if (ws_dlmalloc_frees(s->facts, func))
        ws_family_add(s->family, &(ws_entry){func, WS_ROLE_FREE, WS_BY_SHAPE, 0, "p"});
    else if (ws_dlmalloc_reallocates(s->facts, func))
        ws_family_add(s->family, &(ws_entry){func, WS_ROLE_REALLOC, WS_BY_SHAPE, 0, "ps"});
    return ws_family_has(s->family, func);
}

static bool calls_entry(const search *s, uint32_t func)
{
    WS_EACH (entry, &s->family->entries)
        if (ws_set_has(&facts_of(s, func)->returning, entry->func))
            return true;
    return false;
}

static bool may_give_size(const search *s, uint32_t func)
{
    const ws_func_facts *f = facts_of(s, func);
    if (f->insns > TINY || f->stores.len || !f->uses_pointers ||
        !ws_has_shape(s->facts, func, 1, 1))
        return false;
    if (s->family->headers || (f->looks_behind && !f->returning.len))
        return f->looks_behind && !f->returning.len;
    return ws_map_find(&s->reach, func) ||
           (f->callees.len == 1 && ws_map_find(&s->reach, f->callees.items[0]) &&
            facts_of(s, f->callees.items[0])->callers.len < MOST_CALLERS / 3);
}

/* The functions of one vtable lie in neighbouring slots. */
static bool shares_vtable(const search *s, uint32_t func)
{
    const ws_u32_vec *table = &s->facts->table;
    uint32_t first = s->family->entries.items[0].func;
    if (!s->facts->module->funcs.items[func].referenced ||
        ws_func_type(s->facts->module, func)->params.len < 4 ||
        !s->facts->module->funcs.items[first].referenced)
        return false;
    for (size_t slot = 0; slot < table->len; slot++)
        for (size_t i = 1; table->items[slot] == first && i < 4 && slot + i < table->len; i++)
            if (table->items[slot + i] == func)
                return true;
    return false;
}

/* Rust's dealloc compares a size with the header, itself or in a function that realloc shares. */
static bool checks_size_and_frees(const search *s, uint32_t func)
{
    const ws_func_facts *f = facts_of(s, func);
    bool reads_header = f->looks_behind;
    WS_EACH (callee, &f->returning) {
        if (!ws_map_find(&s->reach, *callee))
            return false;
        reads_header |= facts_of(s, *callee)->looks_behind && !ws_family_has(s->family, *callee);
    }
    return reads_header &&
           (ws_has_shape(s->facts, func, 2, 0) || ws_has_shape(s->facts, func, 3, 0));
}

/* Some entries never name the state: they only read a header or compare sizes, or are a
 * realloc made of the other entries. */
static bool is_bystander(const search *s, uint32_t func)
{
    const ws_func_facts *f = facts_of(s, func);
    const ws_entry *first = s->family->entries.items,
                   *freer = ws_family_entry(s->family, WS_ROLE_FREE);
    if (may_give_size(s, func) || shares_vtable(s, func) || is_method(s, func, ALL_FIELDS))
        return true;
    if (!calls_entry(s, func) || f->insns > 2 * TINY)
        return false;
    bool sized = freer && freer->flags & WS_ENTRY_SIZED;
    if (sized && ws_has_form(s->facts, func, WS_ROLE_REALLOC) &&
        ws_set_has(&f->returning, freer->func) && ws_set_has(&f->returning, first->func))
        return true;
    if (f->looks_behind &&
        (ws_named_of(s->named, func) || (!s->family->headers && s->family->size_word)))
        return true;
    return s->family->headers && freer && checks_size_and_frees(s, func);
}

static bool try_role(search *s, uint32_t func, ws_entry_role role)
{
    ws_family *family = s->family;
    ws_entry entry;
    /* What only allocates through an entry needs no hook of its own. */
    bool is_wrapper =
        (role == WS_ROLE_ALLOC || role == WS_ROLE_DUPLICATE) && !ws_map_find(&s->involved, func);
    for (size_t next = 0; ws_next_form(s->facts, func, role, &next, &entry);) {
        if ((is_wrapper && entry.params[0] != '_') ||
            !ws_try_entry(s->bench, family->entries.items, ws_family_entry(family, WS_ROLE_FREE),
                          &entry))
            continue;
        family->has_side_effects |= (role == WS_ROLE_FREE || role == WS_ROLE_REALLOC) &&
                                    purity_of(s, func) == HAS_SIDE_EFFECTS;
        ws_family_add(family, &entry);
        return true;
    }
    return false;
}

/* The other trials use a free, so that comes first. A realloc of a bad pointer may allocate. */
static void try_wave(search *s, const ws_u32_vec *wave)
{
    static const ws_entry_role roles[] = {WS_ROLE_FREE, WS_ROLE_REALLOC, WS_ROLE_ALLOC,
                                          WS_ROLE_USABLE_SIZE, WS_ROLE_DUPLICATE};
    ws_u32_vec loaded = {0};
    append(&loaded, wave);
    load_entries(s, &loaded);
    for (size_t i = 0; i < WS_COUNT_OF(roles); i++)
        WS_EACH (func, wave)
            if (!ws_family_has(s->family, *func))
                try_role(s, *func, roles[i]);
    WS_EACH (func, wave)
        if (!ws_family_has(s->family, *func) && ws_map_find(&s->involved, *func))
            involve_callers(s, *func);
    WS_FREE(&loaded);
}

/* Returns whether anything new came up. */
static bool run_wave(search *s)
{
    ws_u32_vec wave = {0};
    size_t entries = s->family->entries.len;
    for (; s->next_involved < s->involved.entries.len && wave.len < MOST_IN_WAVE;
         s->next_involved++) {
        uint32_t func = (uint32_t)s->involved.entries.items[s->next_involved].key;
        if (!consider(s, func, &wave))
            involve_callers(s, func);
    }
    for (uint32_t func = 0; func < s->facts->module->funcs.len && wave.len < MOST_IN_WAVE; func++)
        if (!ws_map_find(&s->involved, func) && is_bystander(s, func))
            consider(s, func, &wave);
    if (wave.len)
        try_wave(s, &wave);
    WS_FREE(&wave);
    bool grew = s->family->entries.len > entries;
    if (grew)
        find_state(s);
    return grew || s->next_involved < s->involved.entries.len;
}

static bool changes_state(const search *s, uint32_t func)
{
    return ws_sets_meet(&facts_of(s, func)->stores, &s->family->state) ||
           ws_sets_meet(&facts_of(s, func)->callees, &s->family->helpers);
}

/* What only inlined code calls can be a helper too, if the run-time follows that code. */
static bool is_helper(const search *s, uint32_t func)
{
    return ws_map_find(&s->reach, func) ||
           (s->family->headers && !is_public(s, func) && changes_state(s, func) &&
            facts_of(s, func)->callers.len && !calls_entry(s, func) &&
            ws_func_type(s->facts->module, func)->params.len && purity_of(s, func) == PURE);
}

/* The constructors, or what only they call. `_start` may stand in for them, but also runs main. */
static bool sets_up(const search *s, uint32_t func, int depth)
{
    const ws_u32_vec *callers = &facts_of(s, func)->callers;
    if (func == s->bench->constructors)
        return func != ws_find_named(s->facts, "_start");
    return depth && callers->len == 1 && !is_public(s, func) &&
           sets_up(s, callers->items[0], depth - 1);
}

static bool is_chore(const search *s, uint32_t func)
{
    if (!ws_has_shape(s->facts, func, 0, 0))
        return false;
    if (sets_up(s, func, 3))
        return true;
    /* mimalloc registers an exit handler. */
    const ws_func *about = &s->facts->module->funcs.items[func];
    if (s->family->headers || !about->referenced || about->exported ||
        facts_of(s, func)->callers.len)
        return false;
    WS_EACH (callee, &facts_of(s, func)->callees)
        if (ws_map_find(&s->involved, *callee) && !ws_family_has(s->family, *callee) &&
            !is_public(s, *callee))
            return true;
    return false;
}

/* A realloc that is made of the other entries reads the old block's size from its header. */
static bool may_read_size(const search *s, uint32_t func)
{
    return !s->family->headers && s->family->size_word && facts_of(s, func)->looks_behind &&
           calls_entry(s, func);
}

static void classify(search *s)
{
    ws_family *family = s->family;
    ws_u32_vec rest = {0};
    WS_EACH (func, &s->involved.entries) {
        if (ws_family_has(family, (uint32_t)func->key))
            continue;
        if (!is_helper(s, (uint32_t)func->key)) {
            WS_PUSH(&rest, (uint32_t)func->key);
            continue;
        }
        WS_PUSH(&family->helpers, (uint32_t)func->key);
        ws_set_tidy(&family->helpers);
        append(&rest, &facts_of(s, func->key)->callers);
    }
    WS_EACH (func, &s->facts->table)
        if (*func != WS_NONE && is_chore(s, *func))
            WS_PUSH(&rest, *func);
    for (uint32_t func = 0; func < s->facts->module->funcs.len; func++)
        if (may_read_size(s, func))
            WS_PUSH(&rest, func);
    ws_set_tidy(&rest);
    /* What lies just before the state of dlmalloc or emmalloc is a variable of the program's. */
    uint32_t span = family->headers ? 1 : FIRST_FIELDS;
    WS_EACH (func, &rest) {
        if (ws_family_has(family, *func) || ws_set_has(&family->helpers, *func))
            continue;
        if (is_chore(s, *func))
            WS_PUSH(&family->chores, *func);
        else if (changes_state(s, *func) || names_state(s, *func) || may_read_size(s, *func))
            WS_PUSH(&family->inliners, *func);
        else if (is_method(s, *func, span) && facts_of(s, *func)->uses_pointers &&
                 purity_of(s, *func))
            family->partial = true;
    }
    WS_FREE(&rest);
}

void ws_find_relatives(ws_family *family, ws_workbench *bench, const ws_named_vec *named)
{
    search s = {family, bench->facts, bench, named};
    family->outlined = family->headers == WS_FAMILY_DLMALLOC &&
                       ws_dlmalloc_is_outlined(s.facts, family->entries.items[0].func);
    find_state(&s);
    for (int wave = 0; wave < MOST_WAVES && run_wave(&s); wave++)
        continue;
    classify(&s);
    ws_map_free(&s.reach);
    ws_map_free(&s.involved);
    ws_map_free(&s.examined);
    WS_FREE(&s.territory);
}
