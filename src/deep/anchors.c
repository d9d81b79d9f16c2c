/* Where the variables lie, and which of them an instruction points to. */
#include "deep/checker.h"
#include "wasm/names.h"

enum { SCOPE_BITS = 64 };

static int compare_places(const void *left, const void *right)
{
    const ws_stored *a = &((const ws_place *)left)->about, *b = &((const ws_place *)right)->about;
    return a->address != b->address ? WS_ORDER(a->address, b->address) : WS_ORDER(b->size, a->size);
}

/* Variables overlap where they share a slot, in a union, and where one literal ends another. */
static void group_places(ws_place_vec *places)
{
    WS_SORT(places, compare_places);
    for (size_t first = 0, end; first < places->len; first = end) {
        uint64_t low = places->items[first].about.address, high = low + 1;
        bool trusted = true;
        for (end = first; end < places->len && places->items[end].about.address < high; end++) {
            const ws_place *place = &places->items[end];
            high = WS_MAX(high, place->about.address + place->about.size);
            trusted &= place->trusted;
        }
        for (ws_place *place = places->items + first; place < places->items + end; place++) {
            place->low = (uint32_t)low;
            place->high = (uint32_t)high;
            place->trusted = trusted;
            place->shared = end - first > 1;
        }
    }
}

/* A program walks through the variables of a section that it has named itself. */
static void distrust_sections(ws_checker *c)
{
    static const char *const usual[] = {".data", ".rodata", ".bss", ".tdata"};
    const ws_module *module = c->m.module;
    ws_str *names = ws_names_read(module, WS_NAMES_DATA, module->datas.len, NULL);
    for (size_t i = 0; i < module->datas.len; i++) {
        bool is_own = names[i].len && c->found->facts.data_addresses[i] != WS_NONE;
        for (size_t u = 0; u < WS_COUNT_OF(usual); u++)
            is_own &= !ws_str_starts(names[i], usual[u]);
        ws_bounds section = {c->found->facts.data_addresses[i], module->datas.items[i].bytes.size};
        for (size_t p = 0; is_own && p < c->statics.len; p++)
            c->statics.items[p].trusted &=
                !ws_bounds_hold(section, c->statics.items[p].about.address, 1);
    }
    free(names);
}

void ws_list_static_places(ws_checker *c)
{
    ws_stored_vec all = {0};
    ws_list_statics(ws_symbols_variables(c->symbols), &all);
    WS_EACH (stored, &all)
        if (stored->address >= c->null_end &&
            ws_range_fits(stored->address, stored->size, WS_MIN(c->size, UINT32_MAX)))
            WS_PUSH(&c->statics,
                    (ws_place){*stored, .trusted = !stored->open_ended, .scope_bit = WS_NONE});
    WS_FREE(&all);
    distrust_sections(c);
    group_places(&c->statics);
}

/* rustc describes a part of a temporary as a variable, but not one that is an array. */
void ws_list_frame_places(ws_deep_func *func)
{
    WS_EACH (stored, &func->storage.variables) {
        bool trusted =
            !stored->open_ended && (!func->storage.is_rust || stored->shape == WS_STORED_ARRAY);
        if (ws_range_fits(stored->address, stored->size, func->frame_size))
            WS_PUSH(&func->places, (ws_place){*stored, .trusted = trusted, .scope_bit = WS_NONE});
    }
    group_places(&func->places);
}

static size_t count_below(const ws_place_vec *places, uint64_t at)
{
    return WS_COUNT_WHILE(place, places->items, places->len, place->high <= at);
}

const ws_place *ws_place_at(const ws_place_vec *places, uint64_t at)
{
    size_t i = count_below(places, at);
    return i < places->len && places->items[i].low <= at ? &places->items[i] : NULL;
}

uint32_t ws_next_place(const ws_deep_func *func, uint32_t at)
{
    size_t below = count_below(&func->places, at);
    return below < func->places.len ? func->places.items[below].low : func->frame_size;
}

bool ws_is_in_scope_at(ws_checker *c, const ws_deep_func *func, const ws_place *place,
                       uint32_t site)
{
    return ws_is_in_scope(&func->storage, &place->about,
                          ws_symbols_scope(c->symbols, site).address);
}

/* Whether the source shows that a variable of the frame exists at a site. */
static bool is_alive_at(ws_checker *c, const ws_deep_func *func, const ws_place *place,
                        uint32_t site)
{
    if (!ws_is_in_scope_at(c, func, place, site))
        return false;
    ws_source_frames frames = {0};
    ws_symbols_frames(c->symbols, site, &frames);
    uint32_t depth = place->about.inlined;
    bool alive = depth < frames.len && place->about.declared.line &&
                 frames.items[frames.len - 1 - depth].at.line >= place->about.declared.line;
    WS_FREE(&frames);
    return alive;
}

/* Of those that overlap, the one that is in scope. */
static const ws_place *choose(ws_checker *c, const ws_deep_func *func, const ws_place *first,
                              const ws_anchor *anchor, uint32_t at)
{
    const ws_place *end = func->places.items + func->places.len;
    for (const ws_place *place = first; first->shared && place < end && place->low == first->low;
         place++)
        if (at - place->about.address < place->about.size && place->about.name &&
            is_alive_at(c, func, place, anchor->site))
            return place;
    return first;
}

/* Between the variables of a frame lie the compiler's temporaries. Unless slots may be shared, or
 * split, none of them reaches into a variable. */
static void aim_between(ws_anchor *anchor, const ws_deep_func *func, uint32_t at)
{
    anchor->low = 0;
    anchor->high = func->frame_size;
    if (func->optimised || func->storage.is_rust || anchor->place)
        return;
    size_t below = count_below(&func->places, at);
    if (below)
        anchor->low = func->places.items[below - 1].high;
    anchor->high = ws_next_place(func, at);
}

bool ws_anchor_aim(ws_checker *c, ws_anchor *anchor, const ws_deep_func *func, uint32_t at)
{
    const ws_place *place = ws_place_at(anchor->in_frame ? &func->places : &c->statics, at);
    anchor->place = place && anchor->in_frame ? choose(c, func, place, anchor, at) : place;
    if (place && place->trusted) {
        anchor->low = place->low;
        anchor->high = place->high;
        return true;
    }
    if (anchor->in_frame)
        aim_between(anchor, func, at);
    return false;
}

/* Some offsets are folded even without optimisation. They seldom lead to the start of a variable.
 */
static bool is_certain(const ws_anchor *anchor, const ws_deep_func *func, bool passed)
{
    bool is_start = anchor->place && anchor->at == anchor->low;
    return func->optimised ? passed && is_start && anchor->place->about.shape != WS_STORED_SCALAR
                           : passed || is_start || !anchor->place;
}

uint32_t ws_anchor_static(ws_checker *c, const ws_deep_func *func, uint32_t site, uint64_t address,
                          bool passed)
{
    ws_anchor anchor = {func->index, site, (uint32_t)address, .holder = WS_NONE};
    if (address > UINT32_MAX || !ws_anchor_aim(c, &anchor, func, anchor.at))
        return 0;
    anchor.certain = is_certain(&anchor, func, passed);
    WS_PUSH(&c->anchors, anchor);
    return ws_object_add(
        c, (ws_deep_object){.kind = WS_OBJECT_STATIC, .anchor = (uint32_t)c->anchors.len - 1},
        (ws_bounds){0});
}

/* Rust drops a variable outside its block. An optimiser gives no promise about inlined scopes, and
 * may lend the slot to something that lives longer. */
static bool take_scope_bit(ws_checker *c, ws_deep_func *func, const ws_anchor *anchor)
{
    if (!anchor->place || func->storage.is_rust)
        return false;
    ws_place *place = &func->places.items[anchor->place - func->places.items];
    if (!place->trusted || place->shared || !place->about.range_count ||
        !ws_is_in_scope_at(c, func, place, anchor->site) ||
        (func->optimised && (place->about.inlined ||
                             !ws_source_mentions(c, anchor->site, &place->about, WS_AS_LOCAL))))
        return false;
    if (place->scope_bit == WS_NONE && func->scope_bits < SCOPE_BITS)
        place->scope_bit = func->scope_bits++;
    return place->scope_bit != WS_NONE;
}

uint32_t ws_anchor_in_frame(ws_checker *c, ws_deep_func *func, uint32_t site, uint32_t at,
                            bool passed)
{
    ws_anchor anchor = {func->index, site, at, .in_frame = true, .holder = WS_NONE};
    ws_anchor_aim(c, &anchor, func, at);
    anchor.certain = is_certain(&anchor, func, passed);
    anchor.scoped = take_scope_bit(c, func, &anchor);
    WS_PUSH(&c->anchors, anchor);
    return (uint32_t)c->anchors.len - 1;
}

/* Code that belongs to no one line was merged from several scopes. Optimised code has destructors
 * inlined outside their blocks, and Binaryen leaves blocks that end too soon, so the source must
 * agree. */
uint64_t ws_out_of_scope(ws_checker *c, const ws_deep_func *func, uint32_t site)
{
    uint64_t address = ws_symbols_scope(c->symbols, site).address, bits = 0;
    WS_EACH (place, &func->places)
        if (place->scope_bit != WS_NONE &&
            !ws_is_in_scope(&func->storage, &place->about, address) &&
            (!func->optimised || ws_source_follows(c, site, &place->about)))
            bits |= UINT64_C(1) << place->scope_bit;
    return bits && ws_symbols_line(c->symbols, site).line ? bits : 0;
}

void ws_anchor_apply(ws_checker *c, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    const ws_anchor *anchor = &c->anchors.items[object->anchor];
    ws_bounds bounds = {object->start + anchor->low, anchor->high - anchor->low};
    if (anchor->binding == WS_DROPPED)
        bounds = WS_ANYWHERE;
    else if (anchor->binding == WS_UNBOUND ||
             (anchor->scoped &&
              c->calls.items[object->call].out_of_scope >> anchor->place->scope_bit & 1))
        bounds = (ws_bounds){0};
    c->bounds.items[id] = bounds;
}
