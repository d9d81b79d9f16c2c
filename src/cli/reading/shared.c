#include "cli/reading/shared.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "analysis/merge/merge.h"
#include "base/file.h"
#include "report/progress.h"
#include "tools/tools.h"

const ws_option ws_symbols_table[] = {
    {"symbols", "FILE", WS_READ(symbols),
     "take names and lines from an unstripped twin or an Emscripten symbol map"},
    {0},
};

const ws_option ws_source_table[] = {
    {"source-dir", "DIR", WS_READ(source_dirs), "look for source files here too; may be repeated"},
    {0},
};

const ws_option ws_selection_table[] = {
    {"metric", "NAME", WS_READ(metric), "what to weigh, where a tool records several things"},
    {"from", "TIME", WS_READ(from),
     "leave out what happened before this time, such as 1.5s or 200ms"},
    {"to", "TIME", WS_READ(to), "leave out what happened from this time on"},
    {"thread", "THREAD", WS_READ(threads),
     "only this thread: ID, PROCESS/ID or a name; may be repeated"},
    {"focus", "FUNCTION", WS_READ(focus), "only the stacks that have this function"},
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
    ws_analysis *analysis = ws_open_runs(path, ws_tools, args->fields, err);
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

    default:
        return ws_command_failed(command, err);
    }
}

void ws_say_warnings(ws_analysis *analysis)
{
    WS_EACH (warning, ws_analysis_warnings(analysis))
        ws_say("warning: %s", *warning);
}
