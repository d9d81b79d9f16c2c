/* Samples a module in the embedded engine. One at a time in a process. */
#ifndef WS_SAMPLER_GUEST_H
#define WS_SAMPLER_GUEST_H

#include "recording/writer.h"
#include "sampler/wasm_code.h"
#include "wasm/module.h"

typedef struct ws_guest_sampler ws_guest_sampler;

typedef struct ws_guest_options {
    ws_compiled_module compiled;
    const ws_module *module;        /* NULL for a component */
    const _Atomic uint32_t *import; /* that the guest is in, or WS_NONE */
    uint64_t period;                /* nanoseconds of CPU time */
    ws_writer *writer;
    ws_origin origin;
} ws_guest_options;

/* Borrows what `options` points to. NULL on failure. */
ws_guest_sampler *ws_guest_sampler_open(const ws_guest_options *options, ws_error *err);

/* On the guest's thread: around all its wasm, and around each import that may block. */
void ws_guest_sampler_enter(ws_guest_sampler *sampler);
void ws_guest_sampler_leave(void);
void ws_guest_sampler_around_wait(bool entering);
/* There too: where the instance's state is, as in ws_innards. Go's stacks are read from it. */
void ws_guest_sampler_attach(ws_guest_sampler *sampler, const ws_bytes *memory, ws_bytes record);

/* Records the last samples, whether or not the guest has left, and frees the sampler. */
void ws_guest_sampler_close(ws_guest_sampler *sampler);

#endif
