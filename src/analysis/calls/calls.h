/* The calls of a `calls` recording, one at a time in order of entry, in bounded memory.
 *
 *     ws_calls *calls = ws_calls_open(analysis);
 *     for (const ws_call *call; (call = ws_calls_next(calls));)
 *         ...
 *     ws_calls_close(calls);
 *
 * report/calls/text.h writes a call's values as text and as JSON. */
#ifndef WS_ANALYSIS_CALLS_CALLS_H
#define WS_ANALYSIS_CALLS_CALLS_H

#include "analysis/analysis.h"
#include "plans/calls.h"
#include "wasm/wasi.h"

typedef enum ws_call_outcome {
    WS_CALL_UNFINISHED, /* the recording stops first */
    WS_CALL_RETURN,
    WS_CALL_TAIL_CALL, /* the callee takes its place, at the same depth */
    WS_CALL_EXCEPTION,
    WS_CALL_TRAP,
    WS_CALL_EXIT,
    WS_CALL_SUSPENDED, /* its stack was switched away, and never resumed */
} ws_call_outcome;

/* "unfinished", "return", "tail-call", "exception", "trap", "exit" or "suspended". */
const char *ws_call_outcome_name(ws_call_outcome outcome);

/* A module, with what it takes to read its calls. */
typedef struct ws_calls_module {
    const ws_loaded_module *loaded;
    ws_calls_plan plan;
    uint32_t *args_sizes, *results_sizes; /* for each function */
    bool is_adapter;
    bool is_linked; /* set by ws_calls_modules_link */
} ws_calls_module;

/* The values on one side of a call, as the stream has them. */
typedef struct ws_call_values {
    ws_bytes values, texts;
} ws_call_values;

typedef struct ws_call {
    const ws_calls_module *module;
    uint32_t func;      /* ws_profile_wasm_function(profile, module->loaded->index, func) */
    uint32_t site;      /* the original offset of the instruction that called; 0 for the host */
    uint32_t instance;  /* in ws_recording.instances, which gives its thread */
    uint32_t depth;     /* the recorded calls of its instance that it lies inside */
    uint32_t goroutine; /* its address, which a later one may have too; or 0 */
    ws_call_outcome outcome;
    uint64_t start, end;    /* on the recording's clock; both 0 without module->plan.timed */
    uint64_t first, next;   /* the calls of its instance that began before its start, and its end */
    ws_call_values in, out; /* `out` is empty unless it returned */

    uint32_t callers; /* the number of the JavaScript stack that led to it, or 0 */
    bool from_script; /* no recorded call lies between that stack and it */
    /* That stack, and its frame to show. Only ws_calls_next gives them; otherwise they are NULL. */
    const ws_stack_frames *script;
    const ws_stack_frame *shown;
} ws_call;

static inline bool ws_calls_in_component(const ws_calls_module *module)
{
    return module->is_adapter || module->loaded->file_offset;
}

/* Whether the calls of a module's instances lie inside those of other instances on their thread, as
 * they do among the core modules of a component, and among main and side modules. */
static inline bool ws_calls_interleave(const ws_calls_module *module)
{
    return ws_calls_in_component(module) || module->is_linked;
}

/* The function that made the call, recorded or not; WS_NONE for the host. */
static inline uint32_t ws_call_caller(const ws_call *call)
{
    return call->site ? ws_module_func_at(call->module->loaded->module, call->site) : WS_NONE;
}

/* The name of a function of the call's module, without a C++ parameter list. */
ws_str ws_call_short_name(const ws_call *call, uint32_t func);

typedef struct ws_calls ws_calls;

/* The analysis need not be built. Damage goes into the recording's warnings. */
ws_calls *ws_calls_open(ws_analysis *analysis);
/* NULL at the end. The call lasts until the next, and its module until ws_calls_close. Instances
 * are merged by time, or without times come one after another. */
const ws_call *ws_calls_next(ws_calls *calls);
void ws_calls_close(ws_calls *calls);

#endif
