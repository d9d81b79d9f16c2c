#include "probes/kit/stream.h"

#include <stddef.h>

/* Wasm's only ordered store is a full barrier, which costs more than a record does. So it is left
 * out where the CPU keeps stores in order anyway. */
#ifdef __x86_64__
enum { STORES_KEEP_ORDER = true };
#else
enum { STORES_KEEP_ORDER = false };
#endif

void ws_emit_publish(ws_emitter *e, const ws_probe *probe)
{
    bool ordered = probe->request->shared_memory && !STORES_KEEP_ORDER;
    ws_emit_mem(e, ordered ? WS_OP_I32_ATOMIC_STORE : WS_OP_I32_STORE, probe->memory,
                offsetof(ws_region, end));
}
