/* --allocator ROLE=FUNCTION[(PARAMETER, ...)],... */
#include <string.h>

#include "probes/heap/allocators.h"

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

static uint32_t find_function(const ws_survey *survey, ws_str name)
{
    WS_EACH (named, &survey->names) {
        ws_str full = ws_str_of(named->name);
        if (full.len >= name.len && memcmp(full.data, name.data, name.len) == 0 &&
            (full.len == name.len || full.data[name.len] == '('))
            return named->func;
    }
    uint64_t index;
    bool defined = ws_str_to_u64(name, &index) && index >= survey->module->imported[WS_FUNC] &&
                   index < survey->module->funcs.len;
    return defined ? (uint32_t)index : WS_NONE;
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
    uint32_t func = survey ? find_function(survey, name) : WS_NONE;
    if (func == WS_NONE)
        return !survey || !must_exist ||
               ws_fail(err, "the module has no function '%.*s'; it may have been inlined",
                       WS_STR_ARGS(name));
    return ws_add_entry(found, survey, func, params, role->flags) ||
           ws_fail(err, "the type of '%.*s' does not fit; list its parameters, as in %s=%.*s(_,%s)",
                   WS_STR_ARGS(name), role->name, WS_STR_ARGS(name),
                   strchr(role->params, 'p') ? "ptr" : "size");
}

bool ws_add_custom_allocator(ws_allocators *found, ws_survey *survey, const char *description,
                             bool must_exist, ws_error *err)
{
    const char *start = description;
    bool in_list = false;
    for (const char *at = start;; at++) {
        in_list = *at == '(' || (in_list && *at != ')');
        if (*at && (*at != ',' || in_list))
            continue;
        if (!add_one(found, survey, (ws_str){start, (size_t)(at - start)}, must_exist, err))
            return ws_fail_in(err, "--allocator %s", description);
        if (!*at)
            return true;
        start = at + 1;
    }
}
