/* A constant index is folded into its access, which then has no pointer to judge it by. So the
 * array that it is meant for is the one that the source names. */
#include "deep/checker.h"

/* How far from a static array an access may be, and still be taken for its overflow. */
enum { NEAR_STATIC = 4096 };

static bool holds(const ws_place *place, const ws_deep_access *access)
{
    return ws_bounds_hold((ws_bounds){place->low, place->high - place->low}, access->address,
                          access->size);
}

static const ws_place *mentioned_array(ws_checker *c, const ws_deep_func *func, uint32_t site)
{
    const ws_place *found = NULL;
    WS_EACH (place, &func->places)
        if (place->about.shape == WS_STORED_ARRAY &&
            ws_source_mentions(c, site, &place->about, WS_AS_LOCAL))
            found = place;
    return found;
}

static bool has_name(const ws_stored *variable, ws_str name)
{
    return variable->name && ws_str_is(name, variable->name);
}

/* Of those that the file declares, since another's may be private. With two, either may be meant.
 * The declaration itself has the form of a subscript. */
static const ws_place *only_array(const ws_place *first, const ws_place *end, ws_str name,
                                  ws_source_line at)
{
    const ws_place *found = NULL;
    for (const ws_place *place = first; place < end; place++) {
        const char *file = place->about.declared.file;
        if (!has_name(&place->about, name) || !file || strcmp(file, at.file) != 0)
            continue;
        if (found)
            return NULL;
        found = place;
    }
    return found && found->trusted && found->about.shape == WS_STORED_ARRAY &&
                   found->about.declared.line < at.line
               ? found
               : NULL;
}

/* A function's own statics are among its variables too. */
static bool has_namesake(const ws_stored_vec *variables, const ws_place *array, ws_str name)
{
    WS_EACH (variable, variables)
        if (has_name(variable, name) && variable->declared.line != array->about.declared.line)
            return true;
    return false;
}

static const ws_place *named_array(ws_checker *c, const ws_deep_func *func, uint32_t site,
                                   const ws_deep_access *access)
{
    ws_str name = ws_source_subscripted(c, site, access->flags & WS_SITE_WRITES);
    if (!name.len)
        return NULL;
    const ws_place *all = func->places.items;
    size_t first = 0, end = func->places.len;
    if (access->flags & WS_SITE_FIXED) {
        uint64_t at = access->address;
        all = c->statics.items;
        first =
            WS_COUNT_WHILE(place, all, c->statics.len, (uint64_t)place->high + NEAR_STATIC < at);
        end = WS_COUNT_WHILE(place, all, c->statics.len, place->low <= at + NEAR_STATIC);
    }
    const ws_place *found =
        only_array(all + first, all + end, name, ws_symbols_line(c->symbols, site));
    bool is_meant = found && ws_is_in_scope_at(c, func, found, site) &&
                    !has_namesake(&func->storage.variables, found, name) &&
                    !has_namesake(&func->storage.unplaced, found, name);
    return is_meant ? found : NULL;
}

const ws_place *ws_missed_array(ws_checker *c, const ws_deep_func *func, uint32_t site,
                                const ws_deep_access *access)
{
    bool is_static = access->flags & WS_SITE_FIXED;
    const ws_place_vec *places = is_static ? &c->statics : &func->places;
    if (!places->len)
        return NULL;
    const ws_place *array =
        func->optimised || func->storage.is_rust ? NULL : named_array(c, func, site, access);
    if (!is_static && !ws_range_fits(access->address, access->size, func->frame_size))
        return array ? array : mentioned_array(c, func, site);
    if (!array || holds(array, access))
        return NULL;
    /* A load has the place of a larger expression, and the compiler has variables of its own. */
    const ws_place *other = ws_place_at(places, access->address);
    const char *reached = other && other != array ? other->about.name : NULL;
    bool is_open =
        reached && !(access->flags & WS_SITE_WRITES) &&
        (ws_str_starts(ws_str_of(reached), "__") ||
         (other->about.shape != WS_STORED_ARRAY &&
          ws_source_mentions(c, site, &other->about, is_static ? WS_AS_STATIC : WS_AS_LOCAL)));
    return is_open || (reached && strcmp(reached, array->about.name) == 0) ? NULL : array;
}

bool ws_check_subscript(ws_checker *c, const ws_deep_access *access)
{
    const ws_call *call = ws_top_call(c);
    bool is_static = access->flags & WS_SITE_FIXED;
    uint32_t base = is_static ? 0 : call->frame;
    ws_deep_access relative = *access;
    relative.address -= base;
    const ws_place *array =
        is_static || base ? ws_missed_array(c, call->func, call->pc->site, &relative) : NULL;
    if (!array)
        return true;
    ws_bounds bounds = {base + (uint32_t)array->about.address, (uint32_t)array->about.size};
    ws_deep_finding finding = ws_finding_of_access(
        access, is_static ? WS_GLOBAL_BUFFER_OVERFLOW : WS_STACK_BUFFER_OVERFLOW, bounds);
    finding.basic.block = bounds.start;
    finding.basic.block_size = bounds.size;
    finding.storage = is_static ? WS_IN_STATICS : WS_IN_FRAME;
    ws_name_variable(&finding, &array->about);
    ws_deep_report(c, &finding);
    return false;
}
