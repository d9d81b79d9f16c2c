/* Decodes a WASI call for values.c. */
#ifndef WS_REPORT_CALLS_WASI_H
#define WS_REPORT_CALLS_WASI_H

#include "report/calls/text.h"

typedef struct ws_wasi_view {
    const ws_call *call;
    const ws_wasi_func *func;
    bool unstable;
    uint64_t args[WS_WASI_MAX_PARAMS];
} ws_wasi_view;

/* What the call writes through its pointers goes with the results. */
void ws_wasi_put_args(ws_buf *out, const ws_wasi_view *view);
void ws_wasi_put_results(ws_buf *out, const ws_wasi_view *view);
/* Adds "decoded" and "errno". Returns whether a buffer was cut short. */
bool ws_wasi_json(ws_json *json, const ws_wasi_view *view);

#endif
