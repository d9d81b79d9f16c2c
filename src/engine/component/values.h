/* A component's values as text, in the notation of `wasmtime run --invoke` (WAVE). */
#ifndef WS_ENGINE_COMPONENT_VALUES_H
#define WS_ENGINE_COMPONENT_VALUES_H

#include "component/wit.h"
#include "engine/library.h"

/* These read the whole text, and put all that the values point to in `arena`. */

/* One word of a command line, in which a string or a character needs no quotes. */
bool ws_parse_wit_word(const char *word, const ws_wit_type *type, ws_arena *arena,
                       wasmtime_component_val_t *value);
/* `(a, b)`: a value for each of the function's parameters. */
bool ws_parse_wit_args(const char *text, const ws_wit_func *func, ws_arena *arena,
                       wasmtime_component_val_t *values);

void ws_print_wit_value(ws_buf *out, const wasmtime_component_val_t *value);

#endif
