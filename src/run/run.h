/* One run of a tool: instrument, start, supervise, save, summarise. */
#ifndef WS_RUN_RUN_H
#define WS_RUN_RUN_H

#include "report/out.h"
#include "run/options.h"

/* The exit statuses that wasmscope gives a meaning of its own. */
enum {
    WS_EXIT_OK = 0,
    WS_EXIT_BAD_INPUT = 1,
    WS_EXIT_USAGE = 2,
    WS_EXIT_UNCHECKED = 98,
    WS_EXIT_FOUND = 99,
    WS_EXIT_FAILED = 125,
    WS_EXIT_TRAPPED = 134,
};

typedef struct ws_run_request {
    const ws_tool_options *options;
    char *const *operands; /* what to run, and its arguments; ends with NULL */
    bool after_dashes;     /* the operands followed a `--` */
    ws_out *messages;      /* for the summary, and for anything else that the user is told */
                           /* Only for one binary of a test suite: see run/suite/test_binary.h. */
    const char *suite_folder, *suite_recording;
} ws_run_request;

typedef struct ws_run_result {
    int status; /* to exit with */
    int signal; /* if not 0, die of this signal instead, as the guest did */
    /* The guest was stopped inside an import and may yet wake. End the process with _exit, without
     * freeing the request. */
    bool abandoned;
} ws_run_result;

/* `result` is set even on failure. One run at a time in a process. */
bool ws_run_tool(const ws_run_request *request, ws_run_result *result, ws_error *err);

#endif
