/* What the questions and exports of a trace share: their operands, and how they end. */
#ifndef WS_REPORT_TRACE_REQUEST_H
#define WS_REPORT_TRACE_REQUEST_H

#include "analysis/trace/instances.h"
#include "report/export.h"
#include "report/trace/rows.h"

/* `end` is not included. */
typedef struct ws_step_range {
    uint64_t begin, end;
} ws_step_range;

typedef struct ws_memory_range {
    uint32_t memory;
    uint64_t address, size;
} ws_memory_range;

/* N, A..B, A.., ..B or A+COUNT. NULL is every step. */
bool ws_parse_steps(const char *text, ws_step_range *range, ws_error *err);
/* ADDRESS, ADDRESS+SIZE or ADDRESS..END, after an optional "MEMORY:". A lone address has
 * `default_size`. */
bool ws_parse_memory(ws_trace *trace, const char *text, uint64_t default_size,
                     ws_memory_range *range, ws_error *err);
/* Whether an operand is for ws_parse_memory, and not an expression. */
bool ws_is_address(const char *text);

/* The trace of the instance that the settings choose, or NULL. */
ws_trace *ws_open_chosen_trace(ws_analysis *analysis, ws_error *err);
/* Closes it. A trace that failed turns a good verdict into an error, and one that was cut short
 * adds a warning. */
ws_verdict ws_close_trace(ws_trace *trace, ws_verdict verdict, ws_error *err);

/* Calls `visit` for the rows in `range` that --function and --last select, until it returns false.
 * `function` stands for --function unless it is NULL. Either may be "FILE:LINE". */
typedef bool ws_row_visitor(void *context, const ws_row *row);
ws_verdict ws_each_selected_row(ws_analysis *analysis, ws_trace *trace, ws_step_range range,
                                const char *function, ws_row_visitor *visit, void *context,
                                ws_error *err);

/* Replaces `frames` with the source frames at these offsets. */
void ws_frames_at(ws_analysis *analysis, ws_trace *trace, const ws_u32_vec *offsets,
                  ws_stack_frames *frames);

/* Keeps the last `limit` steps that it is given, to tell the first of them. */
typedef struct ws_last_steps {
    uint64_t limit, seen;
    ws_u64_vec ring;
} ws_last_steps;

void ws_last_steps_add(ws_last_steps *last, uint64_t step);
/* Frees it. `otherwise` if it was given none. */
uint64_t ws_last_steps_first(ws_last_steps *last, uint64_t otherwise);

#endif
