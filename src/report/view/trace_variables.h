/* The source variables of a step, as the stepper shows them. */
#ifndef WS_REPORT_VIEW_TRACE_VARIABLES_H
#define WS_REPORT_VIEW_TRACE_VARIABLES_H

#include "report/trace/objects.h"
#include "report/view/parts.h"

/* A zeroed one is empty. */
typedef struct ws_window_variables {
    ws_series lists;     /* for each row, a text that has numbers of `entries` */
    ws_interner entries; /* "NAME\tTYPE\tVALUE\tPLACE" */
    size_t bytes;
    ws_live_stack stack;
    ws_variable_vec locals;
} ws_window_variables;

/* Adds the row that `frame`, the innermost, is about to run. */
void ws_window_variables_add(ws_window_variables *variables, ws_trace *trace,
                             const ws_trace_frame *frame, ws_interner *texts);
/* Adds the members "variables" and "variableTexts", and frees it all. */
void ws_window_variables_put(ws_window_variables *variables, ws_view *view);

#endif
