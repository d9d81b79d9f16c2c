#include "engine/engine.h"

#include <unistd.h>

#include "engine/baseline/baseline.h"
#include "engine/guest_thread.h"
#include "engine/program.h"

struct ws_engine {
    const ws_program_kind *kind;
    ws_program *program;
    ws_outcome outcome;
    bool never_started; /* then `failure` says why */
    ws_error failure;
};

ws_engine *ws_engine_new(const ws_engine_options *options, ws_error *err)
{
    ws_engine *engine = ws_alloc(1, sizeof *engine);
    engine->kind = options->component ? &ws_component_program : &ws_module_program;
    engine->program = ws_alloc(1, engine->kind->size);
    engine->program->options = *options;
    if (engine->kind->prepare(engine->program, err))
        return engine;
    ws_engine_free(engine);
    return NULL;
}

uint32_t ws_engine_optimise_later(ws_engine *engine)
{
    ws_baseline *baseline = engine->program->baseline;
    return baseline && engine->outcome.end != WS_END_SIGNAL ? ws_baseline_leave_optimiser(baseline)
                                                            : 0;
}

bool ws_engine_free(ws_engine *engine)
{
    if (!engine || engine->outcome.end == WS_END_SIGNAL)
        return !engine;
    ws_program *program = engine->program;
    for (size_t i = 0; i < program->probe_count; i++)
        ws_probe_host_free(program->probes[i]);
    free((void *)program->probes);
    ws_spool_free(program->spool);
    engine->kind->release(program);
    if (program->wasmtime) {
        ws_wt.wasmtime_store_delete(program->owned_store);
        ws_wt.wasm_engine_delete(program->wasmtime);
    }
    free(program);
    ws_buf_free(&engine->outcome.results);
    free(engine);
    return true;
}

/* No other call can be made while the store holds one. */
static bool drop_exception(wasmtime_context_t *store)
{
    wasmtime_exnref_t exception;
    if (!ws_wt.wasmtime_context_take_exception(store, &exception))
        return false;
    ws_wt.wasmtime_exnref_unroot(&exception);
    return true;
}

static void record_trap(ws_engine *engine, ws_unwound *unwound, bool instantiated)
{
    ws_program *program = engine->program;
    ws_buf cause = {0};
    ws_u32_vec stack = {0};
    ws_unwound_cause(unwound, &cause);
    bool whole = ws_unwound_stack(unwound, &stack);
    bool thrown = drop_exception(program->store);
    engine->never_started = !instantiated && unwound->error && !stack.len && !thrown;
    if (engine->never_started) {
        ws_wasmtime_fail(unwound->error, &engine->failure);
        ws_fail_in(&engine->failure, "the engine cannot instantiate it");
        unwound->error = NULL;
    } else {
        engine->kind->record_trap(program, ws_buf_text(&cause), &stack);
    }
    if (!whole)
        ws_writer_warn(program->writer, "the trap's stack is cut after its innermost %zu frames",
                       stack.len);
    WS_FREE(&stack);
    ws_buf_free(&cause);
}

static ws_ending conclude(ws_engine *engine, ws_unwound *unwound, bool instantiated)
{
    ws_program *program = engine->program;
    int status;
    if (!ws_unwound_is_set(unwound)) {
        engine->kind->returned(program, &engine->outcome);
        return WS_ENDING_RETURN;
    }
    if (engine->kind->exited(program, unwound, &status)) {
        engine->outcome.status = status;
        return WS_ENDING_EXIT;
    }
    bool halted = false;
    for (size_t i = 0; i < program->probe_count; i++)
        halted |= ws_probe_host_halted(program->probes[i]);
    engine->outcome.end = halted ? WS_END_HALT : WS_END_TRAP;
    if (!halted)
        record_trap(engine, unwound, instantiated);
    return WS_ENDING_TRAP;
}

static void run_guest(void *context)
{
    ws_engine *engine = context;
    ws_program *program = engine->program;
    const ws_engine_hooks *hooks = &program->options.hooks;
    ws_unwound unwound = {0};
    if (hooks->enter)
        hooks->enter(hooks->context);
    bool instantiated = engine->kind->call(program, &unwound);
    ws_guest_thread_commit();
    if (hooks->leave)
        hooks->leave(hooks->context);
    ws_ending ending = conclude(engine, &unwound, instantiated);
    ws_unwound_free(&unwound);
    for (size_t i = 0; i < program->probe_count; i++)
        ws_probe_host_finish(program->probes[i], ending);
}

static void from_outside(const ws_program *program, void (*act)(ws_probe_host *host))
{
    for (size_t i = 0; i < program->probe_count; i++) {
        if (ws_probe_host_is_open_to_threads(program->probes[i]))
            act(program->probes[i]);
    }
}

static void save(void *context)
{
    from_outside(((const ws_engine *)context)->program, ws_probe_host_save);
}

static void end_run(void *context, int signal)
{
    ws_engine *engine = context;
    const ws_engine_hooks *hooks = &engine->program->options.hooks;
    if (signal) {
        engine->outcome = (ws_outcome){WS_END_SIGNAL, signal};
        from_outside(engine->program, ws_probe_host_close);
    }
    if (hooks->finish)
        hooks->finish(hooks->context);
}

const ws_outcome *ws_engine_run(ws_engine *engine, ws_writer *writer, ws_error *err)
{
    ws_program *program = engine->program;
    const ws_engine_options *options = &program->options;
    const ws_engine_hooks *hooks = &options->hooks;
    bool instrumented = false;
    for (size_t i = 0; i < options->module_count; i++)
        instrumented |= options->modules[i].layout != NULL;
    program->writer = writer;
    program->spool = instrumented ? ws_spool_new(writer, hooks->stream, hooks->context) : NULL;
    program->origin = options->origin ? *options->origin : (ws_origin){(uint32_t)getpid()};
    program->origin.module = ws_main_module(options)->id;
    size_t stack = options->stack_size + (program->baseline ? WS_BASELINE_STACK : 0);
    ws_guest_job job = {engine, run_guest, save, end_run, stack, ws_code_map_of(program->image)};
    if (!engine->kind->connect(program, err) ||
        (hooks->compiled &&
         !hooks->compiled(hooks->context, program->image, writer, program->origin, err)) ||
        !ws_guest_thread_run(&job, err))
        return NULL;
    if (!engine->never_started)
        return &engine->outcome;
    *err = engine->failure;
    return NULL;
}
