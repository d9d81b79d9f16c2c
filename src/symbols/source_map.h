/* A source map. That of a wasm module has one generated line, whose columns are file offsets. */
#ifndef WS_SYMBOLS_SOURCE_MAP_H
#define WS_SYMBOLS_SOURCE_MAP_H

#include "symbols/debug_file.h"
#include "symbols/source.h"

typedef struct ws_source_map ws_source_map;

/* Whether the bytes start as a source map does. */
bool ws_is_source_map(ws_bytes bytes);

/* Borrows `module`, which is NULL for a script's map, and not the file. NULL if the map is
 * malformed or is of other code. */
ws_source_map *ws_source_map_read(const ws_debug_file *file, const ws_module *module,
                                  ws_error *err);
/* Accepts NULL. */
void ws_source_map_free(ws_source_map *map);

/* A mapping holds until the next, or until its function ends. */
ws_source_line ws_source_map_line(const ws_source_map *map, uint32_t offset);
ws_source_line ws_source_map_first_line(const ws_source_map *map, uint32_t func);
/* In a script's map. The line and the column count from 1, and a mapping holds within its line. */
ws_source_line ws_source_map_place(const ws_source_map *map, uint32_t line, uint32_t column);
/* From sourcesContent. `data` is NULL if the map has no text for that file. */
ws_str ws_source_map_text(const ws_source_map *map, const char *file);

#endif
