/* Hooks a few functions of Go's run-time. No other code changes, since the probes read stacks from
 * the goroutine's own memory.
 *
 * A function may be suspended and resumed any number of times. So hooks run where it starts at its
 * first block, and where it returns 0, which it does once. */
#include <ctype.h>

#include "format/collected.h"
#include "probes/collected/job.h"
#include "probes/kit/goroutines.h"

typedef struct hook {
    const char *function, *at_start, *at_return;
} hook;

static const hook hooks[] = {
    {"runtime.mallocgc", NULL, "go_allocated"},
    {"runtime.(*sweepLocked).sweep", "go_sweeping", "go_swept"},
    {"runtime.stopTheWorldWithSema", "go_stopped", NULL},
    {"runtime.gcSweep", "go_marked", NULL},
    {"runtime.startTheWorldWithSema", NULL, "go_started"},
};

/* Functions of our run-time, or 0. */
typedef struct calls {
    uint32_t at_start, at_return;
} calls;

typedef struct job {
    const ws_probe *probe;
    calls *funcs;
} job;

static const hook *hook_for(const ws_probe *probe, uint32_t func)
{
    ws_str name = ws_go_name(ws_probe_go(probe), func);
    for (size_t i = 0; i < WS_COUNT_OF(hooks); i++) {
        if (ws_str_is(name, hooks[i].function) &&
            ws_go_role_of(ws_probe_go(probe), func) == WS_GO_PLAIN)
            return &hooks[i];
    }
    /* The compiler may call a copy of mallocgc for one size class, whose name ends in its number.
     */
    bool is_copy =
        ws_str_starts(name, "runtime.malloc") && isdigit((uint8_t)name.data[name.len - 1]);
    return is_copy ? &hooks[0] : NULL;
}

bool ws_can_watch_go(const ws_probe *probe)
{
    unsigned found = 0;
    for (uint32_t func = 0; ws_probe_go(probe) && func < probe->module->funcs.len; func++) {
        const hook *each = hook_for(probe, func);
        if (each)
            found |= 1U << (each - hooks);
    }
    return found + 1 == 1U << WS_COUNT_OF(hooks);
}

/* A hook takes nothing, or the stack pointer, or that and the goroutine. */
static void call_hook(const ws_probe *probe, ws_emitter *e, uint32_t func)
{
    size_t params = ws_rewriter_func_type(probe->rw, func)->params.len;
    if (params > 0)
        ws_emit_index(e, WS_OP_GLOBAL_GET, WS_GO_SP);
    if (params > 1)
        ws_emit_goroutine(e);
    ws_emit_call(e, func);
}

static void call_hook_if_zero(const ws_probe *probe, ws_emitter *e, uint32_t local, uint32_t func)
{
    ws_emit_get(e, local);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    call_hook(probe, e, func);
    ws_emit(e, WS_OP_END);
}

static bool rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker, ws_error *err)
{
    (void)worker;
    (void)err;
    const job *j = context;
    const calls *own = &j->funcs[body->func];
    if (own->at_start)
        call_hook_if_zero(j->probe, e, 0, own->at_start);
    if (!own->at_return) {
        ws_emit_originals(e, body->insns.items, body->insns.len);
        return true;
    }
    ws_label end = ws_emit_body_block(e);
    WS_EACH (insn, &body->insns) {
        if (insn->op == WS_OP_RETURN)
            ws_emit_br(e, WS_OP_BR, end);
        else
            ws_emit_original(e, insn);
    }
    uint32_t result = ws_emit_scratch(e, WS_I32, 0);
    ws_emit_tee(e, result);
    call_hook_if_zero(j->probe, e, result, own->at_return);
    return true;
}

static ws_go_function describe(const ws_probe *probe, uint32_t func)
{
    ws_str name = ws_go_name(ws_probe_go(probe), func);
    uint32_t flags = 0;
    if (ws_str_starts(name, "runtime.") || ws_str_starts(name, "internal/runtime/"))
        flags |= WS_GO_IN_RUNTIME;
    if (ws_go_role_of(ws_probe_go(probe), func) == WS_GO_BOTTOM)
        flags |= WS_GO_OUTERMOST;
    return (ws_go_function){probe->module->funcs.items[func].body.offset,
                            ws_go_frame_size(ws_probe_go(probe), func) | flags};
}

static void configure(ws_probe *probe, const ws_linked *runtime)
{
    enum { COMPACT_SPANS = 22 }; /* the release that shortened a span's fields, and added headers */
    WS_VEC(ws_go_function) functions = {0};
    for (uint32_t func = 0; func < probe->module->funcs.len; func++) {
        uint32_t number = ws_go_number(ws_probe_go(probe), func);
        if (number == WS_NONE)
            continue;
        WS_RESIZE(&functions, WS_MAX(functions.len, (size_t)number + 1));
        functions.items[number] = describe(probe, func);
    }
    uint32_t release = ws_go_release(probe->module);
    bool is_old = release && release < COMPACT_SPANS;
    ws_bytes table = {(const uint8_t *)functions.items, functions.len * sizeof *functions.items};
    ws_go_config config = {ws_probe_reserve(probe, table.len), (uint32_t)functions.len,
                           (uint32_t)ws_go_variables(ws_probe_go(probe)), is_old ? 72 : 64,
                           is_old ? 0 : 8};
    ws_add_data(probe->rw, probe->memory, config.functions, table);
    ws_add_data(probe->rw, probe->memory, ws_linked_address(runtime, "go_config"),
                (ws_bytes){(const uint8_t *)&config, sizeof config});
    WS_FREE(&functions);
}

static void add_finish(ws_probe *probe, const ws_linked *runtime)
{
    uint32_t finish = ws_add_func(probe->rw, ws_add_type(probe->rw, WS_TYPES(WS_I32), WS_NO_TYPES),
                                  "wasmscope.finish_heap");
    ws_emitter *e = ws_begin_func(probe->rw, finish);
    call_hook(probe, e, ws_linked_func(runtime, "go_finish"));
    ws_end_func(e);
    ws_probe_on_finish(probe, finish);
}

bool ws_watch_go(ws_probe *probe, const ws_linked *runtime, ws_error *err)
{
    configure(probe, runtime);
    add_finish(probe, runtime);
    calls *all = ws_alloc(probe->module->funcs.len, sizeof *all);
    for (uint32_t func = 0; func < probe->module->funcs.len; func++) {
        const hook *each = hook_for(probe, func);
        if (each && each->at_start)
            all[func].at_start = ws_linked_func(runtime, each->at_start);
        if (each && each->at_return)
            all[func].at_return = ws_linked_func(runtime, each->at_return);
    }
    bool ok = ws_rewriter_bodies(probe->rw, rewrite, &(job){probe, all}, err);
    free(all);
    return ok;
}
