/* Typed values of a traced program, as text and as JSON. docs/debug.md shows the forms. */
#ifndef WS_REPORT_TRACE_OBJECTS_H
#define WS_REPORT_TRACE_OBJECTS_H

#include "analysis/trace/frames.h"
#include "base/json.h"

/* Appends one printable line. Once it has `room` bytes, further parts become "...". */
void ws_put_object(ws_buf *out, ws_trace *trace, const ws_program_state *state,
                   const ws_object *object, size_t room);
/* {"name", "type", "value"}, and "parameter", "address" and "size" where they apply. */
void ws_json_variable(ws_json *json, ws_trace *trace, const ws_program_state *state,
                      const ws_variable *variable);
/* Appends the name of the variable that a memory effect touches, if it is a static one or one of
 * `stack`, which may be NULL. */
bool ws_put_effect_variable(ws_buf *out, ws_trace *trace, const ws_live_stack *stack,
                            const ws_effect *effect);
/* The same, as "  (name)". */
void ws_label_effect(ws_buf *out, ws_trace *trace, const ws_live_stack *stack,
                     const ws_effect *effect);

#endif
