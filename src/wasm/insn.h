/* One instruction: decoding and encoding, with no regard to what it means. */
#ifndef WS_WASM_INSN_H
#define WS_WASM_INSN_H

#include "base/vec.h"
#include "wasm/opcode.h"
#include "wasm/type.h"

typedef enum ws_catch_kind { WS_CATCH, WS_CATCH_REF, WS_CATCH_ALL, WS_CATCH_ALL_REF } ws_catch_kind;

/* A label of a br_table, or a clause of a try_table. */
typedef struct ws_branch {
    uint32_t depth;
    uint32_t target; /* as ws_insn.target */
    uint32_t tag;
    ws_catch_kind kind;
} ws_branch;

typedef WS_VEC(ws_branch) ws_branch_vec;

typedef struct ws_insn {
    uint16_t op;   /* ws_op */
    uint8_t align; /* log2 */
    uint8_t lane;
    uint32_t offset, size;  /* in the module's file */
    uint32_t index, index2; /* see ws_imm for these and the next two */
    uint32_t list;          /* its first ws_branch */
    uint64_t value;

    /* The rest is filled in by ws_body_read. Positions index ws_body.insns. */

    /* For a branch: the position of the instruction that opens its label's block, or WS_NONE for
     * the function's own label. For one that opens a block, and for else, catch and catch_all: the
     * position of the `end` or `delegate`. For those two: the opener's, WS_NONE for the last.
     * An `if` also has the position of its `else`, or 0, in index2. */
    uint32_t target;
    uint32_t height; /* of the function's operand stack before this instruction */
    uint32_t types;  /* where its operands' types start in ws_body.types; its results' follow */
    uint16_t pops, pushes;
    /* Follows a br, return or the like in its own block or an enclosing one, so never runs, and its
     * types may be WS_UNKNOWN. An `end`, `else` or `catch` is dead if nothing can fall into it;
     * what follows it need not be. */
    bool dead;
} ws_insn;

static inline const ws_op_info *ws_insn_info(const ws_insn *insn)
{
    return &ws_ops[insn->op];
}

/* Decodes the next instruction, appending its labels or clauses to `branches`. A failure shows in
 * the cursor. */
void ws_insn_read(ws_cursor *c, ws_insn *insn, ws_branch_vec *branches);
/* Encodes it as it stands. `branches` is the array that insn->list indexes. */
void ws_insn_write(ws_buf *out, const ws_insn *insn, const ws_branch *branches);

enum { WS_MEMARG_HAS_MEMORY = 0x40 };

/* Two of its parts, for the emitter's most frequent instructions. */
static inline void ws_put_opcode(ws_buf *out, const ws_op_info *info)
{
    if (info->prefix) {
        ws_buf_put_u8(out, info->prefix);
        ws_buf_put_uleb(out, info->code);
    } else {
        ws_buf_put_u8(out, (uint8_t)info->code);
    }
}

static inline void ws_put_memarg(ws_buf *out, uint8_t align, uint32_t memory, uint64_t offset)
{
    ws_buf_put_u8(out, memory ? align | WS_MEMARG_HAS_MEMORY : align);
    if (memory)
        ws_buf_put_uleb(out, memory);
    ws_buf_put_uleb(out, offset);
}

#endif
