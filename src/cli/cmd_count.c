#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "cli/instrument.h"
#include "cli/run.h"
#include "plans/weights.h"

extern const ws_pass ws_count_pass;

static const ws_option options[] = {
    {"stacks", NULL, "keep the counts of each calling context apart, for trees and flame graphs"},
    {"weights", "fuel|FILE", "weigh instructions as Wasmtime's fuel does, or by a file of costs"},
    {0},
};

/* Sets `*table` to what the pass takes in place of --weights, or to NULL. */
static bool load_weights(const ws_settings *settings, ws_arena *arena, const char **table,
                         ws_error *err)
{
    const char *given = *table = ws_settings_get(settings, "weights");
    if (!given)
        return true;
    if (strcasecmp(given, "fuel") == 0) {
        *table = "fuel";
        return true;
    }
    ws_file file;
    if (!ws_file_open(&file, given, err))
        return ws_fail(err, "%s; --weights takes 'fuel' or a file of costs", err->message);
    ws_str text = {(const char *)file.bytes.data, file.bytes.len};
    ws_weights weights;
    bool ok = (ws_check_encoding(text, err) && ws_weights_parse(&weights, text, err)) ||
              ws_fail_in(err, "%s", given);
    if (ok && strcmp(weights.unit, "instructions") == 0)
        ok = ws_fail(err, "%s has no costs; write one on each line, as in: i32.add 2", given);
    *table = ws_arena_str(arena, text);
    ws_file_close(&file);
    return ok;
}

static bool prepare(ws_preparation *preparation, ws_error *err)
{
    const char *table = NULL;
    if (!load_weights(preparation->settings, preparation->arena, &table, err))
        return false;
    if (table)
        ws_settings_add(preparation->settings, "weights", table);
    return true;
}

static bool check_files(const ws_settings *settings, ws_error *err)
{
    ws_arena arena = {0};
    const char *table = NULL;
    bool ok = load_weights(settings, &arena, &table, err);
    ws_arena_free(&arena);
    return ok;
}

static int run(const ws_command *command, const ws_args *args)
{
    return ws_run_tool(command, args, &ws_count_pass, NULL);
}

const ws_command ws_cmd_count = {
    .name = "count",
    .summary = "count exactly how many instructions each function and line ran",
    .usage = WS_RUN_USAGE,
    .examples = "wasmscope count app.wasm input.txt\n"
                "wasmscope count --stacks --dir . app.wasm\n"
                "wasmscope count --weights fuel --deterministic app.wasm\n"
                "wasmscope count -- npm test",
    .options = {options, ws_run_options, ws_probe_options},
    .runs_guest = true,
    .run = run,
    .check_files = check_files,
    .prepare = prepare,
};
