/* `instrument --trace-calls`: after a call returns, the module calls an import from "env" with the
 * results and then the arguments. It stands in for Binaryen's pass of that name, so the output has
 * no probe memory and needs no host of ours. */
#ifndef WS_PROBES_TRACER_IMPORTS_H
#define WS_PROBES_TRACER_IMPORTS_H

#include "wasm/module.h"

typedef struct ws_tracer_request {
    uint32_t func;
    const char *tracer; /* the import's name */
} ws_tracer_request;

/* Appends the new module to an empty `out`. No function may be asked for twice. Without
 * `all_routes`, only direct calls are traced. */
bool ws_add_tracer_imports(const ws_module *module, const ws_tracer_request *requests, size_t count,
                           bool all_routes, ws_buf *out, ws_error *err);

#endif
