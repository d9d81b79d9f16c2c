/* The part of a profile that a command asks about, and its totals by function and by line. */
#ifndef WS_ANALYSIS_MODEL_SELECTION_H
#define WS_ANALYSIS_MODEL_SELECTION_H

#include "analysis/analysis.h"

typedef struct ws_selection {
    ws_analysis *analysis;
    ws_profile *profile;
    size_t metric;
    uint64_t total;
    uint64_t from, to;        /* on the recording's clock; 0 and UINT64_MAX if not asked */
    ws_u64_vec stack_weights; /* of the samples with exactly that stack, for each stack */
    ws_u32_vec samples;       /* those selected, in the profile's order */
    bool filtered;            /* by time, thread or focus */
    bool *focus;              /* for each of the first `focus_count` functions; NULL if not asked */
    size_t focus_count;
} ws_selection;

/* Builds the analysis if need be, and applies its settings: --metric NAME; --from and --to, which
 * count from ws_recording.start_time (from <= time < to); --thread ID or NAME; and --focus
 * FUNCTION, which keeps the stacks that have it. Free it whether or not this succeeds. */
bool ws_select(ws_selection *selection, ws_analysis *analysis, ws_error *err);
/* Whether any of those settings but --metric is given. */
bool ws_selects_part(const ws_read_options *options);
void ws_selection_free(ws_selection *selection);

/* Whether the text of a --thread names this one. */
bool ws_thread_matches(const ws_recorded_thread *thread, const char *text);

static inline const ws_metric *ws_selection_metric(const ws_selection *selection)
{
    return &selection->profile->metrics[selection->metric];
}

/* Whether the functions' `insns`, `branches`, `calls` and edges describe what is selected. */
static inline bool ws_selection_has_counts(const ws_selection *selection)
{
    return selection->profile->has_counts && !selection->filtered && selection->metric == 0;
}

static inline bool ws_selection_in_focus(const ws_selection *selection, uint32_t function)
{
    return function < selection->focus_count && selection->focus[function];
}

typedef struct ws_function_total {
    uint32_t function;
    uint64_t self;
    uint64_t total; /* equal to `self` without stacks */
} ws_function_total;

typedef struct ws_line_total {
    uint32_t file, line;
    uint32_t function; /* the one that gave it most */
    uint64_t self;
    uint64_t with_inlined; /* `self`, and the code that was inlined at the line */
    uint64_t own; /* `self`, and the toolchain's code that was inlined there; 0 for such code */
} ws_line_total;

typedef WS_VEC(ws_function_total) ws_function_totals;
typedef WS_VEC(ws_line_total) ws_line_totals;

/* These fill an empty vector, heaviest `self` first. Release it with WS_FREE. */

/* Each primary that has weight or was called; no inlined function. It looks nothing up. */
void ws_total_functions(const ws_selection *selection, ws_function_totals *totals);
/* The lines of one function, or with WS_NONE of all. Code of no known file is left out. A line that
 * only calls inlined code is listed, with a `self` of 0. */
void ws_total_lines(const ws_selection *selection, uint32_t function, ws_line_totals *totals);

/* For each stack, its weight with that of all the stacks under it; but 0 if one of its outer frames
 * is in the same function, so that a function's stacks add up to its total. Release with free(). */
uint64_t *ws_total_stacks(const ws_selection *selection);

typedef struct ws_share {
    uint32_t id;
    uint64_t weight;
} ws_share;

typedef WS_VEC(ws_share) ws_shares;
typedef enum ws_share_kind { WS_BY_THREAD, WS_BY_INSTANCE, WS_BY_OPCODE } ws_share_kind;

/* By index in the recording, or by ws_op, which needs ws_selection_has_counts. */
void ws_total_shares(const ws_selection *selection, ws_share_kind kind, ws_shares *shares);
const char *ws_opcode_name(uint32_t op);

/* Calls `visit` for each address with weight of its own, in one primary and its copies, or with
 * WS_NONE in all functions. `visit` gets the copy that has the address. */
typedef void ws_address_visitor(void *context, uint32_t function, uint64_t address,
                                uint64_t weight);
void ws_each_address(const ws_selection *selection, uint32_t function, ws_address_visitor *visit,
                     void *context);

/* Appends the profile's functions that a pattern selects, as in symbols/pattern.h. The error
 * suggests near names. Inlined functions count once their frames have been looked up. */
bool ws_find_functions(ws_profile *profile, const char *text, ws_u32_vec *found, ws_error *err);

#endif
