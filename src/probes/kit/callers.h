/* The exports "wasmscope.called" and "wasmscope.returned" of wasm/layout.h, with which a JavaScript
 * host names the stack that made each call. */
#ifndef WS_PROBES_KIT_CALLERS_H
#define WS_PROBES_KIT_CALLERS_H

#include "probes/probe.h"

/* Emits code that changes `global` for the stack whose number is in local 0. */
typedef void ws_caller_emitter(const void *context, ws_emitter *e);

typedef struct ws_caller_hooks {
    uint64_t budget; /* how many stacks the host may take */
    uint32_t global; /* an i32, which is put back when the call returns */
    const void *context;
    ws_caller_emitter *called, *returned; /* `returned` may be NULL */
} ws_caller_hooks;

/* Adds nothing for a budget of 0, or under a host that has no JavaScript. */
void ws_follow_callers(ws_probe *probe, ws_caller_hooks hooks);

#endif
