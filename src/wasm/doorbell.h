/* How an instrumented core module inside a component reaches its host.
 *
 * A new import would change the module's type, and a component's imports cannot be called from
 * every place that a probe runs in. So the module defines its probe memory itself, and just before
 * it a *doorbell*: a 64-bit memory of one page, whose maximum no real memory has. The host makes
 * every memory of the component, and knows the doorbell by that maximum. The module asks for a
 * service by growing the doorbell by a ws_ring, and the host leaves its size as it is.
 *
 * With WS_SHARING_GUEST or WS_SHARING_POOL the host puts the probe memories of several instances at
 * one address. Each instance keeps its own idea of a memory's size, so these are declared at the
 * full 4 GiB, and WS_RING_GROW takes the place of memory.grow. */
#ifndef WS_WASM_DOORBELL_H
#define WS_WASM_DOORBELL_H

#include <stdint.h>

#define WS_EXPORT_DOORBELL "wasmscope.doorbell"
#define WS_DOORBELL_MAX_PAGES UINT64_C(0x5753636f70)

typedef enum ws_ring { WS_RING_DRAIN = 1, WS_RING_NOW, WS_RING_HALT, WS_RING_GROW } ws_ring;

/* The start of the doorbell's page. */
typedef struct ws_mailbox {
    double now;
    uint32_t word; /* a service's argument, and then its result */
    uint32_t base; /* the instance's, from the start */
} ws_mailbox;

#endif
