#include "probes/heap/job.h"

void ws_emit_instance(const ws_heap_job *pass, ws_emitter *e, uint32_t at)
{
    if (pass->base_global == WS_NONE) {
        ws_emit_i32(e, pass->base + at);
        return;
    }
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->base_global);
    ws_emit_op_i32(e, WS_OP_I32_ADD, at);
}

void ws_emit_frames(const ws_heap_job *pass, ws_emitter *e, uint32_t at)
{
    if (pass->first_base == WS_NONE) {
        ws_emit_instance(pass, e, at);
        return;
    }
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->first_base);
    ws_emit_op_i32(e, WS_OP_I32_ADD, at);
}

void ws_emit_widen(const ws_heap_job *pass, ws_emitter *e)
{
    if (!pass->found.facts.wide)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
}

void ws_emit_narrow(const ws_heap_job *pass, ws_emitter *e)
{
    if (pass->found.facts.wide)
        ws_emit(e, WS_OP_I32_WRAP_I64);
}

void ws_emit_top(const ws_heap_func *f)
{
    if (f->frame == WS_NONE)
        ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->pass->top);
    else
        ws_emit_get(f->e, f->frame);
}

void ws_emit_runtime(const ws_heap_job *pass, ws_emitter *e, const char *name)
{
    ws_emit_call(e, ws_linked_func(&pass->runtime, name));
}

ws_emitter *ws_begin_procedure(const ws_heap_job *pass, ws_types params, const char *name,
                               uint32_t *func)
{
    ws_rewriter *rw = pass->probe->rw;
    *func = ws_add_func(rw, ws_add_type(rw, params, WS_NO_TYPES), name);
    return ws_begin_func(rw, *func);
}
