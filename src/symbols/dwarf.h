/* Lines and inlined frames from DWARF 2 to 5, for wasm and native code alike.
 *
 * A unit is read when an address first falls in it, and nothing needs .debug_aranges. Lookups fill
 * caches, so one thread at a time. */
#ifndef WS_SYMBOLS_DWARF_H
#define WS_SYMBOLS_DWARF_H

#include <elfutils/libdw.h>

#include "symbols/ranges.h"
#include "symbols/source.h"

typedef struct ws_dwarf ws_dwarf;

/* Borrows `dwarf`. Addresses are DWARF's own: for a native file, subtract the load bias. Code at
 * address 0 or at the very top of the address space counts as dropped by the linker. */
ws_dwarf *ws_dwarf_new(Dwarf *dwarf);
/* Accepts NULL. */
void ws_dwarf_free(ws_dwarf *dwarf);

/* The addresses that the units cover. */
const ws_ranges *ws_dwarf_ranges(const ws_dwarf *dwarf);

/* The innermost line. */
ws_source_line ws_dwarf_line(ws_dwarf *dwarf, uint64_t address);
/* Replaces `frames` with one or more. A frame's function is NULL where DWARF names none. */
void ws_dwarf_frames(ws_dwarf *dwarf, uint64_t address, ws_source_frames *frames);
/* The real function that holds `address`, and where it is declared. */
ws_source_frame ws_dwarf_function(ws_dwarf *dwarf, uint64_t address);
/* That function's entry. False if there is none. */
bool ws_dwarf_function_die(ws_dwarf *dwarf, uint64_t address, Dwarf_Die *die);
/* Where an entry is declared. */
ws_source_line ws_dwarf_declaration(ws_dwarf *d, Dwarf_Die *die);

/* Every function that has or had code, inlined ones too, once for each unit that has it. The first
 * call reads all units. */
const ws_source_functions *ws_dwarf_functions(ws_dwarf *dwarf);

/* The first fault that a lookup met, or NULL. Lookups give what they can in spite of faults. */
const char *ws_dwarf_damage(const ws_dwarf *dwarf);

#endif
