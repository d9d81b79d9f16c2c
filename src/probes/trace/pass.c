/* Decides what the decoder cannot derive, and puts the parts of the trace pass together. */
#include "probes/trace/pass.h"

#include "probes/trace/tracer.h"
#include "wasm/wasi.h"

static bool any_ref(ws_types types)
{
    for (size_t i = 0; i < types.len; i++)
        if (ws_type_is_ref(types.items[i]))
            return true;
    return false;
}

/* Whether anything but WASI may use the module's exports while it runs. */
static bool has_neighbours(const ws_tracer *t)
{
    const ws_probe_request *request = t->probe->request;
    if (request->host == WS_HOST_JS || request->host == WS_HOST_COMPONENT ||
        ((const ws_tracing_options *)request->options)->foreign_writes)
        return true;
    WS_EACH (import, &t->module->imports)
        if (import->kind != WS_FUNC || !ws_wasi_of(t->module, import->index, NULL))
            return true;
    return false;
}

/* Notes what follows from the outside's having this thing. */
static void expose(ws_tracer *t, ws_kind kind, uint32_t index)
{
    const ws_module *module = t->module;
    if (kind == WS_FUNC) {
        const ws_type_def *type = ws_func_type(module, index);
        t->plan.open |= any_ref(type->params) || any_ref(type->results);
    } else if (kind == WS_GLOBAL) {
        t->plan.foreign[kind][index] = module->globals.items[index].is_mutable;
        t->plan.open |= ws_type_is_ref(module->globals.items[index].type);
    } else if (kind == WS_MEMORY) {
        t->plan.foreign[kind][index] = true;
    } else if (kind == WS_TABLE && !t->plan.foreign[kind][index]) {
        /* table.copy may carry what the decoder does not know into any other. */
        for (size_t i = 0; i < module->tables.len; i++)
            t->plan.foreign[kind][i] = true;
        t->plan.open = true;
    }
}

static void find_foreign(ws_tracer *t)
{
    const ws_module *module = t->module;
    bool neighbours = has_neighbours(t);
    WS_EACH (import, &module->imports)
        expose(t, import->kind, import->index);
    WS_EACH (export, &module->exports)
        if (neighbours || export->kind == WS_FUNC)
            expose(t, export->kind, export->index);
    for (size_t i = 0; i < module->memories.len; i++)
        if (module->memories.items[i].shared)
            t->plan.foreign[WS_MEMORY][i] = t->plan.ticks_after_calls = true;
    /* The decoder keeps neither objects nor exceptions, so it loses the references in them. */
    WS_EACH (type, &module->types)
        t->plan.open |= type->kind != WS_DEF_FUNC;
    WS_EACH (tag, &module->tags)
        t->plan.open |= any_ref(module->types.items[*tag].params);
}

static bool survey_code(ws_tracer *t, ws_error *err)
{
    const ws_module *module = t->module;
    bool ok = ws_survey_code(&t->code, module, NULL, NULL, err);
    /* An import may be another module's function, in an endless loop of tail calls. In an open
     * module, such a call needs no frame of ours to wait for its results. */
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++) {
        const ws_func_uses *import = &t->code.funcs[func];
        t->plan.bare_tail_calls |=
            t->probe->request->host != WS_HOST_EMBEDDED && !ws_wasi_of(module, func, NULL) &&
            (import->tail_called ||
             (import->in_table && ws_code_uses(&t->code, WS_FEATURE_TAIL_CALL)));
    }
    t->plan.open |= t->plan.bare_tail_calls;
    for (size_t func = 0; func < module->funcs.len; func++)
        t->plan.foreign[WS_FUNC][func] = t->plan.open && t->code.funcs[func].makes_tail_calls;
    return ok;
}

static bool link_runtime(ws_tracer *t, ws_error *err)
{
    ws_linked linked;
    bool ok = ws_link(&linked, t->probe, "trace", ws_trace_resolve, t, err);
    if (ok)
        t->rt = (ws_trace_runtime){
            .open = ws_linked_func(&linked, "trace_open"),
            .put = ws_linked_func(&linked, "trace_put"),
            .commit = ws_linked_func(&linked, "trace_commit"),
            .value = ws_linked_func(&linked, "trace_value"),
            .begin = ws_linked_func(&linked, "trace_begin"),
            .enter = ws_linked_func(&linked, "trace_enter"),
            .resume = ws_linked_func(&linked, "trace_resume"),
            .image = ws_linked_func(&linked, "trace_image"),
            .host_write = ws_linked_func(&linked, "trace_host_write"),
            .stale = ws_linked_func(&linked, "trace_stale"),
            .source = ws_linked_func(&linked, "trace_source"),
            .hash_global = ws_linked_func(&linked, "trace_hash_global"),
            .hash_memory = ws_linked_func(&linked, "trace_hash_memory"),
            .end = ws_linked_func(&linked, "trace_end"),
            .clock = ws_linked_address(&linked, "trace_progress"),
            .level = ws_linked_address(&linked, "trace_level"),
        };
    ws_linked_free(&linked);
    return ok;
}

/* Passes what an instruction with no operands gives to `sink`. */
static void emit_query(ws_emitter *e, ws_op op, uint32_t index, ws_type type, uint32_t sink)
{
    uint32_t local = ws_emit_scratch(e, type, 0);
    ws_emit_index(e, op, index);
    ws_emit_set(e, local);
    ws_trace_emit_words(e, local, type, sink);
}

static void add_start(ws_tracer *t, uint64_t max_size)
{
    const ws_module *module = t->module;
    uint32_t buffer = ws_probe_reserve(t->probe, WS_LOG_BUFFER + WS_LOG_MAX_RECORD);
    ws_probe_region(t->probe, WS_TRACE_REGION_PROGRESS, WS_REGION_SNAPSHOT, t->rt.clock,
                    t->rt.clock + (uint32_t)sizeof(ws_log_progress));
    uint32_t entry =
        ws_probe_region(t->probe, WS_TRACE_REGION_LOG, WS_REGION_STREAM, buffer, buffer);

    uint32_t func = ws_add_func(t->rw, ws_add_type(t->rw, WS_NO_TYPES, WS_NO_TYPES), "start");
    ws_emitter *e = ws_begin_func(t->rw, func);
    ws_emit_i32(e, entry);
    ws_emit_i64(e, max_size);
    ws_emit_call(e, t->rt.open);
    for (uint32_t i = 0; i < module->imported[WS_MEMORY]; i++)
        emit_query(e, WS_OP_MEMORY_SIZE, i, ws_address_type(&module->memories.items[i]),
                   t->rt.value);
    for (uint32_t i = 0; i < module->imported[WS_TABLE]; i++)
        emit_query(e, WS_OP_TABLE_SIZE, i, ws_address_type(&module->tables.items[i].limits),
                   t->rt.value);
    for (uint32_t i = 0; i < module->imported[WS_GLOBAL]; i++)
        emit_query(e, WS_OP_GLOBAL_GET, i, module->globals.items[i].type, t->rt.value);
    ws_trace_emit_mirror_start(t, e);
    ws_end_func(e);
    ws_probe_on_start(t->probe, func);
}

/* Logs hashes of what the decoder should have rebuilt. */
static void add_finish(ws_tracer *t)
{
    const ws_module *module = t->module;
    uint32_t func = ws_add_func(t->rw, ws_add_type(t->rw, WS_TYPES(WS_I32), WS_NO_TYPES), "finish");
    ws_emitter *e = ws_begin_func(t->rw, func);
    ws_trace_emit_sizes(t, e);
    for (uint32_t i = 0; i < module->globals.len; i++) {
        const ws_global *global = &module->globals.items[i];
        uint32_t image = t->global_mirrors[i] == WS_NONE ? i : t->global_mirrors[i];
        if (global->is_mutable && !ws_type_is_ref(global->type))
            emit_query(e, WS_OP_GLOBAL_GET, image, global->type, t->rt.hash_global);
    }
    for (uint32_t i = 0; i < module->memories.len; i++) {
        if (module->memories.items[i].shared)
            continue;
        ws_emit_i32(e, i);
        ws_emit_call(e, t->rt.hash_memory);
    }
    ws_emit_get(e, 0);
    ws_emit_call(e, t->rt.end);
    ws_end_func(e);
    ws_probe_on_finish(t->probe, func);
}

static bool instrument(ws_tracer *t, ws_error *err)
{
    const ws_tracing_options *options = t->probe->request->options;
    t->plan.all_values = options->all_values;
    find_foreign(t);
    if (!survey_code(t, err))
        return false;
    ws_trace_add_mirrors(t);
    if (!link_runtime(t, err))
        return false;
    ws_trace_add_sizes(t);
    ws_trace_add_boundary(t);
    add_start(t, WS_GIVEN_OR(options->max_size, UINT64_MAX));
    add_finish(t);
    ws_trace_plan_write(&t->plan, t->module, &t->probe->plan);
    return ws_rewriter_bodies(t->rw, ws_trace_rewrite, t, err);
}

static bool run(ws_probe *probe, ws_error *err)
{
    ws_tracer t = {.probe = probe, .module = probe->module, .rw = probe->rw};
    ws_trace_plan_init(&t.plan, t.module);
    bool ok = instrument(&t, err);
    ws_trace_plan_free(&t.plan);
    free(t.code.funcs);
    free(t.unwrapped);
    free(t.images);
    free(t.global_mirrors);
    free(t.returned);
    free(t.tags);
    return ok;
}

const ws_pass ws_trace_pass = {.name = "trace", .run = run};
