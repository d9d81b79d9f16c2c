/* Reads a command's options, and describes them. */
#ifndef WS_CLI_OPTIONS_H
#define WS_CLI_OPTIONS_H

#include "cli/command.h"

typedef WS_VEC(const ws_option *) ws_option_vec;

/* Every option that the command accepts, each once. Release with WS_FREE. */
ws_option_vec ws_command_options(const ws_command *command);

/* Parses the words after the command's name, which it reorders. Returns WS_EXIT_OK, or prints why
 * not. --help arrives as a setting. Release `args->settings` in either case. */
int ws_parse_args(const ws_command *command, char **words, ws_args *args);

/* Such as "-o, --output FILE". Release with free(). */
char *ws_option_label(const ws_option *option);

/* On stdout. NULL gives the list of commands. */
void ws_print_help(const ws_command *command);

#endif
