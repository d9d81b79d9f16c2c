/* Moves a trace's cursor by lines, calls and instructions. Breakpoints are not its concern. */
#ifndef WS_DEBUG_STEPPING_H
#define WS_DEBUG_STEPPING_H

#include "analysis/trace/lines.h"
#include "base/map.h"

typedef struct ws_stepper {
    ws_trace *trace;
    ws_map starts; /* from a function to ws_after_prologue */
    ws_body body;
    ws_source_frames frames;
} ws_stepper;

typedef enum ws_motion { WS_STEP_IN, WS_STEP_OVER, WS_STEP_OUT, WS_STEP_BACK } ws_motion;

/* Returns the step where the motion ends, and leaves the cursor anywhere. Without `by_line`, and in
 * code that has no lines, it moves by instructions. */
uint64_t ws_step(ws_stepper *stepper, ws_motion motion, bool by_line);
/* ws_after_prologue, remembered. An import has the offset 0. */
ws_entry_point ws_stepper_start_of(ws_stepper *stepper, uint32_t func);
void ws_stepper_free(ws_stepper *stepper);

#endif
