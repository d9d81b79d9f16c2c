#include "probes/link.h"

#include <assert.h>

#include "base/embedded.h"
#include "probes/kit/stream.h"
#include "wasm/names.h"

/* An import that becomes instructions, not a call. */
typedef struct intrinsic {
    const char *name;
    void (*emit)(ws_emitter *e, const ws_probe *probe, ws_op op);
    ws_op op;
} intrinsic;

static bool guest_is_32_bit(const ws_probe *probe)
{
    return !probe->module->memories.items[0].is64;
}

static void narrow_address(ws_emitter *e, const ws_probe *probe)
{
    if (guest_is_32_bit(probe))
        ws_emit(e, WS_OP_I32_WRAP_I64);
}

static void emit_base(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    if (probe->base == WS_NONE)
        ws_emit_i32(e, 0);
    else
        ws_emit_index(e, op, probe->base);
}

static void emit_size(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    if (!probe->module->memories.len) {
        ws_emit_i64(e, 0);
        return;
    }
    ws_emit_index(e, op, 0);
    if (guest_is_32_bit(probe))
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_i64(e, WS_PAGE);
    ws_emit(e, WS_OP_I64_MUL);
}

static void emit_load(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    narrow_address(e, probe);
    ws_emit_mem(e, op, 0, 0);
}

static void emit_store(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    uint32_t value = ws_emit_scratch(e, op == WS_OP_I64_STORE ? WS_I64 : WS_I32, 0);
    ws_emit_set(e, value);
    narrow_address(e, probe);
    ws_emit_get(e, value);
    ws_emit_mem(e, op, 0, 0);
}

static void emit_read(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    uint32_t bytes = ws_emit_scratch(e, WS_I32, 0);
    ws_emit_set(e, bytes);
    narrow_address(e, probe);
    ws_emit_get(e, bytes);
    ws_emit_index2(e, op, probe->memory, 0);
}

static void emit_write(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    uint32_t bytes = ws_emit_scratch(e, WS_I32, 0), from = ws_emit_scratch(e, WS_I32, 1);
    ws_emit_set(e, bytes);
    ws_emit_set(e, from);
    narrow_address(e, probe);
    ws_emit_get(e, from);
    ws_emit_get(e, bytes);
    ws_emit_index2(e, op, 0, probe->memory);
}

static void emit_first_region(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    (void)probe, (void)op;
    ws_emit_i32(e, WS_DIRECTORY_ENTRIES);
}

static void emit_publish(ws_emitter *e, const ws_probe *probe, ws_op op)
{
    (void)op;
    ws_emit_publish(e, probe);
}

static const intrinsic *find_intrinsic(ws_str name)
{
    static const intrinsic intrinsics[] = {
        {"host_base", emit_base, WS_OP_GLOBAL_GET},
        {"first_region", emit_first_region},
        {"stream_publish", emit_publish},
        {"guest_size", emit_size, WS_OP_MEMORY_SIZE},
        {"guest_load8", emit_load, WS_OP_I32_LOAD8_U},
        {"guest_load32", emit_load, WS_OP_I32_LOAD},
        {"guest_load64", emit_load, WS_OP_I64_LOAD},
        {"guest_store8", emit_store, WS_OP_I32_STORE8},
        {"guest_store32", emit_store, WS_OP_I32_STORE},
        {"guest_store64", emit_store, WS_OP_I64_STORE},
        {"guest_read", emit_read, WS_OP_MEMORY_COPY},
        {"guest_write", emit_write, WS_OP_MEMORY_COPY},
    };
    for (size_t i = 0; i < WS_COUNT_OF(intrinsics); i++) {
        if (ws_str_is(name, intrinsics[i].name))
            return &intrinsics[i];
    }
    return NULL;
}

static void emit_intrinsic(ws_emitter *e, const ws_probe *probe, const intrinsic *which)
{
    if (probe->module->memories.len || !ws_str_starts(ws_str_of(which->name), "guest_") ||
        which->emit == emit_size)
        which->emit(e, probe, which->op);
    else
        ws_emit(e, WS_OP_UNREACHABLE);
}

static uint32_t type_for(ws_probe *probe, const ws_type_def *def)
{
    return ws_add_type(probe->rw, def->params, def->results);
}

static bool resolve_imports(ws_linked *linked, ws_probe *probe, ws_link_resolver *resolve,
                            void *context, ws_error *err)
{
    WS_EACH (import, &linked->module->imports) {
        assert(import->kind == WS_FUNC);
        uint32_t func = WS_NONE;
        if (ws_str_is(import->name, "host_drain"))
            func = ws_probe_service(probe, WS_SERVICE_DRAIN);
        else if (ws_str_is(import->name, "host_now"))
            func = ws_probe_service(probe, WS_SERVICE_NOW);
        else if (ws_str_is(import->name, "host_halt"))
            func = ws_probe_service(probe, WS_SERVICE_HALT);
        else if (resolve && !find_intrinsic(import->name))
            func = resolve(context, probe, import->name,
                           type_for(probe, ws_func_type(linked->module, import->index)));
        if (func == WS_NONE && !find_intrinsic(import->name))
            return ws_fail(err, "nothing provides %.*s", WS_STR_ARGS(import->name));
        linked->funcs[import->index] = func;
    }
    return true;
}

static void declare_funcs(ws_linked *linked, ws_probe *probe)
{
    const ws_module *runtime = linked->module;
    ws_str *names = ws_names_read(runtime, WS_NAMES_FUNC, runtime->funcs.len, NULL);
    for (uint32_t i = runtime->imported[WS_FUNC]; i < runtime->funcs.len; i++) {
        char *name = ws_format(WS_HOST_MODULE ".%.*s", WS_STR_ARGS(names[i]));
        linked->funcs[i] = ws_add_func(probe->rw, type_for(probe, ws_func_type(runtime, i)), name);
        free(name);
    }
    free(names);
}

static uint32_t constant_of(const ws_module *runtime, ws_span init)
{
    uint64_t value = 0;
    uint32_t global = WS_NONE;
    ws_module_eval(runtime, init, &value, &global);
    return (uint32_t)value;
}

static void add_state(ws_linked *linked, ws_probe *probe)
{
    const ws_module *runtime = linked->module;
    /* The immutable globals are the addresses of exported variables, which no code reads. */
    for (size_t i = 0; i < runtime->globals.len; i++) {
        const ws_global *global = &runtime->globals.items[i];
        linked->globals[i] = global->is_mutable ? ws_add_global(probe->rw, global->type,
                                                                constant_of(runtime, global->init))
                                                : WS_NONE;
    }
    linked->stack_pointer = linked->globals[0];
    WS_EACH (data, &runtime->datas)
        ws_add_data(probe->rw, probe->memory, constant_of(runtime, data->offset),
                    ws_module_span(runtime, data->bytes));
    uint32_t end = ws_linked_address(linked, "__heap_base");
    assert((end <= WS_PROBE_RUNTIME || probe->reserved == WS_PROBE_RUNTIME) &&
           "link, then reserve");
    probe->reserved = WS_MAX(probe->reserved, end);
}

static void copy_insn(ws_emitter *e, const ws_linked *linked, ws_probe *probe, const ws_body *body,
                      ws_insn insn)
{
    const ws_module *runtime = linked->module;
    ws_imm imm = ws_insn_info(&insn)->imm;
    assert(imm != WS_IMM_TYPE_TABLE && "a run-time has no function pointers");
    if (imm == WS_IMM_FUNC && linked->funcs[insn.index] == WS_NONE) {
        emit_intrinsic(e, probe, find_intrinsic(runtime->imports.items[insn.index].name));
        return;
    }
    if (insn.op == WS_OP_MEMORY_GROW && probe->shared_grow != WS_NONE) {
        ws_emit_call(e, probe->shared_grow);
        return;
    }
    if (imm == WS_IMM_FUNC)
        insn.index = linked->funcs[insn.index];
    else if (imm == WS_IMM_GLOBAL)
        insn.index = linked->globals[insn.index];
    else if (imm == WS_IMM_MEMARG || imm == WS_IMM_MEMARG_LANE || imm == WS_IMM_MEMORY)
        insn.index = probe->memory;
    else if (imm == WS_IMM_MEMORY_MEMORY)
        insn.index = insn.index2 = probe->memory;
    else if (imm == WS_IMM_BLOCK && ws_block_is_indexed(insn.value))
        insn.value = ws_block_of_type(type_for(probe, &runtime->types.items[(uint32_t)insn.value]));
    ws_emit_insn(e, &insn, body->branches.items);
}

static bool copy_funcs(ws_linked *linked, ws_probe *probe, ws_error *err)
{
    const ws_module *runtime = linked->module;
    ws_body body = {0};
    uint32_t func = runtime->imported[WS_FUNC];
    for (; func < runtime->funcs.len && ws_body_read(&body, runtime, func, err); func++) {
        ws_emitter *e = ws_begin_func(probe->rw, linked->funcs[func]);
        for (size_t i = ws_func_type(runtime, func)->params.len; i < body.locals.len; i++)
            ws_emit_local(e, body.locals.items[i]);
        WS_EACH (insn, &body.insns) {
            linked->uses_stack |= insn->op == WS_OP_GLOBAL_GET && !insn->index;
            copy_insn(e, linked, probe, &body, *insn);
        }
        ws_end_func(e);
    }
    ws_body_free(&body);
    return func == runtime->funcs.len;
}

bool ws_link(ws_linked *linked, ws_probe *probe, const char *name, ws_link_resolver *resolve,
             void *context, ws_error *err)
{
    char *path = ws_format("guest/%s.wasm", name);
    *linked = (ws_linked){.module = ws_module_decode(ws_embedded(path), err)};
    free(path);
    bool ok = linked->module != NULL;
    if (ok) {
        linked->funcs = ws_alloc(linked->module->funcs.len, sizeof *linked->funcs);
        linked->globals = ws_alloc(linked->module->globals.len, sizeof *linked->globals);
        declare_funcs(linked, probe);
        add_state(linked, probe);
        ok =
            resolve_imports(linked, probe, resolve, context, err) && copy_funcs(linked, probe, err);
    }
    return ok || ws_fail_in(err, "this build's %s run-time is broken", name);
}

void ws_linked_free(ws_linked *linked)
{
    ws_module_free(linked->module);
    free(linked->funcs);
    free(linked->globals);
    *linked = (ws_linked){0};
}

uint32_t ws_linked_func(const ws_linked *linked, const char *name)
{
    uint32_t func = ws_module_export(linked->module, WS_FUNC, name);
    assert(func != WS_NONE);
    return linked->funcs[func];
}

uint32_t ws_linked_address(const ws_linked *linked, const char *name)
{
    uint32_t global = ws_module_export(linked->module, WS_GLOBAL, name);
    assert(global != WS_NONE);
    return constant_of(linked->module, linked->module->globals.items[global].init);
}
