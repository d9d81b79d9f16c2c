/* --allocator ROLE=FUNCTION[(PARAMETER, ...)],... */
#ifndef WS_RECOGNIZE_CUSTOM_H
#define WS_RECOGNIZE_CUSTOM_H

#include "recognize/family.h"

typedef struct ws_custom_target {
    ws_family *family;
    const ws_facts *facts;
    ws_symbols *symbols;
    bool may_lack; /* a function that the module lacks is no error */
} ws_custom_target;

/* Adds the entries that one --allocator describes. With a NULL `target` it only checks the text. */
bool ws_add_custom_allocator(const ws_custom_target *target, const char *description,
                             ws_error *err);

#endif
