/* What Wasmtime says of a call that did not return. */
#ifndef WS_ENGINE_TRAP_H
#define WS_ENGINE_TRAP_H

#include "engine/library.h"

/* One of the two is set, or neither after a call that returned. */
typedef struct ws_unwound {
    wasmtime_error_t *error;
    wasm_trap_t *trap;
} ws_unwound;

static inline bool ws_unwound_is_set(const ws_unwound *unwound)
{
    return unwound->error || unwound->trap;
}

/* Appends the cause, as one line. */
void ws_unwound_cause(const ws_unwound *unwound, ws_buf *cause);
/* Fills `offsets`, innermost first, with 0 for a frame that has none. On the guest's thread, it
 * uses ws_guest_thread_fault for what Wasmtime leaves out. False if outer frames may be missing. */
bool ws_unwound_stack(const ws_unwound *unwound, ws_u32_vec *offsets);
void ws_unwound_free(ws_unwound *unwound);

#endif
