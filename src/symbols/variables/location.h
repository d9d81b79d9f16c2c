/* DWARF's location expressions. libdw cannot read them, since it lacks DW_OP_WASM_location:
 * https://yurydelendik.github.io/webassembly-dwarf/ */
#ifndef WS_SYMBOLS_VARIABLES_LOCATION_H
#define WS_SYMBOLS_VARIABLES_LOCATION_H

#include "symbols/variables/object.h"

/* Where a variable is, at one instruction. */
typedef struct ws_whereabouts {
    ws_bytes expression, frame_base;
    ws_bytes addresses; /* the unit's part of .debug_addr */
    uint8_t address_size;
    uint32_t age; /* for how many bytes of code the expression has held; 0 if that is not known */
    /* Unless NULL, a list's entry is chosen by this test of its expression, at any address. */
    bool (*wanted)(ws_bytes expression, void *context);
    void *context;
} ws_whereabouts;

/* What cannot be worked out is left as optimised away. */
ws_object ws_locate(const ws_whereabouts *where, const ws_data_type *type,
                    const ws_program_state *state);

/* Sets `expression` and `age` from the entry of a location list that holds at `address`. `base` is
 * the unit's lowest address, and `version` its version of DWARF. */
void ws_location_in_list(ws_whereabouts *unit, ws_bytes list, unsigned version, uint64_t base,
                         uint64_t address);

#endif
