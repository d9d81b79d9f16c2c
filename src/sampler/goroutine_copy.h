/* Copies the stack of the goroutine that a sample belongs to, in the signal handler. */
#ifndef WS_SAMPLER_GOROUTINE_COPY_H
#define WS_SAMPLER_GOROUTINE_COPY_H

#include "symbols/go_stack.h"

typedef struct ws_goroutine_source {
    const ws_bytes *memory;
    ws_bytes record;         /* as in ws_innards */
    const uint64_t *globals; /* NULL until they are found there */
} ws_goroutine_source;

/* A ws_tick_extra over one of those. It writes nothing while it knows no goroutine. */
size_t ws_goroutine_copy_write(void *context, uint64_t *words);

typedef struct ws_goroutine_copy {
    uint64_t sp;        /* on the system stack, the one that the goroutine saved; 0 if none */
    ws_go_memory inner; /* from a word below that */
    ws_go_memory outer; /* up to the top; empty if `inner` reaches it */
} ws_goroutine_copy;

/* Borrows the words, of which there are some. */
ws_goroutine_copy ws_goroutine_copy_read(const uint64_t *words, size_t count);

#endif
