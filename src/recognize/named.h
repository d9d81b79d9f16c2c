/* Candidates from names and exports: the functions of named.def that a module has. */
#ifndef WS_RECOGNIZE_NAMED_H
#define WS_RECOGNIZE_NAMED_H

#include "recognize/entry.h"

/* Lowest first. */
typedef enum ws_layer {
    WS_LAYER_LIBC,
    WS_LAYER_EMMALLOC,
    WS_LAYER_RUST_DEFAULT,
    WS_LAYER_RUST,
    WS_LAYER_BINDGEN,
    WS_LAYER_CXX,
    WS_LAYERS
} ws_layer;

typedef struct ws_named {
    ws_entry entry;
    ws_layer layer;
    ws_heap_interface interface;
} ws_named;

typedef WS_VEC(ws_named) ws_named_vec;

/* In the order of named.def, each function once. Release with WS_FREE. */
ws_named_vec ws_list_named(const ws_facts *facts);
/* NULL if the function is not listed. */
const ws_named *ws_named_of(const ws_named_vec *named, uint32_t func);
const char *ws_layer_name(ws_layer layer);

#endif
