/* Feeds `calls --live`: from the embedded engine's stream, or by following the recording that a
 * command's processes append to. */
#ifndef WS_CLI_CALLS_LIVE_H
#define WS_CLI_CALLS_LIVE_H

#include "cli/run.h"

/* ws_run_tool, printing the calls on stderr meanwhile. */
int ws_run_live(const ws_command *command, const ws_args *args, const ws_pass *pass);

#endif
