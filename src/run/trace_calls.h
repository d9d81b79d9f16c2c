/* The --trace-calls option of `instrument`: FUNCTION[:TRACER],... as Binaryen spells it. */
#ifndef WS_RUN_TRACE_CALLS_H
#define WS_RUN_TRACE_CALLS_H

#include "base/buf.h"
#include "wasm/module.h"

typedef struct ws_trace_calls_job {
    const ws_module *module;
    const char *path;
    const ws_text_vec *lists, *symbols; /* the values of --trace-calls and --symbols */
    bool all_routes;
    void (*not_found)(ws_str name); /* called for each function that the module lacks */
} ws_trace_calls_job;

/* Fails if an entry is malformed, whatever the module. */
bool ws_trace_calls_check(const ws_text_vec *lists, ws_error *err);
/* Appends the new module to an empty `out`. */
bool ws_trace_calls(const ws_trace_calls_job *job, ws_buf *out, ws_error *err);

#endif
