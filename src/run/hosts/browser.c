/* The host for a URL or an HTML file: a Chromium of our own, with a fresh profile. */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/cache.h"
#include "os/clock.h"
#include "run/host.h"
#include "run/hosts/browser/watch.h"

/* Chromium puts a socket in a folder of $TMPDIR, and a socket's path has at most 107 bytes. */
enum { LONGEST_TMPDIR = 60 };

static const uint64_t BILLION = 1000000000, SHORTEST_ANSWER_S = 10, LONGEST_ANSWER_S = 60;

typedef struct browser {
    ws_run *run;
    const char *address; /* as the user gave it */
    char *program, *folder;
    ws_watch watch;
    ws_devtools_id page; /* the session of the first tab */
} browser;

static bool is_url(const char *text)
{
    return fnmatch("http://*", text, FNM_CASEFOLD) == 0 ||
           fnmatch("https://*", text, FNM_CASEFOLD) == 0;
}

static bool accepts(const ws_run_request *request)
{
    const char *first = request->operands[0];
    static const char *const pages[] = {"*.html", "*.htm", "*.html[?#]*"};
    if (!first || request->options->run.pid.given)
        return false;
    bool found = is_url(first);
    for (size_t i = 0; i < WS_COUNT_OF(pages); i++)
        found |= fnmatch(pages[i], first, FNM_CASEFOLD) == 0;
    return found;
}

static bool find_browser(browser *b, ws_error *err)
{
    static const char *const names[] = {"chromium", "chromium-browser", "google-chrome",
                                        "google-chrome-stable", "chrome"};
    const char *given = b->run->options->browser;
    if (given)
        return (b->program = ws_find_program(given)) ||
               ws_fail_as(err, WS_ERROR_SYSTEM, "--browser %s: there is no such program", given);
    for (size_t i = 0; !b->program && i < WS_COUNT_OF(names); i++)
        b->program = ws_find_program(names[i]);
    return b->program ||
           ws_fail_as(err, WS_ERROR_SYSTEM,
                      "no browser was found: PATH has no Chromium or Chrome") ||
           ws_advise(err, "install one, or name one with --browser PATH");
}

static bool check_request(ws_run *run, ws_error *err)
{
    const char *extra = run->request->operands[1];
    if (extra)
        return ws_fail_usage(err, "a page takes no arguments, but '%s' follows it", extra) ||
               ws_advise(err, "put options before the page");
    return ws_run_check_command(run, err);
}

static bool launch(browser *b, ws_error *err)
{
    static const char *const switches[] = {"--no-first-run",
                                           "--no-default-browser-check",
                                           "--disable-background-networking",
                                           "--disable-sync",
                                           "--disable-component-update",
                                           "--disable-default-apps",
                                           "--password-store=basic",
                                           "about:blank"};
    char *profile = ws_format("--user-data-dir=%s/profile", b->folder);
    char *crashes = ws_format("BREAKPAD_DUMP_LOCATION=%s/crashes", b->folder);
    char *temporary = ws_format("TMPDIR=%s", b->folder), *log = ws_format("%s/log", b->folder);
    ws_text_vec words = {0}, env = {0};
    WS_PUSH(&words, b->program);
    WS_PUSH(&words, profile);
    if (b->run->options->headless)
        WS_PUSH(&words, "--headless");
    WS_EACH (argument, &b->run->options->browser_args)
        WS_PUSH(&words, *argument);
    for (size_t i = 0; i < WS_COUNT_OF(switches); i++)
        WS_PUSH(&words, switches[i]);
    WS_PUSH(&words, NULL);
    WS_PUSH(&env, crashes);
    if (strlen(b->folder) <= LONGEST_TMPDIR)
        WS_PUSH(&env, temporary);

    int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int output = open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool ok = (input >= 0 && output >= 0) || ws_fail_errno(err, "cannot create %s", log);
    ok = ok && ws_watch_start(&b->watch, (char *const *)words.items, &env,
                              (ws_child_setup){{input, output, output}, .apart = true}, err);
    if (input >= 0)
        close(input);
    if (output >= 0)
        close(output);
    WS_FREE(&words);
    WS_FREE(&env);
    free(profile);
    free(crashes);
    free(temporary);
    free(log);
    return ok;
}

/* Adds what a browser that did not start has said. */
static bool explain_exit(const browser *b, ws_error *err)
{
    char *path = ws_format("%s/log", b->folder);
    ws_file log = {0};
    ws_error ignored;
    ws_file_open(&log, path, &ignored);
    ws_str rest = {(const char *)log.bytes.data, log.bytes.len}, line, last = {0};
    bool sandbox = false, display = false;
    for (size_t number = 0; ws_str_next_line(&rest, &line, &number); last = line) {
        sandbox |= ws_str_glob(ws_str_of("*--no-sandbox*"), line);
        display |= ws_str_glob(ws_str_of("*$DISPLAY*"), line);
    }
    if (sandbox)
        ws_advise(err,
                  "its sandbox cannot run %s; for a page that you trust, turn the sandbox off "
                  "with --browser-arg=--no-sandbox",
                  geteuid() ? "here" : "as root");
    else if (display)
        ws_advise(err, "there is no display, so add --headless");
    else if (last.len)
        ws_advise(err, "it said: %.*s", WS_STR_ARGS(last));
    ws_file_close(&log);
    free(path);
    return ws_fail_in(err, "%s", b->program);
}

static bool goes_on(const browser *b)
{
    return ws_watch_is_connected(&b->watch) && !b->watch.process.interrupted;
}

static ws_target *first_page(const ws_watch *watch)
{
    WS_EACH (target, &watch->agents.targets) {
        if ((*target)->has_documents)
            return *target;
    }
    return NULL;
}

/* Returns once the first response has become the tab's document. */
static bool navigate(browser *b, const char *url, ws_error *err)
{
    ws_watch *watch = &b->watch;
    uint64_t start = ws_now();
    while (goes_on(b) && !first_page(watch) && ws_now() - start < LONGEST_ANSWER_S * BILLION)
        ws_watch_step(watch, -1);
    if (!first_page(watch))
        return ws_fail_as(err, WS_ERROR_SYSTEM, "the browser opened no tab") ||
               explain_exit(b, err);
    b->page = first_page(watch)->session;
    /* A tab that has not taken in our commands yet would start the page without the agent. */
    ws_watch_ask(watch, &b->page, "Runtime.getIsolateId");

    ws_buf quoted = {0};
    ws_json_text(&(ws_json){.out = &quoted}, NULL, url);
    ws_watch_await(watch, ws_devtools_send(&watch->agents.pipe, &b->page, "Page.navigate",
                                           "\"url\":%s", ws_buf_text(&quoted)));
    ws_buf_free(&quoted);
    uint64_t seconds = WS_GIVEN_OR(b->run->options->duration, UINT64_MAX) / BILLION;
    seconds = WS_MAX(WS_MIN(seconds, LONGEST_ANSWER_S), SHORTEST_ANSWER_S);
    for (start = ws_now(); goes_on(b) && !watch->response && ws_now() - start < seconds * BILLION;)
        ws_watch_step(watch, -1);

    const char *why = ws_member_text(json_object_get(watch->response, "error"), "message");
    if (!*why)
        why = ws_member_text(json_object_get(watch->response, "result"), "errorText");
    if (watch->response && !*why)
        return true;
    return ws_fail_as(err, WS_ERROR_SYSTEM, "cannot open %s: %s", b->address,
                      *why ? why : "it did not answer") ||
           ws_advise(err, "check the address, and that its server is running");
}

static void supervise(browser *b)
{
    ws_watch *watch = &b->watch;
    const ws_run_options *options = b->run->options;
    if (!options->quiet && !options->duration.given)
        ws_run_say(b->run, "watching %s until %s; press Ctrl-C to stop sooner", b->address,
                   options->headless ? "it calls window.close()" : "you close the browser");
    uint64_t start = ws_now(), duration = WS_GIVEN_OR(options->duration, UINT64_MAX);
    while (goes_on(b) && ws_now() - start < duration && first_page(watch) &&
           !watch->requests.halted && !(options->headless && watch->crashed)) {
        ws_watch_step(watch, -1);
        const ws_target *page = ws_target_find(&watch->agents, ws_str_of(b->page.text));
        if (page && watch->requests.closed == page)
            break;
    }
    ws_watch_finish(watch, NULL);

    b->run->reason = watch->requests.halted ? "halt" : "exit";
    b->run->result->status = watch->crashed ? WS_EXIT_TRAPPED : WS_EXIT_OK;
    if (!watch->requests.modules.recorded.entries.len)
        ws_writer_warn(b->run->writer, "the page ran no WebAssembly module%s",
                       options->modules.len ? " that matches --module" : "");
}

/* Reports show the address without its query and credentials, which may be secrets. */
static bool record(const browser *b, ws_error *err)
{
    const char *address = b->address, *host = is_url(address) ? strchr(address, '/') + 2 : address;
    const char *at = host != address ? memrchr(host, '@', strcspn(host, "/?#")) : NULL;
    const char *rest = at ? at + 1 : host;
    char *shown =
        ws_format("%.*s%.*s", (int)(host - address), address, (int)strcspn(rest, "?#"), rest);
    ws_run *run = b->run;
    bool ok =
        ws_run_record(run, "browser", (char *[]){shown, NULL}, err) &&
        (!run->observer || run->observer->follow(run->observer, ws_writer_path(run->writer), err));
    free(shown);
    return ok;
}

static bool execute(ws_run *run, ws_error *err)
{
    browser b = {run, run->request->operands[0]};
    const ws_server *server = NULL;
    bool ok = check_request(run, err) && find_browser(&b, err) &&
              (is_url(b.address) || (server = ws_server_start(b.address, err))) &&
              (b.folder = ws_make_run_folder(err)) && record(&b, err);
    b.watch = (ws_watch){run->request->options, run->writer, server, .owns_run = true};
    if ((ok = ok && launch(&b, err))) {
        ok = (ws_watch_connect(&b.watch, err) || explain_exit(&b, err)) &&
             navigate(&b, server ? server->url : b.address, err);
        if (ok)
            supervise(&b);
        else if (b.watch.process.interrupted)
            ws_fail_as(err, WS_ERROR_SYSTEM, "interrupted before %s had opened", b.address);
        ws_watch_close(&b.watch);
    }
    if (b.folder)
        ws_remove_tree(b.folder);
    free(b.folder);
    free(b.program);
    return ok;
}

const ws_host_driver ws_host_browser = {accepts, execute};
