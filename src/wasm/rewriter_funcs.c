/* Runs a pass over the original functions, and finishes those that passes write. */
#include <assert.h>

#include "wasm/limits.h"
#include "wasm/rewriter_state.h"

typedef struct job {
    ws_rewriter *rw;
    ws_body_rewriter *rewrite;
    void *context;
} job;

static bool check_limits(const ws_emitter *e, const ws_code *code, ws_error *err)
{
    size_t bytes = code->locals.len + code->insns.len, locals = e->first_local + e->locals.len;
    if (bytes > WS_ENGINE_BODY_BYTES)
        return ws_fail(err,
                       "function %u would take %zu bytes with probes, and engines load at most %d",
                       e->func, bytes, WS_ENGINE_BODY_BYTES) ||
               ws_advise(err, "split it, or use profile, which adds none");
    if (locals > WS_ENGINE_LOCALS)
        return ws_fail(err,
                       "function %u would have %zu locals with probes, and engines load at most %d",
                       e->func, locals, WS_ENGINE_LOCALS) ||
               ws_advise(err, "optimise the module, or use profile, which adds none");
    return true;
}

static bool rewrite_body(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    const job *j = context;
    if (!j->rw->emitters[worker])
        j->rw->emitters[worker] = ws_alloc(1, sizeof(ws_emitter));
    ws_emitter *e = j->rw->emitters[worker];
    ws_emitter_start(e, j->rw, body->func, body);
    if (!j->rewrite)
        ws_emit_originals(e, body->insns.items, body->insns.len);
    else if (!j->rewrite(j->context, e, body, worker, err))
        return false;
    ws_code *code = &j->rw->funcs.items[body->func].code;
    *code = ws_emitter_finish(e, &e->arena);
    return check_limits(e, code, err);
}

bool ws_rewriter_bodies(ws_rewriter *rw, ws_body_rewriter *rewrite, void *context, ws_error *err)
{
    assert(!rw->bodies_done);
    rw->bodies_done = true;
    ws_rewriter_number(rw);
    /* ws_emit_result_type may then ask for these from any thread. */
    WS_EACH (def, &rw->module->types) {
        if (rewrite && def->results.len > 1)
            ws_add_type(rw, WS_NO_TYPES, def->results);
    }
    for (uint32_t func = 0; func < rw->funcs.len; func++)
        WS_PUSH(&rw->callees, ws_final_index(rw, WS_FUNC, ws_redirected(rw, func, WS_ROUTE_CALLS)));
    bool ok = ws_module_each_body(rw->module, rewrite_body, &(job){rw, rewrite, context}, err);
    WS_FREE(&rw->callees);
    return ok;
}

ws_emitter *ws_begin_func(ws_rewriter *rw, uint32_t func)
{
    assert(!rw->funcs.items[func].imported);
    ws_emitter *e = ws_alloc(1, sizeof *e);
    ws_emitter_start(e, rw, func, NULL);
    return e;
}

void ws_end_func(ws_emitter *e)
{
    e->rw->funcs.items[e->func].code = ws_emitter_finish(e, &e->rw->arena);
    ws_emitter_free(e);
}

/* Such a function was written before the imports were settled, or may have been. */
static void renumber_func(ws_emitter *e, ws_rewriter *rw, uint32_t func)
{
    ws_code draft = rw->funcs.items[func].code;
    assert(draft.insns.len && "a declared function needs a body");
    ws_emitter_start(e, rw, func, NULL);
    e->renumbers = true;
    ws_cursor c = ws_cursor_of(draft.insns, 0);
    for (uint32_t hint = 0; ws_cursor_left(&c);) {
        if (hint < draft.hint_count && draft.hints[hint].at == c.pos)
            ws_emit_hint(e, draft.hints[hint++].likely);
        ws_insn insn;
        e->branches.len = 0;
        ws_insn_read(&c, &insn, &e->branches);
        ws_emit_insn(e, &insn, e->branches.items);
    }
    assert(!c.error);
    rw->funcs.items[func].code = ws_emitter_finish(e, &rw->arena);
    rw->funcs.items[func].code.locals = draft.locals;
}

bool ws_rewriter_finish_funcs(ws_rewriter *rw, ws_error *err)
{
    if (!rw->bodies_done && !ws_rewriter_bodies(rw, NULL, NULL, err))
        return false;
    ws_emitter *e = ws_alloc(1, sizeof *e);
    for (uint32_t func = 0; func < rw->funcs.len; func++) {
        bool own = func >= rw->module->imported[WS_FUNC] && func < rw->module->funcs.len;
        if (!own && !rw->funcs.items[func].imported)
            renumber_func(e, rw, func);
    }
    ws_emitter_free(e);
    return true;
}

void ws_rewriter_free(ws_rewriter *rw)
{
    if (!rw)
        return;
    for (size_t i = 0; i < WS_MAX_WORKERS; i++)
        ws_emitter_free(rw->emitters[i]);
    for (size_t kind = 0; kind < WS_KIND_COUNT; kind++) {
        WS_FREE(&rw->final[kind]);
        WS_FREE(&rw->order[kind]);
    }
    WS_FREE(&rw->funcs);
    WS_FREE(&rw->memories);
    WS_FREE(&rw->globals);
    WS_FREE(&rw->types);
    WS_FREE(&rw->imports);
    WS_FREE(&rw->exports);
    WS_FREE(&rw->datas);
    WS_FREE(&rw->customs);
    WS_FREE(&rw->tags);
    WS_FREE(&rw->export_names);
    ws_interner_free(&rw->type_keys);
    ws_map_free(&rw->hints);
    ws_arena_free(&rw->arena);
    free(rw);
}
