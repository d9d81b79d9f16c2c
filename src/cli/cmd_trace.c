#include "cli/run.h"
#include "probes/trace/pass.h"

static const ws_option options[] = {
    {"max-size", "BYTES", "stop recording once an instance's log is this big (K, M or G)"},
    {"all-values", NULL, "log every result too, so that decoding checks each one (slow, large)"},
    {"foreign-writes", NULL, "watch exported memories for outside writes, as under JavaScript"},
    {0},
};

static bool check_usage(const ws_settings *settings, ws_error *err)
{
    uint64_t bytes;
    return ws_settings_number(settings, "max-size", &bytes, err);
}

static int run(const ws_command *command, const ws_args *args)
{
    return ws_run_tool(command, args, &ws_trace_pass, NULL);
}

const ws_command ws_cmd_trace = {
    .name = "trace",
    .summary = "record every instruction, then ask what happened",
    .usage = WS_RUN_USAGE,
    .examples = "wasmscope trace app.wasm input.txt\n"
                "wasmscope query wasmscope.wscope steps 1000..1100\n"
                "wasmscope query wasmscope.wscope writes 0x11f40\n"
                "wasmscope query wasmscope.wscope state 1050 --memory 0x11f40+32\n",
    .options = {options, ws_run_options, ws_probe_options},
    .runs_guest = true,
    .run = run,
    .check_usage = check_usage,
};
