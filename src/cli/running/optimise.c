/* `optimise`, which a run on baseline code starts beside itself. */
#include "cli/command.h"
#include "engine/baseline/optimiser.h"

static int run(const ws_command *command, const ws_args *args)
{
    (void)args;
    ws_error err;
    return ws_optimiser_main(&err) ? WS_EXIT_OK : ws_command_failed(command, &err);
}

const ws_command ws_cmd_optimise = {
    .name = WS_OPTIMISE_COMMAND,
    .summary = "compile a module for the cache, for the run that started this",
    .usage = "",
    .examples = "",
    .hidden = true,
    .run = run,
};
