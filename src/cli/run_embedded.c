#include "cli/run_embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/instrument.h"
#include "cli/progress.h"

enum {
    DEFAULT_STACK = 4 << 20,
    LARGEST_STACK = 1 << 30,
    /* Probes make a frame larger: the least that Wasmtime gives a function is 16 bytes, and they
     * add a few spilled registers. */
    STACK_FACTOR = 8,
    SMALLEST_STACK = 8 << 10,
};

typedef struct run {
    const ws_command *command;
    const ws_args *args;
    const ws_run_hooks *hooks;
    const char *path;
    ws_input input;
    ws_instrument_result made;
    ws_module *instrumented;
    ws_layout layout;
    WS_VEC(char *) guest_args;
    ws_engine_options options;
    ws_engine *engine;
} run;

static void collect(const ws_settings *settings, const char *name, ws_text_vec *values)
{
    size_t at = 0;
    for (const char *value; (value = ws_settings_next(settings, name, &at));)
        WS_PUSH(values, value);
}

static bool read_options(run *r, ws_error *err)
{
    const ws_settings *settings = &r->args->settings;
    ws_engine_options *options = &r->options;
    /* As in Wasmtime's own command, the guest's name does not depend on where the module lies. */
    WS_PUSH(&r->guest_args, (char *)ws_path_base(r->path));
    for (int i = 1; i <= r->args->operand_count; i++)
        WS_PUSH(&r->guest_args, r->args->operands[i]);
    options->args = r->guest_args.items;
    options->invoke = ws_settings_get(settings, "invoke");
    options->hooks = r->hooks->engine;
    collect(settings, "dir", &options->dirs);
    collect(settings, "env", &options->env);
    WS_EACH (variable, &options->env) {
        if (!strcspn(*variable, "="))
            return ws_fail(err, "--env takes NAME=VALUE or NAME, not '%s'", *variable);
    }
    if (ws_settings_has(settings, "module"))
        return ws_fail(err, "--module picks among the modules of a command, as in: -- node app.js");
    uint64_t stack = DEFAULT_STACK;
    if (!ws_settings_number(settings, "stack-size", &stack, err))
        return false;
    options->stack_size = WS_MAX(stack, SMALLEST_STACK) * STACK_FACTOR;
    return (stack && stack <= LARGEST_STACK) || ws_fail(err, "--stack-size goes from 1 to 1G");
}

static bool instrument(run *r, const ws_pass *pass, ws_error *err)
{
    ws_instrument_job job = {.tool = r->command,
                             .pass = pass,
                             .settings = &r->args->settings,
                             .host = WS_HOST_EMBEDDED,
                             .module = r->input.module,
                             .name = ws_path_base(r->path),
                             .path = r->path};
    r->options.module = r->input.module;
    r->options.module_id = ws_module_id(r->input.file.bytes);
    if (!ws_instrument_cached(&job, &r->made, err))
        return false;
    if (!pass)
        return true;
    r->instrumented = ws_module_decode(ws_buf_bytes(&r->made.module), err);
    if (!r->instrumented)
        return ws_fail_in(err, "its instrumented form is not valid");
    r->options.module = r->instrumented;
    r->options.layout = &r->layout;
    const ws_section *section = ws_module_custom(r->instrumented, WS_SECTION_LAYOUT);
    return ws_layout_read(&r->layout, ws_module_span(r->instrumented, section->payload), err);
}

/* The likeliest slip is a command without its dashes. */
static bool open_input(run *r, ws_error *err)
{
    if (ws_input_open(&r->input, r->path, err))
        return true;
    ws_str name = ws_str_of(ws_path_base(r->path));
    bool script =
        ws_str_ends(name, ".js") || ws_str_ends(name, ".mjs") || ws_str_ends(name, ".cjs");
    /* The decoder has advice of its own for a native program, and for text. */
    bool advised = strstr(err->message, "-- ") != NULL;
    if (script && advised) {
        ws_fail(err,
                "%s is a script, not a module; to watch what it loads: wasmscope %s -- node %s%s",
                r->path, r->command->name, r->path, r->args->operand_count > 1 ? " ..." : "");
    } else if (!advised && (script || !memchr(name.data, '.', name.len))) {
        ws_error cause = *err;
        ws_fail(err, "%s. To watch a command, put -- before it: wasmscope %s -- %s%s%s",
                cause.message, r->command->name, script ? "node " : "", r->path,
                r->args->operand_count > 1 ? " ..." : "");
    }
    return false;
}

static bool prepare(run *r, const ws_pass *pass, ws_error *err)
{
    if (!open_input(r, err))
        return false;
    ws_progress_begin("compiling", ws_path_base(r->path));
    if (instrument(r, pass, err))
        r->engine = ws_engine_new(&r->options, err);
    ws_progress_end();
    return r->engine || ws_fail_in(err, "%s", r->path);
}

/* A shell stops a script or a loop only if the signal itself ended us. */
static void die_of(int signal_number)
{
    fflush(NULL);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static int end(const run *r, ws_writer *writer, const ws_outcome *outcome)
{
    if (outcome->end == WS_END_TRAP)
        return ws_run_end(r->args, writer, WS_EXIT_TRAPPED, "trap");
    if (outcome->end == WS_END_HALT)
        return ws_run_end(r->args, writer, WS_EXIT_FOUND, "halt");
    if (outcome->end == WS_END_EXIT) {
        signal(SIGPIPE, SIG_IGN);
        bool lost = !ws_write_all(STDOUT_FILENO, outcome->results.data, outcome->results.len) &&
                    errno != EPIPE;
        if (lost)
            ws_say("cannot write the results: %s", strerror(errno));
        int status = ws_run_end(r->args, writer, outcome->status, "exit");
        return lost && status == WS_EXIT_OK ? WS_EXIT_FAILED : status;
    }
    if (outcome->status == SIGPIPE)
        ws_writer_warn(writer, "the guest was stopped because it kept writing to a closed pipe");
    int status = ws_run_end(r->args, writer, 128 + outcome->status, "signal");
    if (status == 128 + outcome->status)
        die_of(outcome->status);
    return status;
}

static int execute(run *r, const ws_pass *pass)
{
    ws_error err;
    if (!read_options(r, &err))
        return ws_usage_error(r->command, "%s", err.message);
    ws_writer *writer =
        prepare(r, pass, &err) ? ws_run_begin(r->command, r->args, "wasmtime", &err) : NULL;
    if (!writer)
        return ws_command_failed(r->command, &err);
    ws_writer_put_chunks(writer, ws_buf_bytes(&r->made.chunks));
    if (r->hooks->instrumented)
        r->hooks->instrumented(r->hooks->engine.context, ws_buf_bytes(&r->made.chunks));
    const ws_outcome *outcome = ws_engine_run(r->engine, writer, &err);
    if (r->hooks->ended)
        r->hooks->ended(r->hooks->engine.context);
    if (outcome)
        return end(r, writer, outcome);
    ws_writer_discard(writer);
    ws_fail_in(&err, "%s", r->path);
    return ws_command_failed(r->command, &err);
}

/* Otherwise a file of ours could take a closed stream's number, and receive the guest's output. */
static void fill_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int ws_run_embedded(const ws_command *command, const ws_args *args, const ws_pass *pass,
                    const ws_run_hooks *hooks)
{
    run r = {.command = command, .args = args, .hooks = hooks, .path = args->operands[0]};
    fill_standard_streams();
    int status = execute(&r, pass);
    /* A guest that was stopped inside an import may yet wake, and use what is freed below. */
    if (!ws_engine_free(r.engine)) {
        fflush(NULL);
        _exit(status);
    }
    WS_FREE(&r.options.dirs);
    WS_FREE(&r.options.env);
    WS_FREE(&r.guest_args);
    ws_layout_free(&r.layout);
    ws_module_free(r.instrumented);
    ws_instrument_result_free(&r.made);
    ws_input_close(&r.input);
    return status;
}
