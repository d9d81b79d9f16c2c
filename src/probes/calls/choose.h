/* Works out from --only, --all, --skip and --arg which functions `calls` traces. */
#ifndef WS_PROBES_CALLS_CHOOSE_H
#define WS_PROBES_CALLS_CHOOSE_H

#include "plans/calls.h"
#include "probes/calls/pass.h"

/* Fails if an option is malformed, whatever the module. */
bool ws_calls_check_options(const ws_calls_options *options, ws_error *err);

/* Sets the plan's `traced` and `shown`, with strings in `arena`. A pattern that matches nothing is
 * only a warning. */
bool ws_calls_choose(ws_probe *probe, ws_calls_plan *plan, ws_arena *arena, ws_error *err);

/* Whether a function of WASI 0.2 returns random numbers or the environment, which stay out of the
 * recording. */
bool ws_calls_gives_secrets(const ws_module *module, uint32_t func);

#endif
