/* The pass of `heap` and `check`: what its parts share. */
#ifndef WS_PROBES_HEAP_PASS_H
#define WS_PROBES_HEAP_PASS_H

#include "os/parallel.h"
#include "probes/heap/allocators.h"
#include "probes/heap/assemblyscript/assemblyscript.h"
#include "probes/link.h"

/* How one instruction is checked. A group of accesses is tested at once, before its first. */
typedef struct ws_check {
    enum {
        WS_CHECK_NONE,
        WS_CHECK_GROUP,
        WS_CHECK_STACK,
        /* Inlined dlmalloc code rounds a request, reads a block's size, or writes its header. */
        WS_CHECK_REQUEST,
        WS_CHECK_SIZE,
        WS_CHECK_HEADER,
    } kind;
    uint32_t local;   /* that holds the address, or WS_NONE */
    uint32_t next;    /* the position of the group's next access, or 0 */
    uint32_t flags;   /* WS_SITE_ bits */
    int32_t distance; /* of this access from the group's first */
} ws_check;

typedef struct ws_heap_worker {
    ws_operands values;
    WS_VEC(ws_check) checks; /* by position */
    WS_VEC(bool) exempt;     /* by position: may be inlined allocator code */
} ws_heap_worker;

typedef struct ws_heap_job {
    ws_probe *probe;
    bool check;
    ws_survey survey;
    ws_allocators allocators;
    ws_as_module as;
    ws_heap_config config;
    ws_linked runtime;

    uint32_t base_global; /* holds the instance's base; WS_NONE if that is `base` */
    uint32_t base;
    uint32_t top; /* global: the address of the frame that the next function called may use */
    uint32_t call_entry;
    uint32_t check_access; /* (address, i32 top, i64 access) */
    uint32_t check_range;  /* (address, bytes, i32 top, i64 access) */
    uint32_t check_stack, heap_grew, heap_request, heap_size, heap_header, heap_root; /* linked */
    bool indirect_needs_stack;
    ws_heap_worker workers[WS_MAX_WORKERS];
} ws_heap_job;

/* A function being rewritten. */
typedef struct ws_heap_func {
    const ws_heap_job *pass;
    ws_emitter *e;
    const ws_body *body;
    ws_heap_worker *worker;
    uint32_t traits;
    uint32_t frame; /* the local that holds its frame's address, or WS_NONE */
    bool compact;   /* checks are calls, to keep a huge body within the engines' limit */
} ws_heap_func;

/* Pushes an address in the instance's block. */
void ws_emit_instance(const ws_heap_job *pass, ws_emitter *e, uint32_t at);
/* Pushes the end of the frames of the function's callers. */
void ws_emit_top(const ws_heap_func *f);
/* Turn a guest address on the stack into an i64, and into an i32. */
void ws_emit_widen(const ws_heap_job *pass, ws_emitter *e);
void ws_emit_narrow(const ws_heap_job *pass, ws_emitter *e);

/* entries.c: the run-time's imports, and the wrappers of the allocator's entries. */
ws_link_resolver ws_heap_resolve;
void ws_wrap_entries(ws_heap_job *pass);

/* bodies.c */
ws_body_rewriter ws_heap_rewrite;

/* select.c: fills in the worker's `checks`. */
void ws_select_checks(const ws_heap_func *f);

/* checks.c: emits an instruction with its check. */
void ws_emit_checked(const ws_heap_func *f, uint32_t position);
/* For memcpy and its kin: checks the ranges that their parameters give. */
void ws_emit_parameter_checks(const ws_heap_func *f);

#endif
