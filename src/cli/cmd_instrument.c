/* `instrument`, and its twin `rewrite`, which the Node preload calls. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/instrument.h"
#include "cli/progress.h"
#include "cli/run.h"
#include "cli/trace_calls.h"

static const ws_option shared_options[] = {
    {"tool", "TOOL", "count, calls, check, heap or trace; its own options apply too"},
    {"single-memory", NULL,
     "for engines without multi-memory, such as Safari, Wasmer and Node 20 (count only)"},
    {"symbols", "FILE", "take names and lines from an unstripped twin or a symbol map"},
    {0},
};

static const ws_option instrument_options[] = {
    {"output", "FILE", "where to write the new module", 'o'},
    {"host", "js|wasi",
     "js (the default): our JavaScript module saves the recording; wasi: the module itself does, "
     "on any WASI engine"},
    {"record-to", "PATH",
     "with --host wasi, the recording's path as the guest sees it (default " WS_DEFAULT_RECORDING
     ")"},
    {0},
};

static const ws_option rewrite_options[] = {
    {"shared-memory", NULL, "make the probe memory shared"},
    {"name", "NAME", "the module's name in reports"},
    {"path", "FILE", "where the module came from"},
    {0},
};

/* Another tool's option would be ignored without a word. */
static int check_options(const ws_command *command, const ws_instrument_job *job)
{
    ws_settings used = ws_pass_settings(job->tool, job->settings);
    const char *foreign = NULL;
    WS_EACH (setting, job->settings) {
        bool known = ws_settings_has(&used, setting->name);
        for (size_t i = 0; i < WS_MAX_OPTION_LISTS; i++)
            known |= ws_option_is_listed(command->options[i], setting->name);
        foreign = known ? foreign : setting->name;
    }
    WS_FREE(&used);
    return foreign ? ws_usage_error(command, "%s has no option --%s", job->tool->name, foreign)
                   : WS_EXIT_OK;
}

static int read_job(const ws_command *command, const ws_settings *settings, ws_instrument_job *job)
{
    const char *tool = ws_settings_get(settings, "tool");
    const char *host = ws_settings_get(settings, "host");
    if (!tool)
        return ws_usage_error(command, "say which probes to add, as in: --tool count");
    if (strcmp(tool, "profile") == 0)
        return ws_usage_error(command, "profile samples a module as it is, so there is nothing to "
                                       "add; for a profile from any engine, use --tool count");
    *job = (ws_instrument_job){
        .tool = ws_command_find(tool),
        .pass = ws_pass_find(tool),
        .settings = settings,
        .host = host && strcmp(host, "wasi") == 0 ? WS_HOST_WASI : WS_HOST_JS,
        .single_memory = ws_settings_has(settings, "single-memory"),
        .shared_memory = ws_settings_has(settings, "shared-memory"),
    };
    if (!job->tool || !job->pass)
        return ws_usage_error(command, "--tool takes count, calls, check, heap or trace, not '%s'",
                              tool);
    if (host && job->host != WS_HOST_WASI && strcmp(host, "js") != 0)
        return ws_usage_error(command, "--host takes js or wasi, not '%s'", host);
    if (ws_settings_has(settings, "record-to") && job->host != WS_HOST_WASI)
        return ws_usage_error(command, "--record-to needs --host wasi");
    ws_error err;
    if (job->tool->check_usage && !job->tool->check_usage(settings, &err))
        return ws_usage_error(command, "%s", err.message);
    return check_options(command, job);
}

/* Appends the whole new module to an empty `out`. */
static bool instrument_input(ws_instrument_job job, const ws_input *input, ws_buf *out,
                             ws_error *err)
{
    /* The output, its pieces and the decoded form of the largest function. */
    ws_expect_allocations(12 * input->module->bytes.len);
    if (!job.tool)
        return ws_trace_calls(input->module, job.path, job.settings, out, err);
    job.module = input->module;
    ws_instrument_result result;
    bool ok = ws_instrument_cached(&job, &result, err);
    *out = result.module;
    if (ok && job.host != WS_HOST_WASI)
        ws_append_custom(out, WS_SECTION_CHUNKS, ws_buf_bytes(&result.chunks));
    ws_buf_free(&result.chunks);
    return ok;
}

/* They would otherwise come to light only in the report of a run. */
static void say_warnings(ws_bytes instrumented)
{
    ws_error ignored;
    ws_layout layout = {0};
    ws_module *module = ws_module_decode(instrumented, &ignored);
    const ws_section *section = module ? ws_module_custom(module, WS_SECTION_LAYOUT) : NULL;
    if (section && ws_layout_read(&layout, ws_module_span(module, section->payload), &ignored)) {
        WS_EACH (warning, &layout.warnings)
            ws_say("warning: %s", *warning);
    }
    ws_layout_free(&layout);
    ws_module_free(module);
}

static int run_instrument(const ws_command *command, const ws_args *args)
{
    const char *output = ws_settings_get(&args->settings, "output");
    if (args->operand_count != 1)
        return ws_usage_error(command, "name one module to instrument");
    ws_instrument_job job = {.settings = &args->settings};
    bool has_tracers =
        ws_settings_has(job.settings, "trace-calls") || ws_settings_has(job.settings, "all-routes");
    int status = has_tracers ? ws_trace_calls_check(command, job.settings)
                             : read_job(command, job.settings, &job);
    if (status != WS_EXIT_OK)
        return status;
    if (!output)
        return ws_usage_error(command, "say where to write the new module, as in: -o out.wasm");
    job.once = true;
    job.path = args->operands[0];
    job.name = ws_path_base(job.path);
    if (strcmp(output, "-") == 0)
        return ws_usage_error(command, "-o needs the name of a file");
    if (ws_is_same_file(job.path, output))
        return ws_usage_error(command, "-o %s would replace the original; name another file",
                              output);
    ws_input input;
    ws_buf out = {0};
    ws_error err;
    ws_progress_begin("instrumenting", job.name);
    bool ok = ws_input_open(&input, job.path, &err) &&
              (instrument_input(job, &input, &out, &err) || ws_fail_in(&err, "%s", job.path)) &&
              ws_file_write(output, ws_buf_bytes(&out), 0666, &err);
    ws_progress_end();
    if (ok)
        say_warnings(ws_buf_bytes(&out));
    ws_buf_free(&out);
    ws_input_close(&input);
    return ok ? WS_EXIT_OK : ws_command_failed(command, &err);
}

static int run_rewrite(const ws_command *command, const ws_args *args)
{
    ws_instrument_job job = {0};
    int status = read_job(command, &args->settings, &job);
    if (status != WS_EXIT_OK)
        return status;
    const char *name = ws_settings_get(&args->settings, "name");
    job.name = name ? name : "module";
    job.path = ws_settings_get(&args->settings, "path");
    job.one_of_many = true;

    /* Not through /dev/stdin, which cannot be opened if it is a socket, as Node's pipes are. */
    ws_buf in = {0}, out = {0};
    for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR); in.len += (size_t)WS_MAX(got, 0))
        got = read(STDIN_FILENO, ws_buf_room(&in, WS_PAGE), WS_PAGE);
    ws_error err;
    ws_input input = {.module = ws_module_decode(ws_buf_bytes(&in), &err)};
    bool ok = input.module && instrument_input(job, &input, &out, &err) &&
              (ws_write_all(STDOUT_FILENO, out.data, out.len) ||
               ws_fail(&err, "cannot write the module: %s", strerror(errno)));
    ws_input_close(&input);
    ws_buf_free(&in);
    ws_buf_free(&out);
    return ok ? WS_EXIT_OK : ws_command_failed(command, &err);
}

const ws_command ws_cmd_instrument = {
    .name = "instrument",
    .summary = "write a module with a tool's probes in it, for a browser or another engine",
    .usage = "--tool TOOL [OPTIONS] in.wasm -o out.wasm\n"
             "--trace-calls=FUNCTION[:TRACER],... in.wasm -o out.wasm",
    .examples =
        "wasmscope instrument --tool heap app.wasm -o public/app.wasm\n"
        "wasmscope instrument --tool count --host wasi --single-memory app.wasm -o out.wasm",
    .options = {shared_options, instrument_options, ws_trace_calls_options, ws_probe_options},
    .run = run_instrument,
};

const ws_command ws_cmd_rewrite = {
    .name = "rewrite",
    .summary = "instrument the module on stdin for a JavaScript host, to stdout",
    .usage = "--tool TOOL [OPTIONS]",
    .examples = "",
    .options = {shared_options, rewrite_options, ws_probe_options},
    .hidden = true,
    .run = run_rewrite,
};
