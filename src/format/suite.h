/* What a run shares with the processes that run its test binaries. */
#ifndef WS_FORMAT_SUITE_H
#define WS_FORMAT_SUITE_H

/* A command on the PATH: `wasmscope-runner MODULE ARGS...` runs a module into the run's recording.
 */
#define WS_SUITE_RUNNER "wasmscope-runner"
/* The name that such a process gives its main thread. It samples itself, so the native sampler
 * leaves it out. */
#define WS_SUITE_THREAD_NAME "wasmscope-test"

#endif
