/* What the pass learns of a module before it changes anything. */
#ifndef WS_PROBES_HEAP_SURVEY_H
#define WS_PROBES_HEAP_SURVEY_H

#include "probes/heap/operands.h"
#include "probes/probe.h"

typedef enum ws_trait {
    WS_TRAIT_ACCESSES = 1 << 0, /* memory, or the stack pointer */
    WS_TRAIT_GROWS = 1 << 1,
    WS_TRAIT_CALLS_INDIRECT = 1 << 2,
    WS_TRAIT_HAS_FRAME = 1 << 3,
    WS_TRAIT_TAIL_CALLED = 1 << 5,
    /* Marks of dlmalloc. */
    WS_TRAIT_SMALL_BINS = 1 << 6,   /* compares with the largest small request */
    WS_TRAIT_HEADER_FIRST = 1 << 7, /* starts from the header of parameter 0 */
    WS_TRAIT_VALIDATES = 1 << 8,    /* takes a chunk's header apart */
    WS_TRAIT_ROTATES = 1 << 9,      /* clears a bit of a bin map */

    /* Decided later. */
    WS_TRAIT_ENTRY = 1 << 10,
    WS_TRAIT_INTERNAL = 1 << 11,    /* the allocator's own, so neither checked nor on stacks */
    WS_TRAIT_HELPER = 1 << 12,      /* works on dlmalloc's chunks for an entry */
    WS_TRAIT_TRANSPARENT = 1 << 13, /* passes requests on, as operator new does: not on stacks */
    WS_TRAIT_INLINES = 1 << 14,     /* the program's, with allocator code inlined */
    WS_TRAIT_NEEDS_STACK = 1 << 15,
    WS_TRAIT_EXITS = 1 << 16,
    WS_TRAIT_REACHES = 1 << 17, /* an entry, by direct calls that return */
    WS_TRAIT_SCANS = 1 << 18,   /* a string function that reads whole words */
    WS_TRAIT_COPIES = 1 << 19,  /* memcpy or memmove */
    WS_TRAIT_FILLS = 1 << 20,
    WS_TRAIT_CHECKS_SIZE = 1 << 21,   /* against a chunk's, as Rust's dlmalloc does */
    WS_TRAIT_GOES_INDIRECT = 1 << 22, /* itself or in a callee that returns */
    WS_TRAIT_RUNTIME = 1 << 24, /* has code of AssemblyScript's runtime, which is not checked */
    WS_TRAIT_HOOKED = 1 << 25,  /* its wrapper asks for the stack */
    WS_TRAIT_CHECKS_POINTER = 1 << 26, /* that runtime's checkUsedBlock */
    WS_TRAIT_FIELD = 1 << 27,          /* has the name of an AssemblyScript getter or setter */
    WS_TRAIT_SETS_ENOMEM = 1 << 30,    /* as dlmalloc does in C, and not in Rust */
} ws_trait;

typedef struct ws_func_survey {
    uint32_t traits;
    uint32_t insns;
    uint32_t size_param, align_param; /* as dlmalloc would use them, or WS_NONE */
    ws_u32_vec callees, callers;      /* direct ones, each once */
    ws_u32_vec tail_callees;
    ws_u32_vec fatal_callees; /* of the calls that do not return */
    ws_u32_vec stores;        /* the static addresses that it stores a variable to, with repeats */
} ws_func_survey;

typedef struct ws_func_name {
    const char *name;
    uint32_t func;
} ws_func_name;

typedef struct ws_survey {
    const ws_module *module;
    ws_symbols *symbols;
    bool wide;       /* memory 0 has 64-bit addresses */
    ws_type address; /* their type */
    ws_func_survey *funcs;
    int8_t *adders;             /* see ws_operands */
    WS_VEC(ws_func_name) names; /* of defined functions, exports' included; demangled */
    uint32_t stack_pointer;     /* global, or WS_NONE */
    /* The memory map, where a C toolchain laid it out. All 0 otherwise. */
    uint32_t null_end, static_end, stack_low, stack_top;
    ws_arena arena;
} ws_survey;

/* The module must have a memory. Free the survey whether or not this succeeds. */
bool ws_survey_module(ws_survey *survey, const ws_probe *probe, ws_error *err);
void ws_survey_free(ws_survey *survey);

static inline bool ws_has_trait(const ws_survey *survey, uint32_t func, uint32_t any_of)
{
    return (survey->funcs[func].traits & any_of) != 0;
}

/* The first defined function with a name that matches a glob, or WS_NONE. */
uint32_t ws_survey_find(const ws_survey *survey, const char *pattern);
/* Gives a trait to each function with a name that matches one of the globs, which `|` separates. */
void ws_survey_tag(ws_survey *survey, const char *patterns, ws_trait trait);
/* Gives a trait to all that call, at any distance, a function that has it. */
void ws_survey_spread(ws_survey *survey, ws_trait trait);
/* The same, but not through calls that never return: a panic can reach anything. */
void ws_survey_spread_returning(ws_survey *survey, ws_trait trait);

/* Whether `constant` is among the `window` instructions from `at` on, followed by `op` unless that
 * is WS_OP_COUNT. */
bool ws_constant_follows(const ws_body *body, uint32_t at, uint32_t window, int32_t constant,
                         ws_op op);
/* Whether the instructions at `at` compare a local with dlmalloc's smallest request. */
bool ws_rounds_request(const ws_body *body, uint32_t at);
/* The address of the next instruction's access if it is a static one, or else WS_NONE. */
uint32_t ws_fixed_address(const ws_operands *v);
/* Whether the next instruction's access is 4 bytes before some pointer, as a chunk's header is. */
bool ws_accesses_header(const ws_operands *v);

#endif
