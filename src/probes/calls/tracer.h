/* Shared by the files of the `calls` pass.
 *
 * A traced function records its own entry and exit, so every route to it is seen and it keeps its
 * identity. Three globals tell the records apart:
 *
 *   site    the calling instruction's offset << 2, from the caller to the callee; 0 otherwise
 *   depth   the number of open calls. A trap leaves it too high, which is how it is noticed
 *   away    the depth at which the innermost import was called. When the host calls in at any other
 *           depth, a trap has probably cut the open calls short
 */
#ifndef WS_PROBES_CALLS_TRACER_H
#define WS_PROBES_CALLS_TRACER_H

#include "format/calls.h"
#include "plans/calls.h"
#include "probes/kit/catch_all.h"
#include "probes/kit/goroutines.h"
#include "probes/link.h"

typedef struct ws_calls_limits {
    uint32_t depth; /* 0 for none */
    uint32_t text;  /* the bytes kept of a string or a buffer */
} ws_calls_limits;

/* The functions that write the records of one function type; 0 until added. */
typedef struct ws_calls_writers {
    uint32_t direct; /* (arguments) -> level: for a function that only direct calls reach */
    uint32_t enter;  /* (arguments, first word) -> level */
    uint32_t leave;  /* (results, level) -> results */
} ws_calls_writers;

typedef struct ws_calls_go {
    const ws_go_table *table; /* NULL unless plan.goroutines */
    uint32_t running;         /* a global: the goroutine of the last WS_NOTE_SWITCH */
    uint32_t ended;           /* a global: whether that one has */
    uint32_t settle;          /* (what to add to the depth, for WS_NOTE_GONE) */
} ws_calls_go;

typedef struct ws_calls_tracer {
    ws_probe *probe;
    ws_calls_plan plan;
    ws_arena arena; /* for the plan's strings */
    ws_calls_limits limits;
    bool live;
    bool traces_own;     /* some traced function is no import */
    bool in_place;       /* a function calls a writer only in an unusual case */
    bool marks_indirect; /* an indirect call may reach a function that reads `site` */
    bool catches;        /* an exception may pass through the module */
    ws_code_survey code;
    uint32_t *tail_wrappers; /* for each import: where a return_call goes, or 0 for the usual one */
    uint32_t open_tail_calls; /* a global: how many of those wrappers are waiting for results */

    uint32_t site, depth, away;  /* globals */
    uint32_t floor;              /* a global: the depth that --depth counts from */
    uint32_t callers;            /* a global: the operand of the last WS_NOTE_CALLERS */
    uint32_t entry, buffer;      /* addresses of the stream's directory entry and bytes */
    uint32_t times_entry, times; /* the same for WS_CALLS_TIMES_REGION */
    uint32_t clock; /* an f64 global: what the steps there add up to, or 0 to start anew */
    uint32_t tick;  /* (): adds the step for the entry or return that is written next */
    ws_calls_writers *writers; /* for each type */
    uint32_t unwind;           /* (level, ws_calls_note): ends a call that has no results */
    uint32_t note;             /* (operand, ws_calls_note): writes one that has only a time */
    uint32_t arrive;           /* (): the host has called */
    uint32_t flush;            /* (), for --live */
    ws_linked runtime;         /* `module` is NULL if nothing is captured */
    ws_calls_go go;
} ws_calls_tracer;

/* The level of a call that is not recorded, with --depth; or no longer, after a jump of Go's. */
#define WS_CALLS_SKIPPED UINT32_MAX

/* Whether `func` can be reached otherwise than by a direct call. */
static inline bool ws_calls_is_open(const ws_calls_tracer *t, uint32_t func)
{
    const ws_module *module = t->probe->module;
    return t->code.funcs[func].in_table || module->funcs.items[func].exported ||
           func == module->start;
}

/* ---- records.c ---- */

void ws_calls_add_writers(ws_calls_tracer *t);
/* Records the entry of `func`, whose arguments are in the first locals, and pushes its level. */
void ws_calls_emit_enter(const ws_calls_tracer *t, ws_emitter *e, uint32_t func);
/* Records its return. The results are on the stack, where they stay; `level` is a local. */
void ws_calls_emit_return(const ws_calls_tracer *t, ws_emitter *e, uint32_t func, uint32_t level);
/* Pushes whether a call that starts now is too deep to record. */
void ws_calls_emit_too_deep(const ws_calls_tracer *t, ws_emitter *e);

/* ---- capture.c ---- */

bool ws_calls_captures(const ws_calls_tracer *t, uint32_t func);
/* The arguments are in the first locals, and the results on the stack, where they stay. */
void ws_calls_capture_args(const ws_calls_tracer *t, ws_emitter *e, uint32_t func);
void ws_calls_capture_results(const ws_calls_tracer *t, ws_emitter *e, uint32_t func,
                              uint32_t level);

/* ---- wit.c ---- */

/* For a function with plan.wit. `result` is as for ws_walk_wit_result. */
void ws_calls_capture_wit(const ws_calls_tracer *t, ws_emitter *e, uint32_t func, uint32_t result,
                          bool returning);

/* ---- goroutines.c. All but the first are for a module with plan.goroutines. ---- */

void ws_calls_follow_goroutines(ws_calls_tracer *t);
/* At the start of every function. Its `goroutine` is WS_NONE unless it is traced and may resume. */
ws_go_place ws_calls_go_begin(const ws_calls_tracer *t, ws_emitter *e, uint32_t func);
/* With the result of such a function on the stack: returns from it if it is being suspended. */
void ws_calls_go_suspend(const ws_calls_tracer *t, ws_emitter *e, ws_go_place place,
                         uint32_t level);
/* Copies the body of a function whose role is WS_GO_LOOP. */
void ws_calls_go_loop(const ws_calls_tracer *t, ws_emitter *e, const ws_body *body);

/* ---- frames.c ---- */

/* Wraps the imports and the exports that need it. */
void ws_calls_add_wrappers(ws_calls_tracer *t);
/* A ws_body_rewriter over a ws_calls_tracer. */
bool ws_calls_rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker,
                      ws_error *err);

#endif
