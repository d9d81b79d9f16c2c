/* Reads a goroutine's stack, for the callers that wasm's own stack has lost.
 *
 * Each frame there ends with its return address, in what is here called its slot. */
#ifndef WS_SYMBOLS_GO_STACK_H
#define WS_SYMBOLS_GO_STACK_H

#include "symbols/symbols.h"

/* The guest's memory, or a part of it. */
typedef struct ws_go_memory {
    uint64_t address;
    ws_bytes bytes;
} ws_go_memory;

/* 0 outside it. Safe in a signal handler. */
uint64_t ws_go_load(ws_go_memory memory, uint64_t address);

typedef struct ws_go_call {
    uint32_t func, offset;
} ws_go_call;

typedef WS_VEC(ws_go_call) ws_go_calls;

typedef enum ws_go_walk {
    WS_GO_WHOLE,  /* it came to the goroutine's first function, or to an export */
    WS_GO_CUT,    /* to the end of the memory, or to the most calls that were wanted */
    WS_GO_BROKEN, /* to something that is no return address */
} ws_go_walk;

/* Replaces `callers` with those of the frame that has a slot, innermost first. The module must be
 * Go's. */
ws_go_walk ws_go_callers(ws_symbols *symbols, ws_go_memory memory, uint64_t slot, size_t most,
                         ws_go_calls *callers);

#endif
