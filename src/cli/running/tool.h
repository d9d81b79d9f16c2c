/* The command that runs a tool. */
#ifndef WS_CLI_RUNNING_TOOL_H
#define WS_CLI_RUNNING_TOOL_H

#include "cli/command.h"

ws_command ws_tool_command(const ws_tool *tool);

#endif
