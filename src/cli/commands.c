/* The table of commands. */
#include <string.h>

#include "cli/command.h"

#define WS_COMMAND(name) extern const ws_command ws_cmd_##name;
#include "cli/commands.def"
#undef WS_COMMAND

const ws_command *const ws_commands[] = {
#define WS_COMMAND(name) &ws_cmd_##name,
#include "cli/commands.def"
#undef WS_COMMAND
    NULL,
};

const ws_command *ws_command_find(const char *name)
{
    for (const ws_command *const *row = ws_commands; *row; row++) {
        if (strcmp((*row)->name, name) == 0)
            return *row;
    }
    return NULL;
}
