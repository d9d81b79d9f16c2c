/* The values of a call across a component's boundary, as text and as JSON. */
#ifndef WS_REPORT_CALLS_WIT_H
#define WS_REPORT_CALLS_WIT_H

#include "analysis/calls/calls.h"
#include "base/json.h"

/* NULL unless the call is one of those. The functions below need it not to be. */
static inline const ws_wit_func *ws_call_wit(const ws_call *call)
{
    return call->module->plan.wit[call->func];
}

/* `self=output-stream#1, contents="hello"` */
void ws_wit_put_args(ws_buf *out, const ws_call *call);
void ws_wit_put_result(ws_buf *out, const ws_call *call);
/* Adds "wit": {"function", "args", "result"}, and "cut" if anything is missing. */
void ws_wit_json(ws_json *json, const ws_call *call);

#endif
