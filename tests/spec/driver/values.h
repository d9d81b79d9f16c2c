/* Wasmtime's values to and from the JSON that tests/spec/values.mjs describes. */
#ifndef SPEC_VALUES_H
#define SPEC_VALUES_H

#include "engine/library.h"
#include <jansson.h>

/* False if the C API cannot make such a value. References stay rooted until the store goes. */
bool value_from_json(wasmtime_context_t *context, const json_t *json, wasmtime_val_t *value);
json_t *value_to_json(wasmtime_context_t *context, const wasmtime_val_t *value);
/* Makes up an argument for each parameter, null for a reference, and returns how many. */
size_t values_from_seed(const wasm_functype_t *type, unsigned seed, wasmtime_val_t *values);
/* A memory's size and checksum, or a table's size. */
json_t *storage_to_json(wasmtime_context_t *context, const wasmtime_extern_t *item);

#endif
