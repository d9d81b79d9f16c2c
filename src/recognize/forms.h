/* The lists of parameters that allocators' functions have, for trying one that has no name. */
#ifndef WS_RECOGNIZE_FORMS_H
#define WS_RECOGNIZE_FORMS_H

#include "recognize/entry.h"

/* Gives each entry with that role that the function could be, the likeliest first. Start with
 * `*next` at 0. */
bool ws_next_form(const ws_facts *facts, uint32_t func, ws_entry_role role, size_t *next,
                  ws_entry *entry);
bool ws_has_form(const ws_facts *facts, uint32_t func, ws_entry_role role);

#endif
