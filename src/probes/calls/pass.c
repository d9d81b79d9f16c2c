/* The `calls` pass: reads what is to be traced, and sets up the stream. */
#include "probes/calls/choose.h"
#include "probes/calls/tracer.h"
#include "probes/kit/callers.h"

enum { DEFAULT_TEXT = 128 };

static bool read_options(ws_calls_tracer *t, ws_error *err)
{
    const ws_module *module = t->probe->module;
    const ws_calls_options *options = t->probe->request->options;
    t->limits = (ws_calls_limits){(uint32_t)WS_MIN(options->depth.value, INT32_MAX),
                                  (uint32_t)WS_GIVEN_OR(options->max_bytes, DEFAULT_TEXT)};
    t->live = options->live;
    t->plan.timed = !options->no_time && t->probe->request->host != WS_HOST_EXPORTS; /* no clock */
    t->plan.max_depth = t->limits.depth;
    if (!ws_calls_choose(t->probe, &t->plan, &t->arena, err))
        return false;
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++)
        t->traces_own |= t->plan.traced[func];
    t->plan.goroutines = t->traces_own && ws_probe_go(t->probe);
    bool dense = t->traces_own && !t->live && !t->limits.depth;
    /* It needs a host that keeps each stream's position. */
    t->plan.times_apart = dense && t->plan.timed && ws_host_serves_imports(t->probe->request->host);
    t->in_place = dense && !ws_calls_time_size(&t->plan);
    return true;
}

static bool survey_module(ws_calls_tracer *t, ws_error *err)
{
    const ws_module *module = t->probe->module;
    bool ok = ws_survey_code(&t->code, module, NULL, NULL, err);
    /* JavaScript may throw into a module that has no exceptions of its own. */
    bool calls_out = module->imported[WS_FUNC] || t->code.calls_indirectly;
    t->catches = ws_code_uses(&t->code, WS_FEATURE_EH) ||
                 ws_code_uses(&t->code, WS_FEATURE_EXNREF) ||
                 ws_code_uses(&t->code, WS_FEATURE_LEGACY_EH) ||
                 (calls_out && t->probe->request->host == WS_HOST_JS);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        bool exported = module->funcs.items[func].exported, in_table = t->code.funcs[func].in_table;
        /* The host may put an export into a table. */
        t->marks_indirect |=
            t->plan.traced[func] ? in_table || exported : in_table && exported && t->traces_own;
    }
    return ok;
}

static bool add_stream(ws_calls_tracer *t, ws_error *err)
{
    ws_probe *probe = t->probe;
    bool captures = false;
    for (uint32_t func = 0; func < probe->module->funcs.len && !captures; func++)
        captures = t->plan.traced[func] && ws_calls_captures(t, func);
    if (captures && !ws_link(&t->runtime, probe, "calls", NULL, NULL, err))
        return false;
    t->buffer = ws_probe_reserve(probe, WS_CALLS_BUFFER + WS_CALLS_SLACK);
    t->entry = ws_probe_region(probe, WS_CALLS_REGION, WS_REGION_STREAM, t->buffer, t->buffer);
    if (t->plan.times_apart) {
        /* Listed second, so that a host never saves a record without its time. */
        t->times = ws_probe_reserve(probe, WS_CALLS_BUFFER);
        t->times_entry =
            ws_probe_region(probe, WS_CALLS_TIMES_REGION, WS_REGION_STREAM, t->times, t->times);
    }
    return true;
}

static void note_callers(const void *context, ws_emitter *e)
{
    const ws_calls_tracer *t = context;
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->callers);
    ws_emit_i32(e, WS_NOTE_CALLERS);
    ws_emit_call(e, t->note);
}

static void enter_callers(const void *context, ws_emitter *e)
{
    const ws_calls_tracer *t = context;
    ws_emit_index(e, WS_OP_GLOBAL_GET, t->callers);
    ws_emit_op_i32(e, WS_OP_I32_OR, WS_CALLERS_NUMBER);
    ws_emit_op_i32(e, WS_OP_I32_ADD, 1);
    ws_emit_get(e, 0);
    ws_emit(e, WS_OP_I32_OR);
    ws_emit_index(e, WS_OP_GLOBAL_SET, t->callers);
    note_callers(t, e);
}

static bool instrument(ws_calls_tracer *t, ws_error *err)
{
    ws_probe *probe = t->probe;
    if (probe->module->bytes.len >> (32 - WS_CALLS_FORM_BITS))
        return ws_fail(err, "calls takes modules of less than 1 GiB") ||
               ws_advise(err, "strip its debug info");
    if (!read_options(t, err) || !survey_module(t, err) || !add_stream(t, err))
        return false;
    uint32_t *globals[] = {&t->site,  &t->depth,           &t->away,
                           &t->floor, &t->open_tail_calls, &t->callers};
    for (size_t i = 0; i < WS_COUNT_OF(globals); i++)
        *globals[i] = ws_add_global(probe->rw, WS_I32, 0);
    ws_calls_add_writers(t);
    ws_calls_follow_goroutines(t);
    ws_calls_add_wrappers(t);
    const ws_calls_options *options = probe->request->options;
    ws_follow_callers(probe, (ws_caller_hooks){options->js_stacks.value, t->callers, t,
                                               enter_callers, note_callers});
    ws_calls_plan_write(&t->plan, probe->module, &probe->plan);
    return ws_rewriter_bodies(probe->rw, ws_calls_rewrite, t, err);
}

static bool run(ws_probe *probe, ws_error *err)
{
    ws_calls_tracer t = {
        .probe = probe,
        .tail_wrappers = ws_alloc(probe->module->imported[WS_FUNC], sizeof *t.tail_wrappers),
        .writers = ws_alloc(probe->module->types.len, sizeof *t.writers),
    };
    ws_calls_plan_init(&t.plan, probe->module);
    bool ok = instrument(&t, err);
    ws_calls_plan_free(&t.plan);
    ws_arena_free(&t.arena);
    ws_linked_free(&t.runtime);
    free(t.code.funcs);
    free(t.tail_wrappers);
    free(t.writers);
    return ok;
}

const ws_pass ws_calls_pass = {"calls", NULL, run, .sees_adapters = true};
