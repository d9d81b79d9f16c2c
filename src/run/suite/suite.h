/* Makes wasmscope the runner of a test suite's binaries.
 *
 * Cargo, Go and CTest each start a .wasm through some runner. The run that wraps them makes a
 * private folder, and appends it to the PATH. The folder holds the runner scripts, and a
 * description of the run. Each script calls the hidden command `wasmscope runner`, which runs one
 * module in the embedded engine and appends to the same recording. */
#ifndef WS_RUN_SUITE_SUITE_H
#define WS_RUN_SUITE_SUITE_H

#include "run/options.h"

typedef struct ws_suite {
    bool cargo, go, ctest;
    char *folder; /* NULL until it is offered */
} ws_suite;

/* Whether a program is Node, or a script such as npm whose first line names Node. */
bool ws_is_node_command(const char *program);

/* Which test drivers the command may start, going by its words and the working directory. */
ws_suite ws_suite_detect(char *const *command);

static inline bool ws_suite_is_any(const ws_suite *suite)
{
    return suite->cargo || suite->go || suite->ctest;
}

/* Makes the folder, and appends the NAME=VALUE strings that the command needs, each to free(). A
 * runner that the user has set stays. Does nothing if no driver was detected. */
bool ws_suite_offer(ws_suite *suite, const ws_tool_options *options, const char *recording,
                    ws_text_vec *env, ws_error *err);
/* Removes the folder, if there is one. */
void ws_suite_withdraw(ws_suite *suite);

#endif
