/* Reads the words of a command line into a command's options and operands. */
#ifndef WS_CLI_ARGUMENTS_H
#define WS_CLI_ARGUMENTS_H

#include "cli/command.h"

typedef WS_VEC(const ws_option *) ws_option_vec;

/* Every option that the command accepts, each once. Release with WS_FREE. */
ws_option_vec ws_command_options(const ws_command *command);

/* `words` start with the command's name, end with NULL, and are reordered. Free `args` whether or
 * not this succeeds. */
bool ws_parse_args(const ws_command *command, char **words, ws_args *args, ws_error *err);
void ws_args_free(const ws_command *command, ws_args *args);

#endif
