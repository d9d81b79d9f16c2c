/* Shared by the files of this folder. */
#ifndef WS_PROBES_COLLECTED_JOB_H
#define WS_PROBES_COLLECTED_JOB_H

#include "probes/link.h"

/* The function that TinyGo allocates with, or WS_NONE. */
uint32_t ws_tinygo_allocator(const ws_probe *probe);
bool ws_uses_wasm_gc(const ws_module *module);
/* Whether it is Go's, and has every function of the run-time that must be watched. */
bool ws_can_watch_go(const ws_probe *probe);

/* Each rewrites the bodies. */
bool ws_watch_go(ws_probe *probe, const ws_linked *runtime, ws_error *err);
bool ws_watch_with_shadow(ws_probe *probe, const ws_linked *runtime, ws_error *err);

#endif
