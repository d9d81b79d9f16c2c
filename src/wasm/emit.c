/* The instructions, locals and labels that a pass adds. */
#include <assert.h>

#include "wasm/rewriter_state.h"

void ws_emit_restart(ws_emitter *e)
{
    e->code.len = e->map.len = 0;
    e->locals.len = e->originals.len = e->labels.len = e->hints.len = 0;
    if (e->scratch.entries.len)
        ws_map_free(&e->scratch);
    e->depth = 1;
    WS_PUSH(&e->originals, 0);
    e->blocks = e->point_at = e->copied_at = e->copied_offset = 0;
    e->point_offset = e->body ? e->rw->module->funcs.items[e->func].body.offset : 0;
    e->attributed = false;
}

void ws_emitter_start(ws_emitter *e, ws_rewriter *rw, uint32_t func, const ws_body *body)
{
    e->rw = rw;
    e->func = func;
    e->body = body;
    e->renumbers = body != NULL;
    e->first_local =
        (uint32_t)(body ? body->locals.len : ws_rewriter_func_type(rw, func)->params.len);
    ws_emit_restart(e);
}

static ws_type local_type(const ws_emitter *e, size_t local)
{
    return local < e->first_local ? e->body->locals.items[local]
                                  : e->locals.items[local - e->first_local];
}

static void write_locals(const ws_emitter *e, ws_buf *out)
{
    size_t first = ws_rewriter_func_type(e->rw, e->func)->params.len;
    size_t end = e->first_local + e->locals.len, runs = 0;
    for (size_t i = first; i < end; i++)
        runs += i == first || local_type(e, i) != local_type(e, i - 1);
    ws_buf_put_uleb(out, runs);
    for (size_t i = first, run_start = first; i < end; i++) {
        if (i + 1 == end || local_type(e, i + 1) != local_type(e, i)) {
            ws_buf_put_uleb(out, i + 1 - run_start);
            ws_type_write(out, local_type(e, i));
            run_start = i + 1;
        }
    }
}

ws_code ws_emitter_finish(ws_emitter *e, ws_arena *arena)
{
    assert(e->depth <= 1 && "a block was left open");
    if (e->body && e->code.len + e->depth > e->copied_at && !e->attributed)
        ws_emitter_mark(e, e->copied_at, WS_LAST(&e->body->insns).offset, false);
    if (e->depth)
        ws_emit(e, WS_OP_END);
    size_t insn_bytes = e->code.len;
    write_locals(e, &e->code);
    const uint8_t *bytes = ws_arena_copy(arena, e->code.data, e->code.len, 1);
    return (ws_code){
        .insns = {bytes, insn_bytes},
        .locals = {bytes + insn_bytes, e->code.len - insn_bytes},
        .map = {ws_arena_copy(arena, e->map.data, e->map.len, 1), e->map.len},
        .hints = ws_arena_copy(arena, e->hints.items, e->hints.len, sizeof(ws_branch_hint)),
        .hint_count = (uint32_t)e->hints.len,
        .labels = ws_arena_copy(arena, e->labels.items, e->labels.len, sizeof(uint32_t)),
        .label_count = (uint32_t)e->labels.len,
    };
}

void ws_emitter_free(ws_emitter *e)
{
    if (!e)
        return;
    ws_buf_free(&e->code);
    ws_buf_free(&e->map);
    WS_FREE(&e->locals);
    WS_FREE(&e->originals);
    WS_FREE(&e->labels);
    WS_FREE(&e->hints);
    WS_FREE(&e->branches);
    ws_map_free(&e->scratch);
    ws_arena_free(&e->arena);
    free(e);
}

void ws_emit_insn(ws_emitter *e, const ws_insn *insn, const ws_branch *branches)
{
    if (ws_op_has(insn->op, WS_FLAG_OPENS)) {
        e->depth++;
        e->blocks++;
    } else if (insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE) {
        e->depth--;
    } else if (insn->op == WS_OP_REF_FUNC) {
        __atomic_store_n(&e->rw->funcs.items[insn->index].declare, true, __ATOMIC_RELAXED);
    }
    ws_insn final = *insn;
    if (e->renumbers)
        ws_renumber_insn(e->rw, &final);
    ws_insn_write(&e->code, &final, branches);
}

void ws_emit(ws_emitter *e, ws_op op)
{
    const ws_op_info *info = &ws_ops[op];
    assert(info->imm == WS_IMM_NONE || info->imm == WS_IMM_FENCE);
    e->depth -= op == WS_OP_END;
    if (info->prefix)
        ws_emit_index2(e, op, 0, 0);
    else
        ws_buf_put_u8(&e->code, (uint8_t)info->code);
}

void ws_emit_index(ws_emitter *e, ws_op op, uint32_t index)
{
    ws_imm imm = ws_ops[op].imm;
    if (imm == WS_IMM_GLOBAL || op == WS_OP_CALL) {
        ws_kind kind = imm == WS_IMM_GLOBAL ? WS_GLOBAL : WS_FUNC;
        index = e->renumbers ? ws_final_index(e->rw, kind, index) : index;
    } else if (imm != WS_IMM_LOCAL && op != WS_OP_BR && op != WS_OP_BR_IF) {
        ws_emit_index2(e, op, index, 0);
        return;
    }
    ws_put_indexed(e, op, index);
}

void ws_emit_index2(ws_emitter *e, ws_op op, uint32_t index, uint32_t index2)
{
    ws_emit_insn(e, &(ws_insn){.op = (uint16_t)op, .index = index, .index2 = index2}, NULL);
}

void ws_emit_mem(ws_emitter *e, ws_op op, uint32_t memory, uint64_t offset)
{
    const ws_op_info *info = &ws_ops[op];
    ws_put_opcode(&e->code, info);
    ws_put_memarg(&e->code, (uint8_t)__builtin_ctz(info->bytes),
                  e->renumbers ? ws_final_index(e->rw, WS_MEMORY, memory) : memory, offset);
    if (info->imm == WS_IMM_MEMARG_LANE)
        ws_buf_put_u8(&e->code, 0);
}

void ws_emit_increment(ws_emitter *e, uint32_t memory, uint32_t base, uint32_t offset)
{
    enum { ROOM = 64, ALIGN = 3 };
    memory = e->renumbers ? ws_final_index(e->rw, WS_MEMORY, memory) : memory;
    uint8_t *const start = ws_buf_room(&e->code, ROOM), *at = start;
    for (int i = 0; i < 2; i++) {
        *at++ = (uint8_t)ws_ops[base == WS_NONE ? WS_OP_I32_CONST : WS_OP_LOCAL_GET].code;
        at = ws_put_index(at, base == WS_NONE ? 0 : base);
    }
    for (int i = 0; i < 2; i++) {
        if (i) {
            *at++ = (uint8_t)ws_ops[WS_OP_I64_CONST].code;
            *at++ = 1;
            *at++ = (uint8_t)ws_ops[WS_OP_I64_ADD].code;
        }
        *at++ = (uint8_t)ws_ops[i ? WS_OP_I64_STORE : WS_OP_I64_LOAD].code;
        *at++ = memory ? ALIGN | WS_MEMARG_HAS_MEMORY : ALIGN;
        at = ws_put_index(memory ? ws_put_index(at, memory) : at, offset);
    }
    e->code.len += (size_t)(at - start);
}

void ws_emit_i32(ws_emitter *e, uint32_t bits)
{
    ws_buf_put_u8(&e->code, (uint8_t)ws_ops[WS_OP_I32_CONST].code);
    ws_buf_put_sleb(&e->code, (int32_t)bits);
}

void ws_emit_i64(ws_emitter *e, uint64_t bits)
{
    ws_buf_put_u8(&e->code, (uint8_t)ws_ops[WS_OP_I64_CONST].code);
    ws_buf_put_sleb(&e->code, (int64_t)bits);
}

ws_insn ws_constant_insn(ws_type type, uint64_t bits)
{
    static const uint16_t numbers[] = {WS_OP_V128_CONST, WS_OP_F64_CONST, WS_OP_F32_CONST,
                                       WS_OP_I64_CONST, WS_OP_I32_CONST};
    if (ws_type_is_ref(type))
        return (ws_insn){.op = WS_OP_REF_NULL, .index = ws_type_heap(type)};
    assert(type >= WS_V128 && type <= WS_I32);
    return (ws_insn){.op = numbers[type - WS_V128], .value = bits};
}

ws_label ws_emit_block(ws_emitter *e, ws_op op, ws_block_type type)
{
    if (type != WS_BLOCK_VOID || op == WS_OP_TRY_TABLE) {
        ws_emit_insn(e, &(ws_insn){.op = (uint16_t)op, .value = type}, NULL);
        return e->depth - 1;
    }
    ws_buf_put_u8(&e->code, (uint8_t)ws_ops[op].code);
    ws_buf_put_u8(&e->code, WS_BLOCK_VOID);
    e->blocks++;
    return e->depth++;
}

uint32_t ws_label_depth(const ws_emitter *e, ws_label label)
{
    assert(label < e->depth);
    return e->depth - 1 - label;
}

void ws_emit_br(ws_emitter *e, ws_op op, ws_label label)
{
    ws_emit_index(e, op, ws_label_depth(e, label));
}

ws_block_type ws_emit_result_type(const ws_emitter *e)
{
    ws_types results = ws_rewriter_func_type(e->rw, e->func)->results;
    if (results.len > 1)
        return ws_block_of_type(ws_add_type(e->rw, WS_NO_TYPES, results));
    return results.len ? results.items[0] : WS_BLOCK_VOID;
}

void ws_emit_hint(ws_emitter *e, bool likely)
{
    if (e->hints.len && WS_LAST(&e->hints).at == e->code.len)
        e->hints.len--;
    WS_PUSH(&e->hints, (ws_branch_hint){(uint32_t)e->code.len, likely});
}

uint32_t ws_emit_local(ws_emitter *e, ws_type type)
{
    WS_PUSH(&e->locals, type);
    return e->first_local + (uint32_t)e->locals.len - 1;
}

uint32_t ws_emit_scratch(ws_emitter *e, ws_type type, uint32_t slot)
{
    bool added = false;
    uint64_t *local = ws_map_at(&e->scratch, ws_pair(type, slot), &added);
    if (added)
        *local = ws_emit_local(e, type);
    return (uint32_t)*local;
}

size_t ws_emit_size(const ws_emitter *e)
{
    return e->code.len;
}
