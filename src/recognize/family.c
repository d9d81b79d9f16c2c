#include "recognize/family.h"

const ws_entry *ws_family_entry(const ws_family *family, ws_entry_role role)
{
    WS_EACH (entry, &family->entries)
        if (entry->role == role)
            return entry;
    return NULL;
}

bool ws_family_has(const ws_family *family, uint32_t func)
{
    WS_EACH (entry, &family->entries)
        if (entry->func == func)
            return true;
    return false;
}

void ws_family_add(ws_family *family, const ws_entry *entry)
{
    if (!ws_family_has(family, entry->func) &&
        family->entries.len < WS_MAX_ENTRIES / WS_MAX_FAMILIES)
        WS_PUSH(&family->entries, *entry);
}

void ws_family_free(ws_family *family)
{
    WS_FREE(&family->entries);
    WS_FREE(&family->state);
    WS_FREE(&family->helpers);
    WS_FREE(&family->inliners);
    WS_FREE(&family->chores);
    *family = (ws_family){0};
}
