/* libwasmscope: reads the recordings of any wasmscope tool.
 *
 * Build with `pkg-config --cflags --libs wasmscope`. The library never prints, and ends the process
 * only if memory runs out. One thread at a time may use a ws_results. Names come from the recorded
 * module and may hold any bytes: escape them before they reach a terminal or a page. */
#ifndef WASMSCOPE_H
#define WASMSCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Such as "0.1.0". */
const char *ws_version(void);

/* An open recording. Every string that it gives lasts until it is closed. */
typedef struct ws_results ws_results;

/* Reads and analyses a .wscope file. On failure returns NULL, and writes a message that names the
 * file and the cause into `error`, cut to `error_size` bytes. A damaged file opens, with warnings.
 */
ws_results *ws_results_open(const char *path, char *error, size_t error_size);

typedef enum ws_failure_kind {
    WS_FAILURE_UNREADABLE = 1, /* the system refused, as for a file that does not exist */
    WS_FAILURE_NOT_A_RECORDING,
    WS_FAILURE_UNSUPPORTED, /* a later release wrote it */
    WS_FAILURE_DAMAGED,     /* so badly that nothing is left to show */
} ws_failure_kind;

typedef struct ws_failure {
    ws_failure_kind kind;
    char message[1024]; /* names the file and the cause */
    char hint[512];     /* what the user can do about it, or "" */
} ws_failure;

/* The same as ws_results_open, for a caller that acts on the kind of failure. */
ws_results *ws_results_try_open(const char *path, ws_failure *failure);

/* Accepts NULL. */
void ws_results_close(ws_results *results);

/* "profile", "count", "calls", "check", "heap" or "trace". */
const char *ws_results_tool(const ws_results *results);
/* What the figures count: "nanoseconds", "instructions", "bytes" and so on. */
const char *ws_results_unit(const ws_results *results);
uint64_t ws_results_total(const ws_results *results);
/* False if the run was cut short or the file is damaged. */
bool ws_results_complete(const ws_results *results);
/* How many findings `check` made. */
size_t ws_results_findings(const ws_results *results);

/* Each warning in turn, then NULL. Looking up names may add some, so ask last. */
const char *ws_results_warning(ws_results *results, size_t position);

typedef struct ws_function_result {
    const char *name;
    const char *module; /* or library; "" if it has neither */
    uint64_t self;
    uint64_t total; /* equal to `self` if the recording has no stacks */
    uint64_t calls; /* 0 if the tool does not count them */
} ws_function_result;

/* The function at that rank, the heaviest `self` being 0. False past the last. */
bool ws_results_function(ws_results *results, size_t rank, ws_function_result *function);

/* All that `wasmscope report --json` prints: lines, findings, heap figures and the rest. */
const char *ws_results_json(ws_results *results);

#ifdef __cplusplus
}
#endif

#endif
