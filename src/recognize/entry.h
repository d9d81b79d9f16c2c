/* A function through which a program uses its allocator. */
#ifndef WS_RECOGNIZE_ENTRY_H
#define WS_RECOGNIZE_ENTRY_H

#include "format/heap_config.h"
#include "recognize/facts.h"

enum { WS_MAX_ENTRY_PARAMS = 8 };

typedef struct ws_entry {
    uint32_t func;
    ws_entry_role role;
    ws_evidence evidence;
    uint32_t flags; /* WS_ENTRY_ bits */
    /* A letter for each parameter:
     *   s size   n count   a alignment   l its logarithm   p pointer   o the block's size so far
     *   r where the result goes   _ anything else */
    char params[WS_MAX_ENTRY_PARAMS + 1];
} ws_entry;

typedef WS_VEC(ws_entry) ws_entry_vec;

/* Fills in `params` and the flags that they imply, if the function's type fits `form`. That has the
 * letters of the parameters, of which those after a `/` may be missing. */
bool ws_entry_fit(ws_entry *entry, const ws_facts *facts, const char *form);
bool ws_entry_takes(const ws_entry *entry, char letter);
/* The constant that the program passes for a first parameter `_`, or 0. */
uint32_t ws_entry_self(const ws_entry *entry, const ws_facts *facts);

#endif
