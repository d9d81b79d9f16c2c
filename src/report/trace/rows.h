/* Rows of a trace, as text, JSON and CSV. docs/trace.md lists the keys. */
#ifndef WS_REPORT_TRACE_ROWS_H
#define WS_REPORT_TRACE_ROWS_H

#include "report/report.h"
#include "report/trace/objects.h"
#include "report/values.h"

/* The row's members, inside an object that the caller opens and ends. Its effects name static
 * variables; in the second, those of `stack` too. */
void ws_json_row(ws_json *json, ws_trace *trace, const ws_row *row);
void ws_json_row_in(ws_json *json, ws_trace *trace, const ws_live_stack *stack, const ws_row *row);
void ws_json_effects(ws_json *json, const char *key, ws_trace *trace, const ws_row *row);
void ws_json_immediates(ws_json *json, const char *key, const ws_row *row);

/* Prints rows one after another, under a heading wherever the function or the line changes. */
typedef struct ws_row_printer {
    ws_out *out;
    ws_trace *trace;
    bool started; /* clear it to force a heading */
    uint32_t func, depth;
    ws_source_line line;
    const ws_live_stack *stack; /* as for ws_json_row_in */
} ws_row_printer;

void ws_print_row(ws_row_printer *printer, const ws_row *row);

#endif
