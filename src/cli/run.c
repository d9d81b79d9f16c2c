#include "cli/run.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/instrument.h"
#include "cli/run_embedded.h"
#include "engine/node.h"
#include "report/report.h"

const ws_option ws_run_options[] = {
    {"output", "FILE", "where to record (default " WS_DEFAULT_RECORDING ")", 'o'},
    {"dir", "HOST[::GUEST]", "let the guest use a directory, under another name if given"},
    {"env", "NAME=VALUE", "set a variable for the guest; NAME alone passes on yours"},
    {"invoke", "EXPORT", "call this function with ARGS, and print its results"},
    {"stack-size", "BYTES", "the call stack that the guest needs without probes (default 4M)"},
    {"symbols", "FILE", "take names and lines from an unstripped twin or a symbol map"},
    {"module", "GLOB", "under Node, watch only the modules whose name or path matches"},
    {"quiet", NULL, "print no summary, only a trap or findings", 'q'},
    {0},
};

const ws_option ws_probe_options[] = {
    {"deterministic", NULL, "give the guest the same clocks and random bytes on every run"},
    {0},
};

ws_writer *ws_run_begin(const ws_command *command, const ws_args *args, const char *engine,
                        ws_error *err)
{
    const char *path = ws_settings_get(&args->settings, "output");
    ws_writer *writer = ws_writer_create(path ? path : WS_DEFAULT_RECORDING, err);
    if (writer)
        ws_writer_run(writer, command->name, engine, args->operands, &args->settings);
    return writer;
}

int ws_run_end(const ws_args *args, ws_writer *writer, int status, const char *reason)
{
    /* A closed stderr must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    ws_writer_end(writer, status, reason);
    char *path = ws_strdup(ws_writer_path(writer));
    ws_error err;
    bool found = false;
    ws_out out = ws_out_to(STDERR_FILENO);
    bool ok = ws_writer_close(writer, &err) &&
              ws_report_summary(path, &args->settings, &out, &found, &err);
    ws_out_finish(&out);
    if (!ok) {
        ws_say("%s", err.message);
        status = WS_EXIT_FAILED;
    }
    free(path);
    return found ? WS_EXIT_FOUND : status;
}

bool ws_runs_command(const ws_args *args)
{
    return args->after_dashes && args->operand_count &&
           !ws_str_ends(ws_str_of(args->operands[0]), ".wasm");
}

bool ws_refuse_module_options(const ws_command *command, const ws_args *args)
{
    static const char *const names[] = {"dir", "env", "invoke", "stack-size"};
    for (size_t i = 0; i < WS_COUNT_OF(names); i++) {
        if (ws_settings_has(&args->settings, names[i])) {
            ws_usage_error(command, "--%s is for a module that we run, not for a command",
                           names[i]);
            return true;
        }
    }
    return false;
}

static int run_node(const ws_command *command, const ws_args *args, const ws_pass *pass,
                    const ws_run_hooks *hooks)
{
    if (ws_refuse_module_options(command, args))
        return WS_EXIT_USAGE;
    ws_error err;
    ws_writer *writer = ws_run_begin(command, args, "node", &err);
    if (!writer)
        return ws_command_failed(command, &err);
    ws_settings settings = ws_pass_settings(command, &args->settings);
    ws_node_run run = {
        .tool = command->name,
        .recording = ws_writer_path(writer),
        .settings = &settings,
        .run_settings = &args->settings,
        .fits_single_memory =
            !pass || (pass->fits_single_memory && pass->fits_single_memory(&settings)),
    };
    if (hooks->recording)
        hooks->recording(hooks->engine.context, run.recording);
    ws_node_outcome outcome;
    bool started = ws_node_execute(&run, args->operands, &outcome, &err);
    if (hooks->ended)
        hooks->ended(hooks->engine.context);
    if (started && outcome.silent)
        ws_writer_warn(writer, "%s", ws_node_silence(&run));
    WS_FREE(&settings);
    if (!started || !outcome.ran) {
        ws_writer_discard(writer);
        return started ? WS_EXIT_FAILED : ws_command_failed(command, &err);
    }
    int status = ws_run_end(args, writer, outcome.status, outcome.signal ? "signal" : "exit");
    if (status == outcome.status)
        ws_node_reraise(&outcome);
    return status;
}

int ws_run_tool(const ws_command *command, const ws_args *args, const ws_pass *pass,
                const ws_run_hooks *hooks)
{
    static const ws_run_hooks no_hooks;
    if (!args->operand_count)
        return ws_usage_error(command,
                              "name a module to run, or a command after --, as in:\n"
                              "  wasmscope %s app.wasm\n  wasmscope %s -- node app.js",
                              command->name, command->name);
    if (ws_runs_command(args))
        return run_node(command, args, pass, hooks ? hooks : &no_hooks);
    return ws_run_embedded(command, args, pass, hooks ? hooks : &no_hooks);
}
