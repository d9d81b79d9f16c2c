#include "recognize/entry.h"

#include <string.h>

bool ws_entry_takes(const ws_entry *entry, char letter)
{
    return strchr(entry->params, letter) != NULL;
}

bool ws_entry_fit(ws_entry *entry, const ws_facts *facts, const char *form)
{
    const ws_type_def *type = ws_func_type(facts->module, entry->func);
    if (type->params.len > WS_MAX_ENTRY_PARAMS || type->params.len < strcspn(form, "/"))
        return false;
    memset(entry->params, 0, sizeof entry->params);
    for (size_t i = 0; i < type->params.len; i++) {
        form += *form == '/';
        if (!*form || type->params.items[i] != facts->address)
            return false;
        entry->params[i] = *form++;
    }
    bool out = ws_entry_takes(entry, 'r');
    if (type->results.len > 1 || (entry->role != WS_ROLE_FREE && !type->results.len) ||
        (type->results.len && type->results.items[0] != (out ? WS_I32 : facts->address)))
        return false;
    entry->flags |= (out ? WS_ENTRY_OUT : 0u) |
                    (ws_entry_takes(entry, 'n') ? WS_ENTRY_COUNTED : 0u) |
                    (ws_entry_takes(entry, 'o') ? WS_ENTRY_SIZED : 0u) |
                    (ws_entry_takes(entry, 'a') ? WS_ENTRY_ALIGNED : 0u);
    return true;
}

uint32_t ws_entry_self(const ws_entry *entry, const ws_facts *facts)
{
    uint32_t self = facts->funcs[entry->func].self;
    return entry->params[0] == '_' && self < WS_SELF_VARIES ? self : 0;
}
