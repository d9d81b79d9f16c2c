/* A family is one allocator: its entries, its variables, and the code that works on them. */
#ifndef WS_RECOGNIZE_FAMILY_H
#define WS_RECOGNIZE_FAMILY_H

#include "recognize/entry.h"

typedef struct ws_family {
    ws_entry_vec entries; /* the first allocates; the family was found from it */
    ws_u32_vec state;     /* the statics that the entries change */
    ws_u32_vec helpers;   /* other functions of the allocator that lead to its state */
    ws_u32_vec inliners;  /* functions of the program that contain code of the allocator */
    ws_u32_vec chores;    /* functions that set it up, or tidy it at exit */
    const char *name;
    uint32_t headers;      /* WS_FAMILY_DLMALLOC, WS_FAMILY_FOOTERS or 0 */
    uint32_t size_word;    /* see ws_habits */
    uint32_t witness;      /* see ws_heap_config */
    bool tried;            /* its first entry passed the trial */
    bool outlined;         /* dlmalloc with a function for each step on a chunk */
    bool partial;          /* the program has other ways to the same heap */
    bool has_side_effects; /* a free or a realloc also changes a variable of the program's */

    ws_heap_family treatment; /* what follows from all that, for the run-time */
} ws_family;

/* The first entry with that role, or NULL. */
const ws_entry *ws_family_entry(const ws_family *family, ws_entry_role role);
bool ws_family_has(const ws_family *family, uint32_t func);
/* Adds an entry, unless the function is one already or there are too many. */
void ws_family_add(ws_family *family, const ws_entry *entry);
void ws_family_free(ws_family *family);

#endif
