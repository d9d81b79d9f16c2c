/* The source-level stack where a trace's cursor stands. It lasts until the cursor moves. */
#ifndef WS_ANALYSIS_TRACE_FRAMES_H
#define WS_ANALYSIS_TRACE_FRAMES_H

#include "replay/trace.h"
#include "symbols/variables/expression.h"

typedef struct ws_live_frame {
    ws_source_frame source;
    uint32_t offset;
    uint64_t began; /* the first step of the real function's call */
    ws_scope scope;
} ws_live_frame;

/* A zeroed one is empty. */
typedef struct ws_live_stack {
    WS_VEC(ws_live_frame) frames; /* innermost first, with inlined calls */
    ws_scope outside;             /* has only the static variables */
    ws_arena arena;
} ws_live_stack;

/* Replaces the stack with the `most` innermost real frames. */
void ws_live_stack_read(ws_live_stack *stack, ws_trace *trace, size_t most);
/* Replaces it with the one real frame that ws_trace_each_frame is visiting. */
void ws_live_stack_of(ws_live_stack *stack, ws_trace *trace, const ws_trace_frame *frame);
void ws_live_stack_free(ws_live_stack *stack);

/* Evaluates in the innermost frame where the expression has a meaning. `*began` becomes the first
 * step at which the result exists. */
bool ws_live_stack_evaluate(ws_live_stack *stack, const char *text, ws_object *object,
                            uint64_t *began, ws_error *err);
/* If a static variable or one of a frame has that address of memory 0, appends its name. */
bool ws_live_stack_put_name(const ws_live_stack *stack, ws_buf *out, uint64_t address,
                            uint64_t size);

#endif
