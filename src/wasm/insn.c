#include "wasm/insn.h"

#include "base/map.h"

enum { CAST_FROM_NULL = 1, CAST_TO_NULL = 2 };

static ws_block_type read_block_type(ws_cursor *c)
{
    uint8_t first = ws_cursor_peek(c);
    if (first == WS_BLOCK_VOID)
        return ws_cursor_u8(c);
    if (first > WS_BLOCK_VOID && first < 0x80) /* a negative number in one byte */
        return ws_type_read(c);
    int64_t index = ws_cursor_sleb_bits(c, 33);
    if (index < 0)
        ws_cursor_fail(c, "unknown block type");
    return ws_block_of_type((uint32_t)index);
}

static void read_labels(ws_cursor *c, ws_insn *insn, ws_branch_vec *branches)
{
    insn->index = ws_cursor_count(c) + 1;
    insn->list = (uint32_t)branches->len;
    for (uint32_t i = 0; i < insn->index; i++)
        WS_PUSH(branches, (ws_branch){.depth = ws_cursor_uleb32(c)});
}

static void read_catches(ws_cursor *c, ws_insn *insn, ws_branch_vec *branches)
{
    insn->index = ws_cursor_count(c);
    insn->list = (uint32_t)branches->len;
    for (uint32_t i = 0; i < insn->index; i++) {
        ws_branch clause = {.kind = ws_cursor_u8(c)};
        if (clause.kind > WS_CATCH_ALL_REF)
            ws_cursor_fail(c, "unknown kind of catch");
        if (clause.kind < WS_CATCH_ALL)
            clause.tag = ws_cursor_uleb32(c);
        clause.depth = ws_cursor_uleb32(c);
        WS_PUSH(branches, clause);
    }
}

static void read_cast(ws_cursor *c, ws_insn *insn)
{
    uint8_t flags = ws_cursor_u8(c);
    if (flags > (CAST_FROM_NULL | CAST_TO_NULL))
        ws_cursor_fail(c, "malformed cast flags");
    insn->index = ws_cursor_uleb32(c);
    ws_type from = ws_ref_type(ws_heap_read(c), flags & CAST_FROM_NULL);
    insn->value = ws_pair(from, ws_ref_type(ws_heap_read(c), flags & CAST_TO_NULL));
}

static inline void read_memarg(ws_cursor *c, ws_insn *insn)
{
    uint32_t flags = ws_cursor_uleb32(c);
    if (flags >= 2 * WS_MEMARG_HAS_MEMORY)
        ws_cursor_fail(c, "malformed alignment");
    insn->align = flags & (WS_MEMARG_HAS_MEMORY - 1);
    if (flags & WS_MEMARG_HAS_MEMORY)
        insn->index = ws_cursor_uleb32(c);
    insn->value = ws_cursor_uleb(c);
}

static inline uint32_t read_i32(ws_cursor *c)
{
    if (c->pos < c->len && c->data[c->pos] < 0x40)
        return c->data[c->pos++];
    return (uint32_t)ws_cursor_sleb_bits(c, 32);
}

static inline bool is_one_index(ws_imm imm)
{
    return imm == WS_IMM_LABEL || (imm >= WS_IMM_FUNC && imm <= WS_IMM_ELEM);
}

static void read_rare_immediates(ws_cursor *c, ws_insn *insn, ws_imm imm, ws_branch_vec *branches)
{
    switch (imm) {
    case WS_IMM_TRY_TABLE:
        insn->value = read_block_type(c);
        read_catches(c, insn, branches);
        break;
    case WS_IMM_LABELS:
        read_labels(c, insn, branches);
        break;
    case WS_IMM_CAST:
        read_cast(c, insn);
        break;
    case WS_IMM_MEMARG_LANE:
        read_memarg(c, insn);
        insn->lane = ws_cursor_u8(c);
        break;
    case WS_IMM_LANE:
        insn->lane = ws_cursor_u8(c);
        break;
    case WS_IMM_I64:
        insn->value = (uint64_t)ws_cursor_sleb(c);
        break;
    case WS_IMM_F32:
        insn->value = ws_cursor_u32(c);
        break;
    case WS_IMM_F64:
        insn->value = ws_cursor_u64(c);
        break;
    case WS_IMM_V128:
    case WS_IMM_SHUFFLE:
        insn->value = ws_cursor_u64(c);
        insn->index = ws_cursor_u32(c);
        insn->index2 = ws_cursor_u32(c);
        break;
    case WS_IMM_HEAP:
        insn->index = ws_heap_read(c);
        break;
    case WS_IMM_SELECT:
        if (ws_cursor_uleb32(c) != 1)
            ws_cursor_fail(c, "a select must have one result");
        insn->index = ws_type_read(c);
        break;
    case WS_IMM_FENCE:
        if (ws_cursor_u8(c) != 0)
            ws_cursor_fail(c, "unknown kind of fence");
        break;
    default:
        insn->index = ws_cursor_uleb32(c);
        insn->index2 = ws_cursor_uleb32(c);
    }
}

void ws_insn_read(ws_cursor *c, ws_insn *insn, ws_branch_vec *branches)
{
    size_t start = c->pos;
    uint8_t first = ws_cursor_u8(c);
    ws_op op = ws_op_is_prefix(first) ? ws_op_by_code(first, ws_cursor_uleb32(c))
                                      : ws_op_by_code(0, first);
    if (op == WS_OP_COUNT) {
        c->pos = start;
        ws_cursor_fail(c, "unknown opcode");
        op = WS_OP_UNREACHABLE;
    }
    *insn = (ws_insn){.op = (uint16_t)op, .offset = (uint32_t)(c->origin + start)};
    ws_imm imm = ws_ops[op].imm;
    if (is_one_index(imm))
        insn->index = ws_cursor_uleb32(c);
    else if (imm == WS_IMM_I32)
        insn->value = read_i32(c);
    else if (imm == WS_IMM_MEMARG)
        read_memarg(c, insn);
    else if (imm == WS_IMM_BLOCK)
        insn->value = read_block_type(c);
    else if (imm != WS_IMM_NONE)
        read_rare_immediates(c, insn, imm, branches);
    insn->size = (uint32_t)(c->pos - start);
}

static void write_block_type(ws_buf *out, ws_block_type type)
{
    if (ws_block_is_indexed(type))
        ws_buf_put_sleb(out, (uint32_t)type);
    else
        ws_type_write(out, (ws_type)type);
}

static void write_catches(ws_buf *out, const ws_branch *clauses, uint32_t first, uint32_t count)
{
    ws_buf_put_uleb(out, count);
    for (uint32_t i = first; i < first + count; i++) {
        ws_buf_put_u8(out, (uint8_t)clauses[i].kind);
        if (clauses[i].kind < WS_CATCH_ALL)
            ws_buf_put_uleb(out, clauses[i].tag);
        ws_buf_put_uleb(out, clauses[i].depth);
    }
}

static void write_cast(ws_buf *out, const ws_insn *insn)
{
    ws_type from = (ws_type)(insn->value >> 32), to = (ws_type)insn->value;
    ws_buf_put_u8(out, (uint8_t)((ws_type_is_nullable(from) ? CAST_FROM_NULL : 0) |
                                 (ws_type_is_nullable(to) ? CAST_TO_NULL : 0)));
    ws_buf_put_uleb(out, insn->index);
    ws_heap_write(out, ws_type_heap(from));
    ws_heap_write(out, ws_type_heap(to));
}

void ws_insn_write(ws_buf *out, const ws_insn *insn, const ws_branch *branches)
{
    const ws_op_info *info = ws_insn_info(insn);
    ws_put_opcode(out, info);
    switch ((ws_imm)info->imm) {
    case WS_IMM_NONE:
        break;
    case WS_IMM_BLOCK:
        write_block_type(out, insn->value);
        break;
    case WS_IMM_TRY_TABLE:
        write_block_type(out, insn->value);
        write_catches(out, branches, insn->list, insn->index);
        break;
    case WS_IMM_LABELS:
        ws_buf_put_uleb(out, insn->index - 1);
        for (uint32_t i = 0; i < insn->index; i++)
            ws_buf_put_uleb(out, branches[insn->list + i].depth);
        break;
    case WS_IMM_CAST:
        write_cast(out, insn);
        break;
    case WS_IMM_MEMARG:
        ws_put_memarg(out, insn->align, insn->index, insn->value);
        break;
    case WS_IMM_MEMARG_LANE:
        ws_put_memarg(out, insn->align, insn->index, insn->value);
        ws_buf_put_u8(out, insn->lane);
        break;
    case WS_IMM_LANE:
    case WS_IMM_FENCE:
        ws_buf_put_u8(out, insn->lane);
        break;
    case WS_IMM_I32:
        ws_buf_put_sleb(out, (int32_t)insn->value);
        break;
    case WS_IMM_I64:
        ws_buf_put_sleb(out, (int64_t)insn->value);
        break;
    case WS_IMM_F32:
        ws_buf_put_u32(out, (uint32_t)insn->value);
        break;
    case WS_IMM_F64:
        ws_buf_put_u64(out, insn->value);
        break;
    case WS_IMM_V128:
    case WS_IMM_SHUFFLE:
        ws_buf_put_u64(out, insn->value);
        ws_buf_put_u64(out, ws_pair(insn->index2, insn->index));
        break;
    case WS_IMM_HEAP:
        ws_heap_write(out, insn->index);
        break;
    case WS_IMM_SELECT:
        ws_buf_put_u8(out, 1);
        ws_type_write(out, insn->index);
        break;
    default:
        ws_buf_put_uleb(out, insn->index);
        if (!is_one_index(info->imm))
            ws_buf_put_uleb(out, insn->index2);
    }
}
