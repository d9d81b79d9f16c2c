#include "recognize/forms.h"

#include <string.h>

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

enum { MOST_LEFT_ASIDE = 2 };

/* Whether that many first parameters can be left aside. A method's object can if it is unused, or
 * always the same. Zig's debug builds only put it in their frame, which the trial confirms, and
 * pass a trace for errors before it. */
static bool may_leave_aside(const ws_facts *facts, uint32_t func, size_t count)
{
    const ws_func *about = &facts->module->funcs.items[func];
    const ws_func_facts *f = &facts->funcs[func];
    if (!count)
        return f->uses_first_param;
    if (about->referenced && f->has_frame &&
        ws_func_type(facts->module, func)->params.len >= 3 + count)
        return true;
    return count == 1 && (!f->uses_first_param ||
                          (f->self < WS_SELF_VARIES && !about->exported && !about->referenced));
}

bool ws_next_form(const ws_facts *facts, uint32_t func, ws_entry_role role, size_t *next,
                  ws_entry *entry)
{
    const ws_type_def *type = ws_func_type(facts->module, func);
    /* With a result and a size, that may be a realloc that shrinks. */
    if (role == WS_ROLE_FREE && type->results.len && type->params.len > 1)
        return false;
    for (; *next < (MOST_LEFT_ASIDE + 1) * WS_COUNT_OF(forms); ++*next) {
        const struct form *form = &forms[*next % WS_COUNT_OF(forms)];
        size_t aside = *next / WS_COUNT_OF(forms);
        if (form->role != role || !may_leave_aside(facts, func, aside))
            continue;
        char params[WS_MAX_ENTRY_PARAMS + 1] = {0};
        memset(params, '_', aside);
        memcpy(params + aside, form->params, strlen(form->params));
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
