#include "run/hosts/browser/watch.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/embedded.h"
#include "os/clock.h"
#include "run/hosts/browser/events.h"
#include "symbols/debug_file.h"

/* The first with Uint8Array.fromBase64. */
enum { OLDEST_CHROMIUM = 140 };
enum { STEP_MS = 20, MS = 1000000 };

static const uint64_t SAVE_EVERY_NS = 500ULL * MS, BUSY_AFTER_NS = 1500ULL * MS,
                      EXIT_NS = 5000ULL * MS, PATIENCE_NS = 60000ULL * MS;

/* Instrumenting can take a module past the 8 MB that a page may compile synchronously. The last
 * --enable-features is the only one that counts, so it repeats the caller's. */
static char *features_switch(char *const *command)
{
    static const char name[] = "--enable-features=";
    const char *theirs = "";
    for (; *command; command++) {
        if (ws_str_starts(ws_str_of(*command), name))
            theirs = *command + strlen(name);
    }
    return ws_format("%s%s%sWebAssemblyUnlimitedSyncCompilation", name, theirs, *theirs ? "," : "");
}

bool ws_watch_start(ws_watch *watch, char *const *command, const ws_text_vec *env,
                    ws_child_setup setup, ws_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ws_fail_errno(err, "cannot make a pipe for the browser");
    setup.files[3] = setup.files[4] = ends[1];
    char *features = features_switch(command);
    ws_text_vec words = {0};
    for (; *command; command++)
        WS_PUSH(&words, *command);
    WS_PUSH(&words, "--remote-debugging-pipe");
    /* A page in that cache has made its final save, and could yet run again. */
    WS_PUSH(&words, "--disable-back-forward-cache");
    WS_PUSH(&words, features);
    WS_PUSH(&words, NULL);
    bool ok = ws_process_start(&watch->process, (char *const *)words.items, env, &setup, err);
    WS_FREE(&words);
    free(features);
    close(ends[1]);
    if (!ok) {
        close(ends[0]);
        return false;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    ws_debug_files_confine(watch->server ? watch->server->folder : NULL);
    watch->agents = (ws_agents){{ends[0], ends[0]}, watch->writer, (uint32_t)getpid()};
    watch->requests = (ws_requests){
        &watch->agents, {watch->options, watch->writer, watch->server}, .scripts = {watch->server}};
    return true;
}

bool ws_watch_is_connected(const ws_watch *watch)
{
    return !watch->agents.pipe.closed;
}

static void order_saves(ws_watch *watch)
{
    if (ws_now() - watch->saved_at < SAVE_EVERY_NS)
        return;
    watch->saved_at = ws_now();
    watch->agents.serial++;
    WS_EACH (agent, &watch->agents.all) {
        if ((*agent)->obeyed == (*agent)->asked)
            ws_agent_order(&watch->agents, *agent, "save", "");
    }
}

bool ws_watch_step(ws_watch *watch, int other)
{
    ws_devtools *pipe = &watch->agents.pipe;
    struct pollfd files[] = {{pipe->closed ? -1 : pipe->input, POLLIN}, {other, POLLIN}};
    poll(files, WS_COUNT_OF(files), STEP_MS);
    if (files[0].revents)
        ws_devtools_read(pipe);
    for (ws_str message; ws_devtools_next(pipe, &message);) {
        if (!ws_watch_take(watch, message) && watch->client)
            ws_devtools_forward(watch->client, message);
    }
    order_saves(watch);
    ws_agents_settle(&watch->agents);
    watch->exited = watch->exited || !ws_process_wait(&watch->process, 0);
    /* The browser's children may keep its end open. */
    pipe->closed |= watch->exited && !files[0].revents;
    return files[1].revents != 0;
}

void ws_watch_await(ws_watch *watch, uint32_t command)
{
    json_decref(watch->response);
    watch->response = NULL;
    watch->awaited = command;
}

const json_t *ws_watch_ask(ws_watch *watch, const ws_devtools_id *session, const char *method)
{
    ws_watch_await(watch, ws_devtools_call(&watch->agents.pipe, session, method));
    for (uint64_t start = ws_now(); !watch->response && ws_watch_is_connected(watch) &&
                                    !watch->process.interrupted && ws_now() - start < PATIENCE_NS;)
        ws_watch_step(watch, -1);
    return json_object_get(watch->response, "result");
}

/* js/browser/main.cjs describes the configuration. */
static void prepare_agent(ws_watch *watch, bool has_extensions)
{
    ws_bytes bundle = ws_embedded("browser/agent.js");
    ws_buf source = {0};
    ws_buf_printf(&source, "(() => {%.*s\nagent.start(", (int)bundle.len, bundle.data);
    ws_json json = {.out = &source};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "tool", watch->options->tool->name);
    bool takes_stacks = false;
    WS_EACH (argument, watch->options->arguments)
        takes_stacks |= strcmp(argument->name, "js-stacks") == 0;
    ws_json_bool(&json, "takesStacks", takes_stacks);
    ws_json_array(&json, "globs");
    WS_EACH (glob, &watch->options->run.modules)
        ws_json_text(&json, NULL, *glob);
    ws_json_array_end(&json);
    ws_json_double(&json, "epoch", ws_clock_epoch_ms());
    ws_json_u64(&json, "largestModule", WS_LARGEST_PAGE_MODULE);
    ws_json_bool(&json, "hasExtensions", has_extensions);
    ws_json_bool(&json, "ownsRun", watch->owns_run);
    ws_json_object_end(&json);
    ws_buf_put_text(&source, ");})()\n//# sourceURL=" WS_AGENT_URL);
    ws_json_text(&(ws_json){.out = &watch->script}, NULL, ws_buf_text(&source));
    ws_buf_free(&source);
}

bool ws_watch_connect(ws_watch *watch, ws_error *err)
{
    const char *product =
        ws_member_text(ws_watch_ask(watch, NULL, "Browser.getVersion"), "product");
    const char *version = strchr(product, '/');
    if (!version)
        return ws_fail_as(err, WS_ERROR_SYSTEM, "the browser %s",
                          ws_watch_is_connected(watch) ? "did not answer" : "exited as it started");
    if (strtol(version + 1, NULL, 10) < OLDEST_CHROMIUM)
        return ws_fail_as(err, WS_ERROR_UNSUPPORTED,
                          "the browser is %s, and %d is the oldest that works", product,
                          OLDEST_CHROMIUM);
    /* Only the headless shell has that name. */
    prepare_agent(watch, !ws_str_starts(ws_str_of(product), "HeadlessChrome"));
    /* In a session of our own, we do not disturb a client's use of the pipe. */
    watch->session =
        ws_member_id(ws_watch_ask(watch, NULL, "Target.attachToBrowserTarget"), "sessionId");
    /* A sampler of whole processes may be writing to the recording too, as process and thread 0. */
    ws_page_samples_begin(&watch->samples, (ws_origin){watch->agents.process}, watch->process.id);
    ws_watch_attach_children(watch, NULL);
    return true;
}

static bool is_within(const ws_target *target, const char *id)
{
    while (id && target && strcmp(target->id.text, id) != 0 &&
           strcmp(target->browser_context.text, id) != 0)
        target = target->parent;
    return target != NULL;
}

static void await_orders(ws_watch *watch, uint64_t patience)
{
    uint32_t serial = watch->agents.serial;
    for (uint64_t start = ws_now(); ws_watch_is_connected(watch) && ws_now() - start < patience &&
                                    !ws_agents_obeyed(&watch->agents, serial, 0);)
        ws_watch_step(watch, -1);
}

/* A document that never yields can save only once its dialog or its script has been stopped. If the
 * script has ended meanwhile, the next one is stopped in its place, so the order is given twice. */
static void end_busy_document(ws_agents *agents, ws_agent *agent)
{
    const ws_devtools_id *session = &agent->target->session;
    ws_devtools_send(&agents->pipe, session, "Page.handleJavaScriptDialog", "\"accept\":false");
    ws_devtools_call(&agents->pipe, session, "Runtime.terminateExecution");
    for (int i = 0; i < 2; i++)
        ws_agent_order(agents, agent, "end", ",\"stopped\":true");
}

void ws_watch_finish(ws_watch *watch, const char *id)
{
    ws_agents *agents = &watch->agents;
    uint32_t first = ++agents->serial;
    WS_EACH (agent, &agents->all) {
        if (is_within((*agent)->target, id))
            ws_agent_order(agents, *agent, "save", "");
    }
    await_orders(watch, BUSY_AFTER_NS);

    agents->serial++;
    WS_EACH (each, &agents->all) {
        ws_agent *agent = *each;
        if (!is_within(agent->target, id) || !agent->records || agent->ended)
            continue;
        if (agent->target->has_documents && agent->obeyed < first)
            end_busy_document(agents, agent);
        else
            ws_agent_order(agents, agent, "end", "");
        agent->ended = true;
    }
    await_orders(watch, PATIENCE_NS);
    for (uint64_t start = ws_now(); ws_watch_is_connected(watch) && ws_now() - start < EXIT_NS &&
                                    ws_requests_are_loading(&watch->requests);)
        ws_watch_step(watch, -1);
}

void ws_watch_close(ws_watch *watch)
{
    ws_devtools_call(&watch->agents.pipe, NULL, "Browser.close");
    for (uint64_t start = ws_now(); !watch->exited && ws_now() - start < EXIT_NS;)
        ws_watch_step(watch, -1);
    if (!watch->exited)
        ws_process_kill(&watch->process);
    ws_agents_free(&watch->agents);
    ws_process_close(&watch->process);
    ws_requests_free(&watch->requests);
    ws_page_samples_free(&watch->samples);
    ws_buf_free(&watch->script);
    json_decref(watch->response);
}
