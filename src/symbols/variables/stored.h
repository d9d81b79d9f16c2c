/* Reads DWARF's entries for storage.h. Private to this folder. */
#ifndef WS_SYMBOLS_VARIABLES_STORED_H
#define WS_SYMBOLS_VARIABLES_STORED_H

#include "symbols/variables/location.h"
#include "symbols/variables/storage.h"
#include "symbols/wasm_dwarf.h"

/* Fills in all but its place and scope. False if its size is not known. */
bool ws_describe_stored(const ws_wasm_dwarf *dwarf, Dwarf_Die *die, ws_stored *out);
/* Shows `test.wanted` the entries of a location list. */
typedef void ws_list_searcher(const ws_variables *variables, Dwarf_Attribute *location,
                              ws_whereabouts test);
void ws_read_frame(const ws_wasm_dwarf *dwarf, const ws_scope *scope, ws_list_searcher *search,
                   ws_frame_storage *out);

#endif
