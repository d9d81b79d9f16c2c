#include "run/hosts/browser/events.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "run/hosts/browser/console.h"

#define SHARED_WORKERS(rest) \
    "{\"type\":\"service_worker\"" rest "},{\"type\":\"shared_worker\"" rest "}"

void ws_watch_attach_children(ws_watch *watch, const ws_target *target)
{
    ws_devtools_send(&watch->agents.pipe, target ? &target->session : &watch->session,
                     "Target.setAutoAttach",
                     "\"autoAttach\":true,\"waitForDebuggerOnStart\":true,\"flatten\":true,"
                     "\"filter\":[%s]",
                     target ? SHARED_WORKERS(",\"exclude\":true") ",{}"
                            : SHARED_WORKERS("") ",{\"type\":\"page\"}");
}

static void set_label(ws_target *target, const char *kind, const char *url)
{
    char *bare = ws_format("%.*s", (int)strcspn(url, "?#"), url);
    bool is_web = ws_str_starts(ws_str_of(url), "http") && *ws_path_base(bare);
    free(target->label);
    target->label = ws_format("%s%s%s", kind, is_web ? " " : "", is_web ? ws_path_base(bare) : "");
    free(bare);
}

static void start_agent(ws_watch *watch, ws_target *target)
{
    ws_devtools *pipe = &watch->agents.pipe;
    const ws_devtools_id *session = &target->session;
    ws_devtools_call(pipe, session, "Runtime.enable");
    ws_devtools_send(pipe, session, "Runtime.addBinding", "\"name\":\"" WS_AGENT_SEND "\"");
    if (!watch->options->tool->pass) {
        ws_devtools_call(pipe, session, "Profiler.enable");
        ws_devtools_send(pipe, session, "Profiler.setSamplingInterval", "\"interval\":%" PRIu64,
                         ws_sampling_period(&watch->options->run) / 1000);
    }
    if (target->has_documents) {
        ws_devtools_call(pipe, session, "Page.enable");
        ws_devtools_send(pipe, session, "Fetch.enable",
                         "\"patterns\":[{\"urlPattern\":\"chrome-extension://invalid/\"},"
                         "{\"urlPattern\":\"chrome-extension://wasmscope/\"}]");
        ws_devtools_send(pipe, session, "Page.addScriptToEvaluateOnNewDocument",
                         "\"runImmediately\":true,\"source\":%s", ws_buf_text(&watch->script));
    } else {
        ws_devtools_send(pipe, session, "Runtime.evaluate", "\"expression\":%s",
                         ws_buf_text(&watch->script));
    }
    if (watch->owns_run)
        ws_devtools_call(pipe, session, "Log.enable");
    ws_watch_attach_children(watch, target);
    ws_devtools_call(pipe, session, "Runtime.runIfWaitingForDebugger");
}

static void on_attached(ws_watch *watch, ws_target *parent, const json_t *params)
{
    const json_t *info = json_object_get(params, "targetInfo");
    const char *type = ws_member_text(info, "type");
    ws_target *target = ws_alloc(1, sizeof *target);
    *target = (ws_target){ws_member_id(params, "sessionId"), ws_member_id(info, "targetId"),
                          ws_member_id(info, "browserContextId"), parent,
                          strcmp(type, "page") == 0 || strcmp(type, "iframe") == 0};
    set_label(target, type, ws_member_text(info, "url"));
    WS_PUSH(&watch->agents.targets, target);
    start_agent(watch, target);
}

static void on_detached(ws_watch *watch, ws_target *parent, const json_t *params)
{
    (void)parent;
    ws_target *target =
        ws_target_find(&watch->agents, ws_str_of(ws_member_text(params, "sessionId")));
    if (target)
        ws_target_remove(&watch->agents, target);
}

static void on_navigated(ws_watch *watch, ws_target *target, const json_t *params)
{
    const json_t *frame = json_object_get(params, "frame");
    if (strcmp(ws_member_text(frame, "id"), target->id.text) != 0)
        return;
    set_label(target, target->parent ? "frame" : "page", ws_member_text(frame, "url"));
    if (!watch->options->tool->pass)
        target->isolate_request =
            ws_devtools_call(&watch->agents.pipe, &target->session, "Runtime.getIsolateId");
}

static void on_context_gone(ws_watch *watch, ws_target *target, const json_t *params)
{
    ws_agents_remove(&watch->agents, target, ws_member_number(params, "executionContextId"));
}

static void on_crashed(ws_watch *watch, ws_target *target, const json_t *params)
{
    (void)params;
    /* A service worker that is stopped, or a shared worker that ends, gives the same event. */
    if (target->has_documents) {
        watch->crashed = true;
        ws_writer_warn(watch->writer, "%s crashed; its figures are as of its last save",
                       target->label);
    }
    WS_EACH (agent, &watch->agents.all) {
        if (target->has_documents && ws_target_is_under((*agent)->target, target))
            (*agent)->doomed_at = 0;
    }
    ws_agents_remove(&watch->agents, target, 0);
}

/* A service worker is starting again. */
static void on_restarted(ws_watch *watch, ws_target *target, const json_t *params)
{
    (void)params;
    if (!target->has_documents)
        start_agent(watch, target);
}

static void on_request(ws_watch *watch, ws_target *target, const json_t *params)
{
    const json_t *headers = json_object_get(json_object_get(params, "request"), "headers");
    ws_devtools_id request = ws_member_id(params, "requestId");
    if (strcmp(ws_member_text(headers, "Accept"), WS_AGENT_WAIT_MARKER) != 0) {
        ws_devtools_send(&watch->agents.pipe, &target->session, "Fetch.continueRequest",
                         "\"requestId\":\"%s\"", request.text);
        return;
    }
    target->paused_request = request;
    ws_target_release(&watch->agents, target);
}

static void on_dialog(ws_watch *watch, ws_target *target, const json_t *params)
{
    const char *type = ws_member_text(params, "type");
    if (strcmp(ws_member_text(params, "message"), WS_AGENT_WAIT_MARKER) == 0) {
        target->prompting = true;
        ws_target_release(&watch->agents, target);
    } else if (watch->owns_run && watch->options->run.headless) {
        /* Nobody could answer it. */
        ws_devtools_send(&watch->agents.pipe, &target->session, "Page.handleJavaScriptDialog",
                         "\"accept\":%s", strcmp(type, "beforeunload") == 0 ? "true" : "false");
    }
}

static void on_profile(ws_watch *watch, ws_target *target, const json_t *params)
{
    if (!ws_str_starts(ws_str_of(ws_member_text(params, "title")), "wasmscope "))
        return;
    WS_EACH (agent, &watch->agents.all) {
        if ((*agent)->target != target || !(*agent)->records)
            continue;
        ws_origin origin = {watch->agents.process, (*agent)->thread};
        ws_page_samples_add(&watch->samples, origin,
                            target->isolate ? target->isolate : origin.thread,
                            json_object_get(params, "profile"));
        ws_log_flush(&watch->samples.log, watch->writer);
        return;
    }
}

static const struct {
    const char *method;
    void (*take)(ws_watch *watch, ws_target *target, const json_t *params);
} handlers[] = {
    {"Target.attachedToTarget", on_attached},
    {"Target.detachedFromTarget", on_detached},
    {"Page.frameNavigated", on_navigated},
    {"Runtime.executionContextDestroyed", on_context_gone},
    {"Runtime.executionContextsCleared", on_context_gone},
    {"Inspector.targetCrashed", on_crashed},
    {"Inspector.targetReloadedAfterCrash", on_restarted},
    {"Fetch.requestPaused", on_request},
    {"Page.javascriptDialogOpening", on_dialog},
    {"Profiler.consoleProfileFinished", on_profile},
};

/* These messages carry the whole recording, so they are not parsed as JSON. */
static bool take_binding_call(ws_watch *watch, ws_target *target, ws_str message)
{
    static const char opening[] = "{\"method\":\"Runtime.bindingCalled\",\"params\":{\"name\":"
                                  "\"" WS_AGENT_SEND "\",\"payload\":\"";
    static const char key[] = "\",\"executionContextId\":";
    if (!ws_str_starts(message, opening))
        return false;
    const char *payload = message.data + strlen(opening), *end = strchr(payload, '"');
    if (end && strncmp(end, key, strlen(key)) == 0)
        ws_requests_take(&watch->requests, target, strtoull(end + strlen(key), NULL, 10),
                         (ws_str){payload, (size_t)(end - payload)});
    return true;
}

/* A page's text may hold half of a surrogate pair, which jansson refuses. Each becomes U+FFFD. */
static json_t *parse(ws_str message)
{
    json_t *json = json_loadb(message.data, message.len, JSON_ALLOW_NUL, NULL);
    if (json)
        return json;
    char *text = ws_strdup(message.data);
    for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (at[1] == 'u' && at[2] == 'd' && strnlen(at, 6) == 6 && at[3] >= '8')
            memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    }
    json = json_loads(text, JSON_ALLOW_NUL, NULL);
    free(text);
    return json;
}

static void take_response(ws_watch *watch, ws_target *target, uint32_t number, ws_str message)
{
    if (number == watch->awaited && !watch->response)
        watch->response = parse(message);
    if (ws_requests_await(&watch->requests, number)) {
        json_t *response = parse(message);
        ws_requests_take_response(&watch->requests, number, response);
        json_decref(response);
    }
    if (!target || number != target->isolate_request)
        return;
    json_t *response = parse(message);
    const char *id = ws_member_text(json_object_get(response, "result"), "id");
    target->isolate = *id ? ws_hash(id, strlen(id), 0) : 0;
    json_decref(response);
}

/* A client would show the agent's prompt to its tests, or dismiss it. */
static bool is_our_prompt(ws_str message)
{
    return ws_str_starts(message, "{\"method\":\"Page.javascriptDialogOpening\"") &&
           strstr(message.data, "\"" WS_AGENT_WAIT_MARKER "\"");
}

bool ws_watch_take(ws_watch *watch, ws_str message)
{
    ws_str session = ws_devtools_session(message);
    ws_target *target = ws_target_find(&watch->agents, session);
    uint32_t number = ws_devtools_number(message);
    if (number >= WS_DEVTOOLS_FIRST_ID)
        take_response(watch, target, number, message);
    if (number)
        return number >= WS_DEVTOOLS_FIRST_ID;
    /* No client has been heard before we have our session. */
    if (!*watch->session.text)
        return true;
    if (!target && !ws_str_is(session, watch->session.text))
        return is_our_prompt(message);
    if (target && take_binding_call(watch, target, message))
        return true;

    json_t *event = parse(message);
    const char *method = ws_member_text(event, "method");
    const json_t *params = json_object_get(event, "params");
    for (size_t i = 0; i < WS_COUNT_OF(handlers); i++) {
        if (strcmp(method, handlers[i].method) == 0 &&
            (target || ws_str_starts(ws_str_of(method), "Target.")))
            handlers[i].take(watch, target, params);
    }
    if (watch->owns_run)
        ws_print_console_event(method, params);
    json_decref(event);
    return true;
}
