/* The module's side of wasm/doorbell.h. */
#ifndef WS_PROBES_HOST_COMPONENT_H
#define WS_PROBES_HOST_COMPONENT_H

#include "probes/inner_host.h"

extern const ws_inner_host ws_host_component;

#endif
