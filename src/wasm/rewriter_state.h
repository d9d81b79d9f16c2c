/* Shared by the files that make up the rewriter. */
#ifndef WS_WASM_REWRITER_STATE_H
#define WS_WASM_REWRITER_STATE_H

#include <string.h>

#include "base/map.h"
#include "os/parallel.h"
#include "wasm/emit.h"

#define WS_BRANCH_HINTS "metadata.code.branch_hint"

enum { WS_ROUTE_COUNT = 3 };

typedef struct ws_branch_hint {
    uint32_t at; /* counts from the function's first instruction */
    bool likely;
} ws_branch_hint;

/* A finished function. */
typedef struct ws_code {
    ws_bytes locals, insns;
    ws_bytes map; /* its points in the offset map */
    const ws_branch_hint *hints;
    const uint32_t
        *labels; /* for each original block, its number among all; only for label names */
    uint32_t hint_count, label_count;
} ws_code;

typedef struct ws_rw_func {
    uint32_t type;
    uint32_t redirects[WS_ROUTE_COUNT];
    bool imported;
    bool declare; /* a ref.func needs a declaration that the original may not give it */
    const char *name;
    ws_code code; /* of one that a pass wrote: with the pass's indices, until encoding */
} ws_rw_func;

typedef struct ws_rw_import {
    const char *from, *name;
    ws_kind kind;
    uint32_t index;
} ws_rw_import;

typedef struct ws_rw_global {
    ws_type type;
    bool is_mutable, imported;
    uint64_t bits;
} ws_rw_global;

typedef struct ws_rw_memory {
    ws_limits limits;
    bool imported;
} ws_rw_memory;

typedef struct ws_rw_data {
    uint32_t memory, address;
    ws_bytes bytes;
} ws_rw_data;

typedef struct ws_rw_custom {
    const char *name;
    ws_bytes payload;
} ws_rw_custom;

struct ws_rewriter {
    const ws_module *module;
    ws_arena arena;

    /* These three hold the original things too. */
    WS_VEC(ws_rw_func) funcs;
    WS_VEC(ws_rw_memory) memories;
    WS_VEC(ws_rw_global) globals;
    /* These hold only what was added. */
    WS_VEC(const ws_type_def *) types;
    ws_interner type_keys; /* numbered as `types` */
    WS_VEC(ws_rw_import) imports;
    WS_VEC(ws_export) exports;
    WS_VEC(ws_rw_data) datas;
    WS_VEC(ws_rw_custom) customs;
    ws_u32_vec tags; /* their types */

    WS_VEC(ws_str) export_names; /* of the original's */
    const ws_u64_vec *firsts;    /* set by ws_define_all_imports */

    uint32_t start, before_unreachable, memory_size, memory_grow;
    bool start_replaced, redirects, bodies_done;

    /* Set once the imports are settled. `final` gives each function's, memory's and global's index
     * in the output, and `order` is its inverse. Tables and tags keep theirs. */
    bool numbered;
    ws_u32_vec final[WS_KIND_COUNT], order[WS_KIND_COUNT];
    ws_u32_vec callees; /* while bodies are rewritten: the final index that each `call` gets */

    ws_map hints; /* the original's: file offset to likely */
    bool names_labels;
    ws_emitter *emitters[WS_MAX_WORKERS]; /* their arenas hold the bodies */
};

struct ws_emitter {
    ws_rewriter *rw;
    uint32_t func;
    bool renumbers; /* false while a pass writes a function of its own: see ws_rw_func.code */
    const ws_body *body;
    ws_buf code;

    uint32_t first_local; /* the index of locals.items[0] */
    ws_u32_vec locals;    /* the types of those added */
    ws_map scratch;       /* ws_pair(type, slot) to local */

    uint32_t depth;       /* open blocks, the function's own included; a label is a depth less 1 */
    ws_u32_vec originals; /* the label of each open original block */
    uint32_t blocks;      /* opened so far */
    ws_u32_vec labels;
    uint32_t last_labelled; /* the offset of the last of those */
    WS_VEC(ws_branch_hint) hints;
    ws_branch_vec branches;

    ws_buf map;
    uint32_t point_at, point_offset;   /* the last point of `map` */
    uint32_t copied_at, copied_offset; /* where the last original instruction ended, in both */
    bool attributed;                   /* ws_emit_at has covered what was inserted since */

    ws_arena arena;
};

void ws_rewriter_number(ws_rewriter *rw);

static inline uint32_t ws_final_index(const ws_rewriter *rw, ws_kind kind, uint32_t index)
{
    return index < rw->final[kind].len ? rw->final[kind].items[index] : index;
}

/* Gives an instruction's functions, memories and globals their final indices. Whether any moved. */
bool ws_renumber_insn(const ws_rewriter *rw, ws_insn *insn);

/* Readies `e` for a function. `body` is NULL for one that a pass writes. */
void ws_emitter_start(ws_emitter *e, ws_rewriter *rw, uint32_t func, const ws_body *body);
/* Closes the function, and copies it to `arena`. */
ws_code ws_emitter_finish(ws_emitter *e, ws_arena *arena);
void ws_emitter_free(ws_emitter *e);

/* Adds a point to the offset map: from `at` on, code belongs to `offset`, or is a copy of it. */
static inline void ws_emitter_mark(ws_emitter *e, uint32_t at, uint32_t offset, bool copy)
{
    ws_buf_put_uleb(&e->map, (uint64_t)(at - e->point_at) << 1 | copy);
    ws_buf_put_sleb(&e->map, (int64_t)offset - e->point_offset);
    e->point_at = at;
    e->point_offset = offset;
}

/* Writes a ULEB without a branch on its length, and gives its end. It needs room for 8 bytes. */
static inline uint8_t *ws_put_index(uint8_t *at, uint32_t index)
{
    uint64_t n = index;
    unsigned more = (unsigned)(31 - __builtin_clz(index | 1)) / 7;
    uint64_t word = (n & 0x7f) | (n << 1 & 0x7f00) | (n << 2 & 0x7f0000) | (n << 3 & 0x7f000000) |
                    (n << 4 & 0x7f00000000) | UINT64_C(0x80808080) >> 8 * (4 - more);
    memcpy(at, &word, sizeof word);
    return at + more + 1;
}

/* An instruction of a one-byte opcode and one final index. */
static inline void ws_put_indexed(ws_emitter *e, ws_op op, uint32_t index)
{
    uint8_t *at = ws_buf_room(&e->code, WS_LEB_MAX);
    *at = (uint8_t)ws_ops[op].code;
    e->code.len += (size_t)(ws_put_index(at + 1, index) - at);
}

/* The instruction that pushes a number with those bits, or a null. */
ws_insn ws_constant_insn(ws_type type, uint64_t bits);

/* Renumbers the functions that passes wrote. */
bool ws_rewriter_finish_funcs(ws_rewriter *rw, ws_error *err);

void ws_read_branch_hints(ws_rewriter *rw);
/* These write a custom section's payload, or nothing if it would be empty. */
void ws_write_branch_hints(const ws_rewriter *rw, ws_buf *out);
void ws_write_names(const ws_rewriter *rw, ws_buf *out);

#endif
