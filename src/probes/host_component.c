#include "probes/host_component.h"

#include "wasm/doorbell.h"

enum { FULL_PAGES = 65536 };

typedef struct host {
    uint32_t doorbell, start;
} host;

static void emit_ring(const host *h, ws_emitter *e, ws_ring ring)
{
    ws_emit_i64(e, ring);
    ws_emit_index(e, WS_OP_MEMORY_GROW, h->doorbell);
    ws_emit(e, WS_OP_DROP);
}

static void emit_ring_with_argument(const host *h, ws_emitter *e, ws_ring ring)
{
    ws_emit_i64(e, 0);
    ws_emit_get(e, 0);
    ws_emit_mem(e, WS_OP_I32_STORE, h->doorbell, offsetof(ws_mailbox, word));
    emit_ring(h, e, ring);
}

static void emit_read(const host *h, ws_emitter *e, ws_op op, size_t offset)
{
    ws_emit_i64(e, 0);
    ws_emit_mem(e, op, h->doorbell, offset);
}

static void write_service(void *context, ws_emitter *e, ws_service service)
{
    const host *h = context;
    if (service == WS_SERVICE_DRAIN) {
        emit_ring_with_argument(h, e, WS_RING_DRAIN);
    } else if (service == WS_SERVICE_NOW) {
        emit_ring(h, e, WS_RING_NOW);
        emit_read(h, e, WS_OP_F64_LOAD, offsetof(ws_mailbox, now));
    } else {
        emit_ring(h, e, WS_RING_HALT);
        ws_emit(e, WS_OP_UNREACHABLE);
    }
}

static bool open_host(void *context, ws_probe *probe, ws_error *err)
{
    (void)err;
    host *h = context;
    ws_rewriter *rw = probe->rw;
    h->doorbell = ws_add_memory(
        rw, (ws_limits){.min = 1, .max = WS_DOORBELL_MAX_PAGES, .has_max = true, .is64 = true});
    ws_add_export(rw, WS_EXPORT_DOORBELL, WS_MEMORY, h->doorbell);
    h->start = ws_add_func(rw, ws_add_type(rw, WS_NO_TYPES, WS_NO_TYPES), WS_HOST_MODULE ".base");
    ws_probe_on_start(probe, h->start);
    if (probe->request->part->shares_memory || probe->request->part->instances > 1)
        probe->shared_grow = ws_add_func(rw, ws_add_type(rw, WS_TYPES(WS_I32), WS_TYPES(WS_I32)),
                                         WS_HOST_MODULE ".grow");
    return true;
}

static void end(void *context, ws_probe *probe)
{
    const host *h = context;
    ws_write_services(probe, write_service, context);

    if (probe->shared_grow != WS_NONE) {
        ws_emitter *e = ws_begin_func(probe->rw, probe->shared_grow);
        emit_ring_with_argument(h, e, WS_RING_GROW);
        emit_read(h, e, WS_OP_I32_LOAD, offsetof(ws_mailbox, word));
        ws_end_func(e);
        ws_set_memory_limits(probe->rw, probe->memory, (ws_limits){.min = FULL_PAGES});
    }
    ws_emitter *e = ws_begin_func(probe->rw, h->start);
    if (probe->base != WS_NONE) {
        emit_read(h, e, WS_OP_I32_LOAD, offsetof(ws_mailbox, base));
        ws_emit_index(e, WS_OP_GLOBAL_SET, probe->base);
    }
    ws_end_func(e);
    if (probe->finish != WS_NONE)
        ws_add_export(probe->rw, WS_EXPORT_FINISH, WS_FUNC, probe->finish);
}

const ws_inner_host ws_host_component = {sizeof(host), .open = open_host, .end = end};
