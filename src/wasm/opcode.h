/* What opcodes.def says of each instruction. */
#ifndef WS_WASM_OPCODE_H
#define WS_WASM_OPCODE_H

#include "base/str.h"

typedef enum ws_op {
#define WS_OP(id, ...) WS_OP_##id,
#include "wasm/opcodes.def"
#undef WS_OP
    WS_OP_COUNT
} ws_op;

/* The immediates of an instruction, and the members of ws_insn that hold them. */
typedef enum ws_imm {
    WS_IMM_NONE,
    WS_IMM_BLOCK,     /* value: a ws_block_type */
    WS_IMM_TRY_TABLE, /* value: a ws_block_type; index: number of catches; list */
    WS_IMM_LABEL,     /* index: relative depth */
    WS_IMM_LABELS,    /* index: number of labels, the default (last) included; list */
    WS_IMM_CAST,      /* index: relative depth; value: ws_pair(from type, to type) */
    WS_IMM_FUNC,      /* this and the next eight: index */
    WS_IMM_LOCAL,
    WS_IMM_GLOBAL,
    WS_IMM_TABLE,
    WS_IMM_MEMORY,
    WS_IMM_TAG,
    WS_IMM_TYPE,
    WS_IMM_DATA,
    WS_IMM_ELEM,
    WS_IMM_TYPE_TABLE, /* this and the next nine: index and index2, in the order of the name */
    WS_IMM_TYPE_FIELD,
    WS_IMM_TYPE_COUNT,
    WS_IMM_TYPE_DATA,
    WS_IMM_TYPE_ELEM,
    WS_IMM_TYPE_TYPE, /* a copy's destination comes first */
    WS_IMM_DATA_MEMORY,
    WS_IMM_ELEM_TABLE,
    WS_IMM_MEMORY_MEMORY,
    WS_IMM_TABLE_TABLE,
    WS_IMM_MEMARG,      /* index: memory; value: offset; align */
    WS_IMM_MEMARG_LANE, /* the same, and lane */
    WS_IMM_LANE,        /* lane */
    WS_IMM_I32,         /* value: the bits, zero-extended; likewise the next three */
    WS_IMM_I64,
    WS_IMM_F32,
    WS_IMM_F64,
    WS_IMM_V128,    /* value: the low 8 bytes; index, index2: the next 4 and the last 4 */
    WS_IMM_SHUFFLE, /* the same */
    WS_IMM_HEAP,    /* index: a heap type */
    WS_IMM_SELECT,  /* index: a ws_type */
    WS_IMM_FENCE,
} ws_imm;

/* What an instruction with a memarg does to memory. */
typedef enum ws_access {
    WS_ACCESS_NONE,
    WS_ACCESS_READ,
    WS_ACCESS_WRITE,
    WS_ACCESS_UPDATE,
} ws_access;

typedef enum ws_op_flag {
    WS_FLAG_FREE = 1 << 0,     /* a marker: it counts as 0 instructions */
    WS_FLAG_OPENS = 1 << 1,    /* starts a nested block */
    WS_FLAG_BRANCHES = 1 << 2, /* goes to its label, or on to the next instruction */
    WS_FLAG_STOPS = 1 << 3,    /* never goes on to the next instruction */
    WS_FLAG_CALLS = 1 << 4,    /* with STOPS, a tail call */
    WS_FLAG_TRAPS = 1 << 5,    /* may trap by itself */
    WS_FLAG_BULK = 1 << 6,     /* its last operand is a number of bytes or elements */
} ws_op_flag;

typedef enum ws_feature {
    WS_FEATURE_CORE,
    WS_FEATURE_BULK_MEMORY,
    WS_FEATURE_REFS,
    WS_FEATURE_SIMD,
    WS_FEATURE_RELAXED_SIMD,
    WS_FEATURE_TAIL_CALL,
    WS_FEATURE_GC,
    WS_FEATURE_EH, /* `throw`, which both forms of exceptions have */
    WS_FEATURE_EXNREF,
    WS_FEATURE_LEGACY_EH,
    WS_FEATURE_THREADS,
    WS_FEATURE_WIDE,
} ws_feature;

typedef struct ws_op_info {
    const char *text;
    char signature[8];
    uint16_t code;
    uint8_t prefix;  /* 0 for none */
    uint8_t imm;     /* ws_imm */
    uint8_t access;  /* ws_access */
    uint8_t bytes;   /* of the access, or of the lane */
    uint8_t flags;   /* ws_op_flag */
    uint8_t feature; /* ws_feature */
} ws_op_info;

extern const ws_op_info ws_ops[WS_OP_COUNT];

static inline bool ws_op_has(unsigned op, unsigned any_of_flags)
{
    return (ws_ops[op].flags & any_of_flags) != 0;
}

/* Each ws_op plus 1, by page (0 for no prefix) and code. */
enum { WS_OP_PREFIX_BASE = 0xfa, WS_OP_PAGES = 5, WS_OP_CODES = 0x120 };
extern const uint16_t ws_op_codes[WS_OP_PAGES][WS_OP_CODES];

static inline bool ws_op_is_prefix(uint8_t byte)
{
    return byte > WS_OP_PREFIX_BASE && byte < WS_OP_PREFIX_BASE + WS_OP_PAGES;
}

/* Gives WS_OP_COUNT where there is no such instruction. A ws_op is not stable across releases:
 * files hold the prefix and code, or the text. */
static inline ws_op ws_op_by_code(uint8_t prefix, uint32_t code)
{
    if (code >= WS_OP_CODES || (prefix && !ws_op_is_prefix(prefix)))
        return WS_OP_COUNT;
    unsigned found = ws_op_codes[prefix ? prefix - WS_OP_PREFIX_BASE : 0][code];
    return found ? (ws_op)(found - 1) : WS_OP_COUNT;
}

#endif
