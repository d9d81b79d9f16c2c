/* The `count` pass: lays out the counters, and gives the host its way to them. */
#include "probes/count/pass.h"
#include "format/count.h"
#include "probes/count/count.h"
#include "probes/kit/callers.h"
#include "probes/kit/stacks.h"
#include "probes/link.h"

static bool wants_stacks(const ws_count_options *options)
{
    return options->stacks || options->js_stacks.value;
}

static bool fits_single_memory(const void *options)
{
    return !wants_stacks(options);
}

static uint32_t add_func(ws_count *count, ws_types params, ws_types results, const char *name)
{
    return ws_add_func(count->probe->rw, ws_add_type(count->probe->rw, params, results), name);
}

static void add_base(ws_count_plan *plan, uint32_t global)
{
    enum { MOST = 16 }; /* a dynamic library has one */
    WS_EACH (base, &plan->bases) {
        if (base->global == global)
            return;
    }
    if (plan->bases.len < MOST)
        WS_PUSH(&plan->bases, (ws_count_base){global, plan->counters++});
}

static void number_counters(ws_count *count)
{
    const ws_module *module = count->probe->module;
    ws_count_plan *plan = &count->plan;
    for (size_t i = module->imported[WS_FUNC]; i < module->funcs.len; i++) {
        plan->funcs[i].first_counter = plan->counters;
        plan->funcs[i].first_indirect = plan->indirects;
        plan->counters += plan->stacks ? 0 : count->surveys[i].counters;
        plan->indirects += count->probe->memory == WS_NONE ? 0 : count->surveys[i].indirects;
    }
    WS_EACH (elem, &module->elems) {
        uint64_t constant = 0;
        uint32_t global = WS_NONE;
        if (plan->indirects && ws_module_eval(module, elem->offset, &constant, &global) &&
            global != WS_NONE)
            add_base(plan, global);
    }
}

static void save_bases(ws_count *count)
{
    ws_probe *probe = count->probe;
    uint32_t func = add_func(count, WS_NO_TYPES, WS_NO_TYPES, "wasmscope.save_bases");
    ws_emitter *e = ws_begin_func(probe->rw, func);
    WS_EACH (base, &count->plan.bases) {
        bool wide = probe->module->globals.items[base->global].type == WS_I64;
        ws_emit_i32(e, count->plan.address);
        ws_emit_index(e, WS_OP_GLOBAL_GET, base->global);
        ws_emit_mem(e, wide ? WS_OP_I64_STORE : WS_OP_I32_STORE, probe->memory,
                    base->counter * UINT64_C(8));
    }
    ws_end_func(e);
    ws_probe_on_start(probe, func);
}

static void add_bump(ws_count *count)
{
    count->bump = add_func(count, WS_TYPES(WS_I32, WS_I32), WS_NO_TYPES, "wasmscope.bump");
    ws_emitter *e = ws_begin_func(count->probe->rw, count->bump);
    ws_emit_get(e, 0);
    ws_emit_get(e, 1);
    ws_emit(e, WS_OP_I32_ADD);
    ws_emit_tee(e, 0);
    ws_emit_get(e, 0);
    ws_emit_mem(e, WS_OP_I64_LOAD, count->probe->memory, 0);
    ws_emit_i64(e, 1);
    ws_emit(e, WS_OP_I64_ADD);
    ws_emit_mem(e, WS_OP_I64_STORE, count->probe->memory, 0);
    ws_end_func(e);
}

static bool link_runtime(ws_count *count, ws_error *err)
{
    ws_linked linked;
    bool ok = ws_link(&linked, count->probe, "count", NULL, NULL, err);
    if (ok) {
        count->retarget = ws_linked_func(&linked, "count_retarget");
        count->enter = ws_linked_func(&linked, "count_enter");
        count->root = ws_linked_address(&linked, "count_root");
        count->suspend = ws_linked_func(&linked, "count_suspend");
        count->resume = ws_linked_func(&linked, "count_resume");
        count->loop_site = ws_linked_address(&linked, "count_loop");
        count->site = ws_add_global(count->probe->rw, WS_I32, count->root);
    }
    ws_linked_free(&linked);
    return ok;
}

static void enter_callers(const void *context, ws_emitter *e)
{
    const ws_count *count = context;
    ws_emit_index(e, WS_OP_GLOBAL_GET, count->site);
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_OR, WS_TAG_CALLERS);
    ws_emit_i32(e, 1);
    ws_emit_i32(e, sizeof(ws_count_context) + sizeof(ws_count_site));
    ws_emit_call(e, count->enter);
    ws_emit_op_i32(e, WS_OP_I32_ADD, sizeof(ws_count_context));
    ws_emit_index(e, WS_OP_GLOBAL_SET, count->site);
}

static bool use_memory(ws_count *count, ws_error *err)
{
    ws_probe *probe = count->probe;
    ws_count_plan *plan = &count->plan;
    if ((plan->stacks || plan->indirects) && !link_runtime(count, err))
        return false;
    uint64_t bytes =
        plan->counters * sizeof(uint64_t) + plan->indirects * sizeof(ws_count_way[WS_COUNT_WAYS]);
    plan->address = ws_probe_reserve(probe, bytes); /* the last reservation: the arena follows it */
    ws_probe_region(probe, WS_COUNT_REGION, WS_REGION_SNAPSHOT, plan->address,
                    plan->address + (uint32_t)bytes);
    if (plan->bases.len)
        save_bases(count);
    if (plan->stacks)
        ws_offer_stack(probe, count->site, false);
    const ws_count_options *options = probe->request->options;
    ws_follow_callers(
        probe, (ws_caller_hooks){options->js_stacks.value, count->site, count, enter_callers});
    add_bump(count);
    probe->layout.sharing = WS_SHARING_POOL;
    return true;
}

static uint32_t add_put_unless_zero(ws_count *count)
{
    uint32_t put = ws_probe_service(count->probe, WS_SERVICE_PUT);
    uint32_t func =
        add_func(count, WS_TYPES(WS_I32, WS_I64), WS_NO_TYPES, "wasmscope.put_unless_zero");
    ws_emitter *e = ws_begin_func(count->probe->rw, func);
    ws_emit_get(e, 1);
    ws_emit(e, WS_OP_I64_EQZ);
    ws_emit_index(e, WS_OP_BR_IF, 0);
    ws_emit_get(e, 0);
    ws_emit_get(e, 1);
    ws_emit_call(e, put);
    ws_end_func(e);
    return func;
}

static void use_globals(ws_count *count)
{
    enum { PER_FUNCTION = 1024 }; /* compilers are slow on huge functions */
    ws_rewriter *rw = count->probe->rw;
    uint32_t counters = count->probe->layout.slots = count->plan.counters;
    for (uint32_t i = 0; i < counters; i++)
        count->first_global = ws_add_global(rw, WS_I64, 0) - i;
    uint32_t put = add_put_unless_zero(count);
    count->probe->dump = add_func(count, WS_NO_TYPES, WS_NO_TYPES, WS_EXPORT_DUMP);
    ws_emitter *dump = ws_begin_func(rw, count->probe->dump);
    for (uint32_t first = 0; first < counters; first += PER_FUNCTION) {
        uint32_t part = add_func(count, WS_NO_TYPES, WS_NO_TYPES, NULL);
        ws_emitter *e = ws_begin_func(rw, part);
        for (uint32_t i = first; i < WS_MIN(first + PER_FUNCTION, counters); i++) {
            ws_emit_i32(e, i);
            ws_emit_index(e, WS_OP_GLOBAL_GET, count->first_global + i);
            ws_emit_call(e, put);
            /* A piece holds what has been added since the last. */
            if (count->probe->request->host == WS_HOST_EXPORTS) {
                ws_emit_i64(e, 0);
                ws_emit_index(e, WS_OP_GLOBAL_SET, count->first_global + i);
            }
        }
        ws_end_func(e);
        ws_emit_call(dump, part);
    }
    ws_end_func(dump);
}

static bool instrument(ws_count *count, ws_error *err)
{
    ws_probe *probe = count->probe;
    if (!ws_count_survey_module(count, err))
        return false;
    number_counters(count);
    count->go = count->plan.stacks ? ws_probe_go(probe) : NULL;
    probe->layout.guarded = true;
    if (probe->memory == WS_NONE)
        use_globals(count);
    else if (!use_memory(count, err))
        return false;
    if (!ws_rewriter_bodies(probe->rw, ws_count_rewrite, count, err))
        return false;
    ws_count_plan_write(&count->plan, probe->module, &probe->plan);
    return true;
}

static bool run(ws_probe *probe, ws_error *err)
{
    ws_count *count = ws_alloc(1, sizeof *count);
    count->probe = probe;
    count->bump = WS_NONE;
    count->surveys = ws_alloc(probe->module->funcs.len, sizeof *count->surveys);
    ws_count_plan_init(&count->plan, probe->module);
    const ws_count_options *options = probe->request->options;
    count->plan.stacks = wants_stacks(options);
    count->plan.weights = ws_str_of(options->costs);
    bool ok = instrument(count, err);
    for (size_t i = 0; i < WS_MAX_WORKERS; i++) {
        ws_count_worker *worker = &count->workers[i];
        ws_count_placement_free(&worker->placement);
        WS_FREE(&worker->marks);
        ws_buf_free(&worker->edges);
        ws_arena_free(&worker->arena);
    }
    ws_count_plan_free(&count->plan);
    free(count->code.funcs);
    free(count->surveys);
    free(count);
    return ok;
}

const ws_pass ws_count_pass = {"count", fits_single_memory, run};
