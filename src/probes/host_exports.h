/* --host exports: the module gains no import, and any host saves it by calling one export.
 * guest/host_exports has the run-time. */
#ifndef WS_PROBES_HOST_EXPORTS_H
#define WS_PROBES_HOST_EXPORTS_H

#include "probes/inner_host.h"

extern const ws_inner_host ws_host_exports;

#endif
