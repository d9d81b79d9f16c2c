/* The process to be sampled: one that we start, or one that is running already. */
#ifndef WS_SAMPLER_TARGET_H
#define WS_SAMPLER_TARGET_H

#include <signal.h>

#include "base/error.h"
#include "base/vec.h"

typedef struct ws_target {
    uint32_t process;
    bool is_child;
    int status; /* once it has ended: its exit status, or 128 plus the signal */
    int signal; /* that ended it, or that told us to let go of it; or 0 */

    /* Private. */
    const char *program;
    int socket;
    bool interrupted;
    sigset_t old_mask;
} ws_target;

/* Makes a process that waits to run `command`, so that a sampler can be set on it first. `env`
 * holds NAME=VALUE strings to add. Call it before starting any thread, and follow it with one of
 * the next two. */
bool ws_target_fork(ws_target *target, char *const *command, const ws_text_vec *env, ws_error *err);
/* Fails if the command cannot be run. */
bool ws_target_release(ws_target *target, ws_error *err);
void ws_target_cancel(ws_target *target);

/* Call it before starting any thread. */
void ws_target_attach(ws_target *target, uint32_t process);

/* Waits a moment. False once the process has ended. A signal that was sent to us alone is passed on
 * to a child, and ends an attachment. */
bool ws_target_wait(ws_target *target);
/* Lets signals reach us again. */
void ws_target_close(ws_target *target);

#endif
