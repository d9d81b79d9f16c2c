/* Rows of a trace, as text, JSON and CSV. docs/trace.md lists the keys. */
#ifndef WS_REPORT_TRACE_ROWS_H
#define WS_REPORT_TRACE_ROWS_H

#include "replay/trace.h"
#include "report/report.h"
#include "report/values.h"

/* The row's members, inside an object that the caller opens and ends. */
void ws_json_row(ws_json *json, ws_trace *trace, const ws_row *row);
void ws_json_effects(ws_json *json, const char *key, const ws_row *row);
void ws_json_immediates(ws_json *json, const char *key, const ws_row *row);

/* Prints rows one after another, under a heading wherever the function or the line changes. */
typedef struct ws_row_printer {
    ws_out *out;
    ws_trace *trace;
    bool started; /* clear it to force a heading */
    uint32_t func, depth;
    ws_source_line line;
} ws_row_printer;

void ws_print_row(ws_row_printer *printer, const ws_row *row);

#endif
