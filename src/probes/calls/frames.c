/* Puts the probes into function bodies, and around imports and exports. */
#include "probes/calls/tracer.h"
#include "probes/wasi_layer.h"

/* A function being written. */
typedef struct frame {
    const ws_calls_tracer *t;
    ws_emitter *e;
    uint32_t func;
    uint32_t level;    /* a local; WS_NONE if the function is not traced */
    uint32_t was_away; /* a local; WS_NONE unless it is an import's wrapper */
    ws_calls_handler handler;
    ws_label returned, body;
} frame;

static void set_site(const ws_calls_tracer *t, ws_emitter *e, uint32_t offset)
{
    ws_emit_i32(e, offset << WS_CALLS_FORM_BITS);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->site);
}

static const ws_calls_writers *writers_of(const frame *f)
{
    return &f->t->writers[f->t->probe->module->funcs.items[f->func].type];
}

static void enter(frame *f)
{
    ws_calls_capture_args(f->t, f->e, f->func);
    for (uint32_t i = 0; i < ws_func_type(f->t->probe->module, f->func)->params.len; i++)
        ws_emit_get(f->e, i);
    bool open = ws_calls_is_open(f->t, f->func);
    if (open)
        ws_emit_i32(f->e, f->func << WS_CALLS_FORM_BITS | WS_CALLS_ENTER);
    ws_emit_call(f->e, open ? writers_of(f)->enter : writers_of(f)->direct);
    f->level = ws_emit_local(f->e, WS_I32);
    ws_emit_set(f->e, f->level);
}

/* However the function ends: `how` is WS_NOTE_RETURN, WS_NOTE_THROW or WS_NOTE_TAIL. */
static void leave(const frame *f, ws_calls_note how)
{
    if (f->was_away != WS_NONE) {
        ws_emit_get(f->e, f->was_away);
        ws_emit_index(f->e, WS_OP_GLOBAL_SET, f->t->away);
    }
    if (f->level == WS_NONE)
        return;
    if (how == WS_NOTE_RETURN)
        ws_calls_capture_results(f->t, f->e, f->func, f->level);
    ws_emit_get(f->e, f->level);
    if (how != WS_NOTE_RETURN)
        ws_emit_i32(f->e, how);
    ws_emit_call(f->e, how == WS_NOTE_RETURN ? writers_of(f)->leave : f->t->unwind);
}

static void open_handler(frame *f)
{
    ws_emitter *e = f->e;
    f->handler = f->t->handler;
    if (f->handler == WS_LEGACY_TRY) {
        ws_emit_block(e, WS_OP_TRY, ws_emit_result_type(e));
    } else if (f->handler == WS_TRY_TABLE) {
        f->returned = ws_emit_block(e, WS_OP_BLOCK, ws_emit_result_type(e));
        ws_emit_block(e, WS_OP_BLOCK, ws_ref_type(WS_HEAP_EXN, true));
        ws_insn catch_all = {.op = WS_OP_TRY_TABLE, .value = ws_emit_result_type(e), .index = 1};
        ws_emit_insn(e, &catch_all, &(ws_branch){.kind = WS_CATCH_ALL_REF});
    }
}

static void close_frame(const frame *f)
{
    ws_emitter *e = f->e;
    if (f->handler == WS_LEGACY_TRY) {
        ws_emit(e, WS_OP_CATCH_ALL);
        leave(f, WS_NOTE_THROW);
        ws_emit_index(e, WS_OP_RETHROW, 0);
        ws_emit(e, WS_OP_END);
    } else if (f->handler == WS_TRY_TABLE) {
        ws_emit(e, WS_OP_END);
        ws_emit_br(e, WS_OP_BR, f->returned);
        ws_emit(e, WS_OP_END);
        leave(f, WS_NOTE_THROW);
        ws_emit(e, WS_OP_THROW_REF);
        ws_emit(e, WS_OP_END);
    }
    leave(f, WS_NOTE_RETURN);
}

/* WASI's, or Emscripten's. Under JavaScript both end the program with an exception. */
static bool is_exit(const ws_module *module, uint32_t func)
{
    const ws_import *import = &module->imports.items[module->funcs.items[func].import];
    return ws_wasi_of(module, func, NULL) == &ws_wasi_funcs[WS_WASI_PROC_EXIT] ||
           (ws_str_is(import->module, "env") && ws_str_is(import->name, "exit"));
}

static ws_emitter *begin_wrapper(const ws_calls_tracer *t, uint32_t func, unsigned routes)
{
    ws_rewriter *rw = t->probe->rw;
    uint32_t wrapper = ws_add_func(rw, ws_rewriter_func_type_index(rw, func), "wasmscope.wrapper");
    ws_redirect(rw, func, wrapper, routes);
    return ws_begin_func(rw, wrapper);
}

static void wrap_import(const ws_calls_tracer *t, uint32_t func)
{
    uint32_t inner = ws_redirected(t->probe->rw, func, WS_ROUTE_CALLS);
    ws_emitter *e = begin_wrapper(t, func, t->plan.traced[func] ? WS_ROUTE_ALL : WS_ROUTE_CALLS);
    frame f = {t, e, func, WS_NONE, ws_emit_local(e, WS_I32)};
    if (t->plan.traced[func])
        enter(&f);
    else
        set_site(t, e, 0);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->away);
    ws_emit_set(e, f.was_away);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->depth);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->away);
    if (is_exit(t->probe->module, func)) {
        ws_emit_i32(e, 0);
        ws_emit_i32(e, WS_NOTE_EXITING);
        ws_emit_call(e, t->note);
    }
    if (t->live)
        ws_emit_call(e, t->flush);
    open_handler(&f);
    ws_emit_forward(e, t->probe, inner);
    close_frame(&f);
    if (t->live && t->plan.traced[func])
        ws_emit_call(e, t->flush);
    ws_end_func(e);
}

/* A trap in a prologue or an indirect call leaves `site` set, so only a wrapper is sure that the
 * caller is the host. A function that is also in a table has none: it would have two identities. */
static void wrap_export(const ws_calls_tracer *t, uint32_t func)
{
    uint32_t inner = ws_redirected(t->probe->rw, func, WS_ROUTE_EXPORTS);
    ws_emitter *e = begin_wrapper(t, func, WS_ROUTE_EXPORTS);
    set_site(t, e, 0);
    if (!t->plan.traced[func])
        ws_emit_call(e, t->arrive);
    ws_emit_forward(e, t->probe, inner);
    if (t->live)
        ws_emit_call(e, t->flush);
    ws_end_func(e);
}

void ws_calls_add_wrappers(ws_calls_tracer *t)
{
    const ws_module *module = t->probe->module;
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        bool imported = func < module->imported[WS_FUNC];
        if (imported && (t->plan.traced[func] || t->traces_own))
            wrap_import(t, func);
        else if (!imported && t->traces_own && module->funcs.items[func].exported &&
                 !t->in_table[func])
            wrap_export(t, func);
    }
}

/* An export that is neither traced nor wrapped has to notice the host by itself. */
static bool watches_for_host(const ws_calls_tracer *t, uint32_t func)
{
    const ws_module *module = t->probe->module;
    return t->traces_own && !t->plan.traced[func] && t->in_table[func] &&
           module->funcs.items[func].exported && func >= module->imported[WS_FUNC];
}

static void watch_for_host(const ws_calls_tracer *t, ws_emitter *e)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->site);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_call(e, t->arrive);
    ws_emit(e, WS_OP_END);
    set_site(t, e, 0);
}

static void write_call(const frame *f, const ws_insn *insn)
{
    const ws_calls_tracer *t = f->t;
    bool direct = ws_insn_info(insn)->imm == WS_IMM_FUNC;
    bool tail = ws_op_has(insn->op, WS_FLAG_STOPS);
    bool marked = direct ? t->plan.traced[insn->index] || watches_for_host(t, insn->index)
                         : t->marks_indirect;
    if (tail)
        leave(f, WS_NOTE_TAIL);
    if (marked)
        set_site(t, f->e, insn->offset);
    ws_emit_original(f->e, insn);
    if (marked && !direct && !tail) /* the callee may not have taken it */
        set_site(t, f->e, 0);
}

static bool may_throw(const ws_body *body)
{
    WS_EACH (insn, &body->insns) {
        if (ws_op_has(insn->op, WS_FLAG_CALLS) || insn->op == WS_OP_THROW ||
            insn->op == WS_OP_THROW_REF)
            return true;
    }
    return false;
}

bool ws_calls_rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker,
                      ws_error *err)
{
    (void)worker, (void)err;
    const ws_calls_tracer *t = context;
    frame f = {t, e, body->func, WS_NONE, WS_NONE};
    bool traced = t->plan.traced[body->func];
    ws_emit_at(e, body->module->funcs.items[body->func].body.offset);
    if (traced) {
        enter(&f);
        if (t->handler != WS_NO_HANDLER && may_throw(body))
            open_handler(&f);
        f.body = ws_emit_body_block(e);
    } else if (watches_for_host(t, body->func)) {
        watch_for_host(t, e);
    }
    const ws_insn *run = body->insns.items, *end = run + body->insns.len;
    for (const ws_insn *insn = run; insn < end; insn++) {
        bool returns = traced && insn->op == WS_OP_RETURN;
        if (insn->dead || !(returns || ws_op_has(insn->op, WS_FLAG_CALLS)))
            continue;
        ws_emit_originals(e, run, (size_t)(insn - run));
        run = insn + 1;
        if (returns)
            ws_emit_br(e, WS_OP_BR, f.body);
        else
            write_call(&f, insn);
    }
    ws_emit_originals(e, run, (size_t)(end - run));
    if (traced) {
        ws_emit_at(e, end[-1].offset);
        close_frame(&f);
    }
    return true;
}
