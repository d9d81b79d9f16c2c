/* The core modules that a toolchain adds to a component, beside the program's own. They are known
 * by their contents, since `jco transpile` takes them out of the component. */
#ifndef WS_WASM_GLUE_H
#define WS_WASM_GLUE_H

#include "wasm/module.h"

typedef enum ws_glue {
    WS_GLUE_NONE,
    WS_GLUE_ADAPTER, /* implements WASI preview 1 on top of WASI 0.2 */
    WS_GLUE_SHIM,    /* only links other modules, or starts them */
} ws_glue;

/* What reports call an adapter. */
#define WS_ADAPTER_NAME "[adapter]"

/* `name` is the component's name for the module, or empty. */
ws_glue ws_glue_of(const ws_module *module, ws_str name);

/* If all that a function does is pass its arguments to a fixed slot of table 0: that slot.
 * Otherwise WS_NONE. */
uint32_t ws_shim_slot(const ws_module *module, uint32_t func);

/* Whether a name is that of a WIT interface, such as wasi:io/streams@0.2.0. */
static inline bool ws_is_interface(ws_str name)
{
    return ws_str_glob(ws_str_of("?*:?*/?*"), name) && !ws_str_glob(ws_str_of("*:/*"), name);
}

/* How reports name a function of an interface, which may be empty: without the version, and without
 * "[method]" or "[static]", as in wasi:io/streams#output-stream.write. */
void ws_put_wit_name(ws_buf *out, ws_str interface, ws_str function);

#endif
