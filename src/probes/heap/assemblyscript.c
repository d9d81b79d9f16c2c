/* Leads from an AssemblyScript module to the hooks in guest/heap/assemblyscript*.c. */
#include "recognize/assemblyscript.h"
#include "probes/heap/job.h"
#include "probes/wasi_layer.h"

enum { SIZE_OFFSET = 16, ONSTORE_EXTRAS = 3, MAX_CANDIDATES = 4096 };

static const struct import {
    const char *name, *hook; /* without a hook, it gives its first parameter back */
    uint8_t params, results;
} imports[] = {
    {"oninit", "as_oninit", 1, 0},
    {"onalloc", "as_onalloc", 1, 0},
    {"onresize", "as_onresize", 2, 0},
    {"onmove", "as_onmove", 2, 0},
    {"onvisit", "as_onvisit", 1, 1},
    {"onfree", "as_onfree", 1, 0},
    {"oncollect", "as_oncollect", 1, 0},
    {"oninterrupt", "as_oninterrupt", 1, 0},
    {"onyield", "as_onyield", 1, 0},
    {"onload", NULL, 4, 1},
    {"onstore", NULL, 4, 1},
};

/* A function of the runtime. `before` gets parameter `value`, and can skip a function that has no
 * result. `after` gets the result and parameter `subject`. */
static const struct wrapped {
    const char *name;
    uint8_t params, results;
    const char *before, *after;
    uint8_t value, subject;
    const char *unless; /* an import that does the same */
    bool always;        /* worth wrapping even if some of its calls are inlined */
} wrapped[] = {
    {"~lib/rt/tlsf/allocateBlock", 2, 1, "as_request", .value = 1},
    {"~lib/rt/tlsf/allocateBlock", 2, 1, NULL, "as_onalloc", .unless = "onalloc"},
    {"~lib/rt/tlsf/reallocateBlock", 3, 1, "as_request", "as_after_reallocate_block", 2, 1},
    {"~lib/rt/tlsf/moveBlock", 3, 1, "as_before_move_block", .value = 1, .unless = "onmove"},
    {"~lib/rt/tlsf/freeBlock", 2, 0, "as_before_free_block", .value = 1, .unless = "onfree"},
    {"~lib/rt/tlsf/__free", 1, 0, "as_before_free", .always = true},
    {"~lib/rt/tlsf/checkUsedBlock", 1, 1, .before = "as_before_validation"},
    {"~lib/rt/*tcms/__visit", 2, 0, "as_before_visit", .unless = "onvisit"},
    {"~lib/rt/itcms/interrupt", 0, 0, "as_oninterrupt", "as_onyield", .unless = "oninterrupt"},
    {"~lib/rt/*tcms/__collect", 0, 0, "as_oninterrupt", .always = true},
    {"~lib/rt/*tcms/__collect", 0, 0, NULL, "as_oncollect", .unless = "oncollect"},
    {"~lib/rt/stub/__alloc", 1, 1, "as_request", .after = "as_after_stub_alloc"},
    {"~lib/rt/stub/__realloc", 2, 1, "as_before_stub_realloc", "as_after_stub_realloc", .value = 1},
    {"~lib/rt/stub/__free", 1, 0, .before = "as_before_stub_free"},
    {"~lib/rt/stub/__reset", 0, 0, .before = "as_before_stub_reset"},
};

static void emit_local_or_zero(ws_emitter *e, uint32_t local)
{
    if (local == WS_NONE)
        ws_emit_i32(e, 0);
    else
        ws_emit_get(e, local);
}

/* `top`, `a` and `b` are locals. Leaves the hook's result. */
static void emit_hook(const ws_heap_job *pass, ws_emitter *e, const char *hook, uint32_t top,
                      uint32_t a, uint32_t b)
{
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, top);
    emit_local_or_zero(e, a);
    emit_local_or_zero(e, b);
    ws_emit_runtime(pass, e, hook);
}

static uint32_t emit_save_top(const ws_heap_job *pass, ws_emitter *e)
{
    uint32_t top = ws_emit_local(e, WS_I32);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_set(e, top);
    return top;
}

static void serve(const ws_heap_job *pass, uint32_t func, const struct import *import)
{
    ws_emitter *e = ws_begin_func(pass->probe->rw, func);
    if (import->hook)
        emit_hook(pass, e, import->hook, emit_save_top(pass, e), 0,
                  import->params > 1 ? 1 : WS_NONE);
    else
        ws_emit_get(e, 0);
    if (!import->results)
        ws_emit(e, WS_OP_DROP);
    ws_end_func(e);
}

/* A program may declare a hook a second time, to call it itself. */
static void serve_imports(const ws_heap_job *pass)
{
    const ws_module *module = pass->probe->module;
    WS_EACH (given, &module->imports)
        for (const struct import *i = imports; i < imports + WS_COUNT_OF(imports); i++)
            if (given->kind == WS_FUNC && ws_str_is(given->module, "rtrace") &&
                ws_str_is(given->name, i->name) &&
                ws_has_shape(&pass->found.facts, given->index, i->params, i->results)) {
                ws_probe_serve(pass->probe, given->index);
                serve(pass, given->index, i);
            }
}

static void wrap(ws_heap_job *pass, uint32_t func, const struct wrapped *w)
{
    uint32_t inner;
    ws_emitter *e = ws_begin_wrapper(pass->probe, func, "wasmscope.assemblyscript", &inner);
    uint32_t top = emit_save_top(pass, e), result = w->results ? ws_emit_local(e, WS_I32) : WS_NONE;
    pass->needs[func] |= WS_NEEDS_STACK;
    if (w->before) {
        emit_hook(pass, e, w->before, top, w->params ? w->value : WS_NONE, WS_NONE);
        if (w->results) {
            ws_emit(e, WS_OP_DROP);
        } else {
            ws_emit(e, WS_OP_I32_EQZ);
            ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
            ws_emit(e, WS_OP_RETURN);
            ws_emit(e, WS_OP_END);
        }
    }
    for (uint32_t i = 0; i < w->params; i++)
        ws_emit_get(e, i);
    ws_emit_call(e, inner);
    if (w->after) {
        if (w->results)
            ws_emit_tee(e, result);
        emit_hook(pass, e, w->after, top, result, w->params ? w->subject : WS_NONE);
        ws_emit(e, WS_OP_DROP);
    }
    ws_end_func(e);
}

static bool imports_hook(const ws_heap_job *pass, const char *name)
{
    return name && ws_module_import(pass->probe->module, WS_FUNC, "rtrace", name) != WS_NONE;
}

/* Puts the quarantine between the runtime and freeBlock(root, chunk). */
static void delay_frees(ws_heap_job *pass, uint32_t func)
{
    uint32_t inner;
    ws_emitter *e = ws_begin_wrapper(pass->probe, func, "wasmscope.assemblyscript", &inner);
    uint32_t top = emit_save_top(pass, e);
    pass->needs[func] |= WS_NEEDS_STACK;
    emit_hook(pass, e, "as_hold", top, 1, WS_NONE);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_forward(e, pass->probe, inner);
    ws_emit(e, WS_OP_END);
    ws_label again = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    emit_hook(pass, e, "as_release", top, WS_NONE, WS_NONE);
    ws_emit_tee(e, 1);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_forward(e, pass->probe, inner);
    ws_emit_br(e, WS_OP_BR, again);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
    ws_end_func(e);
}

static void wrap_runtime(ws_heap_job *pass)
{
    /* The runtime traps if the memory cannot grow, so the quarantine could not give way in time. */
    uint32_t free_block = ws_as_func(&pass->found.facts, "~lib/rt/tlsf/freeBlock", 2, 0);
    if (pass->check && pass->found.as.whole && free_block != WS_NONE && pass->config.quarantine &&
        !(pass->config.mode & WS_MODE_TIGHT))
        delay_frees(pass, free_block);
    for (const struct wrapped *w = wrapped; w < wrapped + WS_COUNT_OF(wrapped); w++) {
        uint32_t func = ws_as_func(&pass->found.facts, w->name, w->params, w->results);
        if (func != WS_NONE && (pass->found.as.whole || w->always) &&
            !imports_hook(pass, w->unless))
            wrap(pass, func, w);
    }
    for (uint32_t func = 0; func < pass->probe->module->funcs.len; func++)
        if (ws_is(&pass->found, func, WS_PART_CHECKS_POINTER))
            wrap(pass, func, &(struct wrapped){NULL, 1, 1, .before = "as_before_validation"});
}

/* The optimiser may leave the start of the stub runtime's heap only as a constant. */
static void list_first_values(const ws_module *module, ws_u32_vec *values)
{
    ws_body body = {0};
    ws_error ignored;
    uint32_t start =
        module->start != WS_NONE ? module->start : ws_module_export(module, WS_FUNC, "_start");
    if (start != WS_NONE && start >= module->imported[WS_FUNC] &&
        ws_body_read(&body, module, start, &ignored))
        WS_EACH (insn, &body.insns)
            if (insn->op == WS_OP_I32_CONST && insn[1].op == WS_OP_GLOBAL_SET)
                WS_PUSH(values, (uint32_t)insn->value);
    ws_body_free(&body);
    WS_EACH (global, &module->globals) {
        uint64_t value;
        uint32_t base;
        if (global->type == WS_I32 && global->init.size &&
            ws_module_eval(module, global->init, &value, &base) && base == WS_NONE && value)
            WS_PUSH(values, (uint32_t)value);
    }
}

static void write_walk(const ws_heap_job *pass)
{
    const ws_module *module = pass->probe->module;
    ws_rewriter *rw = pass->probe->rw;
    uint32_t func =
        ws_add_func(rw, ws_add_type(rw, WS_TYPES(WS_I32), WS_NO_TYPES), "wasmscope.walk");
    ws_emitter *e = ws_begin_func(rw, func);
    uint32_t top = emit_save_top(pass, e), value = ws_emit_local(e, WS_I32);
    ws_u32_vec constants = {0};
    list_first_values(module, &constants);
    size_t globals = WS_MIN(module->globals.len, MAX_CANDIDATES);
    for (uint32_t i = 0; i < globals + WS_MIN(constants.len, MAX_CANDIDATES); i++) {
        if (i >= globals)
            ws_emit_i32(e, constants.items[i - globals]);
        else if (module->globals.items[i].type == WS_I32 && module->globals.items[i].is_mutable)
            ws_emit_index(e, WS_OP_GLOBAL_GET, i);
        else
            continue;
        ws_emit_set(e, value);
        emit_hook(pass, e, "as_candidate", top, value, WS_NONE);
        ws_emit(e, WS_OP_DROP);
    }
    WS_FREE(&constants);
    emit_hook(pass, e, "as_walk", top, WS_NONE, WS_NONE);
    ws_emit(e, WS_OP_DROP);
    ws_end_func(e);
    ws_probe_on_finish(pass->probe, func);
}

uint32_t ws_as_hook(ws_heap_job *pass, bool walk)
{
    const ws_as_module *as = &pass->found.as;
    serve_imports(pass);
    if (as->route == WS_AS_WALK) {
        if (walk)
            write_walk(pass);
        return WS_PLAN_ASSEMBLYSCRIPT | (walk ? WS_PLAN_WALKED | WS_PLAN_WATCHED : 0u);
    }
    wrap_runtime(pass);
    pass->config.mode &= ~(uint32_t)WS_MODE_LEAKS;
    pass->config.mode |= WS_MODE_ASSEMBLYSCRIPT | (as->stub ? WS_MODE_BUMP : 0u) |
                         (as->whole ? 0u : WS_MODE_INLINED) |
                         (as->route == WS_AS_RTRACE ? WS_MODE_RTRACE : 0u);
    if (!as->whole && pass->check)
        ws_probe_warn(pass->probe,
                      "AssemblyScript's runtime is inlined or has no names, so loads next to its "
                      "code, loads of a block's header and the padding of heap.alloc blocks may "
                      "not have been checked; --debug without -O restores that");
    bool timed = as->whole || imports_hook(pass, "oninterrupt");
    return WS_PLAN_ASSEMBLYSCRIPT | WS_PLAN_WATCHED | WS_PLAN_FREES_SEEN |
           (timed ? WS_PLAN_PAUSES_SEEN : 0u);
}

bool ws_as_emit(const ws_heap_func *f, const ws_insn *insn)
{
    const ws_as_module *as = &f->pass->found.as;
    if (as->route == WS_AS_NONE || insn->dead)
        return false;
    /* The store that follows has a check of its own. */
    if (insn->op == WS_OP_CALL && insn->index == as->onstore) {
        for (int i = 0; i < ONSTORE_EXTRAS; i++)
            ws_emit(f->e, WS_OP_DROP);
        return true;
    }
    /* The runtime writes an object's size last, and no hook tells of that. */
    uint32_t position = (uint32_t)(insn - f->body->insns.items);
    if (as->route == WS_AS_WALK || insn->op != WS_OP_I32_STORE || insn->value != SIZE_OFFSET ||
        insn->index != 0 || !ws_as_exempts(&f->pass->found, f->body, position))
        return false;
    uint32_t chunk = ws_emit_scratch(f->e, WS_I32, 0), size = ws_emit_scratch(f->e, WS_I32, 1);
    ws_emit_set(f->e, size);
    ws_emit_tee(f->e, chunk);
    ws_emit_get(f->e, size);
    ws_emit_original(f->e, insn);
    ws_emit_instance(f->pass, f->e, WS_AT_THREAD);
    ws_emit_top(f);
    ws_emit_get(f->e, chunk);
    ws_emit_i32(f->e, 0);
    ws_emit_runtime(f->pass, f->e, "as_sized");
    ws_emit(f->e, WS_OP_DROP);
    return true;
}
