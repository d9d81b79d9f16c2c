#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/read_options.h"
#include "report/view/view.h"

#define DEFAULT_PAGE "wasmscope.html"

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* Does not wait: some browsers keep running until their window closes. */
static bool open_in_browser(const char *path)
{
    char *page = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? realpath(path, NULL) : NULL;
    if (!page)
        return false;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char opener[] = "xdg-open";
    pid_t child;
    int failure =
        posix_spawnp(&child, opener, &files, &attributes, (char *[]){opener, page, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free(page);
    return !failure;
}

static bool spares(const char *path, const ws_analysis *analysis, ws_error *err)
{
    struct stat page, recording;
    bool same = analysis && stat(path, &page) == 0 &&
                stat(analysis->recording->path, &recording) == 0 &&
                page.st_dev == recording.st_dev && page.st_ino == recording.st_ino;
    return !same || ws_fail(err, "%s is the recording itself; give -o another name", path);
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

static bool deliver(const ws_page *page, const char *path, const ws_args *args, ws_out *out,
                    ws_error *err)
{
    if (strcmp(path, "-") == 0) {
        ws_buf_put(&out->buf, page->html.data, page->html.len);
        say_contents(page);
        return true;
    }
    if (!ws_file_write(path, ws_buf_bytes(&page->html), 0666, err))
        return false;
    say_contents(page);
    bool wanted =
        !ws_settings_has(&args->settings, "no-open") && !ws_settings_has(&args->settings, "output");
    ws_say("wrote %s (%s); %s", path, ws_amount(page->html.len, WS_UNIT_BYTES).text,
           wanted && open_in_browser(path) ? "opening it" : "open it in a browser");
    return true;
}

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count > 2)
        return ws_usage_error(command, "view shows one recording, or compares two");
    const char *path = ws_settings_get(&args->settings, "output");
    path = path ? path : DEFAULT_PAGE;
    bool two = args->operand_count == 2;
    ws_error err;
    ws_analysis *before = two ? ws_open_operand(args->operands[0], args, &err) : NULL;
    ws_analysis *analysis =
        two && !before ? NULL : ws_open_operand(args->operands[two], args, &err);
    ws_out out = ws_out_to(STDOUT_FILENO);
    ws_page page = {0};
    ws_verdict verdict = WS_VERDICT_ERROR;
    if (analysis && spares(path, before, &err) && spares(path, analysis, &err))
        verdict = ws_view_write(analysis, before, &page, &err);
    if (verdict == WS_VERDICT_OK) {
        ws_say_warnings(analysis);
        verdict = deliver(&page, path, args, &out, &err) ? verdict : WS_VERDICT_ERROR;
    }
    ws_page_free(&page);
    ws_analysis_close(analysis);
    ws_analysis_close(before);
    return ws_exit_status(command, verdict, &out, &err);
}

static const ws_option options[] = {
    {"output", "FILE", "write the page here and do not open it (default " DEFAULT_PAGE ")", 'o'},
    {"no-open", NULL, "do not open the page in a browser"},
    {"no-source", NULL, "leave the text of source files out of the page"},
    {"from", "TIME", "open on the range from this time; `calls` charts only that range"},
    {"to", "TIME", "and up to this time"},
    {"steps", "FROM..TO", "trace: the steps to show (default: the last 10,000)"},
    {"instance", "N", "trace: this instance (default: the longest)"},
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
    .options = {options, ws_symbols_options, ws_source_options},
    .run = run,
};
