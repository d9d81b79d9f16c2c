/* The DWARF in a wasm file's custom sections. libdw reads only ELF, so they are copied into one. */
#ifndef WS_SYMBOLS_WASM_DWARF_H
#define WS_SYMBOLS_WASM_DWARF_H

#include "base/buf.h"
#include "symbols/dwarf.h"
#include "wasm/module.h"

typedef struct ws_wasm_dwarf {
    ws_dwarf *index;
    uint32_t code; /* the module's file offset of DWARF's address 0 */
    ws_bytes file;
    Dwarf *dwarf;
    Elf *elf;
    ws_buf image;
} ws_wasm_dwarf;

/* A section's payload in a file that need not be a whole module, as a debug file may not be. `name`
 * is a custom section's, or NULL. `data` is NULL if there is none. */
ws_bytes ws_wasm_file_section(ws_bytes file, ws_section_id id, const char *name);

/* Opens the DWARF in `file`, which is `module` or its debug file. Fails, and leaves `out` zeroed,
 * if it is unreadable or describes other code. */
bool ws_wasm_dwarf_open(ws_wasm_dwarf *out, ws_bytes file, const ws_module *module, ws_error *err);
/* Does nothing to a zeroed one. */
void ws_wasm_dwarf_close(ws_wasm_dwarf *dwarf);

#endif
