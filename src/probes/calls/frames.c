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
    bool catches;
    ws_catch_all handler;
    ws_label body;
    bool resumes; /* it is traced, and Go may suspend it */
    ws_go_place place;
} frame;

static void set_site(const ws_calls_tracer *t, ws_emitter *e, uint32_t offset)
{
    ws_emit_i32(e, offset << WS_CALLS_FORM_BITS);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->site);
}

static void enter(frame *f)
{
    ws_calls_capture_args(f->t, f->e, f->func);
    ws_calls_emit_enter(f->t, f->e, f->func);
    f->level = ws_emit_local(f->e, WS_I32);
    ws_emit_set(f->e, f->level);
}

/* Records 0 in place of the random number on the stack. */
static void leave_secretly(const frame *f)
{
    uint32_t secret = ws_emit_local(f->e, WS_I64);
    ws_emit_set(f->e, secret);
    ws_emit_i64(f->e, 0);
    ws_calls_emit_return(f->t, f->e, f->func, f->level);
    ws_emit(f->e, WS_OP_DROP);
    ws_emit_get(f->e, secret);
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
    const ws_type_def *type = ws_func_type(f->t->probe->module, f->func);
    if (how == WS_NOTE_RETURN && ws_types_equal(type->results, WS_TYPES(WS_I64)) &&
        ws_calls_shown(&f->t->plan, f->func, type->params.len) == WS_SHOWN_SECRET) {
        leave_secretly(f);
        return;
    }
    if (how == WS_NOTE_RETURN) {
        ws_calls_capture_results(f->t, f->e, f->func, f->level);
        ws_calls_emit_return(f->t, f->e, f->func, f->level);
        return;
    }
    ws_emit_get(f->e, f->level);
    ws_emit_i32(f->e, how);
    ws_emit_call(f->e, f->t->unwind);
}

static void open_handler(frame *f)
{
    f->catches = f->t->catches;
    if (f->catches)
        f->handler = ws_catch_all_open(f->e, &f->t->code, f->t->probe);
}

static void close_frame(const frame *f)
{
    if (f->catches) {
        ws_catch_all_handle(f->e, f->handler);
        leave(f, WS_NOTE_THROW);
        ws_catch_all_close(f->e, f->handler);
    }
    if (f->resumes)
        ws_calls_go_suspend(f->t, f->e, f->place, f->level);
    leave(f, WS_NOTE_RETURN);
}

static ws_emitter *begin_wrapper(const ws_calls_tracer *t, uint32_t func, unsigned routes,
                                 uint32_t *wrapper)
{
    ws_rewriter *rw = t->probe->rw;
    *wrapper = ws_add_func(rw, ws_rewriter_func_type_index(rw, func), "wasmscope.wrapper");
    ws_redirect(rw, func, *wrapper, routes);
    return ws_begin_func(rw, *wrapper);
}

/* Up to the call of the import itself. */
static frame begin_import(const ws_calls_tracer *t, ws_emitter *e, uint32_t func)
{
    frame f = {t, e, func, WS_NONE, ws_emit_local(e, WS_I32)};
    if (t->plan.traced[func])
        enter(&f);
    else
        set_site(t, e, 0);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->away);
    ws_emit_set(e, f.was_away);
    return f;
}

static void go_away(const ws_calls_tracer *t, ws_emitter *e)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->depth);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->away);
}

static void add_to_open_tail_calls(const ws_calls_tracer *t, ws_emitter *e, uint32_t step)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->open_tail_calls);
    ws_emit_op_i32(e, WS_OP_I32_ADD, step);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->open_tail_calls);
}

/* A wrapper that waits for an import's results keeps a frame, and the import may be another
 * module's function in an endless loop of tail calls. So only the outermost few such calls are
 * waited for. */
static void wrap_tail_import(ws_calls_tracer *t, uint32_t func, uint32_t inner)
{
    enum { MOST_OPEN = 16 };
    uint32_t waiting = ws_redirected(t->probe->rw, func, WS_ROUTE_CALLS);
    ws_emitter *e = begin_wrapper(t, func, 0, &t->tail_wrappers[func]);
    if (t->plan.traced[func])
        ws_redirect(t->probe->rw, func, t->tail_wrappers[func], WS_ROUTE_REFS | WS_ROUTE_EXPORTS);
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->open_tail_calls);
    ws_emit_op_i32(e, WS_OP_I32_GE_U, MOST_OPEN);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    frame f = begin_import(t, e, func);
    leave(&f, WS_NOTE_TAIL);
    go_away(t, e);
    ws_emit_tail_forward(e, t->probe, inner);
    ws_emit(e, WS_OP_END);

    add_to_open_tail_calls(t, e, 1);
    ws_catch_all handler = {0};
    if (t->catches)
        handler = ws_catch_all_open(e, &t->code, t->probe);
    ws_emit_forward(e, t->probe, waiting);
    if (t->catches) {
        ws_catch_all_handle(e, handler);
        add_to_open_tail_calls(t, e, UINT32_MAX);
        ws_catch_all_close(e, handler);
    }
    add_to_open_tail_calls(t, e, UINT32_MAX);
    ws_end_func(e);
}

static void wrap_import(ws_calls_tracer *t, uint32_t func)
{
    uint32_t inner = ws_redirected(t->probe->rw, func, WS_ROUTE_CALLS), wrapper;
    ws_emitter *e =
        begin_wrapper(t, func, t->plan.traced[func] ? WS_ROUTE_ALL : WS_ROUTE_CALLS, &wrapper);
    frame f = begin_import(t, e, func);
    go_away(t, e);
    if (ws_is_exit(t->probe->module, func)) {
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
    if (ws_code_uses(&t->code, WS_FEATURE_TAIL_CALL) && !ws_wasi_of(t->probe->module, func, NULL))
        wrap_tail_import(t, func, inner);
}

/* A trap in a prologue or an indirect call leaves `site` set, so only a wrapper is sure that the
 * caller is the host. A function that is also in a table has none: it would have two identities. */
static void wrap_export(const ws_calls_tracer *t, uint32_t func)
{
    uint32_t inner = ws_redirected(t->probe->rw, func, WS_ROUTE_EXPORTS), wrapper;
    ws_emitter *e = begin_wrapper(t, func, WS_ROUTE_EXPORTS, &wrapper);
    set_site(t, e, 0);
    if (!t->plan.traced[func])
        ws_emit_call(e, t->arrive);
    if (t->code.funcs[func].makes_tail_calls)
        ws_emit_tail_forward(e, t->probe, inner);
    else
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
                 !t->code.funcs[func].in_table)
            wrap_export(t, func);
    }
}

/* An export that is neither traced nor wrapped has to notice the host by itself. */
static bool watches_for_host(const ws_calls_tracer *t, uint32_t func)
{
    const ws_module *module = t->probe->module;
    return t->traces_own && !t->plan.traced[func] && t->code.funcs[func].in_table &&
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
    bool jumps = t->go.table && f->level != WS_NONE &&
                 ws_go_role_of(t->go.table, f->func) >= WS_GO_PLAIN &&
                 ws_go_is_jump(t->probe->module, f->func, insn->offset);
    if (tail || jumps)
        leave(f, WS_NOTE_TAIL);
    if (jumps) { /* for the handler of exceptions, which is still around the call */
        ws_emit_i32(f->e, WS_CALLS_SKIPPED);
        ws_emit_set(f->e, f->level);
    }
    if (marked)
        set_site(t, f->e, insn->offset);
    bool imported = direct && insn->index < t->probe->module->imported[WS_FUNC];
    if (tail && imported && t->tail_wrappers[insn->index])
        ws_emit_index(f->e, WS_OP_RETURN_CALL, t->tail_wrappers[insn->index]);
    else
        ws_emit_original(f->e, insn);
    if (marked && !direct && !tail) /* the callee may not have taken it */
        set_site(t, f->e, 0);
    if (jumps)
        ws_emit(f->e, WS_OP_RETURN);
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
    if (t->go.table && ws_go_role_of(t->go.table, body->func) == WS_GO_LOOP) {
        ws_calls_go_loop(t, e, body);
        return true;
    }
    if (t->go.table) {
        f.place = ws_calls_go_begin(t, e, body->func);
        f.resumes = f.place.goroutine != WS_NONE;
    }
    if (traced) {
        enter(&f);
        if (t->catches && may_throw(body))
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
