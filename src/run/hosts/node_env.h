/* The environment that makes Node load our preload. The preload calls this program's hidden
 * `rewrite` command for each module, and appends to the run's recording. */
#ifndef WS_RUN_HOSTS_NODE_ENV_H
#define WS_RUN_HOSTS_NODE_ENV_H

#include "run/host.h"

/* What a sampled Node process is to do: js/node/sampler.cjs is the reader. Zeroed for nothing. */
typedef struct ws_node_sampling {
    const char *flags;   /* more for NODE_OPTIONS, or NULL */
    uint32_t map_reader; /* the process that reads and removes V8's perf map, or 0 */
    uint64_t v8_period;  /* in nanoseconds, if V8 is to sample itself */
} ws_node_sampling;

/* Appends the NAME=VALUE strings to set for the command. NODE_OPTIONS includes this process's own.
 * The run must have its recording already. */
bool ws_node_env(const ws_run *run, const ws_node_sampling *sampling, ws_text_vec *env,
                 ws_error *err);
void ws_node_env_free(ws_text_vec *env);

/* The flag that makes room on Node's stack for the probes, which NODE_OPTIONS refuses. Empty if the
 * tool adds none, or the system's stack has no room to spare. Free it. */
char *ws_node_stack_flag(const ws_run *run);

/* Whether the tool, with its options, runs on a Node that lacks multi-memory. */
bool ws_node_fits_single_memory(const ws_run *run);

#endif
