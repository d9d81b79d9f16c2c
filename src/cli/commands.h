/* Runs a command line. */
#ifndef WS_CLI_COMMANDS_H
#define WS_CLI_COMMANDS_H

/* `words` follow the program's name, end with NULL, and are reordered. Returns the exit status. */
int ws_dispatch(char **words);

#endif
