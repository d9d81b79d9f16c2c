#include "analysis/calls/choose.h"
#include "cli/calls_live.h"
#include "cli/instrument.h"

extern const ws_pass ws_calls_pass;

static const ws_option options[] = {
    {"only", "FUNCTIONS",
     "trace these in place of the imports: names, globs or indices, with commas between"},
    {"all", NULL, "trace every function"},
    {"imports", NULL, "with --only, trace the imports too"},
    {"skip", "FUNCTIONS", "leave these out"},
    {"depth", "N", "record no more than N levels of nested calls"},
    {"arg", "FUNCTION:KINDS",
     "trace a function and say what its values are, as in open_db:str,u32=ptr; kinds are str, buf "
     "(with its length next), ptr, hex, bool, u32, u64, i32, i64, f32, f64 and _"},
    {"max-bytes", "N", "keep so much of each string or buffer (default 128)"},
    {"no-time", NULL, "do not read the clock, which is most of the cost"},
    {"live", NULL, "print the calls on stderr as they happen"},
    {0},
};

static bool prepare(ws_preparation *preparation, ws_error *err)
{
    return ws_calls_choose(preparation->module, preparation->symbols, preparation->settings,
                           preparation->arena, err);
}

static int run(const ws_command *command, const ws_args *args)
{
    return ws_settings_has(&args->settings, "live")
               ? ws_run_live(command, args, &ws_calls_pass)
               : ws_run_tool(command, args, &ws_calls_pass, NULL);
}

const ws_command ws_cmd_calls = {
    .name = "calls",
    .summary = "log calls with their arguments and results; by default those of the imports",
    .usage = WS_RUN_USAGE,
    .examples = "wasmscope calls --live --dir . app.wasm\n"
                "wasmscope calls --only 'malloc,free,parse_*' app.wasm\n"
                "wasmscope calls --arg 'open_db:str,u32' app.wasm\n"
                "wasmscope calls --all --depth 3 -- node app.js",
    .options = {options, ws_run_options, ws_probe_options},
    .runs_guest = true,
    .run = run,
    .check_usage = ws_calls_check_options,
    .prepare = prepare,
};
