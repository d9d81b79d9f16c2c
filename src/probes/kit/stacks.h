/* The export "wasmscope.stack" of wasm/layout.h, with which a JavaScript host tells a tool that the
 * engine has changed stacks. */
#ifndef WS_PROBES_KIT_STACKS_H
#define WS_PROBES_KIT_STACKS_H

#include "probes/probe.h"

enum { WS_STACK_WORD, WS_STACK_NUMBER }; /* its parameters */

/* Adds the export and opens its body, which must leave the old word on the stack. NULL, with
 * nothing added, under a host that has no use for it. */
ws_emitter *ws_begin_stack_export(ws_probe *probe);
/* The whole export, for a tool whose word is an i32 global that is never 0. With `has_frames`, that
 * is the top of a shadow stack in the probe memory. The host also puts the word back after a trap
 * or an exception that it catches. */
void ws_offer_stack(ws_probe *probe, uint32_t global, bool has_frames);

#endif
