/* The command that runs a tool. */
#ifndef WS_CLI_RUNNING_TOOL_H
#define WS_CLI_RUNNING_TOOL_H

#include "cli/command.h"

ws_command ws_tool_command(const ws_tool *tool);

/* Completes the request from the arguments, runs it, and prints any error. Returns the exit status,
 * unless the way the guest ended has to end this process too. */
int ws_run_and_report(const ws_command *command, const ws_arguments *arguments,
                      ws_run_request request);

#endif
