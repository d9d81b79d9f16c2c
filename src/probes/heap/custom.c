/* --allocator ROLE=FUNCTION[(PARAMETER, ...)],... */
#include <string.h>

#include "probes/heap/allocators.h"
#include "symbols/pattern.h"

static const struct role {
    const char *name, *params;
    uint32_t flags;
} roles[] = {
    {"alloc", "s", WS_ROLE_ALLOC},
    {"malloc", "s", WS_ROLE_ALLOC},
    {"calloc", "ns", WS_ROLE_ALLOC | WS_ENTRY_ZEROES},
    {"realloc", "ps", WS_ROLE_REALLOC},
    {"free", "p", WS_ROLE_FREE},
    {"usable-size", "p", WS_ROLE_USABLE_SIZE},
};

static const char *const param_names[] = {"size", "count", "align", "ptr", "old", "out", "_"};
static const char param_letters[] = "snapor_";

static bool parse_params(ws_str list, char *params, ws_error *err)
{
    size_t count = 0;
    for (ws_str word; ws_str_split(&list, ',', &word); count++) {
        size_t i = 0;
        while (i < WS_COUNT_OF(param_names) && !ws_str_is(ws_str_trim(word), param_names[i]))
            i++;
        if (i == WS_COUNT_OF(param_names) || count == WS_MAX_ENTRY_PARAMS)
            return ws_fail(err,
                           "'%.*s' is no parameter; list at most %d of size, count, align, ptr, "
                           "old, out and _",
                           WS_STR_ARGS(word), WS_MAX_ENTRY_PARAMS);
        params[count] = param_letters[i];
    }
    params[count] = 0;
    return true;
}

/* Of several functions, such as overloads, it takes each one whose type fits. */
static bool add_selected(ws_allocators *found, ws_survey *survey, ws_str name, const char *params,
                         uint32_t flags, bool *exists)
{
    ws_u32_vec selected = ws_select_functions(name, survey->module, survey->symbols);
    bool fits = false;
    WS_EACH (func, &selected) {
        if (*func < survey->module->imported[WS_FUNC])
            continue;
        *exists = true;
        fits |= ws_add_entry(found, survey, *func, params, flags);
    }
    WS_FREE(&selected);
    return fits;
}

static bool add_one(ws_allocators *found, ws_survey *survey, ws_str item, bool must_exist,
                    ws_error *err)
{
    ws_str word = {0}, name = {0}, list;
    ws_str_split(&item, '=', &word);
    const struct role *role = roles;
    while (role < roles + WS_COUNT_OF(roles) && !ws_str_is(ws_str_trim(word), role->name))
        role++;
    if (role == roles + WS_COUNT_OF(roles) || !ws_str_split(&item, '(', &name) || !name.len)
        return ws_fail(err, "write it as alloc=FUNCTION,free=FUNCTION; the other roles are calloc, "
                            "realloc and usable-size");
    char listed[WS_MAX_ENTRY_PARAMS + 1];
    const char *params = role->params;
    if (ws_str_split(&item, ')', &list)) {
        if (!parse_params(list, listed, err))
            return false;
        params = listed;
    }
    if ((strchr(role->params, 's') && !strchr(params, 's')) ||
        (strchr(role->params, 'p') && !strchr(params, 'p')))
        return ws_fail(err, "%s needs a parameter '%s'", role->name,
                       strchr(role->params, 'p') && !strchr(params, 'p') ? "ptr" : "size");
    name = ws_str_trim(name);
    bool exists = false;
    bool fits = survey && add_selected(found, survey, name, params, role->flags, &exists);
    if (!exists)
        return !survey || !must_exist ||
               ws_fail(err, "the module has no function '%.*s'; it may have been inlined",
                       WS_STR_ARGS(name));
    return fits ||
           ws_fail(err, "the type of '%.*s' does not fit; list its parameters, as in %s=%.*s(_,%s)",
                   WS_STR_ARGS(name), role->name, WS_STR_ARGS(name),
                   strchr(role->params, 'p') ? "ptr" : "size");
}

bool ws_add_custom_allocator(ws_allocators *found, ws_survey *survey, const char *description,
                             bool must_exist, ws_error *err)
{
    ws_str rest = ws_str_of(description), item;
    do {
        ws_next_pattern(&rest, &item);
        if (!add_one(found, survey, item, must_exist, err))
            return ws_fail_in(err, "--allocator %s", description);
    } while (rest.len);
    return true;
}
