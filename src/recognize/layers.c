#include "recognize/layers.h"

#include <string.h>

#include "recognize/dlmalloc.h"
#include "recognize/relatives.h"
#include "recognize/search.h"
#include "recognize/toolchain.h"
#include "recognize/trial.h"

enum { FORWARDER_MOST = 6 }; /* instructions */

typedef struct chooser {
    ws_recognition *r;
    const ws_facts *facts;
    ws_workbench bench;
    ws_named_vec named;
    ws_family_vec found;
    uint32_t *indirect; /* by function: 1 if it, or a callee that returns, calls through a table */
} chooser;

#define EACH_IN_LAYER(n, c, which) \
    WS_EACH (n, &(c)->named)       \
        if ((n)->layer == (which))

static void mark_reach(const ws_facts *facts, const ws_family *family, uint32_t *marks)
{
    WS_EACH (entry, &family->entries)
        marks[entry->func] |= WS_PART_REACHES;
    ws_mark_callers(facts, marks, WS_PART_REACHES, false);
}

/* The family that a layer's allocating functions lead to, or NULL. */
static ws_family *family_below(const chooser *c, ws_layer layer)
{
    WS_EACH (family, &c->found) {
        uint32_t *marks = ws_alloc(c->facts->module->funcs.len, sizeof *marks);
        mark_reach(c->facts, family, marks);
        bool reaches = false;
        EACH_IN_LAYER(n, c, layer)
        reaches |= marks[n->entry.func] != 0;
        free(marks);
        if (reaches)
            return family;
    }
    return NULL;
}

/* Whether a layer may be calling malloc and free through pointers. In `new` alone, such a call is
 * only to the new-handler. */
static bool is_hooked(const chooser *c, ws_layer layer)
{
    bool allocs = false, has_free = false, free_too = false;
    EACH_IN_LAYER(n, c, layer)
    {
        bool frees = n->entry.role == WS_ROLE_FREE;
        allocs |= c->indirect[n->entry.func] && !frees;
        has_free |= frees;
        free_too |= c->indirect[n->entry.func] && frees;
    }
    return allocs && (free_too || !has_free);
}

/* A function of such a layer is an entry only where it does what no lower one is seen to do. */
static void pass_on(chooser *c, ws_layer layer, ws_family *family)
{
    mark_reach(c->facts, family, c->r->parts);
    bool has_free = ws_family_entry(family, WS_ROLE_FREE);
    EACH_IN_LAYER(n, c, layer)
    {
        uint32_t func = n->entry.func;
        if (ws_family_has(family, func))
            continue;
        if (ws_is(c->r, func, WS_PART_REACHES) || c->indirect[func]) {
            c->r->parts[func] |= WS_PART_TRANSPARENT;
            if (n->interface != WS_VIA_MALLOC && layer != WS_LAYER_BINDGEN)
                WS_PUSH(&c->r->wrappers, *n);
        } else if (n->entry.role == WS_ROLE_FREE ? !has_free : !family->tried) {
            ws_family_add(family, &n->entry);
        }
    }
    if (!family->name && layer != WS_LAYER_BINDGEN)
        family->name = ws_layer_name(layer);
}

/* A name is believed unless the trial refutes it. */
static void add_named_family(chooser *c, ws_layer layer)
{
    const ws_named *first = NULL;
    EACH_IN_LAYER(n, c, layer)
    if (!first && n->entry.role == WS_ROLE_ALLOC)
        first = n;
    /* Without one, an optimiser has inlined malloc or removed its parameter. */
    if (!first || ws_family_has(&c->r->families[1], first->entry.func))
        return;
    ws_habits habits = {0};
    ws_workbench_load(&c->bench, &(ws_u32_vec){(uint32_t[]){first->entry.func}, 1});
    ws_trial_verdict verdict = ws_try_alloc(&c->bench, &first->entry, &habits);
    if (verdict == WS_TRIAL_FAILED)
        return;
    ws_family family = {.name = ws_layer_name(layer), .tried = verdict == WS_TRIAL_PASSED};
    family.headers = family.tried ? habits.headers : 0;
    family.size_word = habits.size_word;
    ws_family_add(&family, &first->entry);
    EACH_IN_LAYER(n, c, layer)
    ws_family_add(&family, &n->entry);
    ws_find_relatives(&family, &c->bench, &c->named);
    /* The program's own calls go past what it exports for its glue. */
    family.partial = layer == WS_LAYER_BINDGEN;
    WS_PUSH(&c->found, family);
}

/* This dlmalloc needs its constructors, or its host. Its first block in the real run must confirm
 * it. */
static void add_shaped_dlmalloc(chooser *c)
{
    uint32_t func = ws_dlmalloc_by_shape(c->facts);
    if (func == WS_NONE)
        return;
    ws_entry alloc = {func, WS_ROLE_ALLOC, WS_BY_SHAPE, 0, "s"};
    ws_habits habits;
    ws_workbench_load(&c->bench, &(ws_u32_vec){&func, 1});
    ws_trial_verdict verdict = ws_try_alloc(&c->bench, &alloc, &habits);
    if (verdict == WS_TRIAL_FAILED)
        return;
    ws_family family = {.headers = WS_FAMILY_DLMALLOC, .tried = verdict == WS_TRIAL_PASSED};
    ws_family_add(&family, &alloc);
    ws_find_relatives(&family, &c->bench, &c->named);
    WS_PUSH(&c->found, family);
}

static void find_candidates(chooser *c)
{
    /* mimalloc takes its memory from emmalloc, which the search would meet first. */
    bool mimalloc = ws_find_named(c->facts, "*mi_malloc*") != WS_NONE;
    if (!mimalloc)
        ws_search_allocators(&c->bench, &c->named, &c->found);
    if (!c->found.len)
        add_shaped_dlmalloc(c);
    for (ws_layer layer = 0; layer < WS_LAYERS; layer++) {
        if (mimalloc && layer == WS_LAYER_EMMALLOC)
            continue;
        ws_family *below = family_below(c, layer);
        if (!below && c->found.len && layer >= WS_LAYER_RUST_DEFAULT && is_hooked(c, layer))
            below = c->found.items;
        if (below)
            pass_on(c, layer, below);
        else
            add_named_family(c, layer);
    }
}

static const char *name_of(const chooser *c, const ws_family *family)
{
    if (family->headers == WS_FAMILY_DLMALLOC)
        return family->name ? "dlmalloc" : "dlmalloc, known by its shape";
    if (family->headers == WS_FAMILY_FOOTERS)
        return "emmalloc";
    const char *known = ws_allocator_name(c->facts, family->entries.items[0].func);
    return known ? known : family->name ? family->name : "an allocator known by its behaviour";
}

static bool calls_allocator(const chooser *c, const ws_func_facts *f)
{
    WS_EACH (callee, &f->returning)
        if (ws_is(c->r, *callee, WS_PART_REACHES))
            return true;
    return false;
}

/* The linker leaves five bytes for the index in each call. */
static bool is_as_linked(const ws_module *module, uint32_t func)
{
    enum { PADDED_CALL = 6 };
    ws_body body = {0};
    ws_error ignored;
    bool padded = false;
    if (ws_body_read(&body, module, func, &ignored))
        WS_EACH (insn, &body.insns)
            padded |= insn->op == WS_OP_CALL && insn->size == PADDED_CALL;
    ws_body_free(&body);
    return padded;
}

/* Binaryen inlines operator delete into some callers, and merges equal functions under one name,
 * unless it has to keep DWARF. So may link-time optimisation, which leaves no caller to a function
 * that only forwards. The compiler may also have inlined operators that the program replaces.
 * libc++'s own are linked after main, and its operator new calls malloc and the new-handler. */
static bool sees_pairs(const chooser *c)
{
    const ws_module *module = c->facts->module;
    uint32_t main = ws_find_named(c->facts, "main");
    main = WS_MIN(main, ws_find_named(c->facts, "__original_main"));
    bool untouched = false, standard = false;
    EACH_IN_LAYER(n, c, WS_LAYER_CXX)
    {
        const ws_func_facts *f = &c->facts->funcs[n->entry.func];
        if (!ws_is(c->r, n->entry.func, WS_PART_TRANSPARENT) ||
            (main != WS_NONE && n->entry.func < main))
            return false;
        untouched |=
            f->insns <= FORWARDER_MOST && f->callers.len &&
            (ws_module_custom(module, ".debug_info") || is_as_linked(module, n->entry.func));
        standard |= n->entry.role == WS_ROLE_ALLOC && f->calls_indirect && calls_allocator(c, f);
    }
    return untouched && standard;
}

/* A function that --allocator describes is no other family's. */
static void yield_to_custom(const ws_family *custom, ws_family *family)
{
    size_t kept = 0;
    WS_EACH (entry, &family->entries)
        if (!ws_family_has(custom, entry->func))
            family->entries.items[kept++] = *entry;
    family->entries.len = kept;
    if (!ws_family_entry(family, WS_ROLE_ALLOC))
        family->entries.len = 0;
}

static void take_families(chooser *c)
{
    ws_recognition *r = c->r;
    /* The one that libc uses comes first. */
    ws_family *libc = family_below(c, WS_LAYER_LIBC);
    if (libc) {
        ws_family first = *libc;
        *libc = c->found.items[0];
        c->found.items[0] = first;
    }
    WS_EACH (family, &c->found) {
        yield_to_custom(&r->families[1], family);
        ws_family *slot = &r->families[r->families[0].entries.len > 0];
        if (family->entries.len)
            family->name = name_of(c, family);
        if (family->entries.len && !slot->entries.len) {
            *slot = *family;
            continue;
        }
        if (family->entries.len)
            r->unwatched = family->name;
        ws_family_free(family);
    }
}

void ws_find_families(ws_recognition *r, const ws_scratch_engine *engine)
{
    const ws_facts *facts = &r->facts;
    chooser c = {r,
                 facts,
                 {facts, engine},
                 ws_list_named(facts),
                 .indirect = ws_alloc(facts->module->funcs.len + 1, sizeof *c.indirect)};
    for (uint32_t func = 0; func < facts->module->funcs.len; func++)
        c.indirect[func] = facts->funcs[func].calls_indirect;
    ws_mark_callers(facts, c.indirect, 1, false);
    find_candidates(&c);
    r->pairs_seen = sees_pairs(&c);
    take_families(&c);
    for (size_t i = 0; i < WS_MAX_FAMILIES; i++)
        mark_reach(facts, &r->families[i], r->parts);
    ws_workbench_free(&c.bench);
    WS_FREE(&c.named);
    WS_FREE(&c.found);
    free(c.indirect);
}
