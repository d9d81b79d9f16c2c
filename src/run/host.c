#include "run/host.h"

#include <fnmatch.h>

#include "base/file.h"
#include "os/process.h"
#include "run/destination.h"

bool ws_run_record(ws_run *run, const char *engine, char *const *command, ws_error *err)
{
    if (run->request->suite_recording)
        return (run->writer = ws_writer_join(run->request->suite_recording, err)) != NULL;
    run->writer = ws_destination_open(run->options->output, run->tool->name, &run->started, err);
    if (run->writer)
        ws_writer_run(run->writer, run->tool->name, engine, command,
                      run->request->options->arguments);
    return run->writer != NULL;
}

void ws_run_say(const ws_run *run, const char *format, ...)
{
    ws_buf text = {0};
    va_list args;
    va_start(args, format);
    ws_buf_vprintf(&text, format, args);
    va_end(args);
    ws_print(run->request->messages, WS_PLAIN, "wasmscope: %s\n", ws_buf_text(&text));
    ws_out_finish(run->request->messages);
    ws_buf_free(&text);
}

bool ws_runs_command(const ws_run_request *request)
{
    return request->after_dashes && request->operands[0] &&
           fnmatch("*.wasm", request->operands[0], FNM_CASEFOLD) != 0;
}

/* Each module of a command reads these files anew. */
static bool can_read_again(const ws_tool_options *options, ws_error *err)
{
    WS_EACH (argument, options->arguments) {
        const ws_option *option = ws_instrumenting_option(options->tool, argument->name);
        if (option && option->reads_file && ws_is_stream(argument->value) &&
            !ws_is_same_file(argument->value, "/dev/null"))
            return ws_fail(err, "--%s %s is a pipe, which only one module could read",
                           argument->name, argument->value) ||
                   ws_advise(err, "save it to a file");
    }
    return true;
}

bool ws_run_check_command(ws_run *run, ws_error *err)
{
    if (run->request->operands[0])
        run->suite = ws_suite_detect(run->request->operands);
    const ws_run_options *options = run->options;
    const char *misplaced = options->invoke ? "invoke" : NULL;
    if (!ws_suite_is_any(&run->suite))
        misplaced = options->dirs.len           ? "dir"
                    : options->env.len          ? "env"
                    : options->stack_size.given ? "stack-size"
                    : options->network          ? "allow-network"
                                                : misplaced;
    if (misplaced)
        return ws_fail_usage(err, "--%s is for a module that we run, not for a command", misplaced);
    if (!can_read_again(run->request->options, err))
        return false;
    WS_EACH (path, &options->symbols) {
        ws_file file;
        if (!ws_file_open(&file, *path, err))
            return false;
        ws_file_close(&file);
    }
    return ws_tool_options_load(run->request->options, err);
}

bool ws_run_offer_runner(ws_run *run, ws_text_vec *env, ws_error *err)
{
    return ws_suite_offer(&run->suite, run->request->options, ws_writer_path(run->writer), env,
                          err);
}

void ws_run_ended_as(ws_run *run, const ws_process *process)
{
    run->result->status = process->status;
    run->result->signal = process->signal;
    run->reason = process->signal ? "signal" : "exit";
}
