/* Links a probe run-time into the module being instrumented.
 *
 * A run-time is src/guest/NAME/, freestanding C that the build compiles to "guest/NAME.wasm". Its
 * memory is the probe memory. It has no function pointers, and its mutable statics start as zero,
 * because instances that share the memory each write its initialised data again. */
#ifndef WS_PROBES_LINK_H
#define WS_PROBES_LINK_H

#include "probes/probe.h"

/* Resolves a function that the run-time imports (WS_GUEST_IMPORT in guest/abi.h) to a function of
 * the same type, or gives WS_NONE. It may add one. The linker itself resolves the host's services,
 * and the guest_* accessors of guest/abi.h, which it puts inline. */
typedef uint32_t ws_link_resolver(void *context, ws_probe *probe, ws_str name, uint32_t type);

typedef struct ws_linked {
    ws_module *module;
    uint32_t *funcs, *globals; /* the rewriter's index for each of the run-time's */
    uint32_t stack_pointer;    /* global; with WS_SHARING_GUEST, set it per instance at start */
    bool uses_stack;
} ws_linked;

/* May add imports. Call ws_probe_share first, if at all. `resolve` may be NULL, and may use
 * ws_linked_func and ws_linked_address. Free `linked` whether or not this succeeds. */
bool ws_link(ws_linked *linked, ws_probe *probe, const char *name, ws_link_resolver *resolve,
             void *context, ws_error *err);
void ws_linked_free(ws_linked *linked);

/* A function, or the address of a variable, that the run-time marks WS_GUEST_EXPORT. It must exist.
 */
uint32_t ws_linked_func(const ws_linked *linked, const char *name);
uint32_t ws_linked_address(const ws_linked *linked, const char *name);

#endif
