/* A decoded component: its core modules, and how it wires them to each other and to the host.
 *
 * The decoder reads what wasmscope needs and checks every index that it follows. The engine does
 * the rest of the validation. */
#ifndef WS_COMPONENT_COMPONENT_H
#define WS_COMPONENT_COMPONENT_H

#include "component/wit.h"
#include "wasm/glue.h"

typedef enum ws_crossing_kind {
    WS_CROSSING_NONE,
    WS_CROSSING_IMPORT, /* an import that leads to the host or to another component */
    WS_CROSSING_EXPORT, /* a function that they call */
    WS_CROSSING_NEW,    /* the import resource.new */
    WS_CROSSING_DROP,   /* the import resource.drop */
} ws_crossing_kind;

/* What a core function is to the component around it. The canonical ABI of `func` matches the core
 * function's type, and any memory that it uses is the module's first. */
typedef struct ws_crossing {
    ws_crossing_kind kind;
    const ws_wit_func *func;
    ws_encoding encoding;
} ws_crossing;

/* A core module inside a component. */
typedef struct ws_part {
    ws_module *module;
    uint32_t offset; /* of the module in the component's file */
    ws_str name;     /* may be empty */
    ws_glue glue;
    ws_crossing *crossings; /* for each function */
    uint32_t instances;
    bool shares_memory; /* with another instance of a part that is not glue */
} ws_part;

typedef struct ws_core_instance {
    uint32_t part;
    uint64_t memory; /* equal for instances with the same first memory; 0 if it has none */
} ws_core_instance;

/* A function that the component exports, at its top level or in an instance. */
typedef struct ws_component_export {
    ws_wit_name name;
    const ws_wit_func *func;
} ws_component_export;

typedef struct ws_component {
    ws_bytes bytes;
    WS_VEC(ws_part) parts;              /* in file order, nested ones included */
    WS_VEC(ws_core_instance) instances; /* in the order in which an engine makes them */
    WS_VEC(ws_str) imports;             /* those that ask the host for more than types */
    WS_VEC(ws_component_export) exports;
    ws_arena arena;
} ws_component;

bool ws_is_component(ws_bytes bytes);

/* Borrows `bytes`. Returns NULL with "offset 0x...: cause"; a component that needs WASI 0.3 or
 * another extension gives WS_ERROR_UNSUPPORTED. */
ws_component *ws_component_decode(ws_bytes bytes, ws_error *err);
/* Accepts NULL. */
void ws_component_free(ws_component *component);

/* Makes the offset that starts an error about a part's module count from the start of the
 * component. Returns false. */
bool ws_part_fail(const ws_part *part, ws_error *err);

/* Appends the component with modules[i] in place of each part i; an empty one keeps the original.
 * `offsets` receives the new offset of each part. */
void ws_component_splice(const ws_component *component, const ws_bytes *modules, ws_buf *out,
                         uint32_t *offsets);

#endif
