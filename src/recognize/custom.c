#include "recognize/custom.h"

#include <string.h>

#include "symbols/pattern.h"

static const struct role {
    const char *name, *params;
    ws_entry_role role;
    uint32_t flags;
} roles[] = {
    {"alloc", "s", WS_ROLE_ALLOC},
    {"malloc", "s", WS_ROLE_ALLOC},
    {"calloc", "ns", WS_ROLE_ALLOC, WS_ENTRY_ZEROES},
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

static bool fail_to_find(const ws_custom_target *target, ws_str name, ws_error *err)
{
    ws_buf more = {0};
    ws_put_module_suggestions(&more, name, target->facts->module, target->symbols);
    ws_fail(err, "the module has no function '%.*s', unless it was inlined%s", WS_STR_ARGS(name),
            ws_buf_text(&more));
    ws_buf_free(&more);
    return false;
}

/* Of several functions, such as overloads, it takes each one whose type fits. */
static bool add_function(const ws_custom_target *target, const struct role *role, ws_str name,
                         const char *params, ws_error *err)
{
    const ws_module *module = target->facts->module;
    ws_u32_vec selected = ws_select_functions(name, module, target->symbols);
    bool exists = false, fits = false;
    WS_EACH (func, &selected) {
        ws_entry entry = {*func, role->role, WS_BY_OPTION, role->flags};
        if (*func < module->imported[WS_FUNC])
            continue;
        exists = true;
        if (ws_entry_fit(&entry, target->facts, params)) {
            fits = true;
            ws_family_add(target->family, &entry);
        }
    }
    WS_FREE(&selected);
    if (!exists)
        return target->may_lack || fail_to_find(target, name, err);
    return fits || ws_fail(err, "the type of '%.*s' does not fit", WS_STR_ARGS(name)) ||
           ws_advise(err, "list its parameters, as in %s=%.*s(_,%s)", role->name, WS_STR_ARGS(name),
                     strchr(role->params, 'p') ? "ptr" : "size");
}

/* The roles of the parameters are in the last brackets, as a C++ name may have its own before. */
static bool take_param_list(ws_str *name, ws_str *list)
{
    const char *open = ws_str_ends(*name, ")") ? memrchr(name->data, '(', name->len) : NULL;
    if (!open || open[1] == ')')
        return false;
    size_t len = (size_t)(open - name->data);
    *list = (ws_str){open + 1, name->len - len - 2};
    name->len = len;
    return true;
}

static bool add_one(const ws_custom_target *target, ws_str item, ws_error *err)
{
    ws_str word = {0}, name = item, list;
    ws_str_split(&name, '=', &word);
    bool has_list = take_param_list(&name, &list);
    const struct role *role = roles;
    while (role < roles + WS_COUNT_OF(roles) && !ws_str_is(ws_str_trim(word), role->name))
        role++;
    if (role == roles + WS_COUNT_OF(roles) || !name.len)
        return ws_fail(err, "write it as alloc=FUNCTION,free=FUNCTION; the other roles are calloc, "
                            "realloc and usable-size");
    char listed[WS_MAX_ENTRY_PARAMS + 1];
    const char *params = role->params;
    if (has_list) {
        if (!parse_params(list, listed, err))
            return false;
        params = listed;
    }
    if ((strchr(role->params, 's') && !strchr(params, 's')) ||
        (strchr(role->params, 'p') && !strchr(params, 'p')))
        return ws_fail(err, "%s needs a parameter '%s'", role->name,
                       strchr(role->params, 'p') && !strchr(params, 'p') ? "ptr" : "size");
    return !target || add_function(target, role, ws_str_trim(name), params, err);
}

bool ws_add_custom_allocator(const ws_custom_target *target, const char *description, ws_error *err)
{
    ws_str rest = ws_str_of(description), item = {0};
    do {
        ws_next_pattern(&rest, &item);
        if (!add_one(target, item, err))
            return ws_fail_in(err, "--allocator %s", description);
    } while (rest.len);
    return true;
}
