/* Carries the original instructions over: their labels, indices, hints and offsets. */
#include <assert.h>

#include "wasm/rewriter_state.h"

void ws_emit_at(ws_emitter *e, uint32_t offset)
{
    if (!e->attributed && e->code.len > e->copied_at)
        ws_emitter_mark(e, e->copied_at, offset, false);
    ws_emitter_mark(e, (uint32_t)e->code.len, offset, false);
    e->attributed = true;
}

/* Notes that the original instruction at `offset` comes next. */
static inline void map_original(ws_emitter *e, uint32_t offset)
{
    uint32_t at = (uint32_t)e->code.len;
    bool in_step = at - e->point_at == offset - e->point_offset;
    if (at == e->copied_at && offset == e->copied_offset && in_step && !e->attributed)
        return;
    if (at > e->copied_at && !e->attributed)
        ws_emitter_mark(e, e->copied_at, offset, false);
    ws_emitter_mark(e, at, offset, true);
    e->attributed = false;
}

ws_label ws_original_label(const ws_emitter *e, uint32_t depth)
{
    return e->originals.items[e->originals.len - 1 - depth];
}

ws_label ws_emit_body_block(ws_emitter *e)
{
    assert(e->originals.len == 1);
    return e->originals.items[0] = ws_emit_block(e, WS_OP_BLOCK, ws_emit_result_type(e));
}

static uint32_t new_depth(const ws_emitter *e, uint32_t depth)
{
    return ws_label_depth(e, ws_original_label(e, depth));
}

static void relabel(ws_emitter *e, ws_insn *insn)
{
    ws_imm imm = ws_insn_info(insn)->imm;
    if (insn->op == WS_OP_DELEGATE) { /* its label counts from outside the block that it closes */
        insn->index = new_depth(e, insn->index + 1) - 1;
    } else if (imm == WS_IMM_LABEL || imm == WS_IMM_CAST) {
        insn->index = new_depth(e, insn->index);
    } else if (imm == WS_IMM_LABELS || imm == WS_IMM_TRY_TABLE) {
        e->branches.len = 0;
        for (uint32_t i = 0; i < insn->index; i++) {
            ws_branch branch = e->body->branches.items[insn->list + i];
            branch.depth = new_depth(e, branch.depth);
            WS_PUSH(&e->branches, branch);
        }
        insn->list = 0;
    }
}

/* Keeps the stack of original blocks, before the instruction is written. */
static inline void follow_nesting(ws_emitter *e, const ws_insn *insn)
{
    if (ws_op_has(insn->op, WS_FLAG_OPENS)) {
        WS_PUSH(&e->originals, e->depth);
        /* Where a pass repeats a block, the first copy has its name. */
        if (e->rw->names_labels && (!e->labels.len || insn->offset > e->last_labelled)) {
            WS_PUSH(&e->labels, e->blocks);
            e->last_labelled = insn->offset;
        }
    } else if (insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE) {
        assert(WS_LAST(&e->originals) == e->depth - 1 && "an inserted block is still open");
        e->originals.len--;
    }
}

void ws_emit_original_hint(ws_emitter *e, const ws_insn *insn)
{
    const uint64_t *likely =
        e->rw->hints.entries.len ? ws_map_find(&e->rw->hints, insn->offset) : NULL;
    if (likely)
        ws_emit_hint(e, *likely);
}

static void put_moved(ws_emitter *e, const ws_insn *insn)
{
    ws_insn moved = *insn;
    relabel(e, &moved);
    if (ws_insn_info(insn)->imm == WS_IMM_FUNC)
        moved.index = ws_redirected(e->rw, insn->index,
                                    insn->op == WS_OP_REF_FUNC ? WS_ROUTE_REFS : WS_ROUTE_CALLS);
    follow_nesting(e, insn);
    ws_emit_insn(e, &moved, e->branches.items);
}

/* All but the last case are short cuts. */
static inline void put_original(ws_emitter *e, const ws_insn *insn)
{
    switch (insn->op) {
    case WS_OP_CALL:
        ws_put_indexed(e, WS_OP_CALL, e->rw->callees.items[insn->index]);
        break;
    case WS_OP_BR_IF:
        ws_emit_original_hint(e, insn);
        __attribute__((fallthrough));
    case WS_OP_BR:
        ws_put_indexed(e, insn->op, e->depth - 1 - ws_original_label(e, insn->index));
        break;
    case WS_OP_IF:
        ws_emit_original_hint(e, insn);
        __attribute__((fallthrough));
    case WS_OP_BLOCK:
    case WS_OP_LOOP:
        follow_nesting(e, insn);
        ws_emit_block(e, insn->op, insn->value);
        break;
    case WS_OP_END:
        follow_nesting(e, insn);
        ws_emit(e, WS_OP_END);
        break;
    default:
        put_moved(e, insn);
    }
}

void ws_emit_original(ws_emitter *e, const ws_insn *insn)
{
    const ws_rewriter *rw = e->rw;
    if (rw->before_unreachable != WS_NONE && insn->op == WS_OP_UNREACHABLE && !insn->dead)
        ws_emit_call(e, rw->before_unreachable);
    bool grows = insn->op == WS_OP_MEMORY_GROW;
    if ((grows || insn->op == WS_OP_MEMORY_SIZE) && !insn->index && rw->memory_size != WS_NONE) {
        ws_emit_call(e, grows ? rw->memory_grow : rw->memory_size);
        return;
    }

    map_original(e, insn->offset);
    put_original(e, insn);
    e->copied_at = (uint32_t)e->code.len;
    e->copied_offset = insn->offset + insn->size;
}

/* Whether the instruction's bytes serve as they are, and nothing need be noted of it. */
static inline bool copies_as_is(const ws_emitter *e, const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    switch (info->imm) {
    case WS_IMM_NONE:
        return insn->op != WS_OP_END && insn->op != WS_OP_UNREACHABLE;
    case WS_IMM_LOCAL:
    case WS_IMM_I32:
    case WS_IMM_I64:
    case WS_IMM_F32:
    case WS_IMM_F64:
    case WS_IMM_LANE:
        return true;
    case WS_IMM_MEMARG:
        return ws_final_index(e->rw, WS_MEMORY, insn->index) == insn->index;
    default:
        return false;
    }
}

static void copy_bytes(ws_emitter *e, const ws_insn *first, const ws_insn *last)
{
    map_original(e, first->offset);
    e->copied_offset = last->offset + last->size;
    /* Most runs are short, and a copy of a fixed size takes no branch. */
    enum { SHORT = 64 };
    const ws_bytes *file = &e->rw->module->bytes;
    size_t size = e->copied_offset - first->offset;
    if (size <= SHORT && file->len - first->offset >= SHORT) {
        memcpy(ws_buf_room(&e->code, SHORT), file->data + first->offset, SHORT);
        e->code.len += size;
    } else {
        ws_buf_put(&e->code, file->data + first->offset, size);
    }
    e->copied_at = (uint32_t)e->code.len;
}

void ws_emit_plain(ws_emitter *e, const ws_insn *first, size_t count)
{
    if (ws_final_index(e->rw, WS_MEMORY, 0) != 0)
        ws_emit_originals(e, first, count);
    else if (count)
        copy_bytes(e, first, first + count - 1);
}

void ws_emit_originals(ws_emitter *e, const ws_insn *first, size_t count)
{
    for (const ws_insn *end = first + count; first < end;) {
        const ws_insn *stop = first;
        while (stop < end && copies_as_is(e, stop))
            stop++;
        if (stop > first)
            copy_bytes(e, first, stop - 1);
        if (stop < end)
            ws_emit_original(e, stop++);
        first = stop;
    }
}
