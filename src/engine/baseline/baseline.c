#include "engine/baseline/baseline.h"

#include <semaphore.h>
#include <string.h>

#include "base/map.h"
#include "engine/baseline/journal.h"
#include "engine/baseline/lent_memories.h"
#include "engine/baseline/optimiser.h"
#include "engine/compile.h"
#include "engine/guest_thread.h"
#include "engine/relay.h"
#include "os/clock.h"
#include "os/parallel.h"
#include "os/reservation.h"
#include "os/signals.h"

enum {
    /* Cranelift takes about a second of one core for each megabyte. */
    DEFAULT_LEAST_CODE = 4 << 20,
    /* With more in the journal, the leader waits for the optimised code. */
    LARGEST_JOURNAL = 256 << 20,
    /* The leader gets this share of the stack, so what fits there fits optimised code too. */
    STACK_SHARE = 4,
    EPOCHS_A_SECOND = 20,
    ASKED_THE_TIME = 1,
};

typedef enum phase {
    LEADING,   /* the leader runs, and keeps the journal */
    FOLLOWING, /* the successor runs along the journal */
    SUCCEEDED, /* the successor runs for good */
    ALONE,     /* the leader runs for good */
} phase;

/* An import of either instance that goes through us. */
typedef struct gate {
    ws_baseline *baseline;
    uint32_t func;
    const ws_wasi_func *wasi;
    bool unstable;
} gate;

struct ws_baseline {
    ws_program *program;
    const ws_module *module;
    ws_entry *entry;
    _Atomic phase phase;

    wasm_engine_t *engine;
    wasmtime_store_t *store;
    bool is_new; /* the cache lacks the baseline code */
    pthread_t attendant;
    bool attended;
    sem_t dismissal;
    ws_lent_memories memories;
    ws_engine_instance leader, *successor;
    WS_VEC(gate) gates;
    ws_relay relay;
    bool connected; /* the relay has the memory of the instance that runs */
    ws_journal journal;

    char *lock;
    ws_helper optimiser;
    bool optimiser_started;
    uint64_t compile_time, began;
    uint64_t paused_at, pause; /* the probes' clock leaves out the change of instance */

    ws_unwound unwound; /* how the successor ended */
    bool instantiated;
};

/* ---- Choosing ---- */

static bool can_be_led(const ws_module *module)
{
    WS_EACH (import, &module->imports) {
        if (!ws_str_is(import->module, WS_HOST_MODULE) &&
            !(import->kind == WS_FUNC && ws_wasi_of(module, import->index, NULL)))
            return false;
    }
    for (size_t i = module->imported[WS_MEMORY]; i < module->memories.len; i++) {
        if (!ws_can_lend(&module->memories.items[i]))
            return false;
    }
    return ws_module_export(module, WS_MEMORY, "memory") >= module->imported[WS_MEMORY];
}

bool ws_baseline_suits(const ws_engine_options *options, bool *suits, ws_error *err)
{
    const char *setting = getenv("WASMSCOPE_BASELINE");
    const ws_module *module = options->modules->module;
    uint64_t least = DEFAULT_LEAST_CODE, code = 0;
    *suits = false;
    if (!options->quick_start || (setting && strcmp(setting, "never") == 0))
        return true;
    if (setting && *setting && !ws_str_to_size(ws_str_of(setting), &least))
        return ws_fail_usage(
            err, "WASMSCOPE_BASELINE takes a size, such as 4M, or `never`; not '%s'", setting);
    WS_EACH (func, &module->funcs)
        code += func->body.size;
    /* Two instances reserve twice the address space. */
    *suits = code >= least && options->modules->layout && can_be_led(module) &&
             !ws_address_space_is_limited();
    return true;
}

static void try_engine(void)
{
    ws_wt.wasm_engine_delete(ws_wasmtime_baseline_engine(WS_BASELINE_STACK, NULL));
}

/* Beside the guest: caches the baseline code, and has the leader stop by at on_epoch. */
static void *attend(void *context)
{
    ws_baseline *b = context;
    const uint64_t second = 1000000000;
    if (b->is_new)
        ws_compile_keep_baseline(b->leader.compiled, b->module->bytes);
    while (b->phase == LEADING) {
        uint64_t due = ws_now() + second / EPOCHS_A_SECOND;
        struct timespec until = {(time_t)(due / second), (long)(due % second)};
        if (sem_clockwait(&b->dismissal, CLOCK_MONOTONIC, &until) == 0)
            break;
        ws_wt.wasmtime_engine_increment_epoch(b->engine);
    }
    return NULL;
}

ws_baseline *ws_baseline_new(ws_program *program, ws_engine_instance *successor, ws_entry *entry)
{
    ws_baseline *b = ws_alloc(1, sizeof *b);
    *b = (ws_baseline){program,
                       program->options.modules->module,
                       entry,
                       .memories = {program->store},
                       .successor = successor,
                       .lock = ws_optimiser_lock()};
    sem_init(&b->dismissal, 0, 0);
    if (b->lock && ws_survives(try_engine)) {
        wasmtime_memory_creator_t creator = ws_lent_memories_creator(&b->memories);
        /* The other half is for the host's frames between the two instances. */
        size_t stack = WS_MIN(program->options.stack_size / STACK_SHARE, WS_BASELINE_STACK / 2);
        uint64_t began = ws_now();
        b->engine = ws_wasmtime_baseline_engine(stack, &creator);
        b->leader.compiled = ws_compile_baseline(b->engine, b->module->bytes, &b->is_new);
        b->compile_time = ws_now() - began;
    }
    if (!b->leader.compiled) {
        ws_baseline_free(b);
        return NULL;
    }
    program->image = ws_compiled_image(b->leader.compiled);
    b->attended = ws_start_helper_thread(&b->attendant, attend, b);
    return b;
}

/* ---- Handing over ---- */

static void start_optimiser(ws_baseline *b)
{
    if (!b->optimiser_started)
        ws_optimiser_start(&b->optimiser, b->module->bytes, b->lock);
    b->optimiser_started = true;
}

static void succeed_if_caught_up(ws_baseline *b)
{
    if (!ws_journal_is_used_up(&b->journal))
        return;
    ws_program *program = b->program;
    /* First, so that a thread that closes the hosts in order cannot miss it. */
    program->probes[program->probe_count] = b->successor->imports.probes;
    program->probe_count++;
    ws_probe_host_succeed(b->successor->imports.probes, b->leader.imports.probes);
    b->phase = SUCCEEDED;
    b->pause = ws_now() - b->paused_at;
    ws_buf_free(&b->journal.bytes);
    ws_lent_memories_discard(&b->memories);
}

/* Waits for optimised code, and runs the successor. True if that took over, and so has ended. */
static bool hand_over(ws_baseline *b)
{
    b->paused_at = ws_now();
    start_optimiser(b);
    ws_helper_wait(&b->optimiser);
    /* If the optimiser failed, this compiles it here. */
    b->successor->compiled = ws_compile(b->program->wasmtime, b->module, &(ws_error){0});
    if (b->successor->compiled) {
        ws_guest_thread_add_code(ws_code_map_of(ws_compiled_image(b->successor->compiled)));
        b->phase = FOLLOWING;
        b->connected = false;
        succeed_if_caught_up(b);
        b->instantiated = ws_engine_instance_call(b->successor, b->entry, &b->unwound);
    }
    if (b->phase == SUCCEEDED)
        return true;
    b->phase = ALONE;
    b->connected = false;
    b->pause = ws_now() - b->paused_at;
    ws_unwound_free(&b->unwound);
    ws_buf_free(&b->journal.bytes);
    return false;
}

/* A short run has the cores to itself. On a single core, the two would only delay each other. */
static bool is_time_to_hand_over(ws_baseline *b)
{
    if (b->phase != LEADING || ws_now() - b->began < b->compile_time)
        return false;
    start_optimiser(b);
    return ws_core_count() < 2 || !ws_helper_runs(&b->optimiser);
}

static wasmtime_error_t *on_epoch(const wasmtime_context_t *store, void *context, uint64_t *next,
                                  wasmtime_update_deadline_kind_t *kind)
{
    (void)store;
    *next = 1;
    *kind = WASMTIME_UPDATE_DEADLINE_CONTINUE;
    return is_time_to_hand_over(context) && hand_over(context)
               ? ws_wt.wasmtime_error_new("succeeded")
               : NULL;
}

/* ---- The gates ---- */

static wasm_trap_t *note(ws_baseline *b, uint64_t question, uint64_t answer,
                         const ws_wasi_call *call)
{
    if (b->phase != LEADING)
        return NULL;
    ws_journal_add(&b->journal, question, answer, call);
    return b->journal.bytes.len > LARGEST_JOURNAL && hand_over(b) ? ws_wasmtime_trap("succeeded")
                                                                  : NULL;
}

static wasm_trap_t *follow(ws_baseline *b, uint64_t question, uint64_t *answer,
                           const ws_wasi_call *call)
{
    if (!ws_journal_follow(&b->journal, question, answer, call))
        return ws_wasmtime_trap("took another path");
    succeed_if_caught_up(b);
    return NULL;
}

static void find_memory(ws_wasi_call *call, wasmtime_caller_t *caller)
{
    wasmtime_extern_t memory;
    if (ws_wasmtime_caller_memory(caller, &memory))
        call->memory =
            ws_wasmtime_memory_data(ws_wt.wasmtime_caller_context(caller), &memory, &call->size);
}

static wasm_trap_t *call_for_real(const gate *g, wasmtime_caller_t *caller,
                                  wasmtime_val_raw_t *values, size_t count)
{
    ws_baseline *b = g->baseline;
    wasmtime_context_t *store = b->program->store;
    if (!b->connected) {
        ws_wasi_call call = {0};
        find_memory(&call, caller);
        const wasmtime_extern_t *lent = ws_lent_memory_at(&b->memories, call.memory);
        wasm_trap_t *trap = b->phase == FOLLOWING || b->phase == SUCCEEDED
                                ? ws_relay_connect_caller(&b->relay, caller)
                                : ws_relay_connect(&b->relay, store, lent);
        if (trap)
            return trap;
        b->connected = true;
    }
    return ws_relay_call(&b->relay, store, g->func, values, count);
}

/* These give the same each time, and nothing says how much they write. */
static bool is_constant(const ws_wasi_func *wasi)
{
    return ws_wasi_find(wasi, WS_ARG_OUT_STRINGS, 0) != WS_NONE;
}

static wasm_trap_t *call_wasi(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                              size_t count)
{
    const gate *g = context;
    ws_baseline *b = g->baseline;
    if (b->phase == SUCCEEDED || b->phase == ALONE || is_constant(g->wasi))
        return call_for_real(g, caller, values, count);
    ws_wasi_call call = {g->wasi, g->unstable};
    ws_wasi_call_take_args(&call, values);
    find_memory(&call, caller);
    uint64_t question = ws_wasi_call_question(&call), answer = 0;
    if (b->phase == LEADING) {
        wasm_trap_t *trap = call_for_real(g, caller, values, count);
        return trap ? trap : note(b, question, (uint32_t)values[0].i32, &call);
    }
    wasm_trap_t *trap = follow(b, question, &answer, &call);
    values[0].i32 = (int32_t)answer;
    return trap;
}

static wasm_trap_t *now(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                        size_t count)
{
    (void)caller, (void)count;
    ws_baseline *b = ((const gate *)context)->baseline;
    uint64_t time = ws_now() - b->pause;
    wasm_trap_t *trap = b->phase == FOLLOWING ? follow(b, ASKED_THE_TIME, &time, NULL)
                                              : note(b, ASKED_THE_TIME, time, NULL);
    values[0].f64 = (double)time;
    return trap;
}

static wasm_trap_t *drain(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                          size_t count)
{
    (void)caller, (void)count;
    ws_baseline *b = ((const gate *)context)->baseline;
    bool journaled = b->phase == LEADING || b->phase == FOLLOWING;
    ws_probe_host *probes =
        b->phase == FOLLOWING ? b->successor->imports.probes : ws_baseline_imports(b)->probes;
    uint32_t address = (uint32_t)values[0].i32;
    ws_bytes bytes = journaled ? ws_probe_host_pending(probes, address) : (ws_bytes){0};
    uint64_t question = ws_hash(bytes.data, bytes.len, address), answer = 0;
    if (!ws_probe_host_drain(probes, address))
        return ws_wasmtime_trap("a probe's buffer lies outside the probe memory");
    return b->phase == FOLLOWING ? follow(b, question, &answer, NULL)
                                 : note(b, question, answer, NULL);
}

static void put_gates(ws_baseline *b, ws_imports *imports)
{
    WS_EACH (g, &b->gates) {
        uint32_t index = b->module->funcs.items[g->func].import;
        ws_str name = b->module->imports.items[index].name;
        wasmtime_func_unchecked_callback_t callback =
            g->wasi                    ? (g->wasi->id == WS_WASI_PROC_EXIT ? NULL : call_wasi)
            : ws_str_is(name, "now")   ? now
            : ws_str_is(name, "drain") ? drain
                                       : NULL;
        const ws_type_def *type = ws_func_type(b->module, g->func);
        if (callback)
            imports->items.items[index] =
                ws_wasmtime_func(imports->store, type->params, type->results, callback, g);
    }
}

/* ---- The run ---- */

bool ws_baseline_connect(ws_baseline *baseline, ws_error *err)
{
    ws_baseline *b = baseline;
    ws_program *program = b->program;
    b->store = ws_wt.wasmtime_store_new(b->engine, NULL, NULL);
    wasmtime_context_t *store = ws_wt.wasmtime_store_context(b->store);
    ws_wt.wasmtime_store_epoch_deadline_callback(b->store, on_epoch, b, NULL);
    ws_wt.wasmtime_context_set_epoch_deadline(store, 1);
    bool ok = ws_engine_instance_connect(&b->leader, program, b->engine, store, false, err);
    if (b->leader.imports.probes)
        program->probes[program->probe_count++] = b->leader.imports.probes;
    if (!ok || !ws_relay_init(&b->relay, program->wasmtime, b->module,
                              b->successor->imports.items.items, err))
        return false;
    for (uint32_t func = 0; func < b->module->imported[WS_FUNC]; func++) {
        gate g = {b, func};
        g.wasi = ws_wasi_of(b->module, func, &g.unstable);
        WS_PUSH(&b->gates, g);
    }
    put_gates(b, &b->leader.imports);
    put_gates(b, &b->successor->imports);
    return true;
}

static bool ran_out_of_stack(const ws_unwound *unwound)
{
    if (!unwound->trap)
        return false;
    ws_buf cause = {0};
    ws_unwound_cause(unwound, &cause);
    bool overflow = strcmp(ws_buf_text(&cause), "call stack exhausted") == 0;
    ws_buf_free(&cause);
    return overflow;
}

bool ws_baseline_call(ws_baseline *baseline, ws_unwound *unwound)
{
    ws_baseline *b = baseline;
    b->began = ws_now();
    bool instantiated = ws_engine_instance_call(&b->leader, b->entry, unwound);
    /* How deep a program can go is for optimised code to say. */
    if (b->phase == LEADING && ran_out_of_stack(unwound))
        hand_over(b);
    if (b->phase != SUCCEEDED) {
        b->phase = ALONE;
        return instantiated;
    }
    ws_unwound_free(unwound);
    *unwound = b->unwound;
    return b->instantiated;
}

const ws_imports *ws_baseline_imports(const ws_baseline *baseline)
{
    return baseline->phase == SUCCEEDED ? &baseline->successor->imports : &baseline->leader.imports;
}

uint32_t ws_baseline_leave_optimiser(ws_baseline *baseline)
{
    start_optimiser(baseline);
    return ws_helper_release(&baseline->optimiser);
}

void ws_baseline_free(ws_baseline *baseline)
{
    ws_baseline *b = baseline;
    if (!b)
        return;
    ws_helper_stop(&b->optimiser);
    sem_post(&b->dismissal);
    if (b->attended)
        pthread_join(b->attendant, NULL);
    sem_destroy(&b->dismissal);
    if (b->phase != SUCCEEDED)
        ws_probe_host_free(b->successor->imports.probes);
    ws_relay_free(&b->relay);
    ws_engine_instance_free(&b->leader);
    if (b->store)
        ws_wt.wasmtime_store_delete(b->store);
    if (b->engine)
        ws_wt.wasm_engine_delete(b->engine);
    ws_lent_memories_free(&b->memories);
    ws_buf_free(&b->journal.bytes);
    WS_FREE(&b->gates);
    free(b->lock);
    free(b);
}
