/* `heap` and `check`. */
#include "analysis/heap/suppress.h"
#include "cli/instrument.h"
#include "cli/run.h"
#include "plans/heap.h"
#include "probes/heap/allocators.h"

extern const ws_pass ws_heap_pass, ws_check_pass;

#define ALLOCATOR_OPTION \
    {"allocator", "ROLE=FUNCTION,...", "watch a custom allocator too: alloc=my_alloc,free=my_free"}

static const ws_option heap_options[] = {ALLOCATOR_OPTION, {0}};

static const ws_option check_options[] = {
    {"halt", NULL, "stop the program at the first finding"},
    {"leaks", "lost|live|none", "which blocks are leaks at the end (default: lost)"},
    {"suppressions", "FILE", "leave out the findings that this file lists; may be repeated"},
    {"gen-suppressions", NULL, "print a line for such a file for each finding"},
    {"quarantine", "BYTES", "how much freed memory is kept from reuse (default: 16M)"},
    {"red-zone", "BYTES", "the least gap after a block (default: 32)"},
    ALLOCATOR_OPTION,
    {0},
};

static bool check_usage(const ws_settings *settings, ws_error *err)
{
    ws_leak_mode leaks;
    uint64_t bytes;
    if (!ws_leak_mode_parse(ws_settings_get(settings, "leaks"), &leaks))
        return ws_fail(err, "--leaks takes lost, live or none");
    size_t at = 0;
    for (const char *text; (text = ws_settings_next(settings, "allocator", &at));)
        if (!ws_add_custom_allocator(NULL, NULL, text, false, err))
            return false;
    return ws_settings_number(settings, "quarantine", &bytes, err) &&
           ws_settings_number(settings, "red-zone", &bytes, err);
}

static bool prepare_check(ws_preparation *preparation, ws_error *err)
{
    ws_buf rules = {0};
    bool ok = ws_suppressions_load(preparation->settings, &rules, err);
    if (ok && rules.len) {
        ws_str text = {(const char *)rules.data, rules.len};
        ws_settings_add(preparation->settings, "suppression-rules",
                        ws_arena_str(preparation->arena, text));
        ws_settings_add(preparation->settings, "suppressed-kinds",
                        ws_arena_format(preparation->arena, "%u", ws_suppressed_kinds(text)));
    }
    ws_buf_free(&rules);
    return ok;
}

static bool check_suppressions(const ws_settings *settings, ws_error *err)
{
    ws_buf rules = {0};
    bool ok = ws_suppressions_load(settings, &rules, err);
    ws_buf_free(&rules);
    return ok;
}

static int run_heap(const ws_command *command, const ws_args *args)
{
    return ws_run_tool(command, args, &ws_heap_pass, NULL);
}

static int run_check(const ws_command *command, const ws_args *args)
{
    return ws_run_tool(command, args, &ws_check_pass, NULL);
}

const ws_command ws_cmd_check = {
    .name = "check",
    .summary = "find overflows, uses after free, bad frees, null accesses and leaks",
    .usage = WS_RUN_USAGE,
    .examples = "wasmscope check app.wasm input.txt\n"
                "wasmscope check --halt --suppressions known.txt app.wasm\n"
                "wasmscope check --leaks live -- npm test",
    .options = {check_options, ws_run_options, ws_probe_options},
    .runs_guest = true,
    .run = run_check,
    .check_usage = check_usage,
    .check_files = check_suppressions,
    .prepare = prepare_check,
};

const ws_command ws_cmd_heap = {
    .name = "heap",
    .summary = "show who allocates, what stays live and why memory grows",
    .usage = WS_RUN_USAGE,
    .examples =
        "wasmscope heap app.wasm input.txt\n"
        "wasmscope heap --allocator 'alloc=pool_get(_,size),free=pool_put(_,ptr)' app.wasm\n"
        "wasmscope heap -- node server.js",
    .options = {heap_options, ws_run_options, ws_probe_options},
    .runs_guest = true,
    .run = run_heap,
    .check_usage = check_usage,
};
