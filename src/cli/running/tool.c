#include "cli/running/tool.h"

#include <stdio.h>
#include <unistd.h>

#include "os/signals.h"
#include "run/suite/test_binary.h"

#define MODULE_USAGE "[OPTIONS] app.wasm [ARGS...]\n[OPTIONS] URL|page.html\n"

int ws_run_and_report(const ws_command *command, const ws_arguments *arguments,
                      ws_run_request request)
{
    ws_tool_options options;
    ws_out messages = ws_out_to(STDERR_FILENO);
    request.options = &options;
    request.messages = &messages;
    ws_run_result result = {WS_EXIT_USAGE};
    ws_error err;
    if (!ws_tool_options_bind(&options, command->tool, arguments, &err) ||
        !(request.suite_folder ? ws_run_test_binary : ws_run_tool)(&request, &result, &err))
        ws_command_failed(command, &err);
    if (result.signal)
        ws_die_of(result.signal);
    if (result.abandoned) {
        fflush(NULL);
        _exit(result.status);
    }
    ws_tool_options_free(&options);
    return result.status;
}

static int run(const ws_command *command, const ws_args *args)
{
    ws_run_request request = {.operands = args->operands, .after_dashes = args->after_dashes};
    return ws_run_and_report(command, &args->arguments, request);
}

ws_command ws_tool_command(const ws_tool *tool)
{
    return (ws_command){
        .name = tool->name,
        .summary = tool->summary,
        .usage = tool->pass ? MODULE_USAGE "[OPTIONS] -- node app.js"
                            : MODULE_USAGE "[OPTIONS] -- COMMAND [ARGS...]\n[OPTIONS] --pid PID",
        .examples = tool->examples,
        .options = {tool->options, tool->pass ? ws_probe_table : ws_sampling_table, ws_run_table,
                    ws_run_symbols_table},
        .tool = tool,
        .run = run,
    };
}
