/* `heap` for the languages whose own collector, or the engine's, frees their objects. */
#ifndef WS_PROBES_COLLECTED_PASS_H
#define WS_PROBES_COLLECTED_PASS_H

#include "probes/probe.h"

/* Whether the module is Go's or TinyGo's, or uses wasm GC. */
bool ws_is_collected(const ws_probe *probe);
/* As ws_pass.run, for such a module. */
/* `events` is as in ws_heap_config. */
bool ws_collected_run(ws_probe *probe, uint32_t events, ws_error *err);

#endif
