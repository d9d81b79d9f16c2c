#include "probes/wasi_layer.h"

typedef enum phase { READS, MAY_WRITE, WROTE } phase;

typedef struct wrapper {
    ws_probe *probe;
    const ws_wasi_hooks *hooks;
    ws_emitter *e;
    ws_wasi_call call;
    uint32_t memory;
    uint32_t address, count, item, left, budget; /* i32 locals */
} wrapper;

uint32_t ws_wasi_memory(const ws_module *module)
{
    uint32_t exported = ws_module_export(module, WS_MEMORY, "memory");
    return exported != WS_NONE || !module->memories.len ? exported : 0;
}

static uint32_t own_import(const ws_module *module, ws_wasi_id id, bool unstable)
{
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++) {
        bool old = false;
        if (ws_wasi_of(module, func, &old) == &ws_wasi_funcs[id] && old == unstable)
            return func;
    }
    return WS_NONE;
}

uint32_t ws_wasi_import(ws_probe *probe, ws_wasi_id id)
{
    /* An engine may serve only the snapshot that the module has chosen. */
    bool unstable = false;
    for (uint32_t func = 0; func < probe->module->imported[WS_FUNC]; func++) {
        if (ws_wasi_of(probe->module, func, &unstable))
            break;
    }
    uint32_t own = own_import(probe->module, id, unstable);
    if (own != WS_NONE)
        return own;
    const ws_wasi_func *wasi = &ws_wasi_funcs[id];
    ws_type params[WS_WASI_MAX_PARAMS];
    uint32_t type = ws_add_type(probe->rw, ws_wasi_params(wasi, params), ws_wasi_results(wasi));
    return ws_import_func(probe->rw, unstable ? WS_WASI_UNSTABLE : WS_WASI_MODULE, wasi->name,
                          type);
}

ws_emitter *ws_begin_wrapper(ws_probe *probe, uint32_t func, const char *name, uint32_t *inner)
{
    char *ours = ws_format(WS_HOST_MODULE ".%s", name);
    uint32_t added = ws_add_func(probe->rw, ws_rewriter_func_type_index(probe->rw, func), ours);
    free(ours);
    *inner = ws_redirected(probe->rw, func, WS_ROUTE_CALLS);
    ws_redirect(probe->rw, func, added, WS_ROUTE_ALL);
    return ws_begin_func(probe->rw, added);
}

static void forward(ws_emitter *e, const ws_probe *probe, ws_op op, uint32_t func)
{
    ws_emit_first_locals(e, ws_rewriter_func_type(probe->rw, func)->params.len);
    ws_emit_index(e, op, func);
}

void ws_emit_forward(ws_emitter *e, const ws_probe *probe, uint32_t func)
{
    forward(e, probe, WS_OP_CALL, func);
}

void ws_emit_tail_forward(ws_emitter *e, const ws_probe *probe, uint32_t func)
{
    forward(e, probe, WS_OP_RETURN_CALL, func);
}

static bool memory_is_64_bit(const ws_module *module)
{
    return module->memories.items[ws_wasi_memory(module)].is64;
}

void ws_emit_wasi_address(ws_emitter *e, const ws_module *module, uint32_t local)
{
    if (memory_is_64_bit(module))
        ws_emit_get_wide(e, local, WS_I32);
    else
        ws_emit_get(e, local);
}

static void emit_length(ws_emitter *e, uint32_t count, uint32_t item_size)
{
    ws_emit_i64(e, item_size);
    if (count != WS_NONE) {
        ws_emit_get_wide(e, count, WS_I32);
        ws_emit(e, WS_OP_I64_MUL);
    }
}

void ws_emit_wasi_fits(ws_emitter *e, const ws_module *module, uint32_t pointer, uint32_t count,
                       uint32_t item_size)
{
    ws_emit_get_wide(e, pointer, WS_I32);
    emit_length(e, count, item_size);
    ws_emit(e, WS_OP_I64_ADD);
    ws_emit_index(e, WS_OP_MEMORY_SIZE, ws_wasi_memory(module));
    if (!memory_is_64_bit(module))
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_i64(e, WS_PAGE);
    ws_emit(e, WS_OP_I64_MUL);
    ws_emit(e, WS_OP_I64_LE_U);
}

static void emit_range(const wrapper *w, uint32_t hook, uint32_t pointer, uint32_t count,
                       uint32_t item_size)
{
    if (count != WS_NONE) {
        ws_emit_get(w->e, count);
        ws_emit_block(w->e, WS_OP_IF, WS_BLOCK_VOID);
    }
    ws_emit_get_wide(w->e, pointer, WS_I32);
    emit_length(w->e, count, item_size);
    ws_emit_i32(w->e, w->call.func);
    ws_emit_call(w->e, hook);
    if (count != WS_NONE)
        ws_emit(w->e, WS_OP_END);
}

static void emit_load(const wrapper *w, uint32_t to, uint32_t pointer, uint32_t offset)
{
    ws_emit_wasi_address(w->e, w->probe->module, pointer);
    ws_emit_mem(w->e, WS_OP_I32_LOAD, w->memory, offset);
    ws_emit_set(w->e, to);
}

/* Cuts `count` down to `budget`, and takes it off. */
static void emit_spend(const wrapper *w)
{
    ws_emitter *e = w->e;
    ws_emit_get(e, w->budget);
    ws_emit_pick(e, w->count, w->budget, WS_OP_I32_LT_U);
    ws_emit_tee(e, w->count);
    ws_emit(e, WS_OP_I32_SUB);
    ws_emit_set(e, w->budget);
}

/* Each buffer of an iovec array; with `total`, a pointer parameter, only that many bytes in all. */
static void emit_buffers(const wrapper *w, uint32_t hook, uint32_t array, uint32_t total)
{
    ws_emitter *e = w->e;
    ws_emit_wasi_fits(e, w->probe->module, array, array + 1, 8);
    ws_label done = ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_get(e, array);
    ws_emit_set(e, w->item);
    ws_emit_get(e, array + 1);
    ws_emit_set(e, w->left);
    if (total != WS_NONE)
        emit_load(w, w->budget, total, 0);
    ws_label next = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_get(e, w->left);
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_br(e, WS_OP_BR_IF, done);
    emit_load(w, w->address, w->item, 0);
    emit_load(w, w->count, w->item, 4);
    if (total != WS_NONE)
        emit_spend(w);
    emit_range(w, hook, w->address, w->count, 1);
    ws_emit_add_to(e, w->item, 8);
    ws_emit_add_to(e, w->left, UINT32_MAX);
    ws_emit_br(e, WS_OP_BR, next);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
}

/* Asks WASI for the sizes that args_get or environ_get will write, into `left` (pointers) and
 * `budget` (bytes). The answer passes through WS_WASI_SCRATCH. */
static void emit_sizes(const wrapper *w)
{
    ws_emitter *e = w->e;
    const ws_module *module = w->probe->module;
    uint32_t kept = ws_emit_local(e, WS_I64), at = ws_emit_local(e, WS_I32);
    ws_emit_i32(e, WS_WASI_SCRATCH);
    ws_emit_set(e, at);
    ws_emit_wasi_fits(e, module, at, WS_NONE, 8);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_wasi_address(e, module, at);
    ws_emit_mem(e, WS_OP_I64_LOAD, w->memory, 0);
    ws_emit_set(e, kept);
    ws_emit_i32(e, WS_WASI_SCRATCH);
    ws_emit_i32(e, WS_WASI_SCRATCH + 4);
    ws_emit_call(e, ws_wasi_import(w->probe, w->call.wasi->id + 1));
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_load(w, w->left, at, 0);
    emit_load(w, w->budget, at, 4);
    ws_emit(e, WS_OP_END);
    ws_emit_wasi_address(e, module, at);
    ws_emit_get(e, kept);
    ws_emit_mem(e, WS_OP_I64_STORE, w->memory, 0);
    ws_emit(e, WS_OP_END);
}

static void emit_param(const wrapper *w, phase when, uint32_t hook, uint32_t param)
{
    const ws_wasi_func *wasi = w->call.wasi;
    ws_wasi_kind kind = wasi->params[param].kind;
    uint32_t size = ws_wasi_item_size(kind, w->call.unstable);
    uint32_t length = ws_wasi_find(wasi, WS_ARG_LENGTH, param);
    uint32_t written = when == WROTE ? ws_wasi_find(wasi, WS_ARG_OUT_COUNT, 0) : WS_NONE;
    bool iovecs = kind == WS_ARG_IOVECS || kind == WS_ARG_OUT_IOVECS;
    if (iovecs && when == READS)
        emit_range(w, hook, param, length, size);
    if (!size || (kind < WS_ARG_OUT_IOVECS) != (when == READS))
        return;
    if (iovecs) {
        emit_buffers(w, hook, param, written);
    } else if (kind >= WS_ARG_OUT_COUNT) {
        emit_range(w, hook, param, WS_NONE, size);
    } else if (kind == WS_ARG_OUT_POINTERS || kind == WS_ARG_OUT_STRINGS) {
        emit_range(w, hook, param, kind == WS_ARG_OUT_POINTERS ? w->left : w->budget, size);
    } else if (written != WS_NONE) {
        emit_load(w, w->count, written, 0);
        emit_range(w, hook, param, w->count, size);
    } else {
        emit_range(w, hook, param, length, size);
    }
}

static void emit_phase(const wrapper *w, phase when, uint32_t hook)
{
    if (hook == WS_NONE || w->memory == WS_NONE)
        return;
    for (uint32_t param = 0; w->call.wasi->params[param].name; param++)
        emit_param(w, when, hook, param);
}

static void emit_wrapper(wrapper *w, uint32_t inner)
{
    ws_emitter *e = w->e;
    const ws_wasi_hooks *hooks = w->hooks;
    uint32_t *locals[] = {&w->call.result, &w->address, &w->count, &w->item, &w->left, &w->budget};
    for (size_t i = 0; i < WS_COUNT_OF(locals); i++)
        *locals[i] = ws_emit_local(e, WS_I32);
    if (hooks->before)
        hooks->before(hooks->context, e, &w->call);
    if (ws_wasi_find(w->call.wasi, WS_ARG_OUT_POINTERS, 0) != WS_NONE && w->memory != WS_NONE &&
        (hooks->may_write != WS_NONE || hooks->wrote != WS_NONE))
        emit_sizes(w);
    emit_phase(w, READS, hooks->reads);
    emit_phase(w, MAY_WRITE, hooks->may_write);
    ws_emit_forward(e, w->probe, inner);
    bool has_result = ws_wasi_results(w->call.wasi).len != 0;
    if (has_result) {
        ws_emit_tee(e, w->call.result);
        ws_emit(e, WS_OP_I32_EQZ);
        ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
        emit_phase(w, WROTE, hooks->wrote);
        ws_emit(e, WS_OP_END);
    }
    if (hooks->after)
        hooks->after(hooks->context, e, &w->call);
    if (has_result)
        ws_emit_get(e, w->call.result);
}

void ws_wasi_wrap(ws_probe *probe, const ws_wasi_hooks *hooks)
{
    for (uint32_t func = 0; func < probe->module->imported[WS_FUNC]; func++) {
        wrapper w = {probe, hooks, .call.func = func, .memory = ws_wasi_memory(probe->module)};
        w.call.wasi = ws_wasi_of(probe->module, func, &w.call.unstable);
        if (!w.call.wasi)
            continue;
        uint32_t inner;
        w.e = ws_begin_wrapper(probe, func, w.call.wasi->name, &inner);
        emit_wrapper(&w, inner);
        ws_end_func(w.e);
    }
}
