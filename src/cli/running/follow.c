/* `follow`, which the Node preload starts in place of a test runner's browser. */
#include "run/hosts/browser/follow.h"

#include "cli/command.h"
#include "os/signals.h"
#include "tools/tools.h"

typedef struct fields {
    const char *tool, *recording, *folder;
} fields;

static const ws_option table[] = {
    {"tool", "TOOL", WS_FIELD(fields, tool), "the run's tool; its own options apply too"},
    {"recording", "FILE", WS_FIELD(fields, recording), "the recording to append to"},
    {"folder", "DIR", WS_FIELD(fields, folder), "where the paths in the tool's options start"},
    {0},
};

static int run(const ws_command *command, const ws_args *args)
{
    fields given = {0};
    ws_error err;
    ws_options_bind(table, &args->arguments, &given, &err);
    const ws_tool *tool = ws_tool_find(ws_tools, given.tool);
    if (!tool || !given.recording || !given.folder || !args->operand_count)
        return ws_usage_error(command, "name a tool, a recording, a folder and a browser");
    ws_tool_options options;
    ws_follow_request request = {&options, given.recording, given.folder, args->operands};
    ws_run_result result = {0};
    bool ok = ws_tool_options_bind(&options, tool, &args->arguments, &err) &&
              ws_follow_browser(&request, &result, &err);
    ws_tool_options_free(&options);
    if (ok && result.signal)
        ws_die_of(result.signal);
    return ok ? result.status : ws_command_failed(command, &err);
}

const ws_command ws_cmd_follow = {
    .name = "follow",
    .summary = "start a browser for a test runner, and add what its pages run to a recording",
    .usage = "--tool TOOL --recording FILE --folder DIR [OPTIONS] -- BROWSER [ARGS...]",
    .examples = "",
    .options = {table, ws_run_table, ws_sampling_table},
    .instruments = true,
    .hidden = true,
    .run = run,
};
