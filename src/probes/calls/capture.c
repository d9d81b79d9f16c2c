/* The code that has the run-time copy a call's strings and buffers. */
#include "probes/calls/tracer.h"
#include "probes/wasi_layer.h"

typedef struct capture {
    const ws_calls_tracer *t;
    ws_emitter *e;
    uint32_t func;
} capture;

static bool is_integer(ws_type type)
{
    return type == WS_I32 || type == WS_I64;
}

/* The run-time reads memory 0 only. */
static const ws_wasi_func *wasi_of(const ws_calls_tracer *t, uint32_t func, bool *unstable)
{
    const ws_module *module = t->probe->module;
    const ws_wasi_func *wasi = ws_wasi_of(module, func, unstable);
    return wasi && ws_wasi_memory(module) == 0 ? wasi : NULL;
}

/* How slot `first` + `i`, which has types.items[i], is captured; WS_SHOWN_PLAIN if it is not. */
static ws_shown captured_as(const ws_calls_tracer *t, uint32_t func, ws_types types, size_t first,
                            size_t i)
{
    ws_shown shown = ws_calls_shown(&t->plan, func, first + i);
    if (!t->limits.text || !t->probe->module->memories.len || !is_integer(types.items[i]))
        return WS_SHOWN_PLAIN;
    if (shown == WS_SHOWN_STRING || shown == WS_SHOWN_CHARS)
        return WS_SHOWN_STRING;
    bool has_length = i + 1 < types.len && is_integer(types.items[i + 1]);
    return shown == WS_SHOWN_BUFFER && has_length ? shown : WS_SHOWN_PLAIN;
}

static bool captures_any(const ws_calls_tracer *t, uint32_t func, ws_types types, size_t first)
{
    for (size_t i = 0; i < types.len; i++) {
        if (captured_as(t, func, types, first, i) != WS_SHOWN_PLAIN)
            return true;
    }
    return false;
}

bool ws_calls_captures(const ws_calls_tracer *t, uint32_t func)
{
    const ws_type_def *type = ws_func_type(t->probe->module, func);
    return t->plan.wit[func] || wasi_of(t, func, NULL) || captures_any(t, func, type->params, 0) ||
           captures_any(t, func, type->results, type->params.len);
}

static void call_runtime(const capture *c, const char *name, size_t slot, uint32_t limit)
{
    ws_emit_i32(c->e, (uint32_t)slot);
    ws_emit_i32(c->e, limit);
    ws_emit_call(c->e, ws_linked_func(&c->t->runtime, name));
}

/* The values are in consecutive locals from `local`. */
static void capture_values(const capture *c, ws_types types, size_t first, uint32_t local)
{
    for (uint32_t i = 0; i < types.len; i++) {
        ws_shown shown = captured_as(c->t, c->func, types, first, i);
        if (shown == WS_SHOWN_PLAIN)
            continue;
        ws_emit_get_wide(c->e, local + i, types.items[i]);
        if (shown == WS_SHOWN_BUFFER)
            ws_emit_get_wide(c->e, local + i + 1, types.items[i + 1]);
        call_runtime(c, shown == WS_SHOWN_BUFFER ? "calls_bytes" : "calls_string", first + i,
                     c->t->limits.text);
    }
}

/* Pushes how many items a WASI call has read or written through a pointer, at most. */
static void push_count(const capture *c, const ws_wasi_func *wasi, uint32_t param)
{
    ws_wasi_kind kind = wasi->params[param].kind;
    uint32_t written = ws_wasi_find(wasi, WS_ARG_OUT_COUNT, 0);
    if (kind >= WS_ARG_OUT_COUNT) {
        ws_emit_i64(c->e, 1);
    } else if (kind >= WS_ARG_OUT_IOVECS && written != WS_NONE) {
        ws_emit_get_wide(c->e, written, WS_I32);
        ws_emit_call(c->e, ws_linked_func(&c->t->runtime, "calls_count"));
    } else if (kind == WS_ARG_IOVECS) {
        ws_emit_i64(c->e, UINT64_MAX);
    } else {
        ws_emit_get_wide(c->e, ws_wasi_find(wasi, WS_ARG_LENGTH, param), WS_I32);
    }
}

static void capture_wasi(const capture *c, const ws_wasi_func *wasi, bool unstable, bool outputs)
{
    for (uint32_t param = 0; wasi->params[param].name; param++) {
        ws_wasi_kind kind = wasi->params[param].kind;
        uint32_t size = ws_wasi_item_size(kind, unstable);
        bool iovecs = kind == WS_ARG_IOVECS || kind == WS_ARG_OUT_IOVECS;
        uint32_t limit = iovecs || kind == WS_ARG_OUT_BYTES ? c->t->limits.text : WS_CALLS_MAX_PATH;
        /* The environment, and random bytes that may become keys, stay out of the recording. */
        if (!size || !limit || (kind >= WS_ARG_OUT_IOVECS) != outputs ||
            kind == WS_ARG_OUT_POINTERS || kind == WS_ARG_OUT_STRINGS ||
            wasi->id == WS_WASI_RANDOM_GET)
            continue;
        ws_emit_get_wide(c->e, param, WS_I32);
        if (iovecs)
            ws_emit_get_wide(c->e, param + 1, WS_I32);
        push_count(c, wasi, param);
        if (!iovecs) {
            ws_emit_i64(c->e, size);
            ws_emit(c->e, WS_OP_I64_MUL);
        }
        call_runtime(c, iovecs ? "calls_iovecs" : "calls_bytes", param, limit);
    }
}

void ws_calls_capture_args(const ws_calls_tracer *t, ws_emitter *e, uint32_t func)
{
    capture c = {t, e, func};
    bool unstable = false;
    const ws_wasi_func *wasi = wasi_of(t, func, &unstable);
    ws_types params = ws_func_type(t->probe->module, func)->params;
    if (!wasi && !t->plan.wit[func] && !captures_any(t, func, params, 0))
        return;
    ws_label done = ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
    if (t->limits.depth) {
        ws_calls_emit_too_deep(t, e);
        ws_emit_br(e, WS_OP_BR_IF, done);
    }
    if (wasi)
        capture_wasi(&c, wasi, unstable, false);
    else if (t->plan.wit[func])
        ws_calls_capture_wit(t, e, func, WS_NONE, false);
    else
        capture_values(&c, params, 0, 0);
    ws_emit(e, WS_OP_END);
}

void ws_calls_capture_results(const ws_calls_tracer *t, ws_emitter *e, uint32_t func,
                              uint32_t level)
{
    capture c = {t, e, func};
    bool unstable = false;
    const ws_wasi_func *wasi = wasi_of(t, func, &unstable);
    const ws_type_def *type = ws_func_type(t->probe->module, func);
    uint32_t count = (uint32_t)type->results.len, first = 0;
    if (!t->plan.wit[func] &&
        (!count || (!wasi && !captures_any(t, func, type->results, type->params.len))))
        return;
    for (uint32_t i = 0; i < count; i++)
        first = ws_emit_local(e, type->results.items[i]) - i;
    for (uint32_t i = count; i-- > 0;)
        ws_emit_set(e, first + i);
    ws_label done = ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
    if (t->limits.depth) {
        ws_emit_get(e, level);
        ws_emit_op_i32(e, WS_OP_I32_EQ, WS_CALLS_SKIPPED);
        ws_emit_br(e, WS_OP_BR_IF, done);
    }
    if (wasi) {
        ws_emit_get(e, first); /* a call that failed wrote nothing */
        ws_emit_br(e, WS_OP_BR_IF, done);
        capture_wasi(&c, wasi, unstable, true);
    } else if (t->plan.wit[func]) {
        ws_calls_capture_wit(t, e, func, first, true);
    } else {
        capture_values(&c, type->results, type->params.len, first);
    }
    ws_emit(e, WS_OP_END);
    for (uint32_t i = 0; i < count; i++)
        ws_emit_get(e, first + i);
}
