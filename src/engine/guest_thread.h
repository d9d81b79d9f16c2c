/* The thread that runs the guest, and the signals around it. One at a time in a process. */
#ifndef WS_ENGINE_GUEST_THREAD_H
#define WS_ENGINE_GUEST_THREAD_H

#include "base/error.h"
#include "base/vec.h"
#include "engine/image.h"

typedef struct ws_guest_job {
    void *context;
    void (*run)(void *context);  /* on the new thread; it must call ws_guest_thread_commit */
    void (*tick)(void *context); /* on the caller's, about once a second */
    void (*end)(void *context, int signal); /* on the caller's, last; `signal` is 0 if run ended */
    size_t stack_size;
    ws_code_map code;
} ws_guest_job;

/* Waits until `run` returns, or until SIGINT, SIGTERM or SIGHUP, or the guest's insisting on a
 * closed pipe. Then the guest runs no further instruction, though an import that it is in may
 * finish. Fails if the thread cannot start. Call it once Wasmtime has an engine. */
bool ws_guest_thread_run(const ws_guest_job *job, ws_error *err);

/* For `run`, when the guest has ended: from here on, a signal waits for it. If one came first, this
 * does not return. */
void ws_guest_thread_commit(void);

/* For `run`, at most once: before it enters other code than the job's. */
void ws_guest_thread_add_code(ws_code_map code);

/* For `run`: the offsets on the stack when the guest last faulted, innermost first, WS_NONE where
 * there is none. Returns false if there were more frames than it keeps. */
bool ws_guest_thread_fault(ws_u32_vec *offsets);

#endif
