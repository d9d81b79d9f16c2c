/* Finds allocators by behaviour alone. Whatever allocates lies a few calls above the code that
 * takes memory from the engine, so the search climbs from there, and tries each function on the
 * way. */
#ifndef WS_RECOGNIZE_SEARCH_H
#define WS_RECOGNIZE_SEARCH_H

#include "recognize/family.h"
#include "recognize/named.h"
#include "recognize/workbench.h"

typedef WS_VEC(ws_family) ws_family_vec;

/* Appends the families that it finds. */
void ws_search_allocators(ws_workbench *bench, const ws_named_vec *named, ws_family_vec *found);

#endif
