/* What the pass for Go, TinyGo and wasm GC tells its run-time. The run-time writes the events of
 * heap.h: docs/formats/heap.md says how they differ. */
#ifndef WS_FORMAT_COLLECTED_H
#define WS_FORMAT_COLLECTED_H

#include <stdint.h>

enum { WS_COLLECTED_EVENT_BYTES = 0x40000, WS_SHADOW_FRAMES = 1 << 16 };

/* A call that is under way, in a module whose own stack cannot be read. */
typedef struct ws_shadow_frame {
    uint32_t offset; /* of the call */
    uint32_t stack;  /* the log's id for the stack up to here, or 0 if it has none yet */
} ws_shadow_frame;

/* One of Go's functions, by its number. */
typedef struct ws_go_function {
    uint32_t offset; /* of its body */
    uint32_t frame;  /* the bytes of its frame, a multiple of 8, plus these flags: */
} ws_go_function;

enum {
    WS_GO_IN_RUNTIME = 1,
    WS_GO_OUTERMOST = 2, /* it is no real caller, but ends a stack */
    WS_GO_FLAGS = 7
};

typedef struct ws_go_config {
    uint32_t functions, function_count; /* an array in the probe memory */
    uint32_t variables;                 /* as ws_go_variables */
    uint32_t alloc_bits;                /* the offset of allocBits in a span */
    uint32_t header_bytes;              /* before a large object with pointers, in its slot */
} ws_go_config;

#endif
