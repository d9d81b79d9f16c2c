/* The passes of `heap` and `check`. `check` is `heap` with a shadow and access checks. */
#include "probes/heap/pass.h"

#include <assert.h>
#include <string.h>

#include "plans/heap.h"
#include "probes/heap/options.h"
#include "probes/kit/stacks.h"
#include "probes/kit/survey.h"
#include "probes/wasi_layer.h"

enum {
    DEFAULT_QUARANTINE = 16 << 20,
    QUARANTINE_SHARE = 16,
    MAX_RED_ZONE = 16384,
    SHORT_RANGE = 56
};

void ws_emit_instance(const ws_heap_job *pass, ws_emitter *e, uint32_t at)
{
    if (pass->base_global == WS_NONE) {
        ws_emit_i32(e, pass->base + at);
        return;
    }
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->base_global);
    ws_emit_op_i32(e, WS_OP_I32_ADD, at);
}

void ws_emit_widen(const ws_heap_job *pass, ws_emitter *e)
{
    if (!pass->survey.wide)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
}

void ws_emit_narrow(const ws_heap_job *pass, ws_emitter *e)
{
    if (pass->survey.wide)
        ws_emit(e, WS_OP_I32_WRAP_I64);
}

static ws_emitter *begin_func(const ws_heap_job *pass, ws_types params, const char *name,
                              uint32_t *func)
{
    ws_rewriter *rw = pass->probe->rw;
    *func = ws_add_func(rw, ws_add_type(rw, params, WS_NO_TYPES), name);
    return ws_begin_func(rw, *func);
}

static void end_with_call(const ws_heap_job *pass, ws_emitter *e, const char *runtime_func)
{
    ws_emit_call(e, ws_linked_func(&pass->runtime, runtime_func));
    ws_end_func(e);
}

/* Most ranges are short and clean: those return after one look at the shadow. */
static void emit_short_range(const ws_heap_job *pass, ws_emitter *e)
{
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_SHR_U, 3);
    ws_emit_mem(e, WS_OP_I64_LOAD, pass->probe->memory, WS_SHADOW);
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_AND, 7);
    ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit(e, WS_OP_I64_SHR_U);
    ws_emit_i64(e, UINT64_C(1) << SHORT_RANGE);
    ws_emit(e, WS_OP_I64_OR);
    ws_emit(e, WS_OP_I64_CTZ);
    ws_emit(e, WS_OP_I32_WRAP_I64);
    ws_emit_get(e, 1);
    ws_emit(e, WS_OP_I32_GE_U);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit(e, WS_OP_RETURN);
    ws_emit(e, WS_OP_END);
}

/* These keep each check's own code short. */
static void write_slow_paths(ws_heap_job *pass)
{
    ws_type address = pass->survey.address;
    ws_emitter *e = begin_func(pass, WS_TYPES(address, WS_I32, WS_I64), "wasmscope.check_access",
                               &pass->check_access);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, 1);
    ws_emit_get(e, 0);
    ws_emit_widen(pass, e);
    ws_emit_get(e, 2);
    end_with_call(pass, e, "check_access");

    e = begin_func(pass, WS_TYPES(address, address, WS_I32, WS_I64), "wasmscope.check_range",
                   &pass->check_range);
    if (!pass->survey.wide)
        emit_short_range(pass, e);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, 2);
    for (uint32_t i = 0; i < 2; i++) {
        ws_emit_get(e, i);
        ws_emit_widen(pass, e);
    }
    ws_emit_get(e, 3);
    end_with_call(pass, e, "check_range");
}

static uint32_t write_buffer_check(const ws_heap_job *pass, uint32_t flags)
{
    uint32_t func;
    ws_emitter *e =
        begin_func(pass, WS_TYPES(WS_I64, WS_I64, WS_I32), "wasmscope.check_buffer", &func);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_get(e, 0);
    ws_emit_get(e, 1);
    ws_emit_i64(e, (uint64_t)flags << 32);
    end_with_call(pass, e, "check_range");
    return func;
}

/* libc allocates the arguments, and forgets them once main returns. */
static void keep_arguments(void *context, ws_emitter *e, const ws_wasi_call *call)
{
    const ws_heap_job *pass = context;
    if (call->wasi->id != WS_WASI_ARGS_GET && call->wasi->id != WS_WASI_ENVIRON_GET)
        return;
    for (uint32_t i = 0; i < 2; i++) {
        ws_emit_get(e, i);
        ws_emit_call(e, pass->heap_root);
    }
}

static void wrap_wasi(ws_heap_job *pass)
{
    if (ws_wasi_memory(pass->probe->module) != 0)
        return;
    ws_wasi_wrap(pass->probe,
                 &(ws_wasi_hooks){.reads = write_buffer_check(pass, 0),
                                  .may_write = write_buffer_check(pass, WS_SITE_WRITES),
                                  .wrote = WS_NONE,
                                  .before = keep_arguments,
                                  .context = pass});
}

static void write_start(ws_heap_job *pass)
{
    ws_probe *probe = pass->probe;
    uint32_t base = pass->base, func;
    uint32_t events = ws_probe_region(probe, WS_HEAP_REGION_EVENTS, WS_REGION_STREAM,
                                      base + WS_AT_EVENTS, base + WS_AT_EVENTS);
    if (pass->check)
        ws_probe_region(probe, WS_HEAP_REGION_COUNTS, WS_REGION_SNAPSHOT, base + WS_AT_COUNTS,
                        base + WS_AT_COUNTS + WS_HEAP_MAX_FINDINGS * (uint32_t)sizeof(uint64_t));
    ws_emitter *e = begin_func(pass, WS_NO_TYPES, "wasmscope.heap_start", &func);
    ws_emit_instance(pass, e, WS_AT_C_STACK_TOP);
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->runtime.stack_pointer);
    ws_emit_instance(pass, e, WS_AT_FRAMES);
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
    end_with_call(pass, e, "heap_start");
    ws_probe_on_start(probe, func);
}

static void write_finish(const ws_heap_job *pass)
{
    const ws_module *module = pass->probe->module;
    uint32_t func;
    ws_emitter *e = begin_func(pass, WS_TYPES(WS_I32), "wasmscope.heap_finish", &func);
    for (uint32_t i = 0; i < module->globals.len && pass->config.mode & WS_MODE_LEAKS; i++)
        if (module->globals.items[i].is_mutable && i >= module->imported[WS_GLOBAL] &&
            module->globals.items[i].type == pass->survey.address) {
            ws_emit_index(e, WS_OP_GLOBAL_GET, i);
            ws_emit_narrow(pass, e);
            ws_emit_call(e, pass->heap_root);
        }
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_EQ, WS_ENDING_TRAP);
    end_with_call(pass, e, "heap_finish");
    ws_probe_on_finish(pass->probe, func);

    if (pass->probe->request->host != WS_HOST_JS)
        return;
    e = begin_func(pass, WS_TYPES(WS_I32), "wasmscope.mark", &func);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, 0);
    end_with_call(pass, e, "heap_mark");
    ws_add_export(pass->probe->rw, "wasmscope.mark", WS_FUNC, func);
}

/* A call goes on the shadow stack only if something below it may ask for the stack. */
static void mark_stack_needs(ws_heap_job *pass)
{
    ws_survey *survey = &pass->survey;
    const ws_module *module = survey->module;
    uint32_t seeds = WS_TRAIT_ENTRY | WS_TRAIT_GROWS | WS_TRAIT_INLINES | WS_TRAIT_HOOKED;
    if (pass->check)
        seeds |= WS_TRAIT_ACCESSES | WS_TRAIT_HAS_FRAME | WS_TRAIT_NEEDS_STACK;
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        uint32_t *traits = &survey->funcs[func].traits, import = module->funcs.items[func].import;
        /* Any import but WASI's may call back. */
        bool needs = *traits & seeds ||
                     (import != WS_NONE && (pass->check || !ws_wasi_of(module, func, NULL)));
        *traits &= ~(uint32_t)WS_TRAIT_NEEDS_STACK;
        *traits |= needs ? WS_TRAIT_NEEDS_STACK : 0u;
        if (ws_is_exit(module, func))
            *traits |= WS_TRAIT_EXITS;
    }
    ws_survey_spread(survey, WS_TRAIT_NEEDS_STACK);
    ws_survey_spread(survey, WS_TRAIT_EXITS);
    pass->indirect_needs_stack = pass->probe->request->host == WS_HOST_JS;
    for (uint32_t func = 0; func < module->funcs.len; func++)
        pass->indirect_needs_stack |= module->funcs.items[func].referenced &&
                                      ws_has_trait(survey, func, WS_TRAIT_NEEDS_STACK);
    for (uint32_t func = 0; func < module->funcs.len && pass->indirect_needs_stack; func++)
        if (ws_has_trait(survey, func, WS_TRAIT_CALLS_INDIRECT))
            survey->funcs[func].traits |= WS_TRAIT_NEEDS_STACK;
    ws_survey_spread(survey, WS_TRAIT_NEEDS_STACK);
}

/* wasi-libc's __secs_to_zone is four stores, one through the null pointer that localtime gives it.
 * The fault is real, but harmless, and not the program's to mend. */
static bool is_zone_stub(const ws_survey *survey, uint32_t func)
{
    const ws_type_def *type = ws_func_type(survey->module, func);
    return survey->funcs[func].insns == 4 * 3 + 1 && !type->results.len &&
           ws_types_equal(type->params, WS_TYPES(WS_I64, WS_I32, WS_I32, WS_I32, WS_I32, WS_I32));
}

static void mark_libc(ws_survey *survey)
{
    ws_survey_tag(survey,
                  "strlen|strchrnul|__strchrnul|memchr|memccpy|stpcpy|__stpcpy|stpncpy|__stpncpy|"
                  "strlcpy|memrchr|__memrchr|strspn|strcspn|compiler_builtins::mem::*",
                  WS_TRAIT_SCANS);
    ws_survey_tag(survey, "memcpy|memmove|__memcpy", WS_TRAIT_COPIES);
    ws_survey_tag(survey, "memset|__memset", WS_TRAIT_FILLS);
    for (uint32_t func = 0; func < survey->module->funcs.len; func++) {
        ws_types params = ws_func_type(survey->module, func)->params;
        ws_func_survey *f = &survey->funcs[func];
        bool fits = params.len == 3 && params.items[0] == survey->address &&
                    params.items[2] == survey->address &&
                    (!(f->traits & WS_TRAIT_COPIES) || params.items[1] == survey->address);
        if (is_zone_stub(survey, func))
            f->traits |= WS_TRAIT_INTERNAL;
        if (!fits)
            f->traits &= ~(uint32_t)(WS_TRAIT_COPIES | WS_TRAIT_FILLS);
        if (f->traits & (WS_TRAIT_COPIES | WS_TRAIT_FILLS))
            f->traits |= WS_TRAIT_ACCESSES;
    }
}

/* Notes where a program starts, and returns whether the module is one. */
static bool find_mains(ws_heap_job *pass)
{
    static const char *const names[] = {"_start", "main", "__main_argc_argv", "__wasm_call_ctors"};
    const ws_module *module = pass->probe->module;
    size_t count = 0;
    for (size_t i = 0; i < WS_COUNT_OF(names) && count < WS_COUNT_OF(pass->config.mains); i++) {
        uint32_t func = ws_module_export(module, WS_FUNC, names[i]);
        if (func == WS_NONE || (!count && i == WS_COUNT_OF(names) - 1))
            continue;
        pass->config.mains[count][0] = module->funcs.items[func].body.offset;
        pass->config.mains[count++][1] = module->funcs.items[func].body.size;
    }
    return count > 0;
}

/* wasm-bindgen's glue passed address 8 for results, until it took to using the stack. By the time
 * it stopped exporting a function for that, its malloc had a second parameter. */
static bool has_return_area(const ws_module *module)
{
    uint32_t func = ws_module_export(module, WS_FUNC, "__wbindgen_malloc");
    return func != WS_NONE && ws_func_type(module, func)->params.len == 1 &&
           ws_module_export(module, WS_FUNC, "__wbindgen_add_to_stack_pointer") == WS_NONE;
}

/* The most that the heap can ever take. */
static uint64_t heap_room(const ws_heap_job *pass)
{
    const ws_limits *memory = pass->probe->module->memories.items;
    uint64_t most = (memory->has_max ? WS_MIN(memory->max, WS_PAGE) : WS_PAGE) * WS_PAGE;
    return most - WS_MIN(most, pass->survey.stack_top);
}

static bool configure(ws_heap_job *pass, ws_heap_plan *plan, ws_error *err)
{
    (void)err;
    const ws_heap_options *options = pass->probe->request->options;
    const ws_allocators *found = &pass->allocators;
    ws_heap_config *config = &pass->config;
    uint64_t quarantine = WS_GIVEN_OR(
        options->quarantine, WS_MIN(DEFAULT_QUARANTINE, heap_room(pass) / QUARANTINE_SHARE));
    uint64_t red_zone = options->red_zone.value;
    *config = (ws_heap_config){.module_tag = plan->module_tag,
                               .quarantine = (uint32_t)WS_MIN(quarantine, UINT32_MAX),
                               .null_end = pass->survey.null_end,
                               .stack_low = pass->survey.stack_low,
                               .stack_top = pass->survey.stack_top};
    /* Whether a rule matches is known only after the run. */
    if (options->halt)
        config->halts = ~options->suppressed;
    bool frees_seen = true;
    WS_EACH (entry, &found->entries)
        frees_seen &= (found->families[entry->code >> WS_ENTRY_FAMILY_SHIFT].flags &
                       WS_FAMILY_FREES_SEEN) != 0;
    for (size_t i = 0; i < WS_MAX_FAMILIES; i++) {
        config->families[i] = found->families[i];
        if (red_zone && config->families[i].red_zone && (i > 0 || !found->validates))
            config->families[i].red_zone = (uint32_t)WS_MIN(red_zone, MAX_RED_ZONE);
    }
    const char *name = found->collector ? found->collector : found->name;
    plan->allocator = ws_str_of(name ? name : "");
    plan->flags = (found->name ? WS_PLAN_WATCHED : 0u) | (frees_seen ? WS_PLAN_FREES_SEEN : 0u) |
                  (find_mains(pass) ? WS_PLAN_PROGRAM : 0u) |
                  (found->inlined ? WS_PLAN_INLINED : 0u) |
                  (found->collector ? WS_PLAN_COLLECTED : 0u);
    const uint32_t scanned = WS_PLAN_WATCHED | WS_PLAN_FREES_SEEN | WS_PLAN_PROGRAM;
    bool leaks = pass->check && plan->leaks == WS_LEAKS_LOST && (plan->flags & scanned) == scanned;
    config->mode = (pass->check ? WS_MODE_CHECK : 0u) | (leaks ? WS_MODE_LEAKS : 0u) |
                   (pass->probe->request->host == WS_HOST_JS ? WS_MODE_SHARED : 0u) |
                   (pass->probe->module->memories.items[0].shared ? WS_MODE_THREADS : 0u) |
                   (pass->survey.wide ? WS_MODE_WIDE : 0u) |
                   (has_return_area(pass->probe->module) ? WS_MODE_RETURN_AREA : 0u) |
                   (heap_room(pass) / QUARANTINE_SHARE < DEFAULT_QUARANTINE ? WS_MODE_TIGHT : 0u);
    return true;
}

static bool link_runtime(ws_heap_job *pass, ws_error *err)
{
    ws_probe *probe = pass->probe;
    bool shared = probe->request->host == WS_HOST_JS;
    pass->base_global = shared ? ws_probe_share(probe, WS_INSTANCE_BYTES / WS_PAGE) : WS_NONE;
    if (!ws_link(&pass->runtime, probe, "heap", ws_heap_resolve, pass, err))
        return false;
    if (pass->check) {
        assert(probe->reserved <= WS_SHADOW);
        probe->reserved = WS_SHADOW;
        ws_probe_reserve(probe, WS_SHADOW_BYTES);
    }
    pass->base = shared ? 0 : ws_probe_reserve(probe, WS_INSTANCE_BYTES);
    pass->top = ws_add_global(probe->rw, WS_I32, 0);
    ws_offer_stack(probe, pass->top, true);
    pass->check_stack = ws_linked_func(&pass->runtime, "check_stack");
    pass->heap_grew = ws_linked_func(&pass->runtime, "heap_grew");
    pass->heap_request = ws_linked_func(&pass->runtime, "heap_request");
    pass->heap_size = ws_linked_func(&pass->runtime, "heap_size");
    pass->heap_header = ws_linked_func(&pass->runtime, "heap_header");
    pass->heap_root = ws_linked_func(&pass->runtime, "heap_root");
    return true;
}

static bool instrument(ws_heap_job *pass, ws_heap_plan *plan, ws_error *err)
{
    ws_probe *probe = pass->probe;
    if (!ws_survey_module(&pass->survey, probe, err) ||
        !ws_as_detect(&pass->as, &pass->survey, probe->request->options, err) ||
        (!pass->as.route && !ws_find_allocators(&pass->allocators, &pass->survey, probe, err)))
        return false;
    /* A collected heap has no red zones, so checks would only cost time. */
    bool walk = !pass->check;
    pass->check &= !pass->allocators.collector && pass->as.route != WS_AS_WALK;
    if (!configure(pass, plan, err) || !link_runtime(pass, err))
        return false;
    if (pass->check) {
        mark_libc(&pass->survey);
        write_slow_paths(pass);
        wrap_wasi(pass);
        if (probe->module->memories.len > 1)
            ws_probe_warn(probe, "only the first of the module's memories was checked");
    }
    if (pass->as.route) {
        plan->flags = (plan->flags & WS_PLAN_PROGRAM) | ws_as_hook(pass, walk);
        plan->allocator = ws_str_of("AssemblyScript");
    }
    mark_stack_needs(pass);
    ws_wrap_entries(pass);
    write_start(pass);
    write_finish(pass);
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
    bool ok = probe->module->memories.len ? instrument(pass, &plan, err)
                                          : ws_rewriter_bodies(probe->rw, NULL, NULL, err);
    ws_heap_plan_write(&plan, &probe->plan);
    for (ws_heap_worker *w = pass->workers; w < pass->workers + WS_MAX_WORKERS; w++) {
        ws_operands_free(&w->values);
        WS_FREE(&w->checks);
        WS_FREE(&w->exempt);
    }
    ws_linked_free(&pass->runtime);
    ws_allocators_free(&pass->allocators);
    ws_survey_free(&pass->survey);
    free(pass);
    return ok;
}

static bool run_heap(ws_probe *probe, ws_error *err)
{
    return run(probe, false, err);
}

static bool run_check(ws_probe *probe, ws_error *err)
{
    return run(probe, true, err);
}

const ws_pass ws_heap_pass = {.name = "heap", .run = run_heap};
const ws_pass ws_check_pass = {.name = "check", .run = run_check};
