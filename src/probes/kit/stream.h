/* Appending to a stream region (wasm/layout.h). */
#ifndef WS_PROBES_KIT_STREAM_H
#define WS_PROBES_KIT_STREAM_H

#include "probes/probe.h"

/* Takes the address of a stream's directory entry and its new `end` off the stack, and stores that.
 * Another thread may be saving the stream, so the bytes must be written first. A run-time has this
 * as stream_publish (guest/abi.h). */
void ws_emit_publish(ws_emitter *e, const ws_probe *probe);

#endif
