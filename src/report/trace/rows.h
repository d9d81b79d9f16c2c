/* Values and rows of a trace, as text, JSON and CSV. docs/trace.md lists the keys. */
#ifndef WS_REPORT_TRACE_ROWS_H
#define WS_REPORT_TRACE_ROWS_H

#include "analysis/trace/trace.h"
#include "report/report.h"

/* Integers are signed decimals, a vector is one hexadecimal number, and a reference is null,
 * func[N], i31:N, ref or unknown. */
void ws_put_value(ws_buf *out, ws_value value);
void ws_put_values(ws_buf *out, const ws_values *values, const char *separator);
/* A JSON number or null where that is exact, and otherwise the text. */
void ws_json_value(ws_json *json, const char *key, ws_value value);
void ws_json_values(ws_json *json, const char *key, const ws_values *values);
void ws_json_type(ws_json *json, const char *key, ws_type type);
/* Two digits a byte, in the order of memory. */
void ws_json_hex(ws_json *json, const char *key, ws_bytes bytes);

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
