/* What analysis must know of the `calls` pass's decisions. */
#ifndef WS_PLANS_CALLS_H
#define WS_PLANS_CALLS_H

#include "component/wit.h"
#include "wasm/module.h"

/* How a value is shown. A function has one for each slot: its parameters, then its results. */
typedef enum ws_shown {
    WS_SHOWN_PLAIN = '-',
    WS_SHOWN_UNSIGNED = 'u',
    WS_SHOWN_HEX = 'x',
    WS_SHOWN_BOOL = 'b',
    WS_SHOWN_STRING = 's',
    WS_SHOWN_CHARS = 'c',  /* a string if it looks like one */
    WS_SHOWN_BUFFER = 'm', /* the next parameter is its length */
    WS_SHOWN_SECRET = '?', /* it was recorded as 0, or is no value of the program */
} ws_shown;

/* The strings are borrowed. A zeroed one may be freed. */
typedef struct ws_calls_plan {
    bool timed;
    bool times_apart;        /* see WS_CALLS_TIMES_REGION; never with WIT types */
    bool goroutines;         /* each of its stacks is a goroutine */
    uint32_t max_depth;      /* 0 for no limit */
    bool *traced;            /* for each function */
    ws_str *shown;           /* for each function; may be shorter than its slots */
    const ws_wit_func **wit; /* for each function; NULL unless it crosses a component's boundary */
    ws_arena arena;
} ws_calls_plan;

/* The bytes that an entry or a return has for its time. */
static inline uint32_t ws_calls_time_size(const ws_calls_plan *plan)
{
    return plan->timed && !plan->times_apart ? sizeof(double) : 0;
}

void ws_calls_plan_init(ws_calls_plan *plan, const ws_module *module);
void ws_calls_plan_write(const ws_calls_plan *plan, const ws_module *module, ws_buf *out);
/* Free the plan whether or not this succeeds. */
bool ws_calls_plan_read(ws_calls_plan *plan, const ws_module *module, ws_bytes bytes);
void ws_calls_plan_free(ws_calls_plan *plan);

static inline ws_shown ws_calls_shown(const ws_calls_plan *plan, uint32_t func, size_t slot)
{
    return slot < plan->shown[func].len ? (ws_shown)plan->shown[func].data[slot] : WS_SHOWN_PLAIN;
}

/* The bytes that a record has for a value, or for several. A reference has one: 1 if it is null. */
static inline uint32_t ws_calls_value_size(ws_type type)
{
    return ws_type_is_ref(type) ? 1 : ws_type_size(type);
}

uint32_t ws_calls_values_size(ws_types types);

#endif
