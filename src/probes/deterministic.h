/* --deterministic: serves the guest's clocks and random bytes from inside the module, so that they
 * are the same on every run and engine. docs/running.md has the values. */
#ifndef WS_PROBES_DETERMINISTIC_H
#define WS_PROBES_DETERMINISTIC_H

#include "probes/probe.h"

/* Call it before the pass, whose own wrappers then see these answers as WASI's. */
void ws_make_deterministic(ws_probe *probe);

#endif
