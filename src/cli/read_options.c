#include "cli/read_options.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/progress.h"

const ws_option ws_symbols_options[] = {
    {"symbols", "FILE", "take names and lines from an unstripped twin or an Emscripten symbol map"},
    {0},
};

const ws_option ws_source_options[] = {
    {"source-dir", "DIR", "look for source files here too; may be repeated"},
    {0},
};

const ws_option ws_selection_options[] = {
    {"metric", "NAME", "what to weigh, where a tool records several things"},
    {"from", "TIME", "leave out what happened before this time, such as 1.5s or 200ms"},
    {"to", "TIME", "leave out what happened from this time on"},
    {"thread", "THREAD", "only this thread: ID, PROCESS/ID or a name; may be repeated"},
    {"focus", "FUNCTION", "only the stacks that have this function"},
    {0},
};

const ws_option ws_report_options[] = {
    {"marks", "FROM[,TO]", "heap: show what was allocated between these marks and is still live"},
    {"suppressions", "FILE", "check: leave out the findings that this file lists"},
    {"gen-suppressions", NULL, "check: print a line for such a file for each finding"},
    {0},
};

const ws_option ws_export_options[] = {
    {"all-sources", NULL, "lcov: also list source files that are not on this machine"},
    {"steps", "FROM..TO", "jsonl, csv: only these steps"},
    {"function", "FUNCTION", "jsonl, csv: only the steps in this function"},
    {"shard-size", "N", "zk: steps in a shard (default 1M)"},
    {"instance", "N", "jsonl, csv, zk: this instance's steps (default: the longest)"},
    {0},
};

const ws_option ws_query_options[] = {
    {"function", "FUNCTION", "only this function: a name, a glob or an index"},
    {"last", "N", "calls, steps, writes: only the last N"},
    {"failed", NULL, "calls: only those that threw, trapped or gave a WASI error"},
    {"memory", "ADDRESS+SIZE", "state: show this range of memory; may be repeated"},
    {"shard-size", "N", "verify: steps in a shard (default 1M)"},
    {"instance", "N", "a trace's questions: this instance (default: the longest)"},
    {"thread", "THREAD", "only this thread: ID, PROCESS/ID or a name"},
    {0},
};

ws_analysis *ws_open_operand(const char *path, const ws_args *args, ws_error *err)
{
    if (!path && access(WS_DEFAULT_RECORDING, F_OK) != 0) {
        ws_fail(err, "there is no " WS_DEFAULT_RECORDING " here; name a recording, or make one, as "
                     "in `wasmscope profile app.wasm`");
        return NULL;
    }
    path = path ? path : WS_DEFAULT_RECORDING;
    ws_progress_begin("reading", ws_path_base(path));
    ws_analysis *analysis = ws_analysis_open(path, &args->settings, err);
    if (analysis)
        analysis->progress = ws_progress_report;
    return analysis;
}

int ws_exit_status(const ws_command *command, ws_verdict verdict, ws_out *out, const ws_error *err)
{
    /* A reader that has seen enough, such as `head`, is no failure. */
    if (!ws_out_finish(out) && out->failure != EPIPE) {
        ws_say("cannot write the output: %s", strerror(out->failure));
        return WS_EXIT_BAD_INPUT;
    }
    switch (verdict) {
    case WS_VERDICT_OK:
        return WS_EXIT_OK;
    case WS_VERDICT_FOUND:
        return WS_EXIT_FOUND;
    case WS_VERDICT_USAGE:
        return ws_usage_error(command, "%s", err->message);
    default:
        return ws_command_failed(command, err);
    }
}

void ws_say_warnings(ws_analysis *analysis)
{
    WS_EACH (warning, ws_analysis_warnings(analysis))
        ws_say("warning: %s", *warning);
}
