/* The pass of `heap` and `check`: what its parts share. They emit code for what src/recognize has
 * found, and guess nothing themselves. */
#ifndef WS_PROBES_HEAP_JOB_H
#define WS_PROBES_HEAP_JOB_H

#include "os/parallel.h"
#include "plans/heap.h"
#include "probes/heap/counted_loop.h"
#include "probes/link.h"
#include "recognize/inlined.h"
#include "recognize/recognition.h"

/* A test reads 8 bytes of shadow, of which up to 7 bits come before the bytes that it is for. */
enum { WS_MAX_SPAN = 57, WS_MAX_WINDOWS = 12 };

/* How one instruction is checked. A group of accesses is tested at once, before its first. */
typedef struct ws_check {
    enum {
        WS_CHECK_NONE,
        WS_CHECK_GROUP,
        WS_CHECK_STACK,        /* it lowers the stack pointer */
        WS_CHECK_STACK_SWITCH, /* it sets the stack pointer, perhaps to another stack */
        WS_CHECK_LOOP, /* a loop with a second copy, which lacks the groups that it sweeps */
    } kind;
    uint32_t local;   /* that holds the address, or WS_NONE */
    uint32_t next;    /* the position of the group's next access, or 0 */
    uint32_t flags;   /* WS_SITE_ bits */
    int32_t distance; /* of this access from the group's first */
    uint32_t index;   /* in `groups` or in `loops` */
} ws_check;

/* Consecutive checked accesses to one base, with no branch, free or trap between them. A group may
 * read more of the shadow than it needs and keep it in a local, as a window for later groups with
 * that base. */
typedef struct ws_group {
    uint32_t position, id;
    uint64_t base, first; /* the constant part of the base, and of the first access's address */
    int32_t low, high;    /* the bytes that it touches, from `first` */
    bool writes;
    uint32_t region;  /* as in ws_operands */
    uint32_t changed; /* after the last instruction on any path here that may change the shadow */
    bool swept;

    uint32_t source;             /* the group whose reading it tests: itself or an earlier one */
    int32_t read_low, read_high; /* what it reads as a source */
    uint32_t window,
        needed_until; /* its window plus 1, or 0; and the last position that needs it */
} ws_group;

typedef struct ws_heap_worker {
    ws_operands values;
    WS_VEC(ws_check) checks; /* by position */
    WS_VEC(ws_group) groups;
    WS_VEC(ws_counted_loop) loops;
    ws_u32_vec arrivals; /* by a block's position: the latest `changed` of the jumps to it */
    ws_u32_vec open_loops;
    ws_inlined_sites inlined; /* by position; empty unless the function has allocator code */
    uint32_t inlined_family;
} ws_heap_worker;

/* What a function needs from its callers, as bits. */
enum { WS_NEEDS_STACK = 1, WS_MAY_EXIT = 2, WS_MAY_POISON = 4 };

typedef struct ws_heap_job {
    ws_probe *probe;
    bool check;
    ws_recognition found;
    uint32_t *needs; /* by function */
    ws_heap_config config;
    ws_linked runtime;

    uint32_t base_global; /* holds the instance's base; WS_NONE if that is `base` */
    uint32_t base;
    uint32_t first_base; /* global: the base of the instance that has the frames; or WS_NONE */
    uint32_t top; /* global: the address of the frame that the next function called may use */
    uint32_t stack_low, stack_size; /* globals: the guest's stack in use; WS_NONE if unchecked */
    uint32_t call_entry;
    uint32_t check_access; /* (address, i32 top, i64 access) */
    uint32_t check_range;  /* (address, bytes, i32 top, i64 access) */
    uint32_t switch_stack; /* () */
    bool indirect_needs_stack;
    ws_buf resources; /* for the plan */
    ws_heap_worker workers[WS_MAX_WORKERS];
} ws_heap_job;

/* A function being rewritten. */
typedef struct ws_heap_func {
    const ws_heap_job *pass;
    ws_emitter *e;
    const ws_body *body;
    ws_heap_worker *worker;
    uint32_t parts; /* ws_func_part */
    uint32_t frame; /* the local that holds its frame's address, or WS_NONE */
    bool compact;   /* checks are calls, to keep a huge body within the engines' limit */
    bool swept;     /* this is the copy of a loop whose sweeps were clean */
} ws_heap_func;

/* Each file uses only those that are listed before it here. */

/* ---- job.c ---- */

/* Pushes an address in the instance's block. */
void ws_emit_instance(const ws_heap_job *pass, ws_emitter *e, uint32_t at);
/* The same in the block that has its frames. */
void ws_emit_frames(const ws_heap_job *pass, ws_emitter *e, uint32_t at);
/* Pushes the end of the frames of the function's callers. */
void ws_emit_top(const ws_heap_func *f);
/* Turn a guest address on the stack into an i64, and into an i32. */
void ws_emit_widen(const ws_heap_job *pass, ws_emitter *e);
void ws_emit_narrow(const ws_heap_job *pass, ws_emitter *e);
/* Calls a function of the run-time. */
void ws_emit_runtime(const ws_heap_job *pass, ws_emitter *e, const char *name);
/* Adds a function with no results, and opens its body. */
ws_emitter *ws_begin_procedure(const ws_heap_job *pass, ws_types params, const char *name,
                               uint32_t *func);

/* ---- entries.c ---- */

/* The run-time's imports. */
ws_link_resolver ws_heap_resolve;
/* Wraps the allocator's entries, and the functions above them that the run-time must know of. */
void ws_wrap_entries(ws_heap_job *pass);

/* ---- assemblyscript.c ---- */

/* Serves the imports and wraps the runtime's functions. `walk` allows a walk of the heap where
 * nothing better can be done. Gives WS_PLAN_ flags. */
uint32_t ws_as_hook(ws_heap_job *pass, bool walk);
/* Emits the instruction if it needs a form of its own, and says whether it did. */
bool ws_as_emit(const ws_heap_func *f, const ws_insn *insn);

/* ---- sweeps.c ---- */

/* Finds the loops whose groups can be tested before they start. */
void ws_select_sweeps(const ws_heap_func *f);
/* Pushes whether such a loop is about to touch only clean bytes. */
void ws_emit_sweeps(const ws_heap_func *f, uint32_t position);

/* ---- windows.c ---- */

/* Gives each group its source. */
void ws_select_windows(const ws_heap_func *f);

/* ---- select.c ---- */

/* Fills in the worker's `checks`, `groups`, `loops` and `inlined`. */
void ws_select_checks(const ws_heap_func *f);

/* ---- checks.c ---- */

/* Adds the functions that checks call, and checks the buffers of WASI calls. */
void ws_prepare_checks(ws_heap_job *pass);
/* Emits an instruction with its check. */
void ws_emit_checked(const ws_heap_func *f, uint32_t position);
/* For memcpy and its kin: checks the ranges that their parameters give. */
void ws_emit_parameter_checks(const ws_heap_func *f);

/* ---- crossings.c ---- */

/* Adds the exports that a JavaScript host calls around each of its calls. */
void ws_export_crossings(const ws_heap_job *pass);
/* Goes before a call, in case it is one to JavaScript. */
void ws_emit_crossing(const ws_heap_func *f, const ws_insn *call);

/* ---- bodies.c ---- */

/* Fills in `needs`. */
void ws_find_needs(ws_heap_job *pass);
ws_body_rewriter ws_heap_rewrite;

/* ---- boundary.c ---- */

/* Wraps the functions that cross a component's boundary, and cabi_realloc. */
void ws_watch_boundary(ws_heap_job *pass);

/* ---- configure.c ---- */

/* For ws_heap_config.events. */
uint32_t ws_event_limit(const ws_probe *probe);
/* Fills in `config`, and all of the plan that depends on the module. */
void ws_configure_heap(ws_heap_job *pass, ws_heap_plan *plan);

#endif
