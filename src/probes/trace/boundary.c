/* Where control passes between the module and its host: wrappers for entries and imports, and the
 * helpers with which a body logs what came back. */
#include "base/map.h"
#include "probes/kit/stacks.h"
#include "probes/trace/tracer.h"
#include "probes/wasi_layer.h"

static bool uses(const ws_tracer *t, ws_feature feature)
{
    return ws_code_uses(&t->code, feature);
}

static void emit_put_locals(const ws_tracer *t, ws_emitter *e, ws_types types)
{
    for (uint32_t i = 0; i < types.len; i++)
        ws_trace_emit_words(e, i, types.items[i], t->rt.put);
}

/* The type (values..., i32...) -> values. */
static uint32_t add_passing_type(const ws_tracer *t, ws_types values, size_t extra)
{
    ws_type *params = ws_alloc(values.len + extra, sizeof *params);
    for (size_t i = 0; i < values.len + extra; i++)
        params[i] = i < values.len ? values.items[i] : WS_I32;
    uint32_t type = ws_add_type(t->rw, (ws_types){params, values.len + extra}, values);
    free(params);
    return type;
}

/* Writes a function that logs the values that it passes on. It takes the level, then `fields` more
 * numbers for the record. */
static uint32_t add_resumer(const ws_tracer *t, ws_log_tag tag, ws_types values, uint32_t fields)
{
    uint32_t func = ws_add_func(t->rw, add_passing_type(t, values, 1 + fields), "resumed");
    uint32_t level = (uint32_t)values.len;
    ws_emitter *e = ws_begin_func(t->rw, func);
    ws_trace_emit_no_inlining(e);
    ws_trace_emit_sizes(t, e);
    ws_emit_i32(e, tag);
    ws_emit_get(e, level);
    ws_emit_call(e, t->rt.resume);
    for (uint32_t i = 1; i <= fields; i++)
        ws_trace_emit_words(e, level + i, WS_I32, t->rt.put);
    emit_put_locals(t, e, values);
    ws_emit_call(e, t->rt.commit);
    ws_emit_first_locals(e, values.len);
    ws_end_func(e);
    return func;
}

static void add_returns(ws_tracer *t)
{
    ws_map by_type = {0};
    t->returned = ws_alloc(t->module->types.len, sizeof *t->returned);
    for (size_t i = 0; i < t->module->types.len; i++) {
        const ws_type_def *type = &t->module->types.items[i];
        if (type->kind != WS_DEF_FUNC)
            continue;
        bool added;
        uint64_t *func = ws_map_at(&by_type, add_passing_type(t, type->results, 1), &added);
        if (added)
            *func = add_resumer(t, WS_LOG_RETURN, type->results, 0);
        t->returned[i] = (uint32_t)*func;
    }
    ws_map_free(&by_type);
}

/* The block type of a payload, with or without the exception's reference after it. */
static ws_block_type add_payload_type(const ws_tracer *t, ws_types payload, bool with_ref)
{
    size_t count = payload.len + with_ref;
    ws_type *results = ws_alloc(count, sizeof *results);
    for (size_t i = 0; i < count; i++)
        results[i] = i < payload.len ? payload.items[i] : ws_ref_type(WS_HEAP_EXN, false);
    ws_block_type type = count ? results[0] : WS_BLOCK_VOID;
    if (count > 1)
        type = ws_block_of_type(ws_add_type(t->rw, WS_NO_TYPES, (ws_types){results, count}));
    free(results);
    return type;
}

static void add_catches(ws_tracer *t)
{
    const ws_module *module = t->module;
    t->tags = ws_alloc(module->tags.len + 1, sizeof *t->tags);
    for (size_t i = 0; i <= module->tags.len; i++) {
        ws_types payload =
            i < module->tags.len ? module->types.items[module->tags.items[i]].params : WS_NO_TYPES;
        t->tags[i].caught = add_resumer(t, WS_LOG_CATCH, payload, 2);
        if (uses(t, WS_FEATURE_EXNREF)) {
            t->tags[i].payload = add_payload_type(t, payload, false);
            t->tags[i].payload_and_ref = add_payload_type(t, payload, true);
        }
    }
}

static uint32_t add_nan_logger(const ws_tracer *t, ws_type type)
{
    uint32_t func = ws_add_func(t->rw, add_passing_type(t, WS_TYPES(type), 1), "nan");
    ws_emitter *e = ws_begin_func(t->rw, func);
    ws_trace_emit_no_inlining(e);
    ws_emit_i32(e, WS_LOG_NAN);
    ws_emit_get(e, 1);
    ws_emit_call(e, t->rt.begin);
    ws_trace_emit_words(e, 0, type, t->rt.put);
    ws_emit_call(e, t->rt.commit);
    ws_emit_get(e, 0);
    ws_end_func(e);
    return func;
}

static uint32_t add_out_of_line(const ws_tracer *t, uint32_t inner)
{
    uint32_t func = ws_add_func(t->rw, ws_rewriter_func_type_index(t->rw, inner), "slow path");
    ws_emitter *e = ws_begin_func(t->rw, func);
    ws_trace_emit_no_inlining(e);
    ws_emit_forward(e, t->probe, inner);
    ws_end_func(e);
    return func;
}

/* Has the WASI layer report what each call wrote, ahead of the call's return record. */
static void wrap_wasi(const ws_tracer *t)
{
    uint32_t memory = ws_wasi_memory(t->module);
    if (memory == WS_NONE)
        return;
    uint32_t type = ws_add_type(t->rw, WS_TYPES(WS_I64, WS_I64, WS_I32), WS_NO_TYPES);
    uint32_t wrote = ws_add_func(t->rw, type, "wrote");
    ws_emitter *e = ws_begin_func(t->rw, wrote);
    ws_trace_emit_sizes(t, e);
    ws_emit_i32(e, memory);
    ws_emit_first_locals(e, 2);
    ws_emit_call(e, t->rt.host_write);
    ws_end_func(e);
    ws_wasi_wrap(t->probe,
                 &(ws_wasi_hooks){.reads = WS_NONE, .may_write = WS_NONE, .wrote = wrote});
}

static void emit_thrown(const ws_tracer *t, ws_emitter *e, uint32_t level)
{
    ws_trace_emit_sizes(t, e);
    ws_emit_i32(e, WS_LOG_THROW);
    ws_emit_get(e, level);
    ws_emit_call(e, t->rt.resume);
    ws_emit_call(e, t->rt.commit);
}

/* Under JavaScript an import may throw, and without a record of that, the next entry would seem to
 * be nested in it. But catching takes a feature that not all engines and tools have in either form,
 * so it is left out unless the module has it, or this is Node, whose probe memory is shared. */
static bool guards_imports(const ws_tracer *t)
{
    const ws_probe_request *request = t->probe->request;
    return request->host == WS_HOST_JS &&
           (request->shared_memory || uses(t, WS_FEATURE_EXNREF) || uses(t, WS_FEATURE_LEGACY_EH));
}

static void wrap_import(const ws_tracer *t, uint32_t func)
{
    uint32_t type = t->module->funcs.items[func].type;
    uint32_t wrapper = ws_add_func(t->rw, type, "import");
    bool guarded = guards_imports(t);
    ws_emitter *e = ws_begin_func(t->rw, wrapper);
    uint32_t level = ws_emit_local(e, WS_I32);
    ws_trace_emit_level(t, e);
    ws_emit_set(e, level);
    ws_catch_all handler = {0};
    if (guarded)
        handler = ws_catch_all_open(e, &t->code, t->probe);
    t->unwrapped[func] = ws_redirected(t->rw, func, WS_ROUTE_CALLS);
    ws_emit_forward(e, t->probe, t->unwrapped[func]);
    ws_emit_get(e, level);
    ws_emit_call(e, t->returned[type]);
    if (guarded) {
        ws_catch_all_handle(e, handler);
        emit_thrown(t, e, level);
        ws_catch_all_close(e, handler);
    }
    ws_end_func(e);
    /* In an open module, an indirect call logs its own return. */
    ws_redirect(t->rw, func, wrapper, WS_ROUTE_CALLS | (t->plan.open ? 0 : WS_ROUTE_REFS));
}

/* In an open module, the host may hold any reference, so each leads through the wrapper. Then the
 * entry record also tells the target of the module's own indirect calls. */
static void wrap_entry(const ws_tracer *t, uint32_t func)
{
    ws_types params = ws_func_type(t->module, func)->params;
    uint32_t wrapper = ws_add_func(t->rw, t->module->funcs.items[func].type, "entry");
    ws_emitter *e = ws_begin_func(t->rw, wrapper);
    ws_trace_emit_sizes(t, e);
    ws_emit_i32(e, func);
    ws_emit_call(e, t->rt.enter);
    emit_put_locals(t, e, params);
    ws_emit_call(e, t->rt.commit);
    ws_emit_first_locals(e, params.len);
    ws_emit_index(e, uses(t, WS_FEATURE_TAIL_CALL) ? WS_OP_RETURN_CALL : WS_OP_CALL,
                  ws_redirected(t->rw, func, WS_ROUTE_EXPORTS));
    ws_end_func(e);
    ws_redirect(t->rw, func, wrapper, WS_ROUTE_EXPORTS | (t->plan.open ? WS_ROUTE_REFS : 0));
}

/* Records give levels as differences, which hold across stacks too. So every stack's word is 1. */
static void add_stack_export(const ws_tracer *t)
{
    ws_emitter *e = ws_begin_stack_export(t->probe);
    if (!e)
        return;
    ws_emit_get(e, WS_STACK_WORD);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_i32(e, WS_LOG_SWITCH);
    ws_emit_get(e, WS_STACK_NUMBER);
    ws_emit_call(e, t->rt.begin);
    ws_emit_call(e, t->rt.commit);
    ws_emit(e, WS_OP_END);
    ws_emit_i32(e, 1);
    ws_end_func(e);
}

void ws_trace_add_boundary(ws_tracer *t)
{
    const ws_module *module = t->module;
    wrap_wasi(t);
    t->rt.stale = add_out_of_line(t, t->rt.stale);
    t->rt.source = add_out_of_line(t, t->rt.source);
    add_returns(t);
    add_catches(t);
    add_stack_export(t);
    t->unwrapped = ws_alloc(module->imported[WS_FUNC], sizeof *t->unwrapped);
    t->nan32 = add_nan_logger(t, WS_F32);
    t->nan64 = add_nan_logger(t, WS_F64);
    t->nan128 = uses(t, WS_FEATURE_SIMD) ? add_nan_logger(t, WS_V128) : WS_NONE;
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        const ws_func *info = &module->funcs.items[func];
        if (info->import != WS_NONE)
            wrap_import(t, func);
        else if (info->exported || func == module->start || (info->referenced && t->plan.open))
            wrap_entry(t, func);
    }
}
