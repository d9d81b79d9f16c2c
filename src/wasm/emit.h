/* Writes the code of one function. Indices are those of rewriter.h.
 *
 * The emitter tracks nesting, so a pass names labels, not depths, and the original branches still
 * reach their blocks whatever the pass wraps around them. Nothing here is validated. */
#ifndef WS_WASM_EMIT_H
#define WS_WASM_EMIT_H

#include "wasm/rewriter.h"

/* An open block. */
typedef uint32_t ws_label;

/* Emits an instruction of the body being rewritten, or an edited copy of one. Its labels count
 * original blocks only, and redirections apply. */
void ws_emit_original(ws_emitter *e, const ws_insn *insn);
/* The same for a run of the body's own instructions, and quicker. */
void ws_emit_originals(ws_emitter *e, const ws_insn *first, size_t count);
/* Quicker still, for a run that has none of the body's landmarks. */
void ws_emit_plain(ws_emitter *e, const ws_insn *first, size_t count);
/* The label that the next original instruction would reach with this depth. */
ws_label ws_original_label(const ws_emitter *e, uint32_t depth);
/* Opens a block that takes the place of the function's own label, before the first original
 * instruction. The last original `end` closes it, and what the pass emits after that runs with the
 * results on the stack. A `return` passes it by: replace that with a branch to the label. */
ws_label ws_emit_body_block(ws_emitter *e);
/* In traps and stacks, what follows belongs to the original instruction at `offset`. Without this,
 * inserted code belongs to the next original instruction. */
void ws_emit_at(ws_emitter *e, uint32_t offset);

/* Instructions by their immediates: none, one index, two indices, a memarg with natural alignment.
 */
void ws_emit(ws_emitter *e, ws_op op);
void ws_emit_index(ws_emitter *e, ws_op op, uint32_t index);
void ws_emit_index2(ws_emitter *e, ws_op op, uint32_t index, uint32_t index2);
void ws_emit_mem(ws_emitter *e, ws_op op, uint32_t memory, uint64_t offset);
void ws_emit_i32(ws_emitter *e, uint32_t bits);
void ws_emit_i64(ws_emitter *e, uint64_t bits);
/* Adds 1 to the i64 at `offset` from the address in the local `base`, or from 0 for WS_NONE. */
void ws_emit_increment(ws_emitter *e, uint32_t memory, uint32_t base, uint32_t offset);
/* Any instruction. Its depths count every open block; `branches` may be NULL if it has no list. */
void ws_emit_insn(ws_emitter *e, const ws_insn *insn, const ws_branch *branches);

/* Opens a block, loop, if or try. Go on with ws_emit(e, WS_OP_ELSE) and ws_emit(e, WS_OP_END). */
ws_label ws_emit_block(ws_emitter *e, ws_op op, ws_block_type type);
/* br, br_if, br_on_null, br_on_non_null or rethrow. */
void ws_emit_br(ws_emitter *e, ws_op op, ws_label label);
/* The depth by which the next instruction would reach `label`. */
uint32_t ws_label_depth(const ws_emitter *e, ws_label label);
/* The type of a block with the results of the function being written. */
ws_block_type ws_emit_result_type(const ws_emitter *e);
/* Hints whether the `if` or `br_if` emitted next is likely to be taken. */
void ws_emit_hint(ws_emitter *e, bool likely);
/* Gives it the hint of the original branch that it replaces, if that has one. */
void ws_emit_original_hint(ws_emitter *e, const ws_insn *insn);

/* A new local, for the whole function. */
uint32_t ws_emit_local(ws_emitter *e, ws_type type);
/* Scratch local number `slot` of that type: the same local every time. Its value may be changed
 * by any other use of the slot, so keep it only within one inserted sequence. */
uint32_t ws_emit_scratch(ws_emitter *e, ws_type type, uint32_t slot);

/* The bytes emitted so far. */
size_t ws_emit_size(const ws_emitter *e);
/* Forgets all of them and the added locals, so that a pass can try a more compact form. */
void ws_emit_restart(ws_emitter *e);

static inline void ws_emit_get(ws_emitter *e, uint32_t local)
{
    ws_emit_index(e, WS_OP_LOCAL_GET, local);
}

static inline void ws_emit_set(ws_emitter *e, uint32_t local)
{
    ws_emit_index(e, WS_OP_LOCAL_SET, local);
}

static inline void ws_emit_tee(ws_emitter *e, uint32_t local)
{
    ws_emit_index(e, WS_OP_LOCAL_TEE, local);
}

static inline void ws_emit_call(ws_emitter *e, uint32_t func)
{
    ws_emit_index(e, WS_OP_CALL, func);
}

/* `i32.const operand`, then `op`. */
static inline void ws_emit_op_i32(ws_emitter *e, ws_op op, uint32_t operand)
{
    ws_emit_i32(e, operand);
    ws_emit(e, op);
}

static inline void ws_emit_op_i64(ws_emitter *e, ws_op op, uint64_t operand)
{
    ws_emit_i64(e, operand);
    ws_emit(e, op);
}

#endif
