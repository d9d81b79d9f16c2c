/* A function as the checker runs it: each op names its operands' cells, so that most locals and
 * constants take no op of their own. */
#ifndef WS_DEEP_CODE_H
#define WS_DEEP_CODE_H

#include "deep/shadow.h"
#include "recognize/sites.h"
#include "symbols/variables/storage.h"

/* A scalar instruction's code is its ws_op plus one of these. */
enum {
    WS_FORM_PLAIN = 0,
    WS_FORM_CONSTANT = WS_OP_COUNT,            /* the second operand is `imm` */
    WS_FORM_SAFE = WS_OP_COUNT,                /* an access that needs no check */
    WS_FORM_BRANCH = 2 * WS_OP_COUNT,          /* a jump, if this comparison of i32 holds */
    WS_FORM_BRANCH_CONSTANT = 3 * WS_OP_COUNT, /* the same, where the second operand is `b` */
};

/* The comments give what `to`, `a`, `b` and `imm` are, where that is not obvious. A jump has the
 * distance in ops as `to`, and as `imm` what it adds to the count of steps. */
enum {
    WS_CODE_CONSTANT = 4 * WS_OP_COUNT, /* b: its provenance */
    WS_CODE_WIDE_CONSTANT,
    WS_CODE_COPY,
    WS_CODE_WIDE_COPY,
    WS_CODE_VECTOR_COPY,
    WS_CODE_SELECT, /* imm: the condition's cell */
    WS_CODE_WIDE_SELECT,
    WS_CODE_GLOBAL_GET, /* b: the global, which is narrow */
    WS_CODE_GLOBAL_SET,
    WS_CODE_STACK_SET,
    WS_CODE_VECTOR, /* SIMD with two operands at most. imm: a detail */
    WS_CODE_VECTOR_LOAD,
    WS_CODE_VECTOR_STORE,
    WS_CODE_JUMP,
    WS_CODE_TABLE, /* b: the last label. A jump for each label follows */
    WS_CODE_TICK,
    WS_CODE_CALL, /* to: the machine's op; a: the first argument; b: the function; imm: a detail */
    WS_CODE_INDIRECT, /* the same, but b: the entry's cell */
    WS_CODE_RETURN, /* a: the first result; b: the bytes of their cells. Its `step` counts itself */
    WS_CODE_STATIC, /* adds `imm`, and gives a plain value the provenance `b` */
    WS_CODE_DERIVE, /* adds `imm` to what may be the frame's base; b: an anchor */
    WS_CODE_SCOPE,  /* imm: a bit for each variable that is out of scope */
    WS_CODE_FRAME,  /* `a` is the base of the function's frame */

    /* The inner loop leaves the rest to ws_deep_step. */
    WS_CODE_ROUNDS,    /* `a` is 15 more than the size of an alloca; b: 1 if that is certain */
    WS_CODE_LOWER,     /* to = a - b, where `a` may be the stack pointer; imm: a ws_pair of the
 `operand` and `value` of WS_IS_LOWERING */
    WS_CODE_HOOK,      /* see ws_deep_enter_hooked */
    WS_CODE_FREE,      /* inlined code frees the block in `a`; b: an offset; imm: the family */
    WS_CODE_ROOT,      /* `a` is never a leak */
    WS_CODE_DESTROYED, /* `a` is an object in the frame, whose destructor has returned */
    WS_CODE_STATUS,    /* main is about to return `a` */
    WS_CODE_ALIAS,     /* `a` has no provenance if it is the frame's base */
    WS_CODE_TEST,      /* to: whether a branch on the reference in `a` is taken */
    WS_CODE_TRANSFER,  /* a call that needs the machine, a throw or a trap: as WS_CODE_CALL */
    WS_CODE_DETAILED,  /* to: as ws_deep_note.object; a: the first operand; b: site flags; imm: a
                          detail */
    WS_CODE_CHECK,     /* the same, for the results that the log has under --all-values */
    WS_CODE_COUNT
};

/* Beside the WS_SITE_ bits of format/heap_config.h. */
enum {
    WS_SITE_UNCHECKED = 1 << WS_SITE_DISTANCE_SHIFT,
    WS_SITE_WRITES_HEADER = WS_SITE_UNCHECKED << 1, /* inlined code may mark a chunk as in use */
    WS_SITE_READS_SIZE = WS_SITE_UNCHECKED << 2,    /* and may read the size of one */
    WS_SITE_MISSES = WS_SITE_UNCHECKED << 3,        /* its constant index is outside its array */
};

typedef enum ws_lowering_kind {
    WS_LOWERS_BY_CONSTANT,
    WS_LOWERS_FOR_ALLOCA,
    WS_MAY_LOWER, /* it is an alloca if `a` proves to be the stack pointer */
} ws_lowering_kind;

enum { WS_STACK_ALIGN = 16 };

/* An access has its value's cell in `to`, its address's in `a`, WS_SITE_ flags in `b`, and its
 * offset in `imm`. */
typedef struct ws_deep_op {
    uint16_t code;
    uint16_t op;       /* ws_op */
    uint32_t to, a, b; /* cells, in bytes from the function's first */
    uint64_t imm;
    uint32_t site; /* the instruction's offset in the module */
    uint32_t step; /* how many steps come before it in the function's text */
} ws_deep_op;

typedef struct ws_deep_detail {
    ws_insn insn;
    ws_types inputs, outputs;
    uint8_t a_size, b_size, to_size; /* of the cells of WS_CODE_VECTOR, or 0 */
    bool may_give_nan;
} ws_deep_detail;

/* Where an exception lands. */
typedef struct ws_landing {
    uint32_t site, clause; /* as in ws_code_handler */
    uint32_t op, step;
    uint32_t payload; /* its first cell */
} ws_landing;

/* A variable of a frame, or of static data. */
typedef struct ws_place {
    ws_stored about;
    uint32_t low, high; /* its bytes, and those of the variables that overlap it */
    bool trusted;       /* it is an object of its own, and its size is right */
    bool shared;        /* another overlaps it */
    uint32_t scope_bit; /* for WS_CODE_SCOPE, or WS_NONE */
} ws_place;

typedef WS_VEC(ws_place) ws_place_vec;

typedef struct ws_deep_func {
    uint32_t index, type;
    uint32_t param_bytes, local_bytes, cell_bytes; /* the last two include the ones before */
    ws_u32_vec locals;                             /* the cell of each */
    WS_VEC(ws_deep_op) ops;
    WS_VEC(ws_deep_detail) details;
    WS_VEC(ws_landing) landings;
    bool is_main; /* the program's own, which gives the exit status */

    /* Of its frame on the guest's stack. */
    bool optimised, has_allocas;
    uint32_t frame_size;
    ws_frame_storage storage;
    ws_place_vec places; /* by address */
    uint32_t scope_bits; /* how many are in use */
    uint32_t origin;     /* for the bytes that are no variable's; 0 until it is needed */
    ws_shadow *fresh;    /* the shadows of a new frame; NULL until then */
} ws_deep_func;

/* What an instruction is to the checks. */
typedef enum ws_role {
    WS_IS_PLAIN,
    WS_IS_FRAME,    /* its result is the base of the function's frame */
    WS_IS_LOWERING, /* `value` is a ws_lowering_kind; `operand` has the bits that are then cleared
                     */
    WS_IS_ROUNDING, /* of the size of an alloca; `value` is 1 if the compiler wrote it */
    WS_IS_DERIVED,  /* it adds `value` to the frame's base, which is the operand `operand` */
    WS_IS_ROOT,     /* its result is never a leak */
    WS_IS_DESTRUCTION, /* it calls the destructor of something in the frame, and gives its address
                        */
    WS_IS_ALIAS,       /* it is a call that may return the frame's base */
} ws_role;

typedef struct ws_deep_note {
    ws_role role;
    uint32_t value, operand;
    bool is_base;    /* it gives the frame's base, as a pointer to a variable */
    uint32_t anchor; /* for that and for WS_IS_DERIVED */
    uint32_t object; /* the static variable that its constant or its offset points into, or 0 */
    uint32_t flags;  /* of an access: WS_SITE_ bits */
    ws_inlined_site inlined;
    uint64_t out_of_scope;
} ws_deep_note;

typedef WS_VEC(ws_deep_note) ws_deep_notes;

#endif
