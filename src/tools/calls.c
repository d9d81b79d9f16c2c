#include "format/calls.h"
#include "probes/calls/choose.h"
#include "report/report.h"
#include "tools/calls_live.h"

extern const ws_analyzer ws_calls_analyzer;
extern const ws_reporter ws_calls_reporter;

#define FIELD(member) WS_FIELD(ws_calls_options, member)

static const ws_option table[] = {
    {"only", "FUNCTIONS", FIELD(only),
     "trace these in place of the imports: names, globs or indices, with commas between"},
    {"all", NULL, FIELD(all), "trace every function"},
    {"imports", NULL, FIELD(imports), "with --only, trace the imports too"},
    {"skip", "FUNCTIONS", FIELD(skip), "leave these out"},
    {"depth", "N", FIELD(depth), "record no more than N levels of nested calls", .least = 1},
    {"arg", "FUNCTION:KINDS", FIELD(signatures),
     "trace a function and say what its values are, as in open_db:str,u32=ptr; kinds are str, buf "
     "(with its length next), ptr, hex, bool, u32, u64, i32, i64, f32, f64 and _"},
    {"max-bytes", "N", FIELD(max_bytes), "keep so much of each string or buffer (default 128)",
     .most = WS_CALLS_MAX_TEXT},
    {"js-stacks", "N", FIELD(js_stacks),
     "record the JavaScript that made each of the first N calls of a module"},
    {"no-time", NULL, FIELD(no_time), "do not read the clock, which is most of the cost"},
    {"live", NULL, FIELD(live), "print the calls on stderr as they happen"},
    {0},
};

static bool load(void *options, ws_arena *arena, ws_error *err)
{
    (void)arena;
    return ws_calls_check_options(options, err);
}

static ws_run_observer *observe(const void *options)
{
    return ((const ws_calls_options *)options)->live ? ws_calls_live_observer() : NULL;
}

static void shape_summary(const void *options, ws_read_options *summary)
{
    summary->calls_shown = ((const ws_calls_options *)options)->live;
}

static void forget_time(void *options)
{
    ((ws_calls_options *)options)->no_time = true;
}

static bool times_code(const void *options)
{
    const ws_calls_options *given = options;
    return !given->no_time && (given->all || given->only.len || given->signatures.len);
}

const ws_tool ws_tool_calls = {
    .name = "calls",
    .summary = "log calls with their arguments and results; by default those of the imports",
    .examples = "wasmscope calls --live --dir . app.wasm\n"
                "wasmscope calls --only 'malloc,free,parse_*' app.wasm\n"
                "wasmscope calls --arg 'open_db:str,u32' app.wasm\n"
                "wasmscope calls --all --depth 3 -- node app.js",
    .options = table,
    .options_size = sizeof(ws_calls_options),
    .load = load,
    .pass = &ws_calls_pass,
    .observe = observe,
    .takes_traces = true,
    .forget_time = forget_time,
    .times_code = times_code,
    .analyzer = &ws_calls_analyzer,
    .reporter = &ws_calls_reporter,
    .shape_summary = shape_summary,
};
