/* `heap` and `check`. */
#include "analysis/heap/suppress.h"
#include "format/ledger.h"
#include "probes/heap/options.h"
#include "probes/trace/pass.h"
#include "recognize/custom.h"
#include "report/report.h"
#include "run/examine.h"

extern const ws_analyzer ws_heap_analyzer;
extern const ws_reporter ws_heap_reporter, ws_check_reporter;

#define FIELD(member) WS_FIELD(ws_heap_options, member)
#define ALLOCATOR_OPTION                                  \
    {"allocator", "ROLE=FUNCTION,...", FIELD(allocators), \
     "watch a custom allocator too: alloc=my_alloc,free=my_free"}
#define JS_STACKS_OPTION(usual)          \
    {"js-stacks", "N", FIELD(js_stacks), \
     "take N JavaScript stacks, then sample; 0 for none (default: " usual ")"}
#define EVENTS_OPTION \
    {"events", "N|all", FIELD(events), "log N events, then keep only totals (default: 250000)"}

static const ws_option heap_table[] = {
    ALLOCATOR_OPTION, JS_STACKS_OPTION("2500"), EVENTS_OPTION, {0}};

static const ws_option check_table[] = {
    {"deep", NULL, FIELD(deep),
     "record, then also find uninitialised values and faults of variables"},
    {"halt", NULL, FIELD(halt), "stop the program at the first finding"},
    {"allow-unchecked", NULL, FIELD(allow_unchecked),
     "exit with 0, not 98, if no heap could be checked"},
    {"leaks", "lost|live|none", FIELD(leaks), "which blocks are leaks at the end (default: lost)"},
    {"suppressions", "FILE", FIELD(suppressions),
     "leave out the findings that this file lists; may be repeated", .reads_file = true},
    {"gen-suppressions", NULL, FIELD(gen_suppressions),
     "print a line for such a file for each finding"},
    {"quarantine", "BYTES", FIELD(quarantine),
     "how much freed memory is kept from reuse (default: 16M)"},
    {"red-zone", "BYTES", FIELD(red_zone), "the least gap after a block (default: 32)"},
    ALLOCATOR_OPTION,
    JS_STACKS_OPTION("50000"),
    EVENTS_OPTION,
    {0},
};

static bool read_event_limit(ws_heap_options *options, ws_error *err)
{
    ws_str text = ws_str_of(options->events);
    uint64_t limit = WS_ALL_EVENTS;
    if (!ws_str_is(text, "all") && (!ws_str_to_u64(text, &limit) || limit >= WS_ALL_EVENTS))
        return ws_fail_usage(err, "--events takes 'all' or a whole number below %u, not '%s'",
                             WS_ALL_EVENTS, options->events);
    options->event_limit = (ws_number){true, limit};
    return true;
}

static bool load(void *fields, ws_arena *arena, ws_error *err)
{
    ws_heap_options *options = fields;
    if (options->deep && (options->quarantine.given || options->red_zone.given ||
                          options->js_stacks.given || options->events))
        return ws_fail_usage(
            err, "--quarantine, --red-zone, --js-stacks and --events do not go with --deep");
    if (options->events && !read_event_limit(options, err))
        return false;
    WS_EACH (text, &options->allocators) {
        if (!ws_add_custom_allocator(NULL, *text, err)) {
            err->kind = WS_ERROR_USAGE;
            return false;
        }
    }
    ws_buf rules = {0};
    bool ok = ws_suppressions_load(&options->suppressions, &rules, err);
    options->rules = ws_str_of(ws_arena_str(arena, ws_str_of(ws_buf_text(&rules))));
    options->suppressed = ws_suppressed_kinds(options->rules);
    ws_buf_free(&rules);
    return ok;
}

static void shape_summary(const void *options, ws_read_options *summary)
{
    const ws_heap_options *own = options;
    summary->gen_suppressions = own->gen_suppressions;
    summary->allow_unchecked = own->allow_unchecked;
}

/* A plain trace: the options of `check` matter only once it has been recorded. */
static bool run_deep_pass(ws_probe *probe, ws_error *err)
{
    static const ws_tracing_options plain;
    const ws_probe_request *given = probe->request;
    ws_probe_request request = *given;
    request.options = &plain;
    probe->request = &request;
    bool ok = ws_trace_pass.run(probe, err);
    probe->request = given;
    return ok;
}

static const ws_tool deep_check = {
    .name = "check",
    .options = check_table,
    .options_size = sizeof(ws_heap_options),
    .load = load,
    .pass = &(const ws_pass){.name = "trace", .run = run_deep_pass},
    .takes_traces = true,
    .examine = ws_examine_deeply,
    .analyzer = &ws_heap_analyzer,
    .reporter = &ws_check_reporter,
    .shape_summary = shape_summary,
};

static const ws_tool *choose_check(const void *options)
{
    return ((const ws_heap_options *)options)->deep ? &deep_check : NULL;
}

const ws_tool ws_tool_check = {
    .name = "check",
    .summary = "find overflows, uses after free, bad frees, null accesses and leaks",
    .examples = "wasmscope check app.wasm input.txt\n"
                "wasmscope check --halt --suppressions known.txt app.wasm\n"
                "wasmscope check --leaks live -- npm test\n"
                "wasmscope check --deep app.wasm input.txt",
    .options = check_table,
    .options_size = sizeof(ws_heap_options),
    .load = load,
    .variant = choose_check,
    .pass = &ws_check_pass,
    .analyzer = &ws_heap_analyzer,
    .reporter = &ws_check_reporter,
    .shape_summary = shape_summary,
};

const ws_tool ws_tool_heap = {
    .name = "heap",
    .summary = "show who allocates, what stays live and why memory grows",
    .examples =
        "wasmscope heap app.wasm input.txt\n"
        "wasmscope heap --allocator 'alloc=pool_get(_,size),free=pool_put(_,ptr)' app.wasm\n"
        "wasmscope heap -- node server.js",
    .options = heap_table,
    .options_size = sizeof(ws_heap_options),
    .load = load,
    .pass = &ws_heap_pass,
    .takes_traces = true,
    .analyzer = &ws_heap_analyzer,
    .reporter = &ws_heap_reporter,
};
