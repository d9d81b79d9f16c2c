/* `instrument`, and its twin `rewrite`, which the Node preload calls. */
#include "run/instrument.h"

#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/command.h"
#include "recording/chunk.h"
#include "report/progress.h"
#include "run/trace_calls.h"
#include "tools/tools.h"

typedef struct fields {
    const char *tool, *output, *record_to, *name, *path;
    ws_choice host;
    bool single_memory, shared_memory, all_routes, append;
    ws_text_vec trace_calls, symbols;
} fields;

#define FIELD(member) WS_FIELD(fields, member)

enum { HOST_JS, HOST_WASI, HOST_EXPORTS };

static const ws_option tool_table[] = {
    {"tool", "TOOL", FIELD(tool), "count, calls, check, heap or trace; its own options apply too"},
    {"single-memory", NULL, FIELD(single_memory),
     "for engines without multi-memory, such as Safari, Wasmer and Node 20 (count only)"},
    {0},
};

static const ws_option host_table[] = {
    {"host", "js|wasi|exports", FIELD(host),
     "js (the default): our JavaScript module saves the recording; wasi: the module itself does, "
     "on any WASI engine; exports: your own host does, by calling wasmscope_save"},
    {"record-to", "PATH", FIELD(record_to),
     "with --host wasi, the recording's path as the guest sees it (default " WS_DEFAULT_RECORDING
     ")"},
    {"append", NULL, FIELD(append),
     "with --host wasi, let each run of a command add to the recording, as each instance of a "
     "plugin does"},

    {0},
};

/* The options that go with --trace-calls. */
static const ws_option plain_table[] = {
    {"output", "FILE", FIELD(output), "where to write the new module", 'o'},
    {"symbols", "FILE", FIELD(symbols),
     "take names and lines from an unstripped twin or a symbol map"},
    {"trace-calls", "FUNCTION[:TRACER],...", FIELD(trace_calls),
     "in place of a tool, as in wasm-opt: after each direct call, call the import env.TRACER "
     "(trace_FUNCTION by default) with the results and the arguments"},
    {"all-routes", NULL, FIELD(all_routes),
     "with --trace-calls, also trace indirect calls and those from the host"},
    {0},
};

static const ws_option rewrite_table[] = {
    {"shared-memory", NULL, FIELD(shared_memory), "make the probe memory shared"},
    {"name", "NAME", FIELD(name), "the module's name in reports"},
    {"path", "FILE", FIELD(path), "where the module came from"},
    {0},
};

/* Another tool's option would be ignored without a word. */
static bool check_arguments(const ws_command *command, const ws_args *args, const ws_tool *tool,
                            ws_error *err)
{
    WS_EACH (argument, &args->arguments) {
        bool known = ws_instrumenting_option(tool, argument->name);
        for (size_t i = 0; i < WS_MAX_OPTION_TABLES; i++)
            known |= ws_option_find(command->options[i], argument->name) != NULL;
        if (!known)
            return ws_fail_usage(err, "%s has no option --%s", tool->name, argument->name);
    }
    return true;
}

static const ws_tool *choose_tool(const fields *given, ws_error *err)
{
    const ws_tool *tool = ws_tool_find(ws_tools, given->tool);
    if (!given->tool) {
        ws_fail_usage(err, "say which probes to add, as in: --tool count");
    } else if (!tool) {
        ws_fail_usage(err, "--tool takes count, calls, check, heap or trace, not '%s'",
                      given->tool);
    } else if (!tool->pass) {
        ws_fail_usage(err, "%s samples a module as it is, so there is nothing to add", tool->name);
        ws_advise(err, "for a profile from any engine, use --tool count");
    } else if ((given->record_to || given->append) && given->host.value != HOST_WASI) {
        ws_fail_usage(err, "--%s needs --host wasi", given->append ? "append" : "record-to");
    } else {
        return tool;
    }
    return NULL;
}

/* Sets `job->options` once there is something to free. */
static bool read_job(const ws_command *command, const ws_args *args, ws_tool_options *options,
                     ws_instrument_job *job, ws_error *err)
{
    static const ws_host hosts[] = {
        [HOST_JS] = WS_HOST_JS, [HOST_WASI] = WS_HOST_WASI, [HOST_EXPORTS] = WS_HOST_EXPORTS};
    const fields *given = args->fields;
    const ws_tool *tool = choose_tool(given, err);
    if (!tool || !check_arguments(command, args, tool, err))
        return false;
    *job = (ws_instrument_job){.options = options,
                               .host = hosts[given->host.value],
                               .output = given->output,
                               .append = given->append,
                               .record_to = given->record_to,
                               .single_memory = given->single_memory,
                               .shared_memory = given->shared_memory};
    return ws_tool_options_bind(options, tool, &args->arguments, err) &&
           ws_tool_options_load(options, err);
}

static bool check_trace_calls(const ws_args *args, ws_error *err)
{
    const fields *given = args->fields;
    if (!given->trace_calls.len)
        return ws_fail_usage(err, "--all-routes needs --trace-calls");
    WS_EACH (argument, &args->arguments) {
        if (!ws_option_find(plain_table, argument->name))
            return ws_fail_usage(err, "--trace-calls does not go with --%s", argument->name);
    }
    return ws_trace_calls_check(&given->trace_calls, err);
}

static void say_not_found(ws_str name)
{
    ws_say("warning: --trace-calls: function '%.*s' not found", WS_STR_ARGS(name));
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

/* A job without options stands for --trace-calls. */
static bool write_instrumented(const fields *given, ws_instrument_job job, ws_error *err)
{
    if (!given->output)
        return ws_fail_usage(err, "say where to write the new module, as in: -o out.wasm");
    if (strcmp(given->output, "-") == 0)
        return ws_fail_usage(err, "-o needs the name of a file");
    ws_input input;
    ws_buf out = {0};
    ws_progress_begin("instrumenting", job.name);
    bool ok = ws_input_open(&input, job.path, err) &&
              ws_input_check_output(&input, job.path, &given->symbols, given->output, err);
    job.module = input.module;
    ws_trace_calls_job tracers = {input.module,    job.path,          &given->trace_calls,
                                  &given->symbols, given->all_routes, say_not_found};
    ok = ok &&
         ((job.options ? ws_instrument_whole(&job, &out, err)
                       : ws_trace_calls(&tracers, &out, err)) ||
          ws_fail_in(err, "%s", job.path)) &&
         ws_file_write(given->output, ws_buf_bytes(&out), WS_FILE_PUBLIC, err);
    ws_progress_end();
    if (ok)
        say_warnings(ws_buf_bytes(&out));
    ws_buf_free(&out);
    ws_input_close(&input);
    return ok;
}

static int run_instrument(const ws_command *command, const ws_args *args)
{
    if (args->operand_count != 1)
        return ws_usage_error(command, "name one module to instrument");
    const fields *given = args->fields;
    ws_tool_options options;
    ws_instrument_job job = {0};
    ws_error err;
    bool ok = given->trace_calls.len || given->all_routes
                  ? check_trace_calls(args, &err)
                  : read_job(command, args, &options, &job, &err);
    job.once = true;
    job.path = args->operands[0];
    job.name = ws_path_base(job.path);
    ok = ok && write_instrumented(given, job, &err);
    if (job.options)
        ws_tool_options_free(&options);
    return ok ? WS_EXIT_OK : ws_command_failed(command, &err);
}

static int run_rewrite(const ws_command *command, const ws_args *args)
{
    const fields *given = args->fields;
    ws_tool_options options;
    ws_instrument_job job = {0};
    ws_buf in = {0}, out = {0};
    ws_error err;
    /* Not through /dev/stdin, which cannot be opened if it is a socket, as Node's pipes are. */
    bool ok = read_job(command, args, &options, &job, &err) &&
              (ws_read_all(STDIN_FILENO, &in) || ws_fail_errno(&err, "cannot read the module"));
    ws_module *module = ok ? ws_module_decode(ws_buf_bytes(&in), &err) : NULL;
    job.module = module;
    job.name = given->name ? given->name : "module";
    job.path = given->path;
    job.one_of_many = true;
    ok = module && ws_instrument_whole(&job, &out, &err) &&
         (ws_write_all(STDOUT_FILENO, out.data, out.len) ||
          ws_fail_errno(&err, "cannot write the module"));
    ws_module_free(module);
    ws_buf_free(&in);
    ws_buf_free(&out);
    if (job.options)
        ws_tool_options_free(&options);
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
    .options = {tool_table, host_table, plain_table},
    .fields_size = sizeof(fields),
    .instruments = true,
    .run = run_instrument,
};

const ws_command ws_cmd_rewrite = {
    .name = "rewrite",
    .summary = "instrument the module on stdin for a JavaScript host, to stdout",
    .usage = "--tool TOOL [OPTIONS]",
    .examples = "",
    .options = {tool_table, rewrite_table},
    .fields_size = sizeof(fields),
    .instruments = true,
    .hidden = true,
    .run = run_rewrite,
};
