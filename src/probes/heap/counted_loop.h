/* Loops whose number of rounds is known as they start, and the addresses that step through them. */
#ifndef WS_PROBES_HEAP_COUNTED_LOOP_H
#define WS_PROBES_HEAP_COUNTED_LOOP_H

#include "wasm/body.h"

enum { WS_MAX_TERMS = 3, WS_MAX_SWEEPS = 8, WS_MAX_LOOP_INSNS = 1024 };

/* An i32 in the first round: a constant plus multiples of what some locals hold before the loop.
 * Each round adds `step`. All of it wraps around. */
typedef struct ws_linear {
    bool known;
    uint32_t constant, step;
    uint32_t count;
    struct ws_term {
        uint32_t local, factor;
    } terms[WS_MAX_TERMS];
} ws_linear;

/* `bytes` bytes at an address, in each round. */
typedef struct ws_sweep {
    ws_linear address;
    uint32_t bytes;
    bool writes;
    bool after_exit; /* so the last round does not reach it */
} ws_sweep;

/* It goes on while `low` is `order` to `high`, and they come closer in each round. It has no call
 * and no inner loop, and any other way out of it ends in a trap. */
typedef struct ws_counted_loop {
    ws_op order; /* i32's ne, lt or le */
    ws_linear low, high;
    uint32_t exit; /* the position of that test */
    uint32_t sweep_count;
    ws_sweep sweeps[WS_MAX_SWEEPS];
} ws_counted_loop;

/* Fills in all but the sweeps, if the loop at `position` is such a one. For each load and store in
 * it, `addresses` then has the operand, by its distance from `position`. */
bool ws_count_loop(const ws_body *body, uint32_t position, ws_counted_loop *loop,
                   ws_linear addresses[WS_MAX_LOOP_INSNS]);

/* Whether two differ only in their constants. */
bool ws_linear_is_parallel(const ws_linear *a, const ws_linear *b);

#endif
