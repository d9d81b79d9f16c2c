#include "recognize/forms.h"

/* The letters are those of ws_entry. A form with `_` comes before one that gives the same parameter
 * a meaning, so a parameter counts as a block's size only if the allocator depends on it. */
static const struct form {
    ws_entry_role role;
    const char *params;
} forms[] = {
    // clang-format off
    /* C. */
    {WS_ROLE_ALLOC, "s"}, {WS_ROLE_ALLOC, "ns"}, {WS_ROLE_ALLOC, "as"}, {WS_ROLE_ALLOC, "ras"},
    {WS_ROLE_FREE, "p"}, {WS_ROLE_FREE, "p_"}, {WS_ROLE_FREE, "po"}, {WS_ROLE_FREE, "p__"},
    {WS_ROLE_REALLOC, "ps"}, {WS_ROLE_REALLOC, "pas"}, {WS_ROLE_REALLOC, "psa"},
    {WS_ROLE_USABLE_SIZE, "p"}, {WS_ROLE_DUPLICATE, "p"}, {WS_ROLE_DUPLICATE, "pn"},
    /* Rust, whose compiler may swap the two fields of a Layout. */
    {WS_ROLE_ALLOC, "sa"},
    {WS_ROLE_FREE, "poa"}, {WS_ROLE_FREE, "pao"},
    {WS_ROLE_REALLOC, "p_s"}, {WS_ROLE_REALLOC, "pos"}, {WS_ROLE_REALLOC, "poas"},
    {WS_ROLE_REALLOC, "paos"}, {WS_ROLE_REALLOC, "posa"},
    /* Zig, which passes a return address last. */
    {WS_ROLE_ALLOC, "sl/_"}, {WS_ROLE_ALLOC, "s_"},
    {WS_ROLE_FREE, "poa_"}, {WS_ROLE_REALLOC, "poas_"},
    // clang-format on
};

/* A method's first parameter can be left aside if it is unused, or always the same. */
static bool may_be_method(const ws_facts *facts, uint32_t func)
{
    const ws_func *about = &facts->module->funcs.items[func];
    return !facts->funcs[func].uses_first_param ||
           (facts->funcs[func].self < WS_SELF_VARIES && !about->exported && !about->referenced);
}

bool ws_next_form(const ws_facts *facts, uint32_t func, ws_entry_role role, size_t *next,
                  ws_entry *entry)
{
    const ws_type_def *type = ws_func_type(facts->module, func);
    /* With a result and a size, that may be a realloc that shrinks. */
    if (role == WS_ROLE_FREE && type->results.len && type->params.len > 1)
        return false;
    for (; *next < 2 * WS_COUNT_OF(forms); ++*next) {
        const struct form *form = &forms[*next % WS_COUNT_OF(forms)];
        bool method = *next >= WS_COUNT_OF(forms);
        if (form->role != role ||
            (method ? !may_be_method(facts, func) : !facts->funcs[func].uses_first_param))
            continue;
        char params[WS_MAX_ENTRY_PARAMS + 1] = "_";
        for (size_t i = 0; form->params[i]; i++)
            params[i + method] = form->params[i];
        *entry = (ws_entry){func, role, WS_BY_TRIAL};
        if (ws_entry_fit(entry, facts, params)) {
            ++*next;
            return true;
        }
    }
    return false;
}

bool ws_has_form(const ws_facts *facts, uint32_t func, ws_entry_role role)
{
    ws_entry ignored;
    return ws_next_form(facts, func, role, &(size_t){0}, &ignored);
}
