/* --host wasi: puts the host's side of wasm/layout.h inside the module, which then writes its own
 * recording through WASI. guest/host_wasi has the run-time. */
#ifndef WS_PROBES_HOST_WASI_H
#define WS_PROBES_HOST_WASI_H

#include "guest/host_wasi/record.h"
#include "probes/inner_host.h"
#include "probes/link.h"

typedef enum ws_host_wasi_func {
    WS_HOST_TEXT, /* the run-time imports this and the next eight */
    WS_HOST_PRELUDE_SIZE,
    WS_HOST_APPENDS,
    WS_HOST_IDENTITY,
    WS_HOST_MODULE_ID,
    WS_HOST_DIRECTORY,
    WS_HOST_DUMP,
    WS_HOST_PROBE_READ,
    WS_HOST_PROBE_WRITE,
    WS_HOST_RECORD, /* (action, argument): the run-time's `record`, in the borrowed window */
    WS_HOST_SAVE,
    WS_HOST_TICK, /* saves, if it is time to */
    WS_HOST_END,  /* (ws_ending, status) */
    WS_HOST_FUNC_COUNT
} ws_host_wasi_func;

/* Starts zeroed. */
typedef struct ws_host_wasi {
    ws_probe *probe;
    ws_linked runtime;
    uint32_t memory; /* the one that WASI uses */
    uint32_t funcs[WS_HOST_FUNC_COUNT];
    uint32_t clock, exit; /* WASI's own */
} ws_host_wasi;

extern const ws_inner_host ws_host_wasi_hooks;

/* Writes the functions from WS_HOST_TEXT to WS_HOST_RECORD. */
void ws_host_wasi_serve_runtime(const ws_host_wasi *host);
/* The recording's path, as the guest sees it. */
const char *ws_host_wasi_path(const ws_probe *probe);

#endif
