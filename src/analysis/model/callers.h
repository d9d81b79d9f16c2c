/* The JavaScript stacks that a host recorded for an instance, joined to the module's own. */
#ifndef WS_ANALYSIS_MODEL_CALLERS_H
#define WS_ANALYSIS_MODEL_CALLERS_H

#include "analysis/model/profile.h"

#define WS_LABEL_NOT_SAMPLED "[JavaScript, not sampled]"

/* One stretch of JavaScript frames. */
typedef struct ws_caller_run {
    uint32_t outer;        /* the number of the stretch that led to it, through wasm; or 0 */
    uint32_t depth;        /* how many frames of the instance lie outside it */
    uint32_t first, count; /* in ws_callers.locations, innermost first */
} ws_caller_run;

/* A zeroed one has not been read yet. */
typedef struct ws_callers {
    ws_recording *recording;
    WS_VEC(ws_caller_run) runs;
    ws_u32_vec locations;
} ws_callers;

void ws_callers_read(ws_callers *callers, ws_profile *profile, ws_recording *recording,
                     uint32_t instance);
void ws_callers_free(ws_callers *callers);

/* `stack`, which may be WS_NONE, with the frames of the JavaScript stack that has that number
 * (format/callers.h). */
uint32_t ws_callers_join(const ws_callers *callers, ws_profile *profile, uint32_t number,
                         uint32_t stack);

/* For a tool whose host takes each call's own frames: `stack`, which may be WS_NONE, with those
 * frames as its callees. */
uint32_t ws_callers_below(const ws_callers *callers, ws_profile *profile, uint32_t number,
                          uint32_t stack);

/* The position of the frame to show as the place: the program's own if the module has lines, and
 * otherwise the application's innermost line of JavaScript. */
size_t ws_shown_frame(ws_profile *profile, const ws_stack_frames *frames);

#endif
