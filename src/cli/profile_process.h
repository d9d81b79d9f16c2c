/* `profile` on other processes. Both return the exit status. `period` is in nanoseconds. */
#ifndef WS_CLI_PROFILE_PROCESS_H
#define WS_CLI_PROFILE_PROCESS_H

#include "cli/command.h"

/* Runs the operands. */
int ws_profile_command(const ws_command *command, const ws_args *args, uint64_t period);
/* Watches a running process until it ends, a signal comes or `duration` has passed, if not 0. */
int ws_profile_attached(const ws_command *command, const ws_args *args, uint64_t period,
                        uint32_t process, uint64_t duration);

#endif
