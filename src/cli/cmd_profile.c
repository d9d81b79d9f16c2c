#include "cli/profile_process.h"
#include "cli/run.h"
#include "engine/image.h"
#include "sampler/guest.h"

enum { DEFAULT_RATE = 1000, HIGHEST_RATE = 50000, BILLION = 1000000000 };

typedef struct embedded {
    uint64_t period;
    ws_import_state import;
    ws_code_map map;
    ws_guest_sampler *sampler;
} embedded;

static uint32_t offset_of(const void *map, uintptr_t pc)
{
    return ws_code_map_lookup(map, pc);
}

static bool on_compiled(void *context, ws_bytes image, ws_writer *writer, ws_origin origin,
                        ws_error *err)
{
    embedded *e = context;
    e->map = ws_code_map_of(image);
    ws_guest_options options = {
        .compiled = {e->map.text, ws_image_section(image, ".symtab"),
                     ws_image_section(image, ".strtab"), offset_of, &e->map},
        .import = &e->import.func,
        .period = e->period,
        .writer = writer,
        .origin = origin,
    };
    return (e->sampler = ws_guest_sampler_open(&options, err)) != NULL;
}

static void on_enter(void *context)
{
    ws_guest_sampler_enter(((embedded *)context)->sampler);
}

static void on_leave(void *context)
{
    (void)context;
    ws_guest_sampler_leave();
}

static void on_finish(void *context)
{
    ws_guest_sampler_close(((embedded *)context)->sampler);
}

static int profile_module(const ws_command *command, const ws_args *args, uint64_t period)
{
    /* After a signal the guest's thread outlives this call, and may still write here. */
    static embedded e;
    e = (embedded){period, {.func = WS_NONE, .around_wait = ws_guest_sampler_around_wait}};
    ws_run_hooks hooks = {.engine = {.context = &e,
                                     .compiled = on_compiled,
                                     .enter = on_enter,
                                     .leave = on_leave,
                                     .finish = on_finish,
                                     .import_state = &e.import}};
    return ws_run_tool(command, args, NULL, &hooks);
}

static bool read_whole(const ws_args *args, const char *name, uint64_t highest, uint64_t *value)
{
    const char *text = ws_settings_get(&args->settings, name);
    return !text || (ws_str_to_u64(ws_str_of(text), value) && *value >= 1 && *value <= highest);
}

static int run(const ws_command *command, const ws_args *args)
{
    uint64_t rate = DEFAULT_RATE, process = 0, seconds = 0;
    if (!read_whole(args, "rate", HIGHEST_RATE, &rate))
        return ws_usage_error(command, "--rate takes a number from 1 to %d", HIGHEST_RATE);
    if (!read_whole(args, "pid", INT32_MAX, &process))
        return ws_usage_error(command, "--pid takes the id of a process");
    if (!read_whole(args, "duration", INT32_MAX, &seconds) || (seconds && !process))
        return ws_usage_error(command, "--duration takes a whole number of seconds, with --pid");
    if (process && args->operand_count)
        return ws_usage_error(command, "give --pid or something to run, not both");

    uint64_t period = BILLION / rate;
    if (!process && !ws_runs_command(args))
        return profile_module(command, args, period);
    int refusal = ws_check_command_options(command, &args->settings);
    if (refusal != WS_EXIT_OK)
        return refusal;
    return process
               ? ws_profile_attached(command, args, period, (uint32_t)process, seconds * BILLION)
               : ws_profile_command(command, args, period);
}

static const ws_option options[] = {
    {"rate", "HZ", "samples for each second of CPU time (default 1000)"},
    {"pid", "PID", "attach to a running process, until it ends or Ctrl-C"},
    {"duration", "SECONDS", "with --pid, stop after this long"},
    {0},
};

const ws_command ws_cmd_profile = {
    .name = "profile",
    .summary = "sample where the time goes, in a module or in any command",
    .usage = "[OPTIONS] app.wasm [ARGS...]\n[OPTIONS] -- COMMAND [ARGS...]\n[OPTIONS] --pid PID",
    .examples = "wasmscope profile app.wasm input.txt\n"
                "wasmscope profile -- node app.js\n"
                "wasmscope profile --rate 4000 -- ./native-program",
    .options = {options, ws_run_options},
    .runs_guest = true,
    .run = run,
};
