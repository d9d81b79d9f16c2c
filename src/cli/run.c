#include "cli/run.h"

#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/destination.h"
#include "cli/instrument.h"
#include "cli/progress.h"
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
    ws_writer *writer = ws_destination_open(&args->settings, err);
    if (writer)
        ws_writer_run(writer, command->name, engine, args->operands, &args->settings);
    return writer;
}

static bool summarize(const char *path, const ws_settings *settings, bool *found, ws_error *err)
{
    if (access(path, F_OK) != 0)
        return ws_fail(err, "%s was deleted or moved during the run; record elsewhere with -o",
                       path);
    ws_out out = ws_out_to(STDERR_FILENO);
    ws_progress_begin("reading", ws_path_base(path));
    bool ok = ws_report_summary(path, settings, &out, found, err);
    ws_progress_end();
    ws_out_finish(&out);
    return ok;
}

int ws_run_end(const ws_args *args, ws_writer *writer, int status, const char *reason)
{
    /* A closed stderr must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    ws_writer_end(writer, status, reason);
    char *path = ws_strdup(ws_writer_path(writer));
    ws_error err;
    bool found = false;
    if (!ws_writer_close(writer, &err) || !summarize(path, &args->settings, &found, &err)) {
        ws_say("%s", err.message);
        status = WS_EXIT_FAILED;
    }
    if (!ws_destination_deliver(&args->settings, path, &err)) {
        ws_say("%s", err.message);
        status = WS_EXIT_FAILED;
    }
    free(path);
    return found ? WS_EXIT_FOUND : status;
}

bool ws_runs_command(const ws_args *args)
{
    return args->after_dashes && args->operand_count &&
           fnmatch("*.wasm", args->operands[0], FNM_CASEFOLD) != 0;
}

/* Each module of a command reads these files anew. */
static bool can_read_again(const ws_settings *settings, ws_error *err)
{
    static const char *const names[] = {"symbols", "weights", "suppressions"};
    for (size_t i = 0; i < WS_COUNT_OF(names); i++) {
        size_t at = 0;
        for (const char *path; (path = ws_settings_next(settings, names[i], &at));) {
            if (ws_is_stream(path) && !ws_is_same_file(path, "/dev/null"))
                return ws_fail(err,
                               "--%s %s is a pipe, which only one module could read; save it "
                               "to a file",
                               names[i], path);
        }
    }
    return true;
}

static bool can_open_symbols(const ws_settings *settings, ws_error *err)
{
    size_t at = 0;
    for (const char *path; (path = ws_settings_next(settings, "symbols", &at));) {
        ws_file file;
        if (!ws_file_open(&file, path, err))
            return false;
        ws_file_close(&file);
    }
    return true;
}

int ws_check_command_options(const ws_command *command, const ws_settings *settings)
{
    static const char *const names[] = {"dir", "env", "invoke", "stack-size"};
    for (size_t i = 0; i < WS_COUNT_OF(names); i++) {
        if (ws_settings_has(settings, names[i]))
            return ws_usage_error(command, "--%s is for a module that we run, not for a command",
                                  names[i]);
    }
    ws_error err;
    bool ok = can_read_again(settings, &err) && can_open_symbols(settings, &err) &&
              (!command->check_files || command->check_files(settings, &err));
    return ok ? WS_EXIT_OK : ws_command_failed(command, &err);
}

static int run_node(const ws_command *command, const ws_args *args, const ws_pass *pass,
                    const ws_run_hooks *hooks)
{
    int refusal = ws_check_command_options(command, &args->settings);
    if (refusal != WS_EXIT_OK)
        return refusal;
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
