#include "run/run.h"

#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "report/progress.h"
#include "report/report.h"
#include "run/destination.h"
#include "run/host.h"

extern const ws_host_driver ws_host_browser, ws_host_sampled, ws_host_node, ws_host_repeated,
    ws_host_embedded;

static const ws_host_driver *const hosts[] = {&ws_host_browser, &ws_host_sampled, &ws_host_node,
                                              &ws_host_repeated, &ws_host_embedded};

static const ws_host_driver *choose_host(const ws_run_request *request, ws_error *err)
{
    const ws_run_options *options = &request->options->run;
    const char *tool = request->options->tool->name;
    bool page = ws_host_browser.accepts(request);
    if (options->duration.given && (!(page || options->pid.given) || !options->duration.value)) {
        ws_fail_usage(err, "--duration takes a time above zero, and goes with --pid or a URL");
        return NULL;
    }
    if (!page && (options->headless || options->browser || options->browser_args.len)) {
        ws_fail_usage(err, "--headless, --browser and --browser-arg go with a URL or an HTML file");
        return NULL;
    }
    for (size_t i = 0; i < WS_COUNT_OF(hosts); i++) {
        if (hosts[i]->accepts(request))
            return hosts[i];
    }
    ws_fail_usage(err, "there is nothing to run");
    ws_advise(err,
              "name a module, as in `wasmscope %s app.wasm`, or a command after --, as in "
              "`wasmscope %s -- node app.js`",
              tool, tool);
    return NULL;
}

/* Prints the summary, and lets its verdict decide the exit status. */
static bool summarize(ws_run *run, const char *path, ws_error *err)
{
    if (access(path, F_OK) != 0)
        return ws_fail_as(err, WS_ERROR_SYSTEM, "%s was deleted or moved during the run", path) ||
               ws_advise(err, "record elsewhere with -o");
    ws_read_options options = {.quiet = run->options->quiet, .output = run->options->output};
    if (run->tool->shape_summary)
        run->tool->shape_summary(run->request->options->own, &options);
    ws_progress_begin("reading", ws_path_base(path));
    ws_analysis *analysis =
        ws_analysis_open(path, (const ws_tool *[]){run->tool, NULL}, &options, err);
    bool ok = analysis && ws_report_summary(analysis, run->request->messages, err);
    if (ok && analysis->findings)
        *run->result = (ws_run_result){WS_EXIT_FOUND, .abandoned = run->result->abandoned};
    else if (ok && analysis->unchecked && !options.allow_unchecked && !run->result->status)
        run->result->status = WS_EXIT_UNCHECKED;
    ws_analysis_close(analysis);
    ws_progress_end();
    ws_out_finish(run->request->messages);
    return ok;
}

static bool finish(ws_run *run, ws_error *err)
{
    /* A closed stderr must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    int status = run->result->status ? run->result->status : run->original_status;
    ws_writer_end(run->writer, status, run->reason, !run->incomplete);
    char *path = ws_strdup(ws_writer_path(run->writer));
    bool ok = ws_writer_close(run->writer, err) &&
              (!run->tool->examine || access(path, F_OK) != 0 ||
               run->tool->examine(run->request->options, path, err)) &&
              summarize(run, path, err);
    ws_error undelivered;
    if (!ws_destination_deliver(run->options->output, path, &undelivered)) {
        if (!ok)
            ws_run_say(run, "%s", ws_explain(err).text);
        *err = undelivered;
        ok = false;
    }
    free(path);
    return ok;
}

bool ws_run_tool(const ws_run_request *request, ws_run_result *result, ws_error *err)
{
    const ws_tool_options *options = request->options;
    ws_run run = {request, options->tool, &options->run, .result = result};
    clock_gettime(CLOCK_REALTIME, &run.started);
    *result = (ws_run_result){0};
    const ws_host_driver *host = choose_host(request, err);
    bool started = host && ws_destination_check(run.options->output, err);
    if (started) {
        run.observer = run.tool->observe ? run.tool->observe(options->own) : NULL;
        started = host->execute(&run, err);
    }
    ws_suite_withdraw(&run.suite);
    if (run.observer)
        run.observer->ended(run.observer);
    if (!started && run.writer)
        ws_writer_discard(run.writer);
    bool ok = started && finish(&run, err);
    if (run.observer && !result->abandoned)
        run.observer->free(run.observer);
    if (!ok)
        *result = (ws_run_result){err->kind == WS_ERROR_USAGE ? WS_EXIT_USAGE : WS_EXIT_FAILED,
                                  .abandoned = result->abandoned};
    return ok;
}
