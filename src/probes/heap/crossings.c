/* Tells the run-time when control passes between JavaScript and the module. */
#include "probes/heap/job.h"
#include "wasm/wasi.h"

static bool seeks_unseen(const ws_heap_job *pass)
{
    const uint32_t needed = WS_MODE_JS | WS_MODE_LEAKS;
    return (pass->config.mode & (needed | WS_MODE_THREADS)) == needed;
}

static ws_emitter *begin_export(const ws_heap_job *pass, ws_types params, const char *name)
{
    uint32_t func;
    ws_emitter *e = ws_begin_procedure(pass, params, name, &func);
    ws_add_export(pass->probe->rw, name, WS_FUNC, func);
    return e;
}

static void emit_globals(const ws_heap_job *pass, ws_emitter *e)
{
    const ws_module *module = pass->probe->module;
    for (uint32_t i = 0; i < module->globals.len; i++) {
        ws_type type = module->globals.items[i].type;
        if (!module->globals.items[i].is_mutable || (type != WS_I32 && type != WS_I64) ||
            (i < module->imported[WS_GLOBAL] && pass->found.facts.memory_base != WS_NONE))
            continue;
        ws_emit_index(e, WS_OP_GLOBAL_GET, i);
        if (type == WS_I64)
            ws_emit(e, WS_OP_I32_WRAP_I64);
        ws_emit_runtime(pass, e, "heap_result");
    }
}

static void export_crossed(const ws_heap_job *pass)
{
    ws_emitter *e = begin_export(pass, WS_TYPES(WS_I32), "wasmscope.crossed");
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, 0);
    ws_emit_runtime(pass, e, "heap_crossed");
    ws_end_func(e);
}

static void export_enter_and_leave(const ws_heap_job *pass)
{
    ws_emitter *e = begin_export(pass, WS_NO_TYPES, "wasmscope.enter");
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_runtime(pass, e, "heap_enter");
    ws_end_func(e);

    e = begin_export(pass, WS_TYPES(WS_I32), "wasmscope.leave");
    if (seeks_unseen(pass))
        emit_globals(pass, e);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_get(e, 0);
    ws_emit_runtime(pass, e, "heap_leave");
    ws_end_func(e);

    if (!seeks_unseen(pass))
        return;
    e = begin_export(pass, WS_TYPES(WS_I32), "wasmscope.result");
    ws_emit_get(e, 0);
    ws_emit_runtime(pass, e, "heap_result");
    ws_end_func(e);
}

void ws_export_crossings(const ws_heap_job *pass)
{
    if (!(pass->config.mode & WS_MODE_JS))
        return;
    if (pass->check)
        export_enter_and_leave(pass);
    else if (pass->config.js_stacks)
        export_crossed(pass);
}

/* WASI keeps no pointer. */
static bool is_script(const ws_module *module, uint32_t func)
{
    return func < module->imported[WS_FUNC] && !ws_wasi_of(module, func, NULL);
}

/* The host knows of the functions that JavaScript puts in a table, and says so itself. */
static bool may_reach_script(const ws_module *module, const ws_insn *call)
{
    if (call->op == WS_OP_CALL || call->op == WS_OP_RETURN_CALL)
        return is_script(module, call->index);
    if (call->op != WS_OP_CALL_INDIRECT && call->op != WS_OP_RETURN_CALL_INDIRECT)
        return true;
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++)
        if (module->funcs.items[func].referenced && is_script(module, func) &&
            ws_func_type(module, func)->params.len == module->types.items[call->index].params.len)
            return true;
    return false;
}

void ws_emit_crossing(const ws_heap_func *f, const ws_insn *call)
{
    if (seeks_unseen(f->pass) && may_reach_script(f->body->module, call))
        ws_emit_runtime(f->pass, f->e, "heap_expose");
}
