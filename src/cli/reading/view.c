#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/reading/shared.h"
#include "os/process.h"
#include "report/view/view.h"

#define DEFAULT_PAGE "wasmscope.html"

static const ws_file_kind page_kind = {"a page that `view` wrote",
                                       "^<!doctype html>.{0,1000}<title>wasmscope</title>"};

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* Does not wait: some browsers keep running until their window closes. */
static bool open_in_browser(const char *path)
{
    char *page = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? realpath(path, NULL) : NULL;
    bool started = page && ws_command_detach((char *[]){"xdg-open", page, NULL});
    free(page);
    return started;
}

/* A page is made to be passed on, so its author must know whose source is in it. */
static void say_contents(const ws_page *page)
{
    if (page->sources.len)
        ws_say("the page holds the text of %s (--no-source leaves it out):",
               ws_quantity(page->sources.len, "source files").text);
    WS_EACH (source, &page->sources)
        ws_say("  %s", *source);
    if (page->missing_sources)
        ws_say("not found under the working directory or a --source-dir: %s",
               ws_quantity(page->missing_sources, "source files").text);
    WS_EACH (note, &page->notes)
        ws_say("note: %s", *note);
}

static bool deliver(const ws_page *page, const char *path, const ws_read_options *options,
                    ws_out *out, ws_error *err)
{
    if (strcmp(path, "-") == 0) {
        ws_buf_put(&out->buf, page->html.data, page->html.len);
        say_contents(page);
        return true;
    }
    if (!ws_output_check(path, &page_kind, 1, err) ||
        !ws_file_write(path, ws_buf_bytes(&page->html), WS_FILE_PRIVATE, err))
        return false;
    say_contents(page);
    bool wanted = !options->no_open && !options->output;
    ws_say("wrote %s (%s); %s", path, ws_amount(page->html.len, WS_UNIT_BYTES).text,
           wanted && open_in_browser(path) ? "opening it" : "open it in a browser");
    return true;
}

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count > 2)
        return ws_usage_error(command, "view shows one recording, or compares two");
    const ws_read_options *options = args->fields;
    const char *path = options->output ? options->output : DEFAULT_PAGE;
    bool two = args->operand_count == 2;
    ws_error err;

    ws_analysis *before = two ? ws_open_operand(args->operands[0], args, &err) : NULL;
    ws_analysis *analysis =
        two && !before ? NULL : ws_open_operand(args->operands[two], args, &err);
    ws_out out = ws_out_to(STDOUT_FILENO);
    ws_page page = {0};
    ws_verdict verdict = WS_VERDICT_ERROR;
    if (analysis)
        verdict = ws_view_write(analysis, before, &page, &err);
    if (verdict == WS_VERDICT_OK) {
        ws_say_warnings(analysis);
        verdict = deliver(&page, path, options, &out, &err) ? verdict : WS_VERDICT_ERROR;
    }
    ws_page_free(&page);
    ws_analysis_close(analysis);
    ws_analysis_close(before);
    return ws_exit_status(command, verdict, &out, &err);
}

static const ws_option table[] = {
    {"output", "FILE", WS_READ(output),
     "write the page here and do not open it (default " DEFAULT_PAGE ")", 'o'},
    {"no-open", NULL, WS_READ(no_open), "do not open the page in a browser"},
    {"no-source", NULL, WS_READ(no_source), "leave the text of source files out of the page"},
    {"from", "TIME", WS_READ(from),
     "open on the range from this time; `calls` charts only that range"},
    {"to", "TIME", WS_READ(to), "and up to this time"},
    {"steps", "FROM..TO", WS_READ(steps), "trace: the steps to show (default: the last 10,000)"},
    {"instance", "N", WS_READ(instance), "trace: this instance (default: the longest)"},
    {0},
};

const ws_command ws_cmd_view = {
    .name = "view",
    .summary = "write a recording as one HTML page, and open it",
    .usage = "[OPTIONS] [RECORDING]\n"
             "[OPTIONS] OLD NEW",
    .examples = "wasmscope view\n"
                "wasmscope view run.wscope --source-dir ~/src/app -o run.html\n"
                "wasmscope view wasmscope.wscope.old wasmscope.wscope",
    .fields_size = sizeof(ws_read_options),
    .options = {table, ws_symbols_table, ws_source_table},
    .run = run,
};
