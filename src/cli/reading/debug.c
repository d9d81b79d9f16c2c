#include "cli/reading/shared.h"
#include "debug/server.h"

static bool is_trace(const ws_analysis *analysis, ws_error *err)
{
    return analysis->recording->has_trace ||
           ws_fail(err, "%s was recorded by `%s`", analysis->recording->path,
                   analysis->tool->name) ||
           ws_advise(err, "to debug a run, record it with `wasmscope trace`");
}

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count > 1)
        return ws_usage_error(command, "debug takes one recording");
    ws_error err;
    ws_analysis *analysis = ws_open_operand(args->operands[0], args, &err);
    if (analysis)
        analysis->progress = NULL;
    bool ok = analysis && is_trace(analysis, &err) && ws_debug_serve(analysis, stdin, stdout, &err);
    ws_analysis_close(analysis);
    return ok ? WS_EXIT_OK : ws_command_failed(command, &err);
}

static const ws_option table[] = {
    {"step", "N", WS_READ(step), "open at this step (default: the first finding, or a trap)"},
    {"instance", "N", WS_READ(instance), "debug this instance (default: the longest)"},
    {"thread", "THREAD", WS_READ(threads), "debug this thread: ID, PROCESS/ID or a name"},
    {0},
};

const ws_command ws_cmd_debug = {
    .name = "debug",
    .summary = "debug a trace forwards and backwards, from an editor",
    .usage = "[OPTIONS] [RECORDING]",
    .examples =
        "wasmscope debug wasmscope.wscope    # the Debug Adapter Protocol, on stdin and stdout",
    .fields_size = sizeof(ws_read_options),
    .options = {table, ws_source_table, ws_symbols_table},
    .run = run,
};
