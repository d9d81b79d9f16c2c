/* Samples other processes through the kernel: every thread, and every process that they start. */
#ifndef WS_SAMPLER_NATIVE_H
#define WS_SAMPLER_NATIVE_H

#include "recording/samples.h"

typedef struct ws_native_sampler ws_native_sampler;

typedef struct ws_native_options {
    uint32_t process;
    bool attach;     /* it is running already; otherwise sampling starts at its next exec */
    uint64_t period; /* nanoseconds of CPU time */
    ws_sample_log *log;
    ws_code_finder finder;
} ws_native_options;

/* Whether the kernel allows this at all. If not, `err` says which setting to change. */
bool ws_native_sampler_is_allowed(ws_error *err);

/* Borrows the log. On failure returns NULL, and `err` says which setting to change. */
ws_native_sampler *ws_native_sampler_open(const ws_native_options *options, ws_error *err);
/* Moves the samples taken so far into the log. Call it many times a second. */
void ws_native_sampler_poll(ws_native_sampler *sampler);
/* Logs the last samples, and a warning for whatever was missed. Frees the sampler. */
void ws_native_sampler_close(ws_native_sampler *sampler);

#endif
