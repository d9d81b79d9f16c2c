/* Writes records. Where calls are dense, each function has the code for its own. Otherwise a probe
 * is only a call, of one of a few writers for each type. */
#include <stddef.h>

#include "probes/calls/tracer.h"
#include "probes/kit/stacks.h"
#include "probes/kit/stream.h"
#include "probes/wasi_layer.h"

/* A record being written. */
typedef struct record {
    const ws_calls_tracer *t;
    ws_emitter *e;
    uint32_t at;   /* a local: its address */
    uint32_t size; /* so far */
} record;

static void get_global(ws_emitter *e, uint32_t global)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, global);
}

static void set_global(ws_emitter *e, uint32_t global)
{
    ws_emit_index(e, WS_OP_GLOBAL_SET, global);
}

static void load_cursor(const ws_calls_tracer *t, ws_emitter *e)
{
    ws_emit_i32(e, 0);
    ws_emit_mem(e, WS_OP_I32_LOAD, t->probe->memory, t->entry + offsetof(ws_region, end));
}

static void drain(const ws_calls_tracer *t, ws_emitter *e)
{
    ws_emit_i32(e, t->entry);
    ws_emit_call(e, ws_probe_service(t->probe, WS_SERVICE_DRAIN));
}

/* Also pushes whether the buffer is full. */
static record find_record(const ws_calls_tracer *t, ws_emitter *e)
{
    record r = {t, e, ws_emit_local(e, WS_I32)};
    load_cursor(t, e);
    ws_emit_tee(e, r.at);
    ws_emit_op_i32(e, WS_OP_I32_GE_U, t->buffer + WS_CALLS_BUFFER);
    return r;
}

static record begin_record(const ws_calls_tracer *t, ws_emitter *e)
{
    record r = find_record(t, e);
    ws_emit_unlikely(e);
    drain(t, e);
    load_cursor(t, e);
    ws_emit_set(e, r.at);
    ws_emit(e, WS_OP_END);
    return r;
}

/* Takes the record's address and a value off the stack. */
static void store(record *r, ws_op op)
{
    ws_emit_mem(r->e, op, r->t->probe->memory, r->size);
    r->size += ws_ops[op].bytes;
}

static void put_constant(record *r, ws_op op, uint32_t value)
{
    ws_emit_get(r->e, r->at);
    ws_emit_i32(r->e, value);
    store(r, op);
}

static void put_local(record *r, ws_type type, uint32_t local)
{
    ws_emit_get(r->e, r->at);
    ws_emit_get(r->e, local);
    if (ws_type_is_ref(type))
        ws_emit(r->e, WS_OP_REF_IS_NULL);
    store(r, type == WS_I32    ? WS_OP_I32_STORE
             : type == WS_I64  ? WS_OP_I64_STORE
             : type == WS_F32  ? WS_OP_F32_STORE
             : type == WS_F64  ? WS_OP_F64_STORE
             : type == WS_V128 ? WS_OP_V128_STORE
                               : WS_OP_I32_STORE8);
}

static uint32_t payload_size(const ws_calls_tracer *t, ws_types values)
{
    return ws_calls_time_size(&t->plan) + ws_calls_values_size(values);
}

static void put_time(record *r)
{
    ws_emit_get(r->e, r->at);
    ws_emit_call(r->e, ws_probe_service(r->t->probe, WS_SERVICE_NOW));
    store(r, WS_OP_F64_STORE);
}

static void publish(const record *r, uint32_t entry)
{
    ws_emit_i32(r->e, entry);
    ws_emit_get(r->e, r->at);
    ws_emit_op_i32(r->e, WS_OP_I32_ADD, r->size);
    ws_emit_publish(r->e, r->t->probe);
}

/* Ends an entry or a return with its time and the locals from `first` on. */
static void end_record(record *r, ws_types values, uint32_t first)
{
    if (ws_calls_time_size(&r->t->plan))
        put_time(r);
    for (uint32_t i = 0; i < values.len; i++)
        put_local(r, values.items[i], first + i);
    publish(r, r->t->entry);
}

static uint32_t declare(const ws_calls_tracer *t, const char *name, ws_types params, bool one_more,
                        ws_types results)
{
    ws_u32_vec all = {0};
    for (size_t i = 0; i < params.len; i++)
        WS_PUSH(&all, params.items[i]);
    if (one_more)
        WS_PUSH(&all, WS_I32);
    uint32_t type = ws_add_type(t->probe->rw, (ws_types){all.items, all.len}, results);
    WS_FREE(&all);
    return ws_add_func(t->probe->rw, type, name);
}

void ws_calls_emit_too_deep(const ws_calls_tracer *t, ws_emitter *e)
{
    get_global(e, t->depth);
    get_global(e, t->floor);
    ws_emit(e, WS_OP_I32_SUB);
    ws_emit_op_i32(e, WS_OP_I32_GE_S, t->limits.depth);
}

/* Moves the `site` global into a new local. */
static uint32_t take_site(const ws_calls_tracer *t, ws_emitter *e)
{
    uint32_t site = ws_emit_local(e, WS_I32);
    get_global(e, t->site);
    ws_emit_set(e, site);
    ws_emit_i32(e, 0);
    set_global(e, t->site);
    return site;
}

/* Leaves the call's level on the stack. */
static void put_entry(record *r, ws_types params, uint32_t site)
{
    put_local(r, WS_I32, site);
    end_record(r, params, 0);
    get_global(r->e, r->t->depth);
    get_global(r->e, r->t->depth);
    ws_emit_op_i32(r->e, WS_OP_I32_ADD, 1);
    set_global(r->e, r->t->depth);
}

static void arrive_if_from_host(const ws_calls_tracer *t, ws_emitter *e)
{
    get_global(e, t->site);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_unlikely(e);
    ws_emit_call(e, t->arrive);
    ws_emit(e, WS_OP_END);
}

static uint32_t add_enter(const ws_calls_tracer *t, ws_types params, bool open)
{
    uint32_t func = declare(t, "wasmscope.enter", params, open, WS_TYPES(WS_I32));
    ws_emitter *e = ws_begin_func(t->probe->rw, func);
    if (open)
        arrive_if_from_host(t, e);
    uint32_t site = take_site(t, e);
    if (t->limits.depth) {
        ws_emit_i32(e, WS_CALLS_SKIPPED);
        ws_calls_emit_too_deep(t, e);
        ws_emit_index(e, WS_OP_BR_IF, 0);
        ws_emit(e, WS_OP_DROP);
    }
    record r = begin_record(t, e);
    if (open)
        put_local(&r, WS_I32, (uint32_t)params.len);
    put_entry(&r, params, site);
    ws_end_func(e);
    return func;
}

/* Opens a block that runs if the call with that level was recorded. */
static void if_recorded(const ws_calls_tracer *t, ws_emitter *e, uint32_t level)
{
    bool may_skip = t->limits.depth || t->plan.goroutines;
    if (may_skip) {
        ws_emit_get(e, level);
        ws_emit_op_i32(e, WS_OP_I32_NE, WS_CALLS_SKIPPED);
    }
    ws_emit_block(e, may_skip ? WS_OP_IF : WS_OP_BLOCK, WS_BLOCK_VOID);
}

/* Pushes whether calls inside the one at `level` never ended. */
static void emit_out_of_step(const ws_calls_tracer *t, ws_emitter *e, uint32_t level)
{
    get_global(e, t->depth);
    ws_emit_get(e, level);
    ws_emit_op_i32(e, WS_OP_I32_ADD, 1);
    ws_emit(e, WS_OP_I32_NE);
}

/* The locals of a call that returns. */
typedef struct returning {
    ws_types results;
    uint32_t first, level; /* the results are in a row */
} returning;

static void put_return(record r, returning call, bool in_step)
{
    uint32_t size = payload_size(r.t, call.results);
    if (in_step && size < WS_CALLS_SHORT_SIZES) {
        put_constant(&r, WS_OP_I32_STORE8, size << WS_CALLS_FORM_BITS | WS_CALLS_RETURN);
    } else {
        put_constant(&r, WS_OP_I32_STORE8, WS_NOTE_RETURN << WS_CALLS_FORM_BITS | WS_CALLS_NOTE);
        put_local(&r, WS_I32, call.level);
        put_constant(&r, WS_OP_I32_STORE, size);
    }
    end_record(&r, call.results, call.first);
    ws_emit_get(r.e, call.level);
    set_global(r.e, r.t->depth);
}

static void get_results(ws_emitter *e, returning call)
{
    for (uint32_t i = 0; i < call.results.len; i++)
        ws_emit_get(e, call.first + i);
}

static void set_results(ws_emitter *e, returning call)
{
    for (uint32_t i = (uint32_t)call.results.len; i-- > 0;)
        ws_emit_set(e, call.first + i);
}

static uint32_t add_leave(const ws_calls_tracer *t, ws_types results)
{
    uint32_t func = declare(t, "wasmscope.leave", results, true, results);
    ws_emitter *e = ws_begin_func(t->probe->rw, func);
    returning call = {results, 0, (uint32_t)results.len};
    if_recorded(t, e, call.level);
    record r = begin_record(t, e);
    emit_out_of_step(t, e, call.level);
    ws_emit_unlikely(e);
    put_return(r, call, false);
    ws_emit(e, WS_OP_ELSE);
    put_return(r, call, true);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
    get_results(e, call);
    ws_end_func(e);
    return func;
}

static ws_calls_writers *writers_of(const ws_calls_tracer *t, uint32_t func)
{
    return &t->writers[t->probe->module->funcs.items[func].type];
}

void ws_calls_emit_enter(const ws_calls_tracer *t, ws_emitter *e, uint32_t func)
{
    ws_types params = ws_func_type(t->probe->module, func)->params;
    bool open = ws_calls_is_open(t, func);
    uint32_t word = func << WS_CALLS_FORM_BITS | WS_CALLS_ENTER;
    if (!t->in_place) {
        ws_emit_first_locals(e, params.len);
        if (open)
            ws_emit_i32(e, word);
        ws_emit_call(e, open ? writers_of(t, func)->enter : writers_of(t, func)->direct);
        return;
    }
    if (open)
        arrive_if_from_host(t, e);
    uint32_t site = take_site(t, e);
    if (t->plan.times_apart)
        ws_emit_call(e, t->tick);
    record r = begin_record(t, e);
    if (open)
        put_constant(&r, WS_OP_I32_STORE, word);
    put_entry(&r, params, site);
}

void ws_calls_emit_return(const ws_calls_tracer *t, ws_emitter *e, uint32_t func, uint32_t level)
{
    if (!t->in_place) {
        ws_emit_get(e, level);
        ws_emit_call(e, writers_of(t, func)->leave);
        return;
    }
    returning call = {ws_func_type(t->probe->module, func)->results, .level = level};
    for (uint32_t i = 0; i < call.results.len; i++)
        call.first = ws_emit_local(e, call.results.items[i]) - i;
    set_results(e, call);
    if (t->plan.times_apart)
        ws_emit_call(e, t->tick);
    record r = find_record(t, e);
    emit_out_of_step(t, e, level);
    ws_emit(e, WS_OP_I32_OR);
    /* The results pass through the writer, so that nothing lives across its call. */
    ws_emit_unlikely(e);
    get_results(e, call);
    ws_emit_get(e, level);
    ws_emit_call(e, writers_of(t, func)->leave);
    set_results(e, call);
    ws_emit(e, WS_OP_ELSE);
    put_return(r, call, true);
    ws_emit(e, WS_OP_END);
    get_results(e, call);
}

static ws_emitter *begin_procedure(const ws_calls_tracer *t, const char *name, ws_types params,
                                   uint32_t *func)
{
    *func = declare(t, name, params, false, WS_NO_TYPES);
    return ws_begin_func(t->probe->rw, *func);
}

static void add_note(ws_calls_tracer *t)
{
    ws_emitter *e = begin_procedure(t, "wasmscope.note", WS_TYPES(WS_I32, WS_I32), &t->note);
    record r = begin_record(t, e);
    ws_emit_get(e, r.at);
    ws_emit_get(e, 1);
    ws_emit_op_i32(e, WS_OP_I32_SHL, WS_CALLS_FORM_BITS);
    ws_emit_op_i32(e, WS_OP_I32_OR, WS_CALLS_NOTE);
    store(&r, WS_OP_I32_STORE8);
    put_local(&r, WS_I32, 0);
    put_constant(&r, WS_OP_I32_STORE, t->plan.timed ? sizeof(double) : 0);
    if (t->plan.timed)
        put_time(&r);
    publish(&r, t->entry);
    ws_end_func(e);
}

static void push_f64(ws_emitter *e, uint64_t bits)
{
    ws_emit_insn(e, &(ws_insn){.op = WS_OP_F64_CONST, .value = bits}, NULL);
}

static void load_times_field(const ws_calls_tracer *t, ws_emitter *e, ws_op op, size_t field)
{
    ws_emit_i32(e, 0);
    ws_emit_mem(e, op, t->probe->memory, t->times_entry + field);
}

/* Also pushes whether either buffer is full. */
static record find_step(const ws_calls_tracer *t, ws_emitter *e)
{
    record step = {t, e, ws_emit_local(e, WS_I32)};
    load_times_field(t, e, WS_OP_I32_LOAD, offsetof(ws_region, end));
    ws_emit_tee(e, step.at);
    ws_emit_op_i32(e, WS_OP_I32_GE_U, t->times + WS_CALLS_BUFFER);
    load_cursor(t, e);
    ws_emit_op_i32(e, WS_OP_I32_GE_U, t->buffer + WS_CALLS_BUFFER);
    ws_emit(e, WS_OP_I32_OR);
    return step;
}

/* The unusual case of a tick: makes room, notes the whole time, and adds a step of 0. */
static uint32_t add_set_clock(const ws_calls_tracer *t)
{
    uint32_t func;
    ws_emitter *e = begin_procedure(t, "wasmscope.set_clock", WS_NO_TYPES, &func);
    record step = find_step(t, e);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_i32(e, t->times_entry);
    ws_emit_call(e, ws_probe_service(t->probe, WS_SERVICE_DRAIN));
    drain(t, e);
    ws_emit_i32(e, t->times);
    ws_emit_set(e, step.at);
    ws_emit(e, WS_OP_END);
    put_constant(&step, WS_OP_I32_STORE16, 0);
    publish(&step, t->times_entry);

    ws_emit_call(e, ws_probe_service(t->probe, WS_SERVICE_NOW));
    set_global(e, t->clock);
    record r = begin_record(t, e);
    put_constant(&r, WS_OP_I32_STORE8, WS_NOTE_CLOCK << WS_CALLS_FORM_BITS | WS_CALLS_NOTE);
    put_constant(&r, WS_OP_I32_STORE, 0);
    put_constant(&r, WS_OP_I32_STORE, sizeof(double) + sizeof(uint64_t));
    ws_emit_get(e, r.at);
    get_global(e, t->clock);
    store(&r, WS_OP_F64_STORE);
    ws_emit_get(e, r.at);
    load_times_field(t, e, WS_OP_I64_LOAD, offsetof(ws_region, position));
    ws_emit_get(e, step.at);
    ws_emit_op_i32(e, WS_OP_I32_SUB, t->times);
    ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit(e, WS_OP_I64_ADD);
    store(&r, WS_OP_I64_STORE);
    publish(&r, t->entry);
    ws_end_func(e);
    return func;
}

/* To add 2^52 rounds a step to whole nanoseconds, and leaves those in the low bits. */
static void add_tick(ws_calls_tracer *t)
{
    const uint64_t two_to_52 = UINT64_C(0x433) << 52;
    t->clock = ws_add_global(t->probe->rw, WS_F64, 0);
    uint32_t set_clock = add_set_clock(t);
    ws_emitter *e = begin_procedure(t, "wasmscope.tick", WS_NO_TYPES, &t->tick);
    uint32_t shifted = ws_emit_local(e, WS_F64), bits = ws_emit_local(e, WS_I64);
    ws_emit_call(e, ws_probe_service(t->probe, WS_SERVICE_NOW));
    get_global(e, t->clock);
    ws_emit(e, WS_OP_F64_SUB);
    push_f64(e, two_to_52);
    ws_emit(e, WS_OP_F64_ADD);
    ws_emit_tee(e, shifted);
    ws_emit(e, WS_OP_I64_REINTERPRET_F64);
    ws_emit_i64(e, two_to_52);
    ws_emit(e, WS_OP_I64_SUB);
    ws_emit_tee(e, bits);
    ws_emit_i64(e, UINT16_MAX);
    ws_emit(e, WS_OP_I64_GT_U);
    record step = find_step(t, e);
    ws_emit(e, WS_OP_I32_OR);
    ws_emit_unlikely(e);
    ws_emit_call(e, set_clock);
    ws_emit(e, WS_OP_RETURN);
    ws_emit(e, WS_OP_END);

    get_global(e, t->clock);
    ws_emit_get(e, shifted);
    push_f64(e, two_to_52);
    ws_emit(e, WS_OP_F64_SUB);
    ws_emit(e, WS_OP_F64_ADD);
    set_global(e, t->clock);
    ws_emit_get(e, step.at);
    ws_emit_get(e, bits);
    store(&step, WS_OP_I64_STORE16);
    publish(&step, t->times_entry);
    ws_end_func(e);
}

static void add_unwind(ws_calls_tracer *t)
{
    ws_emitter *e = begin_procedure(t, "wasmscope.unwind", WS_TYPES(WS_I32, WS_I32), &t->unwind);
    if_recorded(t, e, 0);
    ws_emit_get(e, 0);
    ws_emit_get(e, 1);
    ws_emit_call(e, t->note);
    ws_emit_get(e, 0);
    set_global(e, t->depth);
    ws_emit(e, WS_OP_END);
    ws_end_func(e);
}

static void emit_in_import(const ws_calls_tracer *t, ws_emitter *e)
{
    get_global(e, t->depth);
    get_global(e, t->away);
    ws_emit(e, WS_OP_I32_EQ);
}

static void add_arrive(ws_calls_tracer *t)
{
    ws_emitter *e = begin_procedure(t, "wasmscope.arrive", WS_NO_TYPES, &t->arrive);
    emit_in_import(t, e);
    ws_emit_index(e, WS_OP_BR_IF, 0);
    get_global(e, t->depth);
    ws_emit_i32(e, WS_NOTE_ARRIVAL);
    ws_emit_call(e, t->note);
    get_global(e, t->depth);
    set_global(e, t->floor);
    if (t->plan.times_apart) { /* the trap may have come between a tick and its record */
        push_f64(e, 0);
        set_global(e, t->clock);
    }
    ws_end_func(e);
}

static void add_flush(ws_calls_tracer *t)
{
    ws_emitter *e = begin_procedure(t, "wasmscope.flush", WS_NO_TYPES, &t->flush);
    load_cursor(t, e);
    ws_emit_op_i32(e, WS_OP_I32_EQ, t->buffer);
    ws_emit_index(e, WS_OP_BR_IF, 0);
    drain(t, e);
    ws_end_func(e);
}

static void add_finish(const ws_calls_tracer *t)
{
    uint32_t func;
    ws_emitter *e = begin_procedure(t, "wasmscope.end_calls", WS_TYPES(WS_I32), &func);
    ws_emit_get(e, 0);
    emit_in_import(t, e);
    ws_emit_op_i32(e, WS_OP_I32_MUL, WS_END_IN_IMPORT);
    ws_emit(e, WS_OP_I32_OR);
    ws_emit_i32(e, WS_NOTE_END);
    ws_emit_call(e, t->note);
    ws_end_func(e);
    ws_probe_on_finish(t->probe, func);
}

/* A stack's word is 4 times its depth, plus 2, plus 1 if a trap has left that depth too high. */
static void add_stack_export(const ws_calls_tracer *t)
{
    ws_emitter *e = ws_begin_stack_export(t->probe);
    if (!e)
        return;
    get_global(e, t->depth);
    ws_emit_op_i32(e, WS_OP_I32_SHL, 2);
    ws_emit_op_i32(e, WS_OP_I32_OR, 3);
    emit_in_import(t, e);
    ws_emit(e, WS_OP_I32_SUB);
    ws_emit_get(e, WS_STACK_WORD);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_index(e, WS_OP_BR_IF, 0);

    ws_emit_call(e, t->arrive);
    ws_emit_get(e, WS_STACK_NUMBER);
    ws_emit_i32(e, WS_NOTE_SWITCH);
    ws_emit_call(e, t->note);
    ws_emit_get(e, WS_STACK_WORD);
    ws_emit_op_i32(e, WS_OP_I32_SHR_U, 2);
    set_global(e, t->depth);
    get_global(e, t->depth);
    ws_emit_get(e, WS_STACK_WORD);
    ws_emit_op_i32(e, WS_OP_I32_AND, 1);
    ws_emit(e, WS_OP_I32_SUB);
    set_global(e, t->away);
    ws_end_func(e);
}

void ws_calls_add_writers(ws_calls_tracer *t)
{
    const ws_module *module = t->probe->module;
    if (t->plan.times_apart)
        add_tick(t);
    add_note(t);
    add_unwind(t);
    add_arrive(t);
    add_flush(t);
    add_finish(t);
    add_stack_export(t);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        if (!t->plan.traced[func])
            continue;
        const ws_type_def *type = ws_func_type(module, func);
        ws_calls_writers *writers = writers_of(t, func);
        bool open = ws_calls_is_open(t, func);
        uint32_t *enter = open ? &writers->enter : &writers->direct;
        if (!*enter && !t->in_place)
            *enter = add_enter(t, type->params, open);
        if (!writers->leave)
            writers->leave = add_leave(t, type->results);
    }
}
