#include "run/suite/test_binary.h"

#include <string.h>

#include "base/file.h"
#include "format/suite.h"
#include "os/process.h"
#include "run/host.h"

extern const ws_host_driver ws_host_embedded;

/* A glob of --module may start after any slash. */
static bool is_chosen(const ws_text_vec *globs, const char *path)
{
    WS_EACH (glob, globs) {
        for (const char *tail = path; tail;
             tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL) {
            if (ws_str_glob(ws_str_of(*glob), ws_str_of(tail)))
                return true;
        }
    }
    return !globs->len;
}

bool ws_run_test_binary(const ws_run_request *request, ws_run_result *result, ws_error *err)
{
    ws_name_this_thread(WS_SUITE_THREAD_NAME);
    ws_tool_options options = *request->options;
    ws_run_request own = *request;
    own.options = &options;
    ws_run run = {&own, options.tool, &options.run, .result = result};
    if (!is_chosen(&options.run.modules, request->operands[0])) {
        static const ws_tool no_tool = {.name = ""};
        run.tool = options.tool = &no_tool;
        run.unwatched = true;
        own.suite_recording = "/dev/null";
    }
    options.run.modules.len = 0;
    *result = (ws_run_result){0};
    bool ok = ws_host_embedded.execute(&run, err);
    ws_error unwritten;
    if (run.writer)
        ok &= ws_writer_close(run.writer, ok ? err : &unwritten);
    if (ok && strcmp(run.reason, "trap") == 0)
        ws_run_say(&run, "%s trapped; the summary at the end has its stack",
                   ws_path_base(request->operands[0]));
    if (!ok)
        result->status = WS_EXIT_FAILED;
    return ok;
}
