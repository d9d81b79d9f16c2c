/* Between the guest's allocator and the run-time, which sees every entry as having one type. */
#include <string.h>

#include "probes/heap/job.h"
#include "probes/wasi_layer.h"
#include "recognize/treatment.h"

/* The parameters that heap_call and call_entry share, in order. */
static const char common_params[] = "psnao";

/* `r` takes the place of `p`, and `l` that of `a`. */
static const char *common_of(char letter)
{
    return strchr(common_params, letter == 'r' ? 'p' : letter == 'l' ? 'a' : letter);
}

/* Pushes, as i64, the function's parameters with these letters, or 0 for those that it lacks. */
static void emit_params(const ws_heap_job *pass, ws_emitter *e, const ws_entry *entry,
                        const char *letters)
{
    for (; *letters; letters++) {
        uint32_t i = 0;
        while (entry->params[i] && common_of(entry->params[i]) != common_of(*letters))
            i++;
        if (!entry->params[i]) {
            ws_emit_i64(e, 0);
            continue;
        }
        ws_emit_get(e, i);
        ws_emit_widen(pass, e);
    }
}

static void emit_from_i64(ws_emitter *e, ws_type type)
{
    if (type == WS_I32)
        ws_emit(e, WS_OP_I32_WRAP_I64);
}

typedef struct hooked {
    const ws_entry *entry;
    uint32_t code;
    uint32_t others[WS_MAX_ENTRY_PARAMS]; /* globals, where each parameter `_` waits */
} hooked;

static void write_wrapper(ws_heap_job *pass, hooked *h)
{
    const ws_entry *entry = h->entry;
    uint32_t inner;
    ws_emitter *e = ws_begin_wrapper(pass->probe, entry->func, "wasmscope.allocator", &inner);
    for (uint32_t i = 0; entry->params[i]; i++)
        if (entry->params[i] == '_') {
            h->others[i] = ws_add_global(pass->probe->rw, pass->found.facts.address,
                                         i ? 0 : ws_entry_self(entry, &pass->found.facts));
            ws_emit_get(e, i);
            ws_emit_index(e, WS_OP_GLOBAL_SET, h->others[i]);
        }
    uint32_t top = ws_emit_local(e, WS_I32);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_tee(e, top);
    /* The run-time marks this frame as the allocator's. */
    ws_emit_get(e, top);
    ws_emit_op_i32(e, WS_OP_I32_ADD, sizeof(ws_heap_frame));
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->top);
    ws_emit_i32(e, h->code);
    emit_params(pass, e, entry, common_params);
    ws_emit_runtime(pass, e, "heap_call");
    ws_emit_get(e, top);
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->top);
    ws_types results = ws_func_type(pass->probe->module, entry->func)->results;
    if (results.len)
        emit_from_i64(e, results.items[0]);
    else
        ws_emit(e, WS_OP_DROP);
    ws_end_func(e);
}

static void emit_entry_call(const ws_heap_job *pass, ws_emitter *e, const hooked *h)
{
    const ws_entry *entry = h->entry;
    for (uint32_t i = 0; entry->params[i]; i++) {
        const char *common = common_of(entry->params[i]);
        if (!common) {
            ws_emit_index(e, WS_OP_GLOBAL_GET, h->others[i]);
            continue;
        }
        ws_emit_get(e, 1 + (uint32_t)(common - common_params));
        emit_from_i64(e, pass->found.facts.address);
    }
    ws_emit_call(e, entry->func);
    ws_types results = ws_func_type(pass->probe->module, entry->func)->results;
    if (!results.len)
        ws_emit_i64(e, 0);
    else if (results.items[0] == WS_I32)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit(e, WS_OP_RETURN);
}

static void write_call_entry(const ws_heap_job *pass, const hooked *all, uint32_t count)
{
    ws_emitter *e = ws_begin_func(pass->probe->rw, pass->call_entry);
    ws_branch labels[WS_MAX_ENTRIES + 1];
    for (uint32_t i = 0; i <= count; i++) {
        ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
        labels[i] = (ws_branch){.depth = i};
    }
    ws_emit_get(e, 0);
    ws_emit_insn(e, &(ws_insn){.op = WS_OP_BR_TABLE, .index = count + 1}, labels);
    for (uint32_t i = 0; i < count; i++) {
        ws_emit(e, WS_OP_END);
        emit_entry_call(pass, e, &all[i]);
    }
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_UNREACHABLE);
    ws_end_func(e);
}

/* Tells the run-time how the program asked, which the entry below cannot see. */
static void wrap_interface(const ws_heap_job *pass, const ws_named *named)
{
    uint32_t inner;
    ws_emitter *e = ws_begin_wrapper(pass->probe, named->entry.func, "wasmscope.allocator", &inner);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_i32(e, named->entry.flags | (uint32_t)named->interface << WS_ENTRY_FAMILY_SHIFT);
    emit_params(pass, e, &named->entry, "sao");
    ws_emit_runtime(pass, e, "heap_enter_wrapper");
    ws_emit_forward(e, pass->probe, inner);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_runtime(pass, e, "heap_leave_wrapper");
    ws_end_func(e);
}

static void wrap_resizer(const ws_heap_job *pass, uint32_t func)
{
    uint32_t inner;
    ws_emitter *e = ws_begin_wrapper(pass->probe, func, "wasmscope.allocator", &inner);
    for (uint32_t on = 2; on-- > 0;) {
        ws_emit_instance(pass, e, WS_AT_THREAD);
        ws_emit_i32(e, on);
        ws_emit_runtime(pass, e, "heap_resizing");
        if (on)
            ws_emit_forward(e, pass->probe, inner);
    }
    ws_end_func(e);
}

/* If it is no main after all, the host may keep what it returns. */
static void wrap_possible_main(const ws_heap_job *pass, uint32_t func)
{
    ws_rewriter *rw = pass->probe->rw;
    const ws_func *about = &pass->probe->module->funcs.items[func];
    uint32_t inner = ws_redirected(rw, func, WS_ROUTE_EXPORTS);
    uint32_t outer = ws_add_func(rw, about->type, "wasmscope.main");
    ws_redirect(rw, func, outer, WS_ROUTE_EXPORTS);
    ws_emitter *e = ws_begin_func(rw, outer);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_i32(e, about->body.offset);
    ws_emit_i32(e, about->body.size);
    ws_emit_get(e, 0);
    ws_emit_get(e, 1);
    ws_emit_i32(e, pass->found.possible_mains.len == 1);
    ws_emit_runtime(pass, e, "heap_main");
    ws_emit_forward(e, pass->probe, inner);
    ws_emit_tee(e, 0);
    ws_emit_get(e, 0);
    ws_emit_runtime(pass, e, "heap_root");
    ws_end_func(e);
}

void ws_wrap_entries(ws_heap_job *pass)
{
    const ws_recognition *found = &pass->found;
    hooked all[WS_MAX_ENTRIES];
    uint32_t count = 0;
    for (size_t family = 0; family < WS_MAX_FAMILIES; family++)
        WS_EACH (entry, &found->families[family].entries) {
            all[count] = (hooked){entry, ws_entry_code(found, family, entry)};
            write_wrapper(pass, &all[count++]);
        }
    write_call_entry(pass, all, count);
    WS_EACH (named, &found->wrappers)
        if (pass->check && (named->interface == WS_VIA_RUST || found->pairs_seen))
            wrap_interface(pass, named);
    for (uint32_t func = 0; func < pass->probe->module->funcs.len; func++)
        if (ws_is(found, func, WS_PART_RESIZES))
            wrap_resizer(pass, func);
    WS_EACH (func, &found->possible_mains)
        if (pass->config.mode & WS_MODE_LEAKS)
            wrap_possible_main(pass, *func);
}

static void emit_address_param(const ws_heap_job *pass, ws_emitter *e, uint32_t param)
{
    ws_emit_get(e, param);
    if (pass->found.facts.wide)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
}

uint32_t ws_heap_resolve(void *context, ws_probe *probe, ws_str name, uint32_t type)
{
    ws_heap_job *pass = context;
    if (ws_str_is(name, "host_callers") && probe->request->host == WS_HOST_JS)
        return ws_import_func(probe->rw, WS_HOST_MODULE, "callers", type);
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
    } else if (ws_str_is(name, "host_callers")) {
        ws_emit_i32(e, 0);
    } else if (!ws_str_is(name, "guest_stack_pointer")) {
        ws_emit(e, WS_OP_UNREACHABLE);
        func = WS_NONE;
    } else if (pass->found.facts.stack_pointer == WS_NONE) {
        ws_emit_i32(e, 0);
    } else {
        ws_emit_index(e, WS_OP_GLOBAL_GET, pass->found.facts.stack_pointer);
        ws_emit_narrow(pass, e);
    }
    ws_end_func(e);
    return func;
}
