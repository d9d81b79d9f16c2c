/* What a ws_variables is made of. Private to this folder. */
#ifndef WS_SYMBOLS_VARIABLES_ENTRIES_H
#define WS_SYMBOLS_VARIABLES_ENTRIES_H

#include <dwarf.h>

#include "base/map.h"
#include "symbols/variables/types.h"
#include "symbols/wasm_dwarf.h"

enum { WS_MAX_NESTING = 128 };

/* Runs with `child` at each child of an entry. */
#define WS_EACH_CHILD(child, parent)                                                          \
    for (Dwarf_Die child, *ws_more_##child = dwarf_child(parent, &(child)) ? NULL : &(child); \
         ws_more_##child; ws_more_##child = dwarf_siblingof(&(child), &(child)) ? NULL : &(child))

typedef struct ws_unread_type {
    ws_data_type *type;
    Dwarf_Die die;
} ws_unread_type;

/* A zeroed one is empty. */
typedef struct ws_type_reader {
    ws_map scopes; /* from an entry's address to the text of its scopes, as "std::__2::" */
    ws_interner defined_names;
    WS_VEC(Dwarf_Die) definitions; /* of each of those names */
    ws_map by_entry;
    WS_VEC(ws_data_type *) types;
    WS_VEC(ws_unread_type) unread;
    ws_interner texts;
} ws_type_reader;

/* Tells the reader of a named entry's scopes. Returns its whole name. */
const char *ws_types_declare(ws_type_reader *reader, Dwarf_Die *die, const char *scopes);
const char *ws_types_whole_name(ws_type_reader *reader, Dwarf_Die *die);
/* The DW_AT_type of an entry, with all the types that it leads to. Never NULL. */
const ws_data_type *ws_types_of(ws_type_reader *reader, Dwarf_Die *owner);
void ws_types_free(ws_type_reader *reader);

static inline const char *ws_entry_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
}

static inline bool ws_entry_number(Dwarf_Die *die, unsigned name, uint64_t *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), value) == 0;
}

static inline bool ws_entry_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *to)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), to) != NULL;
}

#endif
