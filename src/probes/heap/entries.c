/* Between the guest's allocator and the run-time, which sees every entry as having one type. */
#include <string.h>

#include "probes/heap/pass.h"
#include "probes/wasi_layer.h"

/* The parameters that heap_call and call_entry share, in order. `r` takes the place of `p`. */
static const char common_params[] = "psnao";

static uint32_t param_of(const ws_entry *entry, char letter)
{
    const char *at = strchr(entry->params, letter);
    if (!at && letter == 'p')
        at = strchr(entry->params, 'r');
    return at ? (uint32_t)(at - entry->params) : WS_NONE;
}

static void emit_from_i64(ws_emitter *e, ws_type type)
{
    if (type == WS_I32)
        ws_emit(e, WS_OP_I32_WRAP_I64);
}

/* The parameters that the run-time knows nothing of wait in the globals `others`. */
static void write_wrapper(ws_heap_job *pass, const ws_entry *entry, const uint32_t *others)
{
    uint32_t inner;
    ws_emitter *e = ws_begin_wrapper(pass->probe, entry->func, "wasmscope.allocator", &inner);
    for (uint32_t i = 0; entry->params[i]; i++)
        if (entry->params[i] == '_') {
            ws_emit_get(e, i);
            ws_emit_index(e, WS_OP_GLOBAL_SET, others[i]);
        }
    uint32_t top = ws_emit_local(e, WS_I32);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_tee(e, top);
    /* The run-time marks this frame as the allocator's. */
    ws_emit_get(e, top);
    ws_emit_op_i32(e, WS_OP_I32_ADD, sizeof(ws_heap_frame));
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->top);
    ws_emit_i32(e, entry->code);
    for (const char *letter = common_params; *letter; letter++) {
        uint32_t param = param_of(entry, *letter);
        if (param == WS_NONE) {
            ws_emit_i64(e, 0);
            continue;
        }
        ws_emit_get(e, param);
        ws_emit_widen(pass, e);
    }
    ws_emit_call(e, ws_linked_func(&pass->runtime, "heap_call"));
    ws_emit_get(e, top);
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->top);
    ws_types results = ws_func_type(pass->probe->module, entry->func)->results;
    if (results.len)
        emit_from_i64(e, results.items[0]);
    else
        ws_emit(e, WS_OP_DROP);
    ws_end_func(e);
}

static void emit_entry_call(const ws_heap_job *pass, ws_emitter *e, const ws_entry *entry,
                            const uint32_t *others)
{
    for (uint32_t i = 0; entry->params[i]; i++) {
        const char *common =
            strchr(common_params, entry->params[i] == 'r' ? 'p' : entry->params[i]);
        if (!common) {
            ws_emit_index(e, WS_OP_GLOBAL_GET, others[i]);
            continue;
        }
        ws_emit_get(e, 1 + (uint32_t)(common - common_params));
        emit_from_i64(e, pass->survey.address);
    }
    ws_emit_call(e, entry->func);
    ws_types results = ws_func_type(pass->probe->module, entry->func)->results;
    if (!results.len)
        ws_emit_i64(e, 0);
    else if (results.items[0] == WS_I32)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit(e, WS_OP_RETURN);
}

static void write_call_entry(const ws_heap_job *pass, const uint32_t *others)
{
    ws_emitter *e = ws_begin_func(pass->probe->rw, pass->call_entry);
    uint32_t count = (uint32_t)pass->allocators.entries.len;
    ws_branch labels[WS_MAX_ENTRIES + 1];
    for (uint32_t i = 0; i <= count; i++) {
        ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
        labels[i] = (ws_branch){.depth = i};
    }
    ws_emit_get(e, 0);
    ws_emit_insn(e, &(ws_insn){.op = WS_OP_BR_TABLE, .index = count + 1}, labels);
    WS_EACH (entry, &pass->allocators.entries) {
        ws_emit(e, WS_OP_END);
        emit_entry_call(pass, e, entry, others);
    }
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_UNREACHABLE);
    ws_end_func(e);
}

void ws_wrap_entries(ws_heap_job *pass)
{
    uint32_t others[WS_MAX_ENTRY_PARAMS];
    for (size_t i = 0; i < WS_MAX_ENTRY_PARAMS; i++)
        others[i] = ws_add_global(pass->probe->rw, pass->survey.address, 0);
    WS_EACH (entry, &pass->allocators.entries)
        write_wrapper(pass, entry, others);
    write_call_entry(pass, others);
}

static void emit_address_param(const ws_heap_job *pass, ws_emitter *e, uint32_t param)
{
    ws_emit_get(e, param);
    if (pass->survey.wide)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
}

uint32_t ws_heap_resolve(void *context, ws_probe *probe, ws_str name, uint32_t type)
{
    ws_heap_job *pass = context;
    uint32_t func = ws_add_func(probe->rw, type, "wasmscope.guest");
    if (ws_str_is(name, "call_entry"))
        return pass->call_entry = func;
    ws_emitter *e = ws_begin_func(probe->rw, func);
    if (ws_str_is(name, "guest_copy")) {
        for (uint32_t i = 0; i < 3; i++)
            emit_address_param(pass, e, i);
        ws_emit_index2(e, WS_OP_MEMORY_COPY, 0, 0);
    } else if (ws_str_is(name, "guest_zero")) {
        emit_address_param(pass, e, 0);
        ws_emit_i32(e, 0);
        emit_address_param(pass, e, 1);
        ws_emit_index(e, WS_OP_MEMORY_FILL, 0);
    } else if (!ws_str_is(name, "guest_stack_pointer")) {
        ws_emit(e, WS_OP_UNREACHABLE);
        func = WS_NONE;
    } else if (pass->survey.stack_pointer == WS_NONE) {
        ws_emit_i32(e, 0);
    } else {
        ws_emit_index(e, WS_OP_GLOBAL_GET, pass->survey.stack_pointer);
        ws_emit_narrow(pass, e);
    }
    ws_end_func(e);
    return func;
}
