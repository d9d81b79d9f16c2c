/* A trace's globals and memory where its cursor stands, for `query state` and `query header`. */
#ifndef WS_REPORT_TRACE_STORAGE_H
#define WS_REPORT_TRACE_STORAGE_H

#include "report/trace/request.h"

/* An array of {"index", "name", "type", "mutable", "value"}. */
void ws_json_globals(ws_json *json, ws_trace *trace);
void ws_print_globals(ws_out *out, ws_trace *trace);
/* Sixteen bytes a line, as hexadecimal and as text. */
void ws_print_dump(ws_out *out, uint64_t address, ws_bytes bytes);

#endif
