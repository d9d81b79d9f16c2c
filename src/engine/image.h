/* Reads the ELF image in which Wasmtime keeps a compiled module. */
#ifndef WS_ENGINE_IMAGE_H
#define WS_ENGINE_IMAGE_H

#include "base/str.h"

/* The contents of a section, or nothing. */
ws_bytes ws_image_section(ws_bytes image, const char *name);

/* Wasmtime does not say where it has loaded a component. This finds the image in which the code of
 * `copy` is executable, or gives nothing. */
ws_bytes ws_image_in_memory(ws_bytes copy);

/* From machine addresses to wasm offsets. It borrows from the image. */
typedef struct ws_code_map {
    ws_bytes text, addresses;
} ws_code_map;

ws_code_map ws_code_map_of(ws_bytes image);

/* Safe in a signal handler. */
static inline bool ws_code_map_holds(const ws_code_map *map, uintptr_t pc)
{
    return pc - (uintptr_t)map->text.data < map->text.len;
}

/* The offset in the module's file of the instruction that was compiled to `pc`, or WS_NONE. Give a
 * return address less 1. */
uint32_t ws_code_map_lookup(const ws_code_map *map, uintptr_t pc);

#endif
