/* The code that has the run-time copy the values of a call across a component's boundary. */
#include "probes/calls/choose.h"
#include "probes/calls/tracer.h"
#include "probes/kit/wit_walk.h"

/* A list keeps one item for so many of the bytes that --max-bytes allows. */
enum { BYTES_PER_ITEM = 8 };

static void call_runtime(const ws_wit_visitor *v, const char *name)
{
    ws_emit_call(v->e, ws_linked_func(&((const ws_calls_tracer *)v->context)->runtime, name));
}

static void put_word(const ws_wit_visitor *v, const ws_wit_type *type)
{
    (void)type;
    call_runtime(v, "calls_value_word");
}

static void put_bytes(const ws_wit_visitor *v)
{
    call_runtime(v, "calls_value_bytes");
}

void ws_calls_capture_wit(const ws_calls_tracer *t, ws_emitter *e, uint32_t func, uint32_t result,
                          bool returning)
{
    const ws_crossing *crossing = ws_crossing_of(t->probe, func);
    const ws_wit_type *type = returning ? crossing->func->result : crossing->func->params;
    bool secret = returning && ws_calls_gives_secrets(t->probe->module, func);
    /* Of a secret, only the length of a list is kept. */
    if (!type || (secret && type->kind != WS_WIT_LIST))
        return;
    uint32_t limit = secret ? 0 : t->limits.text;
    const ws_wit_visitor v = {
        t->probe, e,         t,
        put_word, put_bytes, .most_items = (limit + BYTES_PER_ITEM - 1) / BYTES_PER_ITEM};
    ws_emit_i32(e, limit);
    call_runtime(&v, "calls_value_begin");
    if (returning)
        ws_walk_wit_result(&v, crossing, result);
    else
        ws_walk_wit_params(&v, crossing);
    call_runtime(&v, "calls_value_end");
}
