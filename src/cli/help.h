/* --help, on stdout. */
#ifndef WS_CLI_HELP_H
#define WS_CLI_HELP_H

#include "cli/command.h"

/* The list of commands, from a table that ends with NULL. */
void ws_print_overview(const ws_command *const *commands);
void ws_print_help(const ws_command *command);

/* Such as "-o, --output FILE". Release with free(). */
char *ws_option_label(const ws_option *option);

#endif
