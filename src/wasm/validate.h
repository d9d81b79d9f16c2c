/* Shared by the files that validate code, after the algorithm in the specification's appendix.
 *
 * A rule pops its operands and then pushes its results; both are noted in the body as it goes. A
 * failure shows in the cursor, and a rule may go on after one as long as it indexes nothing. */
#ifndef WS_WASM_VALIDATE_H
#define WS_WASM_VALIDATE_H

#include "wasm/body.h"

typedef struct ws_control {
    ws_op op; /* the opener, or the latest else, catch or catch_all */
    ws_block_type type;
    uint32_t opener;  /* position; WS_NONE for the function */
    uint32_t marker;  /* the latest else or catch, whose `target` holds the one before it */
    uint32_t height;  /* of the operand stack below the block */
    uint32_t inits;   /* the length of ws_validator.inits at its start */
    bool unreachable; /* the stack below here is polymorphic */
    bool opened_dead;
} ws_control;

typedef struct ws_validator {
    const ws_module *module;
    ws_body *body;
    ws_cursor *c;
    ws_insn *insn;
    ws_types results; /* of the function */
    ws_u32_vec stack;
    WS_VEC(ws_control) controls;
    size_t floor;       /* the innermost block's height */
    bool dead;          /* as ws_insn.dead, for the next instruction */
    size_t compared;    /* types checked without being popped, which count towards the limit too */
    WS_VEC(bool) unset; /* for each local: it has no default, and has not been set */
    ws_u32_vec inits;   /* the locals whose `unset` the open blocks cleared */
    ws_buf message;     /* the text of a cursor error that is not static */
    bool quick, quick_memarg; /* whether the fast path applies, and to loads and stores */
} ws_validator;

/* Reads an initialiser of that type into `body`. The module may be decoded only so far. */
void ws_validate_init(ws_body *body, const ws_module *module, ws_cursor *c, ws_type type);
/* Reads instructions until the last `end`. `body->locals` is filled in already. */
void ws_validate_code(ws_body *body, ws_cursor *c, size_t param_count, ws_types results);

/* Takes as many instructions as the fast path can, maybe none. */
void ws_validate_quick_start(ws_validator *v);
void ws_validate_quick(ws_validator *v);

/* These return whether the instruction was one of theirs. */
bool ws_validate_control(ws_validator *v, ws_insn *insn);
bool ws_validate_refs(ws_validator *v, ws_insn *insn);

/* Fails at the current instruction, unless `holds`. Returns whether all is still well. */
void ws_validator_fail(ws_validator *v, const char *why);
static inline bool ws_require(ws_validator *v, bool holds, const char *otherwise)
{
    if (__builtin_expect(!holds, 0))
        ws_validator_fail(v, otherwise);
    return !v->c->error;
}

bool ws_require_type(ws_validator *v, ws_type type);
/* The definition at that index if it is of that kind; or else NULL, having failed. */
const ws_type_def *ws_require_def(ws_validator *v, uint32_t index, ws_def_kind kind);
bool ws_require_data(ws_validator *v, uint32_t index);
void ws_require_match(ws_validator *v, ws_type found, ws_type expected);

ws_type ws_pop_empty(ws_validator *v);

static inline ws_type ws_pop_any(ws_validator *v)
{
    ws_type type = v->stack.len > v->floor ? WS_POP(&v->stack) : ws_pop_empty(v);
    WS_PUSH(&v->body->types, type);
    return type;
}

static inline ws_type ws_pop(ws_validator *v, ws_type expected)
{
    ws_type type = ws_pop_any(v);
    if (__builtin_expect(type != expected, 0))
        ws_require_match(v, type, expected);
    return type;
}

static inline void ws_push(ws_validator *v, ws_type type)
{
    WS_PUSH(&v->stack, type);
    v->insn->pushes++;
}

/* Pops any reference. Unreachable code gives one whose heap type is WS_HEAP_UNKNOWN. */
ws_type ws_pop_ref(ws_validator *v);
void ws_pop_all(ws_validator *v, ws_types types);
void ws_push_all(ws_validator *v, ws_types types);

/* The types that a branch to that depth carries; `*single` may hold them. Sets `*target`. */
ws_types ws_label_types(ws_validator *v, uint32_t depth, uint32_t *target, ws_type *single);

#endif
