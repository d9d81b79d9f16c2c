/* `runner`, which a suite's runner scripts call for each test binary: see run/suite/suite.h. */
#include "cli/running/tool.h"
#include "run/suite/description.h"
#include "tools/tools.h"

typedef struct fields {
    bool go;
} fields;

static const ws_option table[] = {
    {"go", NULL, WS_FIELD(fields, go), "the module is a Go program"},
    {0},
};

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count < 2)
        return ws_usage_error(command, "name a suite's folder and a module");
    const char *folder = args->operands[0];
    ws_suite_description suite;
    ws_error err;
    bool ok = ws_suite_read(&suite, folder, ((const fields *)args->fields)->go, &err);
    const ws_tool *tool = ws_tool_find(ws_tools, suite.tool);
    int status = WS_EXIT_FAILED;
    if (ok && tool) {
        ws_command as_tool = ws_tool_command(tool);
        ws_run_request request = {.operands = args->operands + 1,
                                  .suite_folder = folder,
                                  .suite_recording = suite.recording};
        status = ws_run_and_report(&as_tool, &suite.arguments, request);
    } else {
        ws_say("%s", ok ? "the suite names no tool" : ws_explain(&err).text);
    }
    ws_suite_description_free(&suite);
    return status;
}

const ws_command ws_cmd_runner = {
    .name = "runner",
    .summary = "run one binary of a test suite, into the recording of the run that wraps the suite",
    .usage = "[--go] -- FOLDER app.wasm [ARGS...]",
    .examples = "",
    .options = {table},
    .fields_size = sizeof(fields),
    .hidden = true,
    .run = run,
};
