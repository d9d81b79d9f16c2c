/* What the trace pass decided about a module, and the rules that say which instructions log. The
 * pass and the decoder both follow these rules, so they are part of the format.
 *
 * A memory, table or global is *foreign* if something other than the instance's own code may change
 * it. */
#ifndef WS_PLANS_TRACE_H
#define WS_PLANS_TRACE_H

#include "wasm/body.h"

typedef struct ws_trace_plan {
    /* References may come from outside, so an indirect call's target cannot be derived. */
    bool open;
    bool ticks_after_calls; /* so that a site runs once for each value of the clock */
    bool all_values;        /* results that can be derived are logged too, as a check */
    bool bare_tail_calls;   /* see ws_trace_leaves_by */
    /* For each thing of a kind, whether it is foreign. For a function: whether it may end by a tail
     * call to the host, so that its caller logs what it returns. */
    bool *foreign[WS_KIND_COUNT];
} ws_trace_plan;

/* Nothing is foreign at first. */
void ws_trace_plan_init(ws_trace_plan *plan, const ws_module *module);
void ws_trace_plan_free(ws_trace_plan *plan);
void ws_trace_plan_write(const ws_trace_plan *plan, const ws_module *module, ws_buf *out);
/* Free the plan whether or not this succeeds. */
bool ws_trace_plan_read(ws_trace_plan *plan, const ws_module *module, ws_bytes bytes,
                        ws_error *err);

/* Whether the instruction logs its result, or a 0 if it has none, once it has succeeded. */
bool ws_trace_logs_result(const ws_trace_plan *plan, const ws_module *module, const ws_insn *insn);
/* Whether `all_values` makes it log results that the decoder derives. */
bool ws_trace_logs_check(const ws_trace_plan *plan, const ws_module *module, const ws_insn *insn);
/* Whether a call that is no tail call logs its results when it returns. Imports log their own. */
bool ws_trace_logs_return(const ws_trace_plan *plan, const ws_insn *insn);
/* Whether this is a tail call of an import that has no return record of its own. */
bool ws_trace_leaves_by(const ws_trace_plan *plan, const ws_module *module, const ws_insn *insn);
/* If the engine chooses the bits of a NaN that `op` gives: the type of its result or lanes. Else 0.
 */
ws_type ws_trace_nan_type(ws_op op);

/* The 64-bit words that a value takes in the log. */
static inline unsigned ws_trace_words(ws_type type)
{
    return type == WS_V128 ? 2 : 1;
}

#endif
