#include "run/options.h"

#include "recording/chunk.h"

#define FIELD(member) WS_FIELD(ws_run_options, member)

enum { DEFAULT_RATE = 1000, HIGHEST_RATE = 50000, LARGEST_STACK = 1 << 30, BILLION = 1000000000 };

const ws_option ws_run_table[] = {
    {"output", "FILE|DIR/", FIELD(output),
     "where to record (default " WS_DEFAULT_RECORDING "); a directory gets a new file for each run",
     'o'},
    {"dir", "HOST[::GUEST]", FIELD(dirs),
     "let the guest use a directory, under another name if given"},
    {"env", "NAME=VALUE", FIELD(env), "set a variable for the guest; NAME alone passes on yours"},
    {"allow-network", NULL, FIELD(network), "let a component make HTTP requests through wasi:http"},
    {"invoke", "EXPORT", FIELD(invoke), "call this function with ARGS, and print its results"},
    {"stack-size", "BYTES", FIELD(stack_size),
     "the call stack that the guest needs without probes (default 4M)", .least = 1,
     .most = LARGEST_STACK},
    {"module", "GLOB", FIELD(modules),
     "of a command's or a page's modules, watch only those whose name or path matches"},
    {"headless", NULL, FIELD(headless), "with a URL, show no window"},
    {"duration", "TIME", FIELD(duration), "with a URL or --pid, stop after this long, such as 30s"},
    {"browser", "PATH", FIELD(browser), "the Chromium or Chrome to start (default: one on PATH)"},
    {"browser-arg", "ARG", FIELD(browser_args),
     "pass an argument to the browser, as in --browser-arg=--lang=de"},
    {"quiet", NULL, FIELD(quiet), "print no summary, only a trap or findings", 'q'},
    {0},
};

const ws_option ws_run_symbols_table[] = {
    {"symbols", "FILE", FIELD(symbols),
     "take names and lines from an unstripped twin or a symbol map", .reads_file = true},
    {0},
};

const ws_option ws_probe_table[] = {
    {"deterministic", NULL, FIELD(deterministic),
     "give the guest the same clocks and random bytes on every run"},
    {0},
};

const ws_option ws_sampling_table[] = {
    {"rate", "HZ", FIELD(rate), "samples for each second of CPU time (default 1000)", .least = 1,
     .most = HIGHEST_RATE},
    {"pid", "PID", FIELD(pid), "attach to a running process, until it ends or Ctrl-C", .least = 1,
     .most = INT32_MAX},

    {0},
};

static const ws_option *const shared_tables[] = {ws_run_table, ws_run_symbols_table, ws_probe_table,
                                                 ws_sampling_table};

bool ws_tool_options_bind(ws_tool_options *options, const ws_tool *tool,
                          const ws_arguments *arguments, ws_error *err)
{
    *options = (ws_tool_options){tool, arguments, .own = ws_alloc(1, tool->options_size),
                                 .arena = ws_alloc(1, sizeof(ws_arena))};
    for (size_t i = 0; i < WS_COUNT_OF(shared_tables); i++) {
        if (!ws_options_bind(shared_tables[i], arguments, &options->run, err))
            return false;
    }
    if (!ws_options_bind(tool->options, arguments, options->own, err))
        return false;
    const ws_tool *variant = tool->variant ? tool->variant(options->own) : NULL;
    options->tool = variant ? variant : tool;
    return true;
}

bool ws_tool_options_load(const ws_tool_options *options, ws_error *err)
{
    return !options->tool->load || options->tool->load(options->own, options->arena, err);
}

void ws_tool_options_free(ws_tool_options *options)
{
    for (size_t i = 0; i < WS_COUNT_OF(shared_tables); i++)
        ws_options_release(shared_tables[i], &options->run);
    ws_options_release(options->tool->options, options->own);
    free(options->own);
    ws_arena_free(options->arena);
    free(options->arena);
}

const ws_option *ws_instrumenting_option(const ws_tool *tool, const char *name)
{
    const ws_option *option = ws_option_find(tool->options, name);
    option = option ? option : ws_option_find(ws_probe_table, name);
    return option ? option : ws_option_find(ws_run_symbols_table, name);
}

uint64_t ws_sampling_period(const ws_run_options *options)
{
    return BILLION / WS_GIVEN_OR(options->rate, DEFAULT_RATE);
}
