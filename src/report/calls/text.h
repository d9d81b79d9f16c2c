/* A call as text and as JSON. The text has no control characters. */
#ifndef WS_REPORT_CALLS_TEXT_H
#define WS_REPORT_CALLS_TEXT_H

#include "analysis/calls/calls.h"
#include "base/json.h"
#include "report/out.h"

/* Names come from the module as they are. The caller's is NULL for the host. */
const char *ws_call_name(const ws_call *call);
const char *ws_call_caller_name(const ws_call *call);

/* `path="a.txt", flags=3` */
void ws_call_put_args(ws_buf *out, const ws_call *call);
/* `42`, `(1, 2)` or `ENOENT`; nothing unless it returned something. */
void ws_call_put_results(ws_buf *out, const ws_call *call);
/* The errno of a WASI call that returned, or else 0. */
uint32_t ws_call_errno(const ws_call *call);
/* Adds "args" and "results", and where there are any "names", "decoded" and "errno". */
void ws_call_json_values(ws_json *json, const ws_call *call);

/* A line of the log is the indentation for a depth, `name(args)`, and then
 * ` = results  from caller  duration` and a newline. */
void ws_call_print_indent(ws_out *out, uint32_t depth);
void ws_call_print_entry(ws_out *out, const ws_call *call);
void ws_call_print_ending(ws_out *out, const ws_call *call);
/* The line that says whose calls follow. */
void ws_call_print_origin(ws_out *out, const ws_call *call, ws_origin origin);
/* A line like that, if the call's goroutine is not `*last`, which it then becomes. */
void ws_call_print_goroutine(ws_out *out, const ws_call *call, uint32_t *last);
/* One object, as `query calls --json` has it. */
void ws_call_json(ws_json *json, const ws_recording *recording, const ws_call *call);

#endif
