/* Samples the guest of the embedded engine, through the engine's hooks. */
#ifndef WS_RUN_HOSTS_EMBEDDED_SAMPLER_H
#define WS_RUN_HOSTS_EMBEDDED_SAMPLER_H

#include "engine/engine.h"

/* `period` is in nanoseconds. One run at a time in a process. */
ws_engine_hooks ws_sampling_hooks(const ws_engine_options *engine, uint64_t period);

#endif
