/* Runs a command with our preload (js/node) in every Node process that it starts.
 *
 * Those processes append to the recording themselves, and call this program's hidden `rewrite`
 * command for each module. The caller writes the first chunk and the last. */
#ifndef WS_ENGINE_NODE_H
#define WS_ENGINE_NODE_H

#include "base/settings.h"

typedef struct ws_node_run {
    const char *tool;      /* "profile" records modules and leaves them as they are */
    const char *recording; /* a file that exists */
    /* The options for `wasmscope rewrite`, "symbols" included. May be NULL. */
    const ws_settings *settings;
    /* The run's own options, of which "module" is read. May be NULL. */
    const ws_settings *run_settings;
    bool fits_single_memory; /* the tool can do without multi-memory, with these settings */
    const char *flags;       /* more for NODE_OPTIONS, or NULL */
} ws_node_run;

typedef struct ws_node_outcome {
    int status;  /* the exit status, or 128 plus the signal */
    int signal;  /* that killed the command, or 0 */
    bool ran;    /* false if Node said that it is too old for the tool: discard the recording */
    bool silent; /* nothing was added to the recording: say ws_node_silence */
} ws_node_outcome;

/* Starts `command`, which ends with NULL, and waits for it, passing on the signals that only we
 * were sent. Fails if it cannot be started. Call it before starting any thread. */
bool ws_node_execute(const ws_node_run *run, char *const *command, ws_node_outcome *outcome,
                     ws_error *err);

/* The warning for a run that saw no module. */
const char *ws_node_silence(const ws_node_run *run);

/* Ends this process as the command ended, if a signal killed it: a shell stops a script or a loop
 * only for that. Call it after the summary. */
void ws_node_reraise(const ws_node_outcome *outcome);

/* For a caller that starts the command itself: appends the NAME=VALUE strings to set for it. Free
 * each. NODE_OPTIONS includes this process's own. */
bool ws_node_env(const ws_node_run *run, ws_text_vec *env, ws_error *err);

#endif
