/* ws_run_tool, for a module. */
#ifndef WS_CLI_RUN_EMBEDDED_H
#define WS_CLI_RUN_EMBEDDED_H

#include "cli/run.h"

int ws_run_embedded(const ws_command *command, const ws_args *args, const ws_pass *pass,
                    const ws_run_hooks *hooks);

#endif
