#include "probes/kit/stream.h"

#include <stddef.h>

#include "os/cpu.h"

/* Wasm's only ordered store is a full barrier, which costs more than a record does. So it is left
 * out where the CPU keeps stores in order anyway. */
void ws_emit_publish(ws_emitter *e, const ws_probe *probe)
{
    bool ordered = probe->request->shared_memory && !WS_CPU_ORDERS_STORES;
    ws_emit_mem(e, ordered ? WS_OP_I32_ATOMIC_STORE : WS_OP_I32_STORE, probe->memory,
                offsetof(ws_region, end));
}
