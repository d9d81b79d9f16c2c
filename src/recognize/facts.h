/* The first stage of recognition: what one pass over a module's code shows. Nothing here is a
 * guess about what a function is for. */
#ifndef WS_RECOGNIZE_FACTS_H
#define WS_RECOGNIZE_FACTS_H

#include "base/map.h"
#include "recognize/operands.h"
#include "symbols/symbols.h"

/* A static is a variable that the code names: an address (from __memory_base, in a position-
 * independent module), the address of an array with WS_STATIC_ARRAY, or the index of a global with
 * WS_STATIC_GLOBAL. Lists of statics and of functions are sorted, and have no repeats. */
enum { WS_STATIC_ARRAY = 1 << 29, WS_STATIC_GLOBAL = 1 << 30 };

/* Values of ws_func_facts.self. */
#define WS_SELF_UNSEEN UINT32_MAX
#define WS_SELF_VARIES (UINT32_MAX - 1)

typedef struct ws_func_facts {
    uint32_t insns;
    uint32_t self; /* the constant that every direct call passes as the first argument */
    ws_u32_vec callees, callers; /* by direct calls */
    ws_u32_vec returning;        /* the callees of calls that are not followed by `unreachable` */
    ws_u32_vec loads, stores;    /* statics */
    ws_u32_vec variables;        /* those of `stores` that get more than a constant */
    ws_u32_vec cursors;          /* constants that it keeps in a local, which may be addresses */
    bool uses_pointers;          /* it accesses memory at an address that is not constant */
    bool uses_low_memory;        /* it accesses a constant address in the first 4 KiB */
    bool uses_first_param;
    bool looks_behind;     /* it loads from just before some pointer, where a header would be */
    bool has_frame;        /* it reads the stack pointer */
    bool grows, asks_size; /* memory.grow, memory.size */
    bool copies;           /* memory.copy */
    uint32_t logarithms;   /* how many i32.clz it has */
    bool updates_atomically;
    bool calls_indirect, tail_called;
} ws_func_facts;

typedef struct ws_func_name {
    const char *name;
    uint32_t func;
} ws_func_name;

typedef struct ws_facts {
    const ws_module *module;
    bool wide;       /* memory 0 has 64-bit addresses */
    ws_type address; /* their type */
    ws_func_facts *funcs;
    int8_t *adders;             /* see ws_operands */
    WS_VEC(ws_func_name) names; /* of defined functions, exports' included */
    ws_u32_vec table;           /* the function in each slot of table 0, or WS_NONE */
    ws_u32_vec statics;         /* the plain addresses that any function names */
    uint32_t *data_addresses;   /* where each data segment goes in memory 0, or WS_NONE */
    uint32_t stack_pointer;     /* global, or WS_NONE */
    uint32_t memory_base;       /* the imported global of position-independent code, or WS_NONE */
    ws_arena arena;
} ws_facts;

/* Where a trial puts a position-independent module's data and functions. */
enum { WS_TRIAL_MEMORY_BASE = 1024, WS_TRIAL_TABLE_BASE = 1 };

/* The module must have a memory. Free the facts whether or not this succeeds. */
bool ws_facts_gather(ws_facts *facts, const ws_module *module, ws_symbols *symbols, ws_error *err);
void ws_facts_free(ws_facts *facts);

/* The first defined function with a name that matches a glob, or WS_NONE. */
uint32_t ws_find_named(const ws_facts *facts, const char *pattern);
/* Sets `bit` in marks[func] for each function with a name that matches one of the globs, which `|`
 * separates. */
void ws_mark_named(const ws_facts *facts, const char *patterns, uint32_t *marks, uint32_t bit);
/* Sets `bit` for all that call, at any distance, a function that has it. A panic can reach
 * anything, so calls that never return count only with `through_fatal`. */
void ws_mark_callers(const ws_facts *facts, uint32_t *marks, uint32_t bit, bool through_fatal);
/* Adds to the keys of `set` a function and what it reaches by calls that return, nearest first,
 * until it has added about `budget` instructions. Returns how many it added. */
uint32_t ws_add_reachable(const ws_facts *facts, uint32_t func, uint32_t budget, ws_map *set);

/* Whether a function has that many parameters and results, all of them addresses. */
bool ws_has_shape(const ws_facts *facts, uint32_t func, size_t params, size_t results);
/* The initial value of an integer global or the offset of a segment, or WS_NONE if unknown. */
uint32_t ws_initial_value(const ws_module *module, ws_span init);
/* The u32 that the data segments put at an address. */
uint32_t ws_initial_word(const ws_facts *facts, uint32_t address);

/* For sorted lists. */
void ws_set_tidy(ws_u32_vec *set);
bool ws_set_has(const ws_u32_vec *set, uint32_t item);
bool ws_sets_meet(const ws_u32_vec *a, const ws_u32_vec *b);

/* The static that the next instruction accesses, or WS_NONE. */
uint32_t ws_static_accessed(const ws_operands *v);
/* How far before some pointer the next instruction's access is. */
uint64_t ws_distance_behind(const ws_operands *v);
/* Whether the next instruction's access is 4 bytes before some pointer, as a chunk's header is. */
bool ws_accesses_header(const ws_operands *v);
bool ws_is_constant(const ws_insn *insn, int32_t constant);
/* Whether `constant` is among the `window` instructions from `at` on, followed by `op` unless that
 * is WS_OP_COUNT. */
bool ws_constant_follows(const ws_body *body, uint32_t at, uint32_t window, int32_t constant,
                         ws_op op);

#endif
