/* --deterministic for a module that imports WASI 0.2, inside a component or transpiled by jco. */
#include "probes/fixed_world.h"
#include "probes/wasi_layer.h"

enum { BILLION = 1000000000 };

typedef struct fixer {
    ws_probe *probe;
    ws_fixed_world world;
    uint32_t real_now; /* the monotonic clock, or WS_NONE */
    /* The wrapper being written. */
    ws_emitter *e;
    uint32_t inner;
} fixer;

static void emit_now(const fixer *f)
{
    ws_emit_advance(f->e, f->world.elapsed, WS_FIXED_TICK);
    ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->world.elapsed);
}

static void emit_resolution(const fixer *f)
{
    ws_emit_i64(f->e, WS_FIXED_TICK);
}

/* Stores the nanoseconds on the stack as a datetime, at the address in local 0. */
static void store_datetime(const fixer *f)
{
    uint32_t time = ws_emit_local(f->e, WS_I64);
    ws_emit_set(f->e, time);
    for (int part = 0; part < 2; part++) {
        ws_emit_get(f->e, 0);
        ws_emit_get(f->e, time);
        ws_emit_op_i64(f->e, part ? WS_OP_I64_REM_U : WS_OP_I64_DIV_U, BILLION);
        ws_emit_mem(f->e, part ? WS_OP_I64_STORE32 : WS_OP_I64_STORE, 0,
                    part ? sizeof(uint64_t) : 0);
    }
}

static void emit_wall_now(const fixer *f)
{
    emit_now(f);
    ws_emit_op_i64(f->e, WS_OP_I64_ADD, WS_FIXED_REALTIME);
    store_datetime(f);
}

static void emit_wall_resolution(const fixer *f)
{
    emit_resolution(f);
    store_datetime(f);
}

/* Which of several pollables fires first is the host's affair, so the clocks move on at once. */
static void pass_duration(const fixer *f)
{
    ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->world.elapsed);
    ws_emit_get(f->e, 0);
    ws_emit(f->e, WS_OP_I64_ADD);
    ws_emit_index(f->e, WS_OP_GLOBAL_SET, f->world.elapsed);
}

static void emit_subscribe_duration(const fixer *f)
{
    pass_duration(f);
    ws_emit_forward(f->e, f->probe, f->inner);
}

/* An instant on our clock becomes the one on the host's that is as far away. */
static void emit_subscribe_instant(const fixer *f)
{
    ws_emitter *e = f->e;
    uint32_t now = ws_emit_local(e, WS_I64);
    ws_emit_index(e, WS_OP_GLOBAL_GET, f->world.elapsed);
    ws_emit_set(e, now);
    ws_emit_pick(e, 0, now, WS_OP_I64_GT_U);
    ws_emit_get(e, now);
    ws_emit(e, WS_OP_I64_SUB);
    ws_emit_set(e, 0);
    pass_duration(f);
    ws_emit_get(e, 0);
    if (f->real_now != WS_NONE) {
        ws_emit_call(e, f->real_now);
        ws_emit(e, WS_OP_I64_ADD);
    }
    ws_emit_call(e, f->inner);
}

static void emit_random_u64(const fixer *f)
{
    uint32_t bits = ws_emit_local(f->e, WS_I64);
    ws_emit_next_random(f->e, f->world, bits);
    ws_emit_get(f->e, bits);
}

static void emit_seed(const fixer *f)
{
    for (uint64_t offset = 0; offset <= sizeof(uint64_t); offset += sizeof(uint64_t)) {
        ws_emit_get(f->e, 0);
        emit_random_u64(f);
        ws_emit_mem(f->e, WS_OP_I64_STORE, 0, offset);
    }
}

/* The host allocates the list, and its bytes are then replaced. */
static void emit_random_bytes(const fixer *f)
{
    enum { RESULT = 1 };
    ws_emitter *e = f->e;
    uint32_t at = ws_emit_local(e, WS_I32), left = ws_emit_local(e, WS_I32);
    ws_emit_forward(e, f->probe, f->inner);
    ws_emit_get(e, RESULT);
    ws_emit_mem(e, WS_OP_I32_LOAD, 0, 0);
    ws_emit_set(e, at);
    ws_emit_get(e, RESULT);
    ws_emit_mem(e, WS_OP_I32_LOAD, 0, sizeof(uint32_t));
    ws_emit_set(e, left);
    ws_emit_fill_randomly(e, f->world, 0, at, left, false);
}

static void emit_none(const fixer *f)
{
    ws_emit_get(f->e, 0);
    ws_emit_i32(f->e, 0);
    ws_emit_mem(f->e, WS_OP_I32_STORE8, 0, 0);
}

/* `type` spells the parameters, a colon and the results: i for i32, and l for i64. */
static bool is_import(const ws_module *module, const ws_import *import, const char *interface,
                      const char *name, const char *type)
{
    if (import->kind != WS_FUNC || !ws_str_glob(ws_str_of(interface), import->module) ||
        !ws_str_glob(ws_str_of(name), import->name))
        return false;
    const ws_type_def *def = ws_func_type(module, import->index);
    for (size_t i = 0; i < def->params.len; i++) {
        if (*type++ != (def->params.items[i] == WS_I32   ? 'i'
                        : def->params.items[i] == WS_I64 ? 'l'
                                                         : '?'))
            return false;
    }
    return type[0] == ':' &&
           ws_types_equal(def->results,
                          !type[1] ? WS_NO_TYPES : WS_TYPES(type[1] == 'i' ? WS_I32 : WS_I64));
}

#define MONOTONIC "wasi:clocks/monotonic-clock@0.2.*"
#define WALL "wasi:clocks/wall-clock@0.2.*"
#define RANDOM "wasi:random/*@0.2.*"

void ws_fix_wasi_interfaces(ws_probe *probe, ws_fixed_world world)
{
    static const struct {
        const char *interface, *name, *type;
        void (*emit)(const fixer *f);
    } fixes[] = {
        {MONOTONIC, "now", ":l", emit_now},
        {MONOTONIC, "resolution", ":l", emit_resolution},
        {MONOTONIC, "subscribe-duration", "l:i", emit_subscribe_duration},
        {MONOTONIC, "subscribe-instant", "l:i", emit_subscribe_instant},
        {WALL, "now", "i:", emit_wall_now},
        {WALL, "resolution", "i:", emit_wall_resolution},
        {RANDOM, "get-*random-u64", ":l", emit_random_u64},
        {RANDOM, "get-*random-bytes", "li:", emit_random_bytes},
        {RANDOM, "insecure-seed", "i:", emit_seed},
        {"wasi:cli/terminal-std*@0.2.*", "get-terminal-std*", "i:", emit_none},
    };
    const ws_module *module = probe->module;
    fixer f = {probe, world, WS_NONE};
    if (!module->memories.len || module->memories.items[0].is64)
        return;
    WS_EACH (import, &module->imports) {
        if (is_import(module, import, MONOTONIC, "now", ":l"))
            f.real_now = import->index;
    }
    WS_EACH (import, &module->imports) {
        for (size_t i = 0; i < WS_COUNT_OF(fixes); i++) {
            if (!is_import(module, import, fixes[i].interface, fixes[i].name, fixes[i].type))
                continue;
            f.e = ws_begin_wrapper(probe, import->index, WS_HOST_MODULE ".fixed", &f.inner);
            fixes[i].emit(&f);
            ws_end_func(f.e);
        }
    }
}
