/* Finds allocators by name, and works out which of them only pass requests on to another. */
#include "probes/heap/allocators.h"

enum { ZEROES = WS_ENTRY_ZEROES, NEVER_EMPTY = WS_ENTRY_RUST };

static const struct row {
    const char *names, *params;
    ws_layer layer;
    uint32_t flags;
} rows[] = {
#define WS_ENTRY(layer, names, role, params, flags) \
    {names, params, WS_LAYER_##layer, WS_ROLE_##role | (flags)},
#include "probes/heap/allocators.def"
#undef WS_ENTRY
};

typedef struct match {
    const struct row *row;
    uint32_t func;
} match;
typedef WS_VEC(match) match_vec;

const char *ws_layer_name(ws_layer layer)
{
    static const char *const names[] = {"malloc",           "emmalloc",
                                        "Rust's allocator", "Rust's global allocator",
                                        "wasm-bindgen",     "operator new"};
    return names[layer];
}

static match_vec match_layer(const ws_survey *survey, ws_layer layer)
{
    match_vec matches = {0};
    for (const struct row *row = rows; row < rows + WS_COUNT_OF(rows); row++) {
        ws_str rest = ws_str_of(row->names), pattern;
        while (row->layer == layer && ws_str_split(&rest, '|', &pattern))
            WS_EACH (named, &survey->names)
                if (named->name[0] == pattern.data[0] &&
                    ws_str_glob(pattern, ws_str_of(named->name)))
                    WS_PUSH(&matches, (match){row, named->func});
    }
    return matches;
}

static bool frees(const match *m)
{
    return (m->row->flags & WS_ENTRY_ROLE) == WS_ROLE_FREE;
}

static void add_match(ws_allocators *found, ws_survey *survey, const match *m, uint32_t family)
{
    ws_add_entry(found, survey, m->func, m->row->params,
                 m->row->flags | family << WS_ENTRY_FAMILY_SHIFT);
}

static bool add_all(ws_allocators *found, ws_survey *survey, const match_vec *matches,
                    uint32_t family)
{
    size_t before = found->entries.len;
    WS_EACH (m, matches)
        add_match(found, survey, m, family);
    if (ws_pick_entry(found, family, WS_ROLE_ALLOC, "*") != WS_NONE)
        return found->entries.len > before;
    /* An optimiser has inlined malloc or removed its parameter: the rest is of no use. */
    while (found->entries.len > before)
        survey->funcs[WS_POP(&found->entries).func].traits &=
            ~(uint32_t)(WS_TRAIT_ENTRY | WS_TRAIT_INTERNAL);
    return false;
}

bool ws_add_layer(ws_allocators *found, ws_survey *survey, ws_layer layer)
{
    match_vec matches = match_layer(survey, layer);
    bool added = add_all(found, survey, &matches, 0);
    WS_FREE(&matches);
    return added;
}

/* Gives `to` to the functions that have `from`, and to those that get to one and come back. */
static void mark_callers(ws_survey *survey, ws_trait from, ws_trait to)
{
    for (uint32_t func = 0; func < survey->module->funcs.len; func++)
        if (ws_has_trait(survey, func, from))
            survey->funcs[func].traits |= to;
    ws_survey_spread_returning(survey, to);
}

static bool any_reaches(const ws_survey *survey, const match_vec *matches)
{
    WS_EACH (m, matches)
        if (ws_has_trait(survey, m->func, WS_TRAIT_REACHES))
            return true;
    return false;
}

/* Whether it may be calling malloc and free through pointers. In `new` alone, such a call is only
 * to the new-handler. */
static bool is_hooked(const ws_survey *survey, const match_vec *matches)
{
    bool allocs = false, has_free = false, free_too = false;
    WS_EACH (m, matches) {
        bool indirect = ws_has_trait(survey, m->func, WS_TRAIT_GOES_INDIRECT);
        allocs |= indirect && !frees(m);
        has_free |= frees(m);
        free_too |= indirect && frees(m);
    }
    return allocs && (free_too || !has_free);
}

/* A function of such a layer is an entry only where it does what no lower one is seen to do. */
static void pass_on(ws_allocators *found, ws_survey *survey, const match_vec *matches)
{
    bool has_entries = found->entries.len > 0;
    bool has_free = ws_pick_entry(found, 0, WS_ROLE_FREE, "*") != WS_NONE;
    WS_EACH (m, matches) {
        if (ws_has_trait(survey, m->func, WS_TRAIT_REACHES | WS_TRAIT_GOES_INDIRECT))
            survey->funcs[m->func].traits |= WS_TRAIT_TRANSPARENT;
        else if (ws_has_trait(survey, m->func, WS_TRAIT_INLINES) ||
                 (frees(m) && has_entries && !has_free))
            add_match(found, survey, m, 0);
    }
}

ws_upper_layers ws_add_upper_layers(ws_allocators *found, ws_survey *survey, bool room)
{
    ws_upper_layers upper = {WS_LAYERS, WS_LAYERS, WS_LAYERS};
    mark_callers(survey, WS_TRAIT_CALLS_INDIRECT, WS_TRAIT_GOES_INDIRECT);
    for (ws_layer layer = WS_LAYER_RUST_DEFAULT; layer < WS_LAYERS; layer++) {
        mark_callers(survey, WS_TRAIT_ENTRY, WS_TRAIT_REACHES);
        match_vec matches = match_layer(survey, layer);
        if (any_reaches(survey, &matches) || (found->entries.len && is_hooked(survey, &matches))) {
            pass_on(found, survey, &matches);
        } else if (!found->entries.len) {
            if (add_all(found, survey, &matches, 0))
                upper.first = layer;
        } else if (room && upper.second == WS_LAYERS) {
            if (add_all(found, survey, &matches, 1))
                upper.second = layer;
        } else if (matches.len) {
            upper.unwatched = layer;
        }
        WS_FREE(&matches);
    }
    return upper;
}
