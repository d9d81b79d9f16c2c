/* Breakpoints, and the search for the next or the last step at which one holds. */
#ifndef WS_DEBUG_BREAKPOINTS_H
#define WS_DEBUG_BREAKPOINTS_H

#include "analysis/trace/frames.h"
#include "analysis/trace/lines.h"

typedef struct ws_breakpoint {
    uint32_t id;
    const char *reason;            /* as the protocol names its kind; static text */
    char *group;                   /* a line breakpoint's file, or "" */
    char *condition;               /* or "" */
    WS_VEC(ws_entry_point) places; /* `steps` is 0 but for a function */
    ws_trace_access access;        /* a data breakpoint's; otherwise its size is 0 */
} ws_breakpoint;

typedef struct ws_breakpoints {
    ws_trace *trace;
    WS_VEC(ws_breakpoint) all;
    uint32_t last_id;
    ws_live_stack stack;
} ws_breakpoints;

typedef struct ws_hit {
    const ws_breakpoint *breakpoint; /* NULL if there was none */
    uint64_t step;
    /* A condition that cannot be evaluated counts as true, and this says why. */
    bool has_fault;
    ws_error fault;
} ws_hit;

/* The result lasts until the set next changes. */
ws_breakpoint *ws_breakpoints_add(ws_breakpoints *set, const char *reason, const char *group,
                                  const char *condition);
/* With a NULL `reason`, it frees the whole set. */
void ws_breakpoints_remove(ws_breakpoints *set, const char *reason, const char *group);

/* The first hit on the way from one step to another, in either direction. Going forwards, an access
 * stops after its step; going backwards, before it. Both leave the cursor anywhere. */
ws_hit ws_breakpoints_search(ws_breakpoints *set, uint64_t from, uint64_t to);

#endif
