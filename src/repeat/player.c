#include "repeat/player.h"

#include "wasm/emit.h"

static bool is_wide(const ws_player *p, uint32_t memory)
{
    return memory < p->module->memories.len && p->module->memories.items[memory].is64;
}

static void emit_address(ws_emitter *e, bool wide, uint32_t address)
{
    if (wide)
        ws_emit_i64(e, address);
    else
        ws_emit_i32(e, address);
}

static void narrow(ws_emitter *e, bool wide)
{
    if (!wide)
        ws_emit(e, WS_OP_I32_WRAP_I64);
}

/* Takes a number of bytes from the stack. */
static void emit_advance(const ws_player *p, ws_emitter *e)
{
    ws_emit_index(e, WS_OP_GLOBAL_GET, p->position);
    ws_emit(e, WS_OP_I32_ADD);
    ws_emit_index(e, WS_OP_GLOBAL_SET, p->position);
}

/* Only memory.init can read a segment. It borrows the first word of a memory, and puts it back, so
 * that the engine need not allow a second memory. */
static void write_next(const ws_player *p)
{
    ws_emitter *e = ws_begin_func(p->rw, p->next);
    bool wide = is_wide(p, p->window);
    uint32_t word = ws_emit_local(e, WS_I64);
    emit_address(e, wide, 0);
    emit_address(e, wide, 0);
    ws_emit_mem(e, WS_OP_I64_LOAD, p->window, 0);
    emit_address(e, wide, 0);
    ws_emit_index(e, WS_OP_GLOBAL_GET, p->position);
    ws_emit_i32(e, WS_SCRIPT_WORD);
    ws_emit_index2(e, WS_OP_MEMORY_INIT, p->data, p->window);
    emit_address(e, wide, 0);
    ws_emit_mem(e, WS_OP_I64_LOAD, p->window, 0);
    ws_emit_set(e, word);
    ws_emit_mem(e, WS_OP_I64_STORE, p->window, 0);
    ws_emit_i32(e, WS_SCRIPT_WORD);
    emit_advance(p, e);
    ws_emit_get(e, word);
    ws_end_func(e);
}

/* A module cannot look inside the host's objects, so any value that is not null will do for one. */
static void emit_reference(const ws_player *p, ws_emitter *e, ws_type type)
{
    if (!p->script->has_objects || ws_type_heap(type) != WS_HEAP_EXTERN) {
        ws_emit(e, WS_OP_DROP);
        ws_emit_index(e, WS_OP_REF_NULL, ws_type_heap(type));
    } else {
        ws_emit(e, WS_OP_I64_EQZ);
        ws_emit_block(e, WS_OP_IF, ws_ref_type(WS_HEAP_EXTERN, true));
        ws_emit_index(e, WS_OP_REF_NULL, WS_HEAP_EXTERN);
        ws_emit(e, WS_OP_ELSE);
        ws_emit_op_i32(e, WS_OP_REF_I31, 0);
        ws_emit(e, WS_OP_EXTERN_CONVERT_ANY);
        ws_emit(e, WS_OP_END);
    }
    if (!ws_type_is_nullable(type))
        ws_emit(e, WS_OP_REF_AS_NON_NULL);
}

static void emit_value(const ws_player *p, ws_emitter *e, ws_type type)
{
    ws_emit_call(e, p->next);
    if (ws_type_is_ref(type)) {
        emit_reference(p, e, type);
    } else if (type == WS_V128) {
        ws_emit(e, WS_OP_I64X2_SPLAT);
        ws_emit_call(e, p->next);
        ws_emit_insn(e, &(ws_insn){.op = WS_OP_I64X2_REPLACE_LANE, .lane = 1}, NULL);
    } else {
        narrow(e, type == WS_I64 || type == WS_F64);
        if (type == WS_F32 || type == WS_F64)
            ws_emit(e, type == WS_F32 ? WS_OP_F32_REINTERPRET_I32 : WS_OP_F64_REINTERPRET_I64);
    }
}

static void emit_values(const ws_player *p, ws_emitter *e, ws_types types)
{
    for (size_t i = 0; i < types.len; i++)
        emit_value(p, e, types.items[i]);
}

static void write_host_function(const ws_player *p, uint32_t func)
{
    ws_emitter *e = ws_begin_func(p->rw, func);
    ws_emit_i32(e, 0);
    ws_emit_call(e, p->play);
    emit_values(p, e, ws_rewriter_func_type(p->rw, func)->results);
    ws_end_func(e);
}

static void emit_size(ws_emitter *e, ws_op op, uint32_t index, bool wide)
{
    ws_emit_index(e, op, index);
    if (!wide)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
}

static void write_hash(const ws_player *p)
{
    enum { ROTATION = 23, FACTOR = 9 };
    ws_emitter *e = ws_begin_func(p->rw, p->hash);
    uint32_t hash = ws_emit_local(e, WS_I64), at = ws_emit_local(e, WS_I64);
    for (uint32_t memory = 0; memory < p->module->memories.len; memory++) {
        ws_emit_i64(e, 0);
        ws_emit_set(e, at);
        ws_label loop = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
        ws_emit_get(e, at);
        ws_emit_op_i64(e, WS_OP_I64_DIV_U, WS_PAGE);
        emit_size(e, WS_OP_MEMORY_SIZE, memory, is_wide(p, memory));
        ws_emit(e, WS_OP_I64_LT_U);
        ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
        ws_emit_get(e, hash);
        ws_emit_op_i64(e, WS_OP_I64_ROTL, ROTATION);
        ws_emit_op_i64(e, WS_OP_I64_MUL, FACTOR);
        ws_emit_get(e, at);
        narrow(e, is_wide(p, memory));
        ws_emit_mem(e, WS_OP_I64_LOAD, memory, 0);
        ws_emit(e, WS_OP_I64_ADD);
        ws_emit_set(e, hash);
        ws_emit_get(e, at);
        ws_emit_op_i64(e, WS_OP_I64_ADD, WS_SCRIPT_WORD);
        ws_emit_set(e, at);
        ws_emit_br(e, WS_OP_BR, loop);
        ws_emit(e, WS_OP_END);
        ws_emit(e, WS_OP_END);
    }
    ws_emit_get(e, hash);
    ws_end_func(e);
}

/* Local 0 of `play` says that no call of the host is under way. */
static void emit_leave(const ws_player *p, ws_emitter *e)
{
    ws_emit_get(e, 0);
    ws_emit_br(e, WS_OP_BR_IF, 0);
    if (p->exit != WS_NONE) {
        ws_emit_i32(e, 0);
        ws_emit_call(e, p->exit);
    } else if (p->tag != WS_NONE) {
        ws_emit_index(e, WS_OP_THROW, p->tag);
    }
    ws_emit(e, WS_OP_UNREACHABLE);
}

static void emit_end(const ws_player *p, ws_emitter *e)
{
    ws_emit_i32(e, 1);
    ws_emit_index(e, WS_OP_GLOBAL_SET, p->ended);
    emit_value(p, e, WS_I32);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit_call(e, p->next);
    ws_emit_call(e, p->hash);
    ws_emit(e, WS_OP_I64_NE);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit(e, WS_OP_UNREACHABLE);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
}

/* The host catches whatever is thrown. Where it did not, the script throws again. */
static void emit_enter(const ws_player *p, ws_emitter *e, uint32_t func, ws_label again)
{
    const ws_type_def *type = ws_func_type(p->module, func);
    bool legacy = p->script->legacy_exceptions;
    bool catches = p->tag != WS_NONE || p->module->tags.len || legacy;
    if (catches && legacy)
        ws_emit_block(e, WS_OP_TRY, WS_BLOCK_VOID);
    else if (catches)
        ws_emit_insn(e, &(ws_insn){.op = WS_OP_TRY_TABLE, .value = WS_BLOCK_VOID, .index = 1},
                     &(ws_branch){.depth = ws_label_depth(e, again), .kind = WS_CATCH_ALL});
    emit_values(p, e, type->params);
    bool direct = p->module->funcs.items[func].exported || func == p->module->start;
    ws_emit_call(e, ws_redirected(p->rw, func, direct ? WS_ROUTE_EXPORTS : WS_ROUTE_REFS));
    for (size_t i = 0; i < type->results.len; i++)
        ws_emit(e, WS_OP_DROP);
    if (catches && legacy)
        ws_emit(e, WS_OP_CATCH_ALL);
    if (catches)
        ws_emit(e, WS_OP_END);
}

static void emit_write(const ws_player *p, ws_emitter *e, uint32_t memory)
{
    uint32_t head = ws_emit_scratch(e, WS_I64, 0), length = ws_emit_scratch(e, WS_I32, 0);
    ws_emit_call(e, p->next);
    ws_emit_tee(e, head);
    ws_emit_op_i64(e, WS_OP_I64_SHR_U, WS_WRITE_LENGTH_BITS);
    narrow(e, is_wide(p, memory));
    ws_emit_index(e, WS_OP_GLOBAL_GET, p->position);
    ws_emit_get(e, head);
    ws_emit(e, WS_OP_I32_WRAP_I64);
    ws_emit_op_i32(e, WS_OP_I32_AND, (1U << WS_WRITE_LENGTH_BITS) - 1);
    ws_emit_tee(e, length);
    ws_emit_index2(e, WS_OP_MEMORY_INIT, p->data, memory);
    ws_emit_get(e, length);
    ws_emit_op_i32(e, WS_OP_I32_ADD, WS_SCRIPT_WORD - 1);
    ws_emit_op_i32(e, WS_OP_I32_AND, ~(uint32_t)(WS_SCRIPT_WORD - 1));
    emit_advance(p, e);
}

static void emit_grow(const ws_player *p, ws_emitter *e, uint32_t index, const ws_table *table)
{
    bool wide = table ? table->limits.is64 : is_wide(p, index);
    uint32_t more = ws_emit_scratch(e, WS_I64, 0);
    ws_emit_call(e, p->next);
    emit_size(e, table ? WS_OP_TABLE_SIZE : WS_OP_MEMORY_SIZE, index, wide);
    ws_emit(e, WS_OP_I64_SUB);
    ws_emit_tee(e, more);
    ws_emit_op_i64(e, WS_OP_I64_GT_S, 0);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    if (table) {
        ws_emit_i64(e, 0);
        emit_reference(p, e, table->element);
    }
    ws_emit_get(e, more);
    narrow(e, wide);
    ws_emit_index(e, table ? WS_OP_TABLE_GROW : WS_OP_MEMORY_GROW, index);
    ws_emit(e, WS_OP_DROP);
    ws_emit(e, WS_OP_END);
}

static uint32_t stand_in(ws_player *p, uint32_t type)
{
    bool added;
    uint64_t *func = ws_map_at(&p->stand_ins, type, &added);
    if (added) {
        *func = ws_add_func(p->rw, type, "wasmscope.repeat.host");
        write_host_function(p, (uint32_t)*func);
    }
    return (uint32_t)*func;
}

static void emit_set(ws_player *p, ws_emitter *e, const ws_host_action *action)
{
    const ws_table *table = &p->module->tables.items[action->index];
    emit_value(p, e, ws_address_type(&table->limits));
    if (action->kind == WS_PLAY_SET_VALUE)
        emit_value(p, e, table->element);
    else
        ws_emit_index(e, WS_OP_REF_FUNC,
                      action->kind == WS_PLAY_SET_OWN
                          ? ws_redirected(p->rw, action->detail, WS_ROUTE_REFS)
                          : stand_in(p, action->detail));
    ws_emit_index(e, WS_OP_TABLE_SET, action->index);
}

static void emit_action(ws_player *p, ws_emitter *e, const ws_host_action *action, ws_label again)
{
    switch (action->kind) {
    case WS_PLAY_END:
        emit_end(p, e);
        break;
    case WS_PLAY_RETURN:
        ws_emit(e, WS_OP_RETURN);
        break;
    case WS_PLAY_THROW:
        ws_emit_index(e, WS_OP_THROW, p->tag);
        break;
    case WS_PLAY_ENTER:
        emit_enter(p, e, action->index, again);
        break;
    case WS_PLAY_WRITE:
        emit_write(p, e, action->index);
        break;
    case WS_PLAY_GROW_MEMORY:
        emit_grow(p, e, action->index, NULL);
        break;
    case WS_PLAY_GROW_TABLE:
        emit_grow(p, e, action->index, &p->module->tables.items[action->index]);
        break;
    case WS_PLAY_GLOBAL:
        emit_value(p, e, p->module->globals.items[action->index].type);
        ws_emit_index(e, WS_OP_GLOBAL_SET, action->index);
        break;
    default:
        emit_set(p, e, action);
    }
}

/* Carries out actions until one returns to the module. */
static void write_play(ws_player *p)
{
    ws_emitter *e = ws_begin_func(p->rw, p->play);
    ws_label again = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_index(e, WS_OP_GLOBAL_GET, p->ended);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    emit_leave(p, e);
    ws_emit(e, WS_OP_END);
    ws_branch_vec arms = {0};
    for (uint32_t i = 0; i < p->script->actions.len; i++) {
        ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
        WS_PUSH(&arms, (ws_branch){.depth = i});
    }
    emit_value(p, e, WS_I32);
    ws_emit_insn(e, &(ws_insn){.op = WS_OP_BR_TABLE, .index = (uint32_t)arms.len}, arms.items);
    WS_EACH (action, &p->script->actions) {
        ws_emit(e, WS_OP_END);
        emit_action(p, e, action, again);
        ws_emit_br(e, WS_OP_BR, again);
    }
    ws_emit(e, WS_OP_END);
    ws_end_func(e);
    WS_FREE(&arms);
}

void ws_player_begin(ws_player *p)
{
    ws_define_all_imports(p->rw, p->script->imports);
    ws_set_start(p->rw, WS_NONE);
    ws_rename_export(p->rw, "_start", "original_start");
    ws_rename_export(p->rw, "_initialize", "original_initialize");
    ws_rename_export(p->rw, WS_EXPORT_MEMORY_HASH, "original_" WS_EXPORT_MEMORY_HASH);
}

static uint32_t add_func(const ws_player *p, ws_types params, ws_types results, const char *name)
{
    return ws_add_func(p->rw, ws_add_type(p->rw, params, results), name);
}

static bool has_first_page(const ws_player *p)
{
    const ws_u64_vec *imported = &p->script->imports[WS_MEMORY];
    return p->module->memories.len &&
           (imported->len ? imported->items[0] : p->module->memories.items[0].min);
}

void ws_player_finish(ws_player *p)
{
    ws_rewriter *rw = p->rw;
    bool throws = p->script->throws || (p->script->ending == WS_SCRIPT_EXITS && p->exit == WS_NONE);
    p->tag = throws ? ws_add_tag(rw, ws_add_type(rw, WS_NO_TYPES, WS_NO_TYPES)) : WS_NONE;
    p->window = has_first_page(p) ? 0 : ws_add_memory(rw, (ws_limits){.min = 1});
    p->data = ws_add_data(rw, WS_NONE, 0, ws_buf_bytes(&p->script->words));
    p->position = ws_add_global(rw, WS_I32, 0);
    p->ended = ws_add_global(rw, WS_I32, 0);
    p->next = add_func(p, WS_NO_TYPES, WS_TYPES(WS_I64), "wasmscope.repeat.next");
    p->hash = add_func(p, WS_NO_TYPES, WS_TYPES(WS_I64), "wasmscope.repeat.hash");
    p->play = add_func(p, WS_TYPES(WS_I32), WS_NO_TYPES, "wasmscope.repeat.play");
    write_next(p);
    write_hash(p);
    write_play(p);
    for (uint32_t func = 0; func < p->module->imported[WS_FUNC]; func++)
        write_host_function(p, func);
    ws_map_free(&p->stand_ins);

    uint32_t start = add_func(p, WS_NO_TYPES, WS_NO_TYPES, "wasmscope.repeat");
    ws_emitter *e = ws_begin_func(rw, start);
    ws_emit_i32(e, 1);
    ws_emit_call(e, p->play);
    ws_end_func(e);
    ws_add_export(rw, "_start", WS_FUNC, start);
    ws_add_export(rw, WS_EXPORT_MEMORY_HASH, WS_FUNC, p->hash);
    /* WASI wants this export for any call. */
    if (p->exit != WS_NONE) {
        ws_rename_export(rw, "memory", "original_memory");
        ws_add_export(rw, "memory", WS_MEMORY, p->window);
    }
}
