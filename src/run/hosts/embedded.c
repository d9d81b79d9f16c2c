/* The host for a WASI module: the embedded Wasmtime, in this process. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "report/progress.h"
#include "run/host.h"
#include "run/hosts/embedded_sampler.h"

#include "run/hosts/embedded_load.h"
#include "run/suite/description.h"

enum {
    DEFAULT_STACK = 4 << 20,
    /* Probes make a frame larger: the least that Wasmtime gives a function is 16 bytes, and they
     * add a few spilled registers. */
    STACK_FACTOR = 8,
    SMALLEST_STACK = 8 << 10,
    SIGNALLED = 128,
};

typedef struct guest {
    ws_run *run;
    const char *path;
    ws_load load;
    WS_VEC(char *) args;
    ws_engine_options options;
    ws_engine *engine;
} guest;

static bool accepts(const ws_run_request *request)
{
    return request->operands[0] != NULL;
}

static bool read_options(guest *g, ws_error *err)
{
    const ws_run *run = g->run;
    /* As in Wasmtime's own command, the guest's name does not depend on where the module lies. */
    WS_PUSH(&g->args, (char *)ws_path_base(g->path));
    for (char *const *operand = run->request->operands; *operand++;)
        WS_PUSH(&g->args, *operand);
    uint64_t stack = WS_GIVEN_OR(run->options->stack_size, DEFAULT_STACK);
    g->options = (ws_engine_options){.args = g->args.items,
                                     .invoke = run->options->invoke,
                                     .dirs = run->options->dirs,
                                     .env = run->options->env,
                                     .network = run->options->network,
                                     .stack_size = WS_MAX(stack, SMALLEST_STACK) * STACK_FACTOR};
    const ws_tool *tool = run->tool;
    g->options.times_code = tool->times_code && tool->times_code(run->request->options->own);
    g->options.quick_start = tool->pass && !g->options.times_code;
    if (!run->tool->pass && !run->unwatched)
        g->options.hooks = ws_sampling_hooks(&g->options, ws_sampling_period(run->options));
    else if (run->observer)
        g->options.hooks = (ws_engine_hooks){run->observer, .stream = run->observer->stream};
    WS_EACH (variable, &run->options->env) {
        if (!strcspn(*variable, "="))
            return ws_fail_usage(err, "--env takes NAME=VALUE or NAME, not '%s'", *variable);
    }
    return !run->options->modules.len ||
           ws_fail_usage(err,
                         "--module picks among the modules of a command, as in: -- node app.js");
}

/* The likeliest slip is a command without its dashes. */
static bool open_input(guest *g, ws_error *err)
{
    if (ws_input_open_any(&g->load.input, g->path, err))
        return true;
    ws_str name = ws_str_of(ws_path_base(g->path));
    const char *tool = g->run->tool->name, *more = g->run->request->operands[1] ? " ..." : "";
    if (ws_str_ends(name, ".js") || ws_str_ends(name, ".mjs") || ws_str_ends(name, ".cjs")) {
        if (err->kind == WS_ERROR_WRONG_FILE)
            ws_fail_as(err, WS_ERROR_WRONG_FILE, "%s is a script, not a module", g->path);
        return ws_advise(err, "to watch what it loads: wasmscope %s -- node %s%s", tool, g->path,
                         more);
    }
    if (!*err->hint && !memchr(name.data, '.', name.len))
        ws_advise(err, "to watch a command, put -- before it: wasmscope %s -- %s%s", tool, g->path,
                  more);
    return false;
}

static bool compile(guest *g, ws_error *err)
{
    ws_progress_begin("compiling", ws_path_base(g->path));
    ws_instrument_job job = {.options = g->run->request->options,
                             .host = WS_HOST_EMBEDDED,
                             .module = g->load.input.module,
                             .name = ws_path_base(g->path),
                             .path = g->path};
    if (ws_load_job(&g->load, job, &g->options, err))
        g->engine = ws_engine_new(&g->options, err);
    ws_progress_end();
    return g->engine || ws_fail_in(err, "%s", g->path);
}

static void print_results(ws_run *run, const ws_buf *results)
{
    signal(SIGPIPE, SIG_IGN);
    if (ws_write_all(STDOUT_FILENO, results->data, results->len) || errno == EPIPE)
        return;
    ws_run_say(run, "cannot write the results: %s", strerror(errno));
    if (run->result->status == WS_EXIT_OK)
        run->result->status = WS_EXIT_FAILED;
}

static void take_outcome(ws_run *run, const ws_outcome *outcome)
{
    switch (outcome->end) {
    case WS_END_TRAP:
        run->reason = "trap";
        run->result->status = WS_EXIT_TRAPPED;
        break;
    case WS_END_HALT:
        run->reason = "halt";
        run->result->status = WS_EXIT_FOUND;
        break;
    case WS_END_EXIT:
        run->reason = "exit";
        run->result->status = outcome->status;
        print_results(run, &outcome->results);
        break;
    case WS_END_SIGNAL:
        run->reason = "signal";
        *run->result = (ws_run_result){SIGNALLED + outcome->status, outcome->status};
        if (outcome->status == SIGPIPE)
            ws_writer_warn(run->writer,
                           "the guest was stopped because it kept writing to a closed pipe");
    }
}

static bool run_guest(guest *g, ws_error *err)
{
    ws_run *run = g->run;
    if (!read_options(g, err) || !ws_tool_options_load(run->request->options, err) ||
        !open_input(g, err) || !compile(g, err) ||
        !ws_run_record(run, "wasmtime", run->request->operands, err))
        return false;
    const char *suite = run->request->suite_folder;
    if (!suite || ws_suite_claim(suite, ws_main_module(&g->options)->id))
        ws_writer_put_chunks(run->writer, ws_buf_bytes(&g->load.chunks));
    if (run->observer)
        run->observer->described(run->observer, ws_buf_bytes(&g->load.chunks));
    const ws_outcome *outcome = ws_engine_run(g->engine, run->writer, err);
    if (!outcome)
        return ws_fail_in(err, "%s", g->path);
    take_outcome(run, outcome);
    uint32_t optimiser = ws_engine_optimise_later(g->engine);
    if (optimiser)
        ws_run_say(run, "process %" PRIu32 " goes on optimising %s for later runs, at low priority",
                   optimiser, ws_path_base(g->path));
    return true;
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

static bool execute(ws_run *run, ws_error *err)
{
    /* It is static because an abandoned guest goes on using it. */
    static guest g;
    g = (guest){.run = run, .path = run->request->operands[0]};
    fill_standard_streams();
    bool ok = run_guest(&g, err);
    run->result->abandoned = !ws_engine_free(g.engine);
    if (run->result->abandoned)
        return ok;
    WS_FREE(&g.args);
    ws_load_free(&g.load);
    return ok;
}

const ws_host_driver ws_host_embedded = {accepts, execute};
