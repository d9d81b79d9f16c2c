/* What crosses a component's boundary: the memory that the other side reads and writes, and the
 * resource handles that the module comes to own or gives up. */
#include <string.h>

#include "probes/heap/job.h"
#include "probes/kit/wit_walk.h"
#include "probes/wasi_layer.h"

typedef struct side {
    ws_heap_job *pass;
    bool incoming; /* the value comes into the module */
} side;

/* Where the resource's name lies in the plan's list of them. */
static uint32_t number_resource(ws_heap_job *pass, const ws_wit_name *resource)
{
    ws_buf line = {0}, *list = &pass->resources;
    ws_buf_put_u8(&line, '\n');
    ws_put_wit_name(&line, resource->interface, resource->item);
    ws_buf_put_u8(&line, '\n');
    const uint8_t *found = list->len ? memmem(list->data, list->len, line.data, line.len) : NULL;
    size_t at = found ? (size_t)(found - list->data) : list->len;
    if (!found)
        ws_buf_put(list, line.data, line.len);
    ws_buf_free(&line);
    return (uint32_t)at + 1;
}

static void visit_word(const ws_wit_visitor *v, const ws_wit_type *type)
{
    const side *s = v->context;
    if (!type || type->kind != WS_WIT_OWN) {
        ws_emit(v->e, WS_OP_DROP);
        return;
    }
    ws_emit_instance(s->pass, v->e, WS_AT_THREAD);
    ws_emit_index(v->e, WS_OP_GLOBAL_GET, s->pass->top);
    uint32_t at = number_resource(s->pass, type->resource);
    ws_str all = {(const char *)s->pass->resources.data, s->pass->resources.len};
    ws_emit_i32(v->e, at << 1 | s->incoming);
    ws_emit_i32(v->e, ws_resource_hash(ws_resource_at(all, at)));
    ws_emit_runtime(s->pass, v->e, "heap_handle");
}

static void visit_memory(const ws_wit_visitor *v)
{
    const side *s = v->context;
    ws_emit_instance(s->pass, v->e, WS_AT_THREAD);
    ws_emit_index(v->e, WS_OP_GLOBAL_GET, s->pass->top);
    ws_emit_i64(v->e, (uint64_t)(s->incoming ? WS_SITE_WRITES : 0) << 32);
    ws_emit_runtime(s->pass, v->e, "check_crossing");
}

static bool has_handles(const ws_wit_type *type)
{
    return type->owns;
}

static bool has_handles_or_pointers(const ws_wit_type *type)
{
    return type->owns || type->points;
}

static ws_wit_visitor visitor_of(const side *s, ws_emitter *e)
{
    void (*memory)(const ws_wit_visitor *) = s->pass->check ? visit_memory : NULL;
    return (ws_wit_visitor){s->pass->probe,
                            e,
                            s,
                            visit_word,
                            memory,
                            memory,
                            memory ? has_handles_or_pointers : has_handles,
                            UINT32_MAX};
}

/* The block that the i32 in a local points to is no leak, though no memory may point to it. */
static void emit_hold(const ws_heap_job *pass, ws_emitter *e, uint32_t local)
{
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, local);
    ws_emit_runtime(pass, e, "heap_hold");
}

/* A wrapper that only the other side calls. */
static ws_emitter *begin_export_wrapper(const ws_heap_job *pass, uint32_t func, uint32_t *inner)
{
    ws_rewriter *rw = pass->probe->rw;
    uint32_t wrapper = ws_add_func(rw, ws_rewriter_func_type_index(rw, func), "wasmscope.crossing");
    *inner = ws_redirected(rw, func, WS_ROUTE_EXPORTS);
    ws_redirect(rw, func, wrapper, WS_ROUTE_EXPORTS);
    return ws_begin_func(rw, wrapper);
}

/* An export's frame is gone when the other side reads its result, so the function itself stands in
 * for the place. */
static void emit_frame(const ws_heap_job *pass, ws_emitter *e, uint32_t func, uint32_t top)
{
    ws_emit_get(e, top);
    ws_emit_i64(e, pass->probe->module->funcs.items[func].body.offset);
    ws_emit_mem(e, WS_OP_I64_STORE, pass->probe->memory, 0);
    ws_emit_get(e, top);
    ws_emit_op_i32(e, WS_OP_I32_ADD, sizeof(ws_heap_frame));
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->top);
}

static void wrap_crossing(ws_heap_job *pass, uint32_t func, const ws_crossing *crossing)
{
    bool exported = crossing->kind == WS_CROSSING_EXPORT;
    const side arguments = {pass, exported}, results = {pass, !exported};
    ws_types core = ws_func_type(pass->probe->module, func)->results;
    uint32_t inner;
    ws_emitter *e = exported ? begin_export_wrapper(pass, func, &inner)
                             : ws_begin_wrapper(pass->probe, func, "wasmscope.crossing", &inner);
    uint32_t result = core.len ? ws_emit_local(e, core.items[0]) : WS_NONE;
    uint32_t top = ws_emit_local(e, WS_I32);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_set(e, top);
    for (int returning = 0; returning < 2; returning++) {
        ws_wit_visitor v = visitor_of(returning ? &results : &arguments, e);
        if (exported)
            emit_frame(pass, e, func, top);
        if (returning)
            ws_walk_wit_result(&v, crossing, result);
        else
            ws_walk_wit_params(&v, crossing);
        ws_emit_get(e, top);
        ws_emit_index(e, WS_OP_GLOBAL_SET, pass->top);
        if (returning)
            break;
        /* A resource is most often a block, which only the handle then refers to. */
        if (crossing->kind == WS_CROSSING_NEW)
            emit_hold(pass, e, 0);
        ws_emit_forward(e, pass->probe, inner);
        if (core.len)
            ws_emit_set(e, result);
    }
    if (core.len)
        ws_emit_get(e, result);
    ws_end_func(e);
}

/* The preview 1 adapter takes its stack and its state, a page each, from the module's allocator,
 * and keeps the pointers in its own globals. */
static void spare_adapter(const ws_heap_job *pass)
{
    enum { OLD_POINTER, NEW_SIZE = 3 };
    const ws_module *module = pass->probe->module;
    uint32_t func = ws_module_export(module, WS_FUNC, "cabi_realloc"), inner;
    bool adapted = false;
    for (uint32_t import = 0; import < module->imported[WS_FUNC]; import++)
        adapted |= ws_wasi_of(module, import, NULL) != NULL;
    if (!adapted || func == WS_NONE ||
        !ws_types_equal(ws_func_type(module, func)->params,
                        WS_TYPES(WS_I32, WS_I32, WS_I32, WS_I32)) ||
        !ws_types_equal(ws_func_type(module, func)->results, WS_TYPES(WS_I32)))
        return;
    ws_emitter *e = begin_export_wrapper(pass, func, &inner);
    uint32_t block = ws_emit_local(e, WS_I32);
    ws_emit_forward(e, pass->probe, inner);
    ws_emit_tee(e, block);
    ws_emit_get(e, NEW_SIZE);
    ws_emit_op_i32(e, WS_OP_I32_EQ, WS_PAGE);
    ws_emit_get(e, OLD_POINTER);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit(e, WS_OP_I32_AND);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_hold(pass, e, block);
    ws_emit(e, WS_OP_END);
    ws_end_func(e);
}

void ws_watch_boundary(ws_heap_job *pass)
{
    for (uint32_t func = 0; func < pass->probe->module->funcs.len; func++) {
        const ws_crossing *crossing = ws_crossing_of(pass->probe, func);
        if (crossing)
            wrap_crossing(pass, func, crossing);
    }
    spare_adapter(pass);
}
