/* The passes of `heap` and `check`. `check` is `heap` with a shadow and access checks. */
#include <assert.h>
#include <string.h>

#include "probes/collected/pass.h"
#include "probes/heap/job.h"
#include "probes/heap/options.h"
#include "probes/kit/stacks.h"
#include "recognize/recognize.h"

/* Pushes, as an i32, an address that counts from the module's own statics. */
static void emit_static(const ws_heap_job *pass, ws_emitter *e, uint32_t address)
{
    ws_emit_i32(e, address);
    if (pass->found.facts.memory_base == WS_NONE)
        return;
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->found.facts.memory_base);
    ws_emit_narrow(pass, e);
    ws_emit(e, WS_OP_I32_ADD);
}

static void write_start(ws_heap_job *pass)
{
    ws_probe *probe = pass->probe;
    uint32_t base = pass->base, func;
    uint32_t events = ws_probe_region(probe, WS_HEAP_REGION_EVENTS, WS_REGION_STREAM,
                                      base + WS_AT_EVENTS, base + WS_AT_EVENTS);
    if (pass->check)
        ws_probe_region(probe, WS_HEAP_REGION_COUNTS, WS_REGION_LEDGER, base + WS_AT_COUNTS,
                        base + WS_AT_COUNTS + WS_HEAP_MAX_FINDINGS * (uint32_t)sizeof(uint64_t));
    ws_emitter *e = ws_begin_procedure(pass, WS_NO_TYPES, "wasmscope.heap_start", &func);
    ws_emit_instance(pass, e, WS_AT_C_STACK_TOP);
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->runtime.stack_pointer);
    /* A side module may be loaded during a call. */
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_frames(pass, e, WS_AT_FRAMES);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit(e, WS_OP_SELECT);
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->top);
    uint32_t words[sizeof pass->config / sizeof(uint32_t)];
    memcpy(words, &pass->config, sizeof words);
    for (uint32_t i = 0; i < WS_COUNT_OF(words); i++) {
        ws_emit_instance(pass, e, WS_AT_THREAD);
        ws_emit_i32(e, words[i]);
        ws_emit_mem(e, WS_OP_I32_STORE, probe->memory, i * sizeof *words);
    }
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_instance(pass, e, events - base);
    ws_emit_frames(pass, e, WS_AT_FRAMES);
    emit_static(pass, e,
                pass->found.facts.memory_base == WS_NONE ? 0 : pass->found.map.relocatable_size);
    ws_emit_runtime(pass, e, "heap_start");
    if (pass->stack_low != WS_NONE)
        ws_emit_call(e, pass->switch_stack);
    ws_end_func(e);
    ws_probe_on_start(probe, func);
}

static void emit_global_roots(const ws_heap_job *pass, ws_emitter *e)
{
    const ws_module *module = pass->probe->module;
    for (uint32_t i = 0; i < module->globals.len && pass->config.mode & WS_MODE_LEAKS; i++)
        if (module->globals.items[i].is_mutable && i >= module->imported[WS_GLOBAL] &&
            module->globals.items[i].type == pass->found.facts.address) {
            ws_emit_index(e, WS_OP_GLOBAL_GET, i);
            ws_emit_narrow(pass, e);
            ws_emit_runtime(pass, e, "heap_global_root");
        }
}

static void emit_private_statics(const ws_heap_job *pass, ws_emitter *e, bool hidden)
{
    WS_EACH (address, &pass->found.private_statics)
        if (pass->config.mode & WS_MODE_LEAKS) {
            emit_static(pass, e, *address);
            ws_emit_i32(e, hidden);
            ws_emit_runtime(pass, e, "heap_private");
        }
}

static void write_idle(const ws_heap_job *pass)
{
    uint32_t func;
    ws_emitter *e = ws_begin_procedure(pass, WS_NO_TYPES, "wasmscope.idle", &func);
    emit_global_roots(pass, e);
    emit_private_statics(pass, e, true);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_runtime(pass, e, "heap_idle");
    emit_private_statics(pass, e, false);
    ws_end_func(e);
    ws_add_export(pass->probe->rw, "wasmscope.idle", WS_FUNC, func);
}

static void write_finish(const ws_heap_job *pass)
{
    uint32_t func;
    ws_emitter *e = ws_begin_procedure(pass, WS_TYPES(WS_I32), "wasmscope.heap_finish", &func);
    emit_global_roots(pass, e);
    emit_private_statics(pass, e, true);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_EQ, WS_ENDING_TRAP);
    ws_emit_runtime(pass, e, "heap_finish");
    ws_end_func(e);
    ws_probe_on_finish(pass->probe, func);

    if (pass->probe->request->host != WS_HOST_JS)
        return;
    e = ws_begin_procedure(pass, WS_TYPES(WS_I32), "wasmscope.mark", &func);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, 0);
    ws_emit_runtime(pass, e, "heap_mark");
    ws_end_func(e);
    ws_add_export(pass->probe->rw, "wasmscope.mark", WS_FUNC, func);
    /* Other threads would go on changing the heap during a search. */
    if (pass->check && !(pass->config.mode & WS_MODE_THREADS))
        write_idle(pass);
}

static bool link_runtime(ws_heap_job *pass, ws_error *err)
{
    ws_probe *probe = pass->probe;
    bool shared = ws_probe_has_siblings(probe);
    pass->base_global = shared ? ws_probe_share(probe, WS_INSTANCE_BYTES / WS_PAGE) : WS_NONE;
    bool shares_frames =
        probe->request->host == WS_HOST_JS && ws_module_custom(probe->module, "dylink.0");
    if (shares_frames) {
        pass->first_base = ws_import_global(probe->rw, WS_HOST_MODULE, "first_base", WS_I32, false);
        pass->top = ws_import_global(probe->rw, WS_HOST_MODULE, "word", WS_I32, true);
    }
    if (!ws_link(&pass->runtime, probe, "heap", ws_heap_resolve, pass, err))
        return false;
    if (pass->check) {
        assert(probe->reserved <= WS_SHADOW);
        probe->reserved = WS_SHADOW;
        ws_probe_reserve(probe, WS_SHADOW_BYTES);
    }
    if (probe->request->host == WS_HOST_JS)
        pass->config.spare = ws_probe_reserve(probe, WS_SPARE_BYTES);
    pass->base = shared ? 0 : ws_probe_reserve(probe, WS_INSTANCE_BYTES);
    if (!shares_frames)
        pass->top = ws_add_global(probe->rw, WS_I32, 0);
    ws_offer_stack(probe, pass->top, true);
    return true;
}

static bool recognize(ws_heap_job *pass, ws_error *err)
{
    const ws_probe_request *request = pass->probe->request;
    const ws_heap_options *options = request->options;
    return ws_recognize(&pass->found,
                        &(ws_recognize_request){pass->probe->module, request->symbols,
                                                request->scratch, &options->allocators,
                                                request->host == WS_HOST_JS || request->part},
                        err);
}

static bool instrument(ws_heap_job *pass, ws_heap_plan *plan, ws_error *err)
{
    ws_probe *probe = pass->probe;
    const ws_recognition *found = &pass->found;
    if (!recognize(pass, err))
        return false;
    /* A collected heap has no red zones, so checks would only cost time. */
    bool walk = !pass->check;
    pass->check &= !found->collector && found->as.route != WS_AS_WALK;
    ws_configure_heap(pass, plan);
    if (!link_runtime(pass, err))
        return false;
    if (found->unwatched)
        ws_probe_warn(probe,
                      "%s has a heap of its own, which was not watched: there is room for two, "
                      "and --allocator takes the second",
                      found->unwatched);
    if (pass->check && probe->module->memories.len > 1)
        ws_probe_warn(probe, "only the first of the module's memories was checked");
    if (pass->check)
        ws_prepare_checks(pass);
    if (found->as.route) {
        plan->flags = (plan->flags & WS_PLAN_PROGRAM) | ws_as_hook(pass, walk);
        plan->allocator = ws_str_of("AssemblyScript");
    }
    ws_find_needs(pass);
    ws_wrap_entries(pass);
    ws_watch_boundary(pass);
    plan->resources = (ws_str){(const char *)pass->resources.data, pass->resources.len};
    write_start(pass);
    write_finish(pass);
    ws_export_crossings(pass);
    return ws_rewriter_bodies(probe->rw, ws_heap_rewrite, pass, err);
}

static bool run(ws_probe *probe, bool check, ws_error *err)
{
    const ws_heap_options *options = probe->request->options;
    ws_heap_plan plan = {WS_PLAN_NO_MEMORY, (uint32_t)ws_module_id(probe->module->bytes),
                         ws_str_of(""), options->leaks.value, options->rules};
    ws_heap_job *pass = ws_alloc(1, sizeof *pass);
    pass->probe = probe;
    pass->check = check;
    pass->stack_low = pass->first_base = WS_NONE;
    pass->needs = ws_alloc(probe->module->funcs.len + 1, sizeof *pass->needs);
    bool ok = probe->module->memories.len ? instrument(pass, &plan, err)
                                          : ws_rewriter_bodies(probe->rw, NULL, NULL, err);
    ws_heap_plan_write(&plan, &probe->plan);
    for (ws_heap_worker *w = pass->workers; w < pass->workers + WS_MAX_WORKERS; w++) {
        ws_operands_free(&w->values);
        WS_FREE(&w->checks);
        WS_FREE(&w->groups);
        WS_FREE(&w->loops);
        WS_FREE(&w->arrivals);
        WS_FREE(&w->open_loops);
        WS_FREE(&w->inlined);
    }
    ws_linked_free(&pass->runtime);
    ws_recognition_free(&pass->found);
    ws_buf_free(&pass->resources);
    free(pass->needs);
    free(pass);
    return ok;
}

static bool run_heap(ws_probe *probe, ws_error *err)
{
    return ws_is_collected(probe) ? ws_collected_run(probe, ws_event_limit(probe), err)
                                  : run(probe, false, err);
}

static bool run_check(ws_probe *probe, ws_error *err)
{
    return run(probe, true, err);
}

const ws_pass ws_heap_pass = {.name = "heap", .run = run_heap, .tries_code = true};
const ws_pass ws_check_pass = {.name = "check", .run = run_check, .tries_code = true};
