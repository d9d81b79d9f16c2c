/* The `calls` pass: reads what is to be traced, and sets up the stream. */
#include <stdatomic.h>

#include "probes/calls/choose.h"
#include "probes/calls/tracer.h"
#include "wasm/skim.h"

enum { DEFAULT_TEXT = 128 };

static bool read_options(ws_calls_tracer *t, ws_error *err)
{
    const ws_module *module = t->probe->module;
    const ws_calls_options *options = t->probe->request->options;
    t->limits = (ws_calls_limits){(uint32_t)WS_MIN(options->depth.value, INT32_MAX),
                                  (uint32_t)WS_GIVEN_OR(options->max_bytes, DEFAULT_TEXT)};
    t->live = options->live;
    t->plan.timed = !options->no_time;
    t->plan.max_depth = t->limits.depth;
    if (!ws_calls_choose(t->probe, &t->plan, &t->arena, err))
        return false;
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++)
        t->traces_own |= t->plan.traced[func];
    return true;
}

typedef struct survey {
    atomic_uint features;
    atomic_bool calls_indirectly;
    atomic_bool *taken; /* for each function: some code takes a reference to it */
} survey;

static bool survey_body(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    (void)worker, (void)err;
    survey *s = context;
    bool indirect = false;
    WS_EACH (insn, &body->insns) {
        if (insn->op == WS_OP_REF_FUNC)
            s->taken[insn->index] = true;
        indirect |= ws_op_has(insn->op, WS_FLAG_CALLS) && ws_insn_info(insn)->imm != WS_IMM_FUNC;
    }
    if (indirect)
        s->calls_indirectly = true;
    s->features |= body->features;
    return true;
}

/* V8 refuses a module that mixes the two forms of exceptions, Wasmtime has only the new one, and
 * JavaScript may throw into a module that uses neither. */
static ws_calls_handler choose_handler(const ws_probe *probe, const survey *s)
{
    bool calls_out = probe->module->imported[WS_FUNC] || s->calls_indirectly;
    bool throws = s->features >> WS_FEATURE_EH & 1;
    if (s->features >> WS_FEATURE_EXNREF & 1)
        return WS_TRY_TABLE;
    if (s->features >> WS_FEATURE_LEGACY_EH & 1)
        return WS_LEGACY_TRY;
    if (probe->request->host == WS_HOST_JS)
        return throws || calls_out ? WS_LEGACY_TRY : WS_NO_HANDLER;
    return throws ? WS_TRY_TABLE : WS_NO_HANDLER;
}

static bool survey_module(ws_calls_tracer *t, ws_error *err)
{
    const ws_module *module = t->probe->module;
    survey s = {.taken = ws_alloc(module->funcs.len, sizeof *s.taken)};
    bool ok = ws_module_skim(module, survey_body, &s, err);
    t->handler = choose_handler(t->probe, &s);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        const ws_func *it = &module->funcs.items[func];
        t->in_table[func] = it->referenced || s.taken[func];
        t->marks_indirect |=
            t->in_table[func] && (t->plan.traced[func] || (t->traces_own && it->exported));
        /* The host may put an export into a table. */
        t->marks_indirect |= t->plan.traced[func] && it->exported;
    }
    free((void *)s.taken);
    return ok;
}

/* The run-time's one import, calls_region. Its body follows once there is a region. */
static uint32_t declare_region(void *context, ws_probe *probe, ws_str name, uint32_t type)
{
    (void)name;
    return *(uint32_t *)context = ws_add_func(probe->rw, type, "wasmscope.calls_region");
}

static bool add_stream(ws_calls_tracer *t, ws_error *err)
{
    ws_probe *probe = t->probe;
    bool captures = false;
    for (uint32_t func = 0; func < probe->module->funcs.len && !captures; func++)
        captures = t->plan.traced[func] && ws_calls_captures(t, func);
    uint32_t region_func = WS_NONE;
    if (captures && !ws_link(&t->runtime, probe, "calls", declare_region, &region_func, err))
        return false;
    t->buffer = ws_probe_reserve(probe, WS_CALLS_BUFFER + WS_CALLS_SLACK);
    t->entry = ws_probe_region(probe, WS_CALLS_REGION, WS_REGION_STREAM, t->buffer, t->buffer);
    if (region_func != WS_NONE) {
        ws_emitter *e = ws_begin_func(probe->rw, region_func);
        ws_emit_i32(e, t->entry);
        ws_end_func(e);
    }
    return true;
}

static bool instrument(ws_calls_tracer *t, ws_error *err)
{
    ws_probe *probe = t->probe;
    if (probe->module->bytes.len >> (32 - WS_CALLS_FORM_BITS))
        return ws_fail(err, "calls takes modules of less than 1 GiB") ||
               ws_advise(err, "strip its debug info");
    if (!read_options(t, err) || !survey_module(t, err) || !add_stream(t, err))
        return false;
    uint32_t *globals[] = {&t->site, &t->depth, &t->away, &t->floor};
    for (size_t i = 0; i < WS_COUNT_OF(globals); i++)
        *globals[i] = ws_add_global(probe->rw, WS_I32, 0);
    ws_calls_add_writers(t);
    ws_calls_add_wrappers(t);
    ws_calls_plan_write(&t->plan, probe->module, &probe->plan);
    return ws_rewriter_bodies(probe->rw, ws_calls_rewrite, t, err);
}

static bool run(ws_probe *probe, ws_error *err)
{
    ws_calls_tracer t = {
        .probe = probe,
        .in_table = ws_alloc(probe->module->funcs.len, sizeof *t.in_table),
        .writers = ws_alloc(probe->module->types.len, sizeof *t.writers),
    };
    ws_calls_plan_init(&t.plan, probe->module);
    bool ok = instrument(&t, err);
    ws_calls_plan_free(&t.plan);
    ws_arena_free(&t.arena);
    ws_linked_free(&t.runtime);
    free(t.in_table);
    free(t.writers);
    return ok;
}

const ws_pass ws_calls_pass = {"calls", NULL, run};
