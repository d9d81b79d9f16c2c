/* Where a C, C++, Rust or Zig toolchain put the stack and the static data. */
#ifndef WS_RECOGNIZE_MEMORY_MAP_H
#define WS_RECOGNIZE_MEMORY_MAP_H

#include "recognize/facts.h"

/* A member is 0 where the module does not show it. */
typedef struct ws_memory_map {
    uint32_t null_end; /* only a null pointer leads below this */
    uint32_t stack_low, stack_top;
    uint32_t data_start, data_end;           /* of the data that has initial values */
    uint32_t constants_start, constants_end; /* of the read-only part of it */
    uint32_t relocatable_size; /* of a position-independent module's statics, zeroed ones too */
    bool has_return_area;      /* the glue has results written to bytes 8 to 31 */
} ws_memory_map;

ws_memory_map ws_map_memory(const ws_facts *facts);

/* ws_memory_map.relocatable_size, from the section `dylink.0`. */
uint32_t ws_relocatable_size(const ws_module *module);

#endif
