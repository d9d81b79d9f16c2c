#include "probes/deterministic.h"

#include "probes/fixed_world.h"
#include "probes/wasi_layer.h"

enum { LAST_CLOCK = 3, WASI_EINVAL = 28, EVENT_SIZE = 32 };

typedef struct fixer {
    ws_probe *probe;
    uint32_t memory;
    ws_fixed_world world;
    /* The wrapper being written. */
    ws_emitter *e;
    const ws_wasi_func *wasi;
    bool unstable;
} fixer;

static void emit_load(const fixer *f, ws_op op, uint32_t pointer, uint32_t offset)
{
    ws_emit_wasi_address(f->e, f->probe->module, pointer);
    ws_emit_mem(f->e, op, f->memory, offset);
}

static void emit_store(const fixer *f, ws_op op, uint32_t pointer, uint32_t offset, uint32_t value)
{
    ws_emit_wasi_address(f->e, f->probe->module, pointer);
    ws_emit_get(f->e, value);
    ws_emit_mem(f->e, op, f->memory, offset);
}

/* A bad pointer is the engine's to answer. */
static void emit_unless_fits(const fixer *f, uint32_t inner, uint32_t pointer, uint32_t count,
                             uint32_t size)
{
    ws_emit_wasi_fits(f->e, f->probe->module, pointer, count, size);
    ws_emit(f->e, WS_OP_I32_EQZ);
    ws_emit_block(f->e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_forward(f->e, f->probe, inner);
    ws_emit(f->e, WS_OP_RETURN);
    ws_emit(f->e, WS_OP_END);
}

/* Replaces a clock's id with its time. */
static void emit_time(const fixer *f)
{
    ws_emit(f->e, WS_OP_I32_EQZ);
    ws_emit(f->e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_op_i64(f->e, WS_OP_I64_MUL, WS_FIXED_REALTIME);
    ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->world.elapsed);
    ws_emit(f->e, WS_OP_I64_ADD);
}

static void emit_clock(const fixer *f, uint32_t inner)
{
    ws_emitter *e = f->e;
    uint32_t out = ws_wasi_find(f->wasi, WS_ARG_OUT_U64, 0);
    emit_unless_fits(f, inner, out, WS_NONE, sizeof(uint64_t));
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_GT_U, LAST_CLOCK);
    ws_emit_block(e, WS_OP_IF, WS_I32);
    ws_emit_i32(e, WASI_EINVAL);
    ws_emit(e, WS_OP_ELSE);
    ws_emit_wasi_address(e, f->probe->module, out);
    if (f->wasi->id == WS_WASI_CLOCK_RES_GET) {
        ws_emit_i64(e, WS_FIXED_TICK);
    } else {
        ws_emit_advance(e, f->world.elapsed, WS_FIXED_TICK);
        ws_emit_get(e, 0);
        emit_time(f);
    }
    ws_emit_mem(e, WS_OP_I64_STORE, f->memory, 0);
    ws_emit_i32(e, 0);
    ws_emit(e, WS_OP_END);
}

static void emit_random(const fixer *f, uint32_t inner)
{
    enum { BUFFER, LENGTH };
    emit_unless_fits(f, inner, BUFFER, LENGTH, 1);
    ws_emit_fill_randomly(f->e, f->world, f->memory, BUFFER, LENGTH,
                          f->probe->module->memories.items[f->memory].is64);
    ws_emit_i32(f->e, 0);
}

/* poll_oneoff's parameters, and then those that its helper has besides. */
enum { IN, OUT, COUNT, EVENT_COUNT, CURSOR, LEFT, SHORTEST };

/* The real call. If a clock's event is among its answers, the shortest wait has passed. */
static void emit_wait(const fixer *f, uint32_t inner)
{
    enum { EVENT_TYPE = 10 };
    ws_emitter *e = f->e;
    uint32_t result = ws_emit_local(e, WS_I32);
    ws_emit_forward(e, f->probe, inner);
    ws_emit_tee(e, result);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_label done = ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_load(f, WS_OP_I32_LOAD, EVENT_COUNT, 0);
    ws_emit_set(e, LEFT);
    ws_label next = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_get(e, LEFT);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_br(e, WS_OP_BR_IF, done);
    emit_load(f, WS_OP_I32_LOAD8_U, OUT, EVENT_TYPE);
    ws_emit_add_to(e, OUT, EVENT_SIZE);
    ws_emit_add_to(e, LEFT, UINT32_MAX);
    ws_emit_br(e, WS_OP_BR_IF, next);
    ws_emit(e, WS_OP_END);
    ws_emit_index(e, WS_OP_GLOBAL_GET, f->world.elapsed);
    ws_emit_get(e, SHORTEST);
    ws_emit(e, WS_OP_I64_ADD);
    ws_emit_index(e, WS_OP_GLOBAL_SET, f->world.elapsed);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, result);
}

static void emit_next_subscription(ws_emitter *e, uint32_t size, uint32_t wait)
{
    ws_emit_pick(e, wait, SHORTEST, WS_OP_I64_LT_U);
    ws_emit_set(e, SHORTEST);
    ws_emit_add_to(e, CURSOR, size);
    ws_emit_add_to(e, LEFT, UINT32_MAX);
}

/* A deadline on our clock means nothing to the engine, so it becomes a duration for the length of
 * the call. `self` calls itself at each one, and so keeps the original in a local. */
static void emit_poll_helper(const fixer *f, uint32_t self, uint32_t inner)
{
    const uint32_t size = ws_wasi_item_size(WS_ARG_SUBSCRIPTIONS, f->unstable);
    const uint32_t tag = 8, id = size - 32, timeout = size - 24, flags = size - 8;
    ws_emitter *e = f->e;
    uint32_t at = ws_emit_local(e, WS_I32), absolute = ws_emit_local(e, WS_I32);
    uint32_t wait = ws_emit_local(e, WS_I64), deadline = ws_emit_local(e, WS_I64);
    uint32_t now = ws_emit_local(e, WS_I64), relative = ws_emit_local(e, WS_I32);
    ws_label next = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_get(e, LEFT);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_get(e, CURSOR);
    ws_emit_set(e, at);
    emit_load(f, WS_OP_I32_LOAD8_U, at, tag);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID); /* not a clock */
    emit_next_subscription(e, size, SHORTEST);
    ws_emit_br(e, WS_OP_BR, next);
    ws_emit(e, WS_OP_END);
    emit_load(f, WS_OP_I64_LOAD, at, timeout);
    ws_emit_set(e, deadline);
    emit_load(f, WS_OP_I32_LOAD16_U, at, flags);
    ws_emit_tee(e, absolute);
    ws_emit_op_i32(e, WS_OP_I32_NE, 1);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID); /* a duration already */
    emit_next_subscription(e, size, deadline);
    ws_emit_br(e, WS_OP_BR, next);
    ws_emit(e, WS_OP_END);

    emit_load(f, WS_OP_I32_LOAD, at, id);
    emit_time(f);
    ws_emit_set(e, now);
    ws_emit_pick(e, deadline, now, WS_OP_I64_GT_U);
    ws_emit_get(e, now);
    ws_emit(e, WS_OP_I64_SUB);
    ws_emit_set(e, wait);
    emit_store(f, WS_OP_I64_STORE, at, timeout, wait);
    emit_store(f, WS_OP_I32_STORE16, at, flags, relative);
    emit_next_subscription(e, size, wait);
    ws_emit_forward(e, f->probe, self);
    emit_store(f, WS_OP_I64_STORE, at, timeout, deadline);
    emit_store(f, WS_OP_I32_STORE16, at, flags, absolute);
    ws_emit(e, WS_OP_RETURN);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
    emit_wait(f, inner);
}

static void emit_poll(const fixer *f, uint32_t inner)
{
    ws_rewriter *rw = f->probe->rw;
    uint32_t type = ws_add_type(
        rw, WS_TYPES(WS_I32, WS_I32, WS_I32, WS_I32, WS_I32, WS_I32, WS_I64), WS_TYPES(WS_I32));
    uint32_t func = ws_add_func(rw, type, WS_HOST_MODULE ".poll");
    fixer helper = *f;
    helper.e = ws_begin_func(rw, func);
    emit_poll_helper(&helper, func, inner);
    ws_end_func(helper.e);

    emit_unless_fits(f, inner, IN, COUNT, ws_wasi_item_size(WS_ARG_SUBSCRIPTIONS, f->unstable));
    const uint32_t arguments[] = {IN, OUT, COUNT, EVENT_COUNT, IN, COUNT};
    for (size_t i = 0; i < WS_COUNT_OF(arguments); i++)
        ws_emit_get(f->e, arguments[i]);
    ws_emit_i64(f->e, UINT64_MAX);
    ws_emit_call(f->e, func);
}

/* The parameters of the calls that read and write, and then fd_pread's others. */
enum { IOVECS = 1, IOVEC_COUNT, POSITION, TRANSFERRED, IOVEC_SIZE = 8 };

/* Wasmtime transfers only the first buffer that is not empty, and other engines all of them, so a
 * libc would loop a different number of times. Here every engine does as Wasmtime does. */
static void choose_first_buffer(const fixer *f, uint32_t inner)
{
    ws_emitter *e = f->e;
    emit_unless_fits(f, inner, IOVECS, IOVEC_COUNT, IOVEC_SIZE);
    ws_label next = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_get(e, IOVEC_COUNT);
    ws_emit_op_i32(e, WS_OP_I32_GT_U, 1);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_load(f, WS_OP_I32_LOAD, IOVECS, 4);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_i32(e, 1);
    ws_emit_set(e, IOVEC_COUNT);
    ws_emit(e, WS_OP_ELSE);
    ws_emit_add_to(e, IOVECS, IOVEC_SIZE);
    ws_emit_add_to(e, IOVEC_COUNT, UINT32_MAX);
    ws_emit_br(e, WS_OP_BR, next);
    for (int open = 0; open < 3; open++)
        ws_emit(e, WS_OP_END);
}

static void emit_first_buffer(const fixer *f, uint32_t inner)
{
    choose_first_buffer(f, inner);
    ws_emit_forward(f->e, f->probe, inner);
}

static void store_sum(const fixer *f, uint32_t offset, uint32_t local, ws_op op, uint32_t other)
{
    ws_emit_wasi_address(f->e, f->probe->module, IOVECS);
    ws_emit_get(f->e, local);
    ws_emit_get(f->e, other);
    ws_emit(f->e, op);
    ws_emit_mem(f->e, WS_OP_I32_STORE, f->memory, offset);
}

/* Wasmtime's fd_pread gives at most 64 KiB, and other engines fill the buffer. Here every engine
 * fills it: the call is repeated for the rest, with the guest's iovec changed meanwhile. */
static void emit_whole_pread(const fixer *f, uint32_t inner)
{
    ws_emitter *e = f->e;
    uint32_t address = ws_emit_local(e, WS_I32), length = ws_emit_local(e, WS_I32);
    uint32_t total = ws_emit_local(e, WS_I32), got = ws_emit_local(e, WS_I32);
    uint32_t error = ws_emit_local(e, WS_I32);
    choose_first_buffer(f, inner);
    emit_unless_fits(f, inner, IOVECS, WS_NONE, IOVEC_SIZE);
    emit_load(f, WS_OP_I32_LOAD, IOVECS, 0);
    ws_emit_set(e, address);
    emit_load(f, WS_OP_I32_LOAD, IOVECS, 4);
    ws_emit_set(e, length);
    ws_label done = ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
    ws_label next = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_forward(e, f->probe, inner);
    ws_emit_tee(e, error);
    ws_emit_br(e, WS_OP_BR_IF, done);
    emit_load(f, WS_OP_I32_LOAD, TRANSFERRED, 0);
    ws_emit_tee(e, got);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_get(e, got);
    ws_emit_get(e, total);
    ws_emit(e, WS_OP_I32_ADD);
    ws_emit_tee(e, total);
    ws_emit_get(e, length);
    ws_emit(e, WS_OP_I32_GE_U);
    ws_emit(e, WS_OP_I32_OR);
    ws_emit_br(e, WS_OP_BR_IF, done);
    store_sum(f, 0, address, WS_OP_I32_ADD, total);
    store_sum(f, 4, length, WS_OP_I32_SUB, total);
    ws_emit_get(e, POSITION);
    ws_emit_get(e, got);
    ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit(e, WS_OP_I64_ADD);
    ws_emit_set(e, POSITION);
    ws_emit_br(e, WS_OP_BR, next);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, total);
    ws_emit_block(e, WS_OP_IF, WS_I32);
    emit_store(f, WS_OP_I32_STORE, IOVECS, 0, address);
    emit_store(f, WS_OP_I32_STORE, IOVECS, 4, length);
    emit_store(f, WS_OP_I32_STORE, TRANSFERRED, 0, total);
    ws_emit_i32(e, 0);
    ws_emit(e, WS_OP_ELSE);
    ws_emit_get(e, error);
    ws_emit(e, WS_OP_END);
}

/* A libc buffers a terminal differently, so the standard streams are of no known type. */
static void emit_no_terminal(const fixer *f, uint32_t inner)
{
    enum { FD, STAT, LAST_STANDARD_FD = 2 };
    ws_emitter *e = f->e;
    uint32_t result = ws_emit_local(e, WS_I32), unknown = ws_emit_local(e, WS_I32);
    ws_emit_forward(e, f->probe, inner);
    ws_emit_tee(e, result);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_get(e, FD);
    ws_emit_op_i32(e, WS_OP_I32_LE_U, LAST_STANDARD_FD);
    ws_emit(e, WS_OP_I32_AND);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_store(f, WS_OP_I32_STORE8, STAT, 0, unknown);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, result);
}

static void fix_wasi(fixer *f, uint32_t func)
{
    static void (*const fixes[WS_WASI_COUNT])(const fixer *f, uint32_t inner) = {
        [WS_WASI_CLOCK_RES_GET] = emit_clock,       [WS_WASI_CLOCK_TIME_GET] = emit_clock,
        [WS_WASI_RANDOM_GET] = emit_random,         [WS_WASI_POLL_ONEOFF] = emit_poll,
        [WS_WASI_FD_READ] = emit_first_buffer,      [WS_WASI_FD_PREAD] = emit_whole_pread,
        [WS_WASI_FD_WRITE] = emit_first_buffer,     [WS_WASI_FD_PWRITE] = emit_first_buffer,
        [WS_WASI_FD_FDSTAT_GET] = emit_no_terminal,
    };
    f->wasi = ws_wasi_of(f->probe->module, func, &f->unstable);
    if (!f->wasi || !fixes[f->wasi->id] || f->memory == WS_NONE)
        return;
    uint32_t inner;
    f->e = ws_begin_wrapper(f->probe, func, f->wasi->name, &inner);
    fixes[f->wasi->id](f, inner);
    ws_end_func(f->e);
}

/* AssemblyScript seeds Math.random from this import. */
static void fix_seed(fixer *f)
{
    uint32_t func = ws_module_import(f->probe->module, WS_FUNC, "env", "seed"), inner;
    const ws_type_def *type = func == WS_NONE ? NULL : ws_func_type(f->probe->module, func);
    if (!type || type->params.len || !ws_types_equal(type->results, WS_TYPES(WS_F64)))
        return;
    f->e = ws_begin_wrapper(f->probe, func, "seed", &inner);
    uint32_t bits = ws_emit_local(f->e, WS_I64);
    ws_emit_next_random(f->e, f->world, bits);
    ws_emit_get(f->e, bits);
    ws_emit(f->e, WS_OP_F64_CONVERT_I64_U);
    ws_end_func(f->e);
}

void ws_make_deterministic(ws_probe *probe)
{
    fixer f = {.probe = probe, .memory = ws_wasi_memory(probe->module)};
    f.world.elapsed = ws_add_global(probe->rw, WS_I64, 0);
    f.world.seed = ws_add_global(probe->rw, WS_I64, 0);
    for (uint32_t func = 0; func < probe->module->imported[WS_FUNC]; func++)
        fix_wasi(&f, func);
    fix_seed(&f);
    ws_fix_wasi_interfaces(probe, f.world);
}
