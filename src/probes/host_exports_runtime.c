#include "probes/host_exports_runtime.h"

#include <assert.h>
#include <string.h>

enum { PREFIX = 4 }; /* "get_" or "set_" */

static uint64_t key_of(ws_str name)
{
    return ws_hash(name.data, name.len, 0);
}

uint32_t ws_piece_variable(const ws_piece_runtime *runtime, const char *name)
{
    return (uint32_t)*ws_map_find(&runtime->globals, key_of(ws_str_of(name)));
}

static uint32_t resolve(void *context, ws_probe *probe, ws_str name, uint32_t type)
{
    ws_piece_runtime *runtime = context;
    uint32_t func = ws_add_func(probe->rw, type, WS_HOST_MODULE ".piece");
    bool gets = ws_str_starts(name, "get_");
    if (!gets && !ws_str_starts(name, "set_")) {
        WS_PUSH(&runtime->helpers, name);
        WS_PUSH(&runtime->helper_funcs, func);
        return func;
    }
    const ws_type_def *def = ws_rewriter_func_type(probe->rw, func);
    bool added;
    uint64_t *global = ws_map_at(&runtime->globals,
                                 key_of((ws_str){name.data + PREFIX, name.len - PREFIX}), &added);
    if (added)
        *global = ws_add_global(probe->rw, (gets ? def->results : def->params).items[0], 0);
    ws_emitter *e = ws_begin_func(probe->rw, func);
    ws_emit_first_locals(e, !gets);
    ws_emit_index(e, gets ? WS_OP_GLOBAL_GET : WS_OP_GLOBAL_SET, (uint32_t)*global);
    ws_end_func(e);
    return func;
}

bool ws_piece_runtime_link(ws_piece_runtime *runtime, ws_error *err)
{
    ws_probe *probe = runtime->probe;
    uint32_t probe_memory = probe->memory;
    probe->memory = runtime->memory;
    bool ok = ws_link(&runtime->linked, probe, "host_exports", resolve, runtime, err);
    probe->memory = probe_memory;
    return ok &&
           ((!runtime->linked.module->datas.len && !runtime->linked.uses_stack) ||
            ws_fail(err, "this build's host_exports run-time is broken: it has data or a stack"));
}

/* () -> whether the saved memory is now as large as the probe memory */
static void write_cover(const ws_piece_runtime *runtime, ws_emitter *e)
{
    ws_emit_index(e, WS_OP_MEMORY_SIZE, runtime->probe->memory);
    ws_emit_index(e, WS_OP_MEMORY_SIZE, runtime->saved_memory);
    ws_emit(e, WS_OP_I32_SUB);
    ws_emit_index(e, WS_OP_MEMORY_GROW, runtime->saved_memory);
    ws_emit_op_i32(e, WS_OP_I32_NE, UINT32_MAX);
}

/* Pushes the word at the address in local 0, from the probe memory and then from the saved one. */
static void emit_both_words(const ws_piece_runtime *runtime, ws_emitter *e)
{
    for (int saved = 0; saved < 2; saved++) {
        ws_emit_get(e, 0);
        ws_emit_mem(e, WS_OP_I64_LOAD, saved ? runtime->saved_memory : runtime->probe->memory, 0);
    }
}

/* (from, end) -> address */
static void write_next_change(const ws_piece_runtime *runtime, ws_emitter *e)
{
    ws_label again = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_first_locals(e, 2);
    ws_emit(e, WS_OP_I32_LT_U);
    ws_label done = ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_both_words(runtime, e);
    ws_emit(e, WS_OP_I64_NE);
    ws_emit_br(e, WS_OP_BR_IF, done);
    ws_emit_add_to(e, 0, sizeof(uint64_t));
    ws_emit_br(e, WS_OP_BR, again);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, 0);
}

/* (address) -> difference */
static void write_take_change(const ws_piece_runtime *runtime, ws_emitter *e)
{
    emit_both_words(runtime, e);
    ws_emit(e, WS_OP_I64_SUB);
    ws_emit_get(e, 0);
    ws_emit_get(e, 0);
    ws_emit_mem(e, WS_OP_I64_LOAD, runtime->probe->memory, 0);
    ws_emit_mem(e, WS_OP_I64_STORE, runtime->saved_memory, 0);
}

/* The run-time calls these only if there is a probe memory. */
static void write_probe_helper(const ws_piece_runtime *runtime, ws_emitter *e, ws_str name)
{
    uint32_t memory = runtime->probe->memory;
    if (memory == WS_NONE) {
        ws_emit(e, WS_OP_UNREACHABLE);
    } else if (ws_str_is(name, "cover")) {
        write_cover(runtime, e);
    } else if (ws_str_is(name, "next_change")) {
        write_next_change(runtime, e);
    } else if (ws_str_is(name, "take_change")) {
        write_take_change(runtime, e);
    } else if (ws_str_is(name, "probe_read")) {
        ws_emit_first_locals(e, 3);
        ws_emit_index2(e, WS_OP_MEMORY_COPY, runtime->memory, memory);
    } else {
        bool stores = ws_str_is(name, "probe_store");
        assert(stores || ws_str_is(name, "probe_load"));
        ws_emit_first_locals(e, 1 + stores);
        ws_emit_mem(e, stores ? WS_OP_I32_STORE : WS_OP_I32_LOAD, memory, 0);
    }
}

void ws_piece_runtime_serve(const ws_piece_runtime *runtime, ws_str path, uint32_t unwind)
{
    const ws_probe *probe = runtime->probe;
    ws_set_global_bits(probe->rw, ws_piece_variable(runtime, "path_size"), path.len);
    for (size_t i = 0; i < runtime->helpers.len; i++) {
        ws_str name = runtime->helpers.items[i];
        ws_emitter *e = ws_begin_func(probe->rw, runtime->helper_funcs.items[i]);
        if (ws_str_is(name, "copy_path")) {
            ws_bytes bytes = {(const uint8_t *)path.data, path.len};
            ws_emit_get(e, 0);
            ws_emit_i32(e, 0);
            ws_emit_i32(e, (uint32_t)path.len);
            ws_emit_index2(e, WS_OP_MEMORY_INIT, ws_add_data(probe->rw, WS_NONE, 0, bytes),
                           runtime->memory);
        } else if (ws_str_is(name, "unwind")) {
            ws_emit_call(e, unwind);
        } else if (!ws_str_is(name, "dump")) {
            write_probe_helper(runtime, e, name);
        } else if (probe->dump != WS_NONE) {
            ws_emit_call(e, probe->dump);
        }
        ws_end_func(e);
    }
}

void ws_piece_runtime_free(ws_piece_runtime *runtime)
{
    ws_linked_free(&runtime->linked);
    ws_map_free(&runtime->globals);
    WS_FREE(&runtime->helpers);
    WS_FREE(&runtime->helper_funcs);
}
