#include "run/hosts/browser/follow.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "run/hosts/browser/watch.h"

enum { CLIENT_INPUT = 3, CLIENT_OUTPUT = 4, LONGEST_CLOSING = 1024 };

static void finish_what_closes(ws_watch *watch, ws_str message)
{
    if (message.len > LONGEST_CLOSING)
        return;
    json_t *command = json_loadb(message.data, message.len, 0, NULL);
    const char *method = ws_member_text(command, "method");
    const json_t *params = json_object_get(command, "params");
    if (strcmp(method, "Browser.close") == 0)
        ws_watch_finish(watch, NULL);
    else if (strcmp(method, "Target.closeTarget") == 0)
        ws_watch_finish(watch, ws_member_text(params, "targetId"));
    else if (strcmp(method, "Target.disposeBrowserContext") == 0)
        ws_watch_finish(watch, ws_member_text(params, "browserContextId"));
    json_decref(command);
}

static void relay(ws_watch *watch, ws_devtools *client)
{
    while (ws_watch_is_connected(watch) && !client->closed) {
        if (ws_watch_step(watch, client->input))
            ws_devtools_read(client);
        for (ws_str message; ws_devtools_next(client, &message);) {
            size_t skip = ws_str_starts(message, "?");
            finish_what_closes(watch, (ws_str){message.data + skip, message.len - skip});
            if (skip)
                ws_devtools_forward(client, ws_str_of("{}"));
            else
                ws_devtools_forward(&watch->agents.pipe, message);
        }
    }
    ws_watch_finish(watch, NULL);
}

bool ws_follow_browser(const ws_follow_request *request, ws_run_result *result, ws_error *err)
{
    if (fcntl(CLIENT_INPUT, F_GETFD) < 0 || fcntl(CLIENT_OUTPUT, F_GETFD) < 0)
        return ws_fail_usage(err, "the descriptors 3 and 4 must be a client's pipe");
    ws_devtools client = {CLIENT_INPUT, CLIENT_OUTPUT};
    ws_watch watch = {request->options, ws_writer_join(request->recording, err), .client = &client};
    if (!watch.writer)
        return false;
    bool ok = ws_watch_start(&watch, request->command, &(ws_text_vec){0},
                             (ws_child_setup){{-1, -1, -1}}, err);
    if (ok) {
        ok = (chdir(request->folder) == 0 || ws_fail_errno(err, "%s", request->folder)) &&
             ws_tool_options_load(request->options, err) && ws_watch_connect(&watch, err);
        if (ok)
            relay(&watch, &client);
        else
            ws_writer_warn(watch.writer, "%s was not watched: %s", request->command[0],
                           ws_explain(err).text);
        ws_watch_close(&watch);
        *result = (ws_run_result){watch.process.status, watch.process.signal};
    }
    ws_devtools_close(&client);
    ws_error unsaved;
    if (!ws_writer_close(watch.writer, &unsaved) && ok)
        return (*err = unsaved, false);
    return ok;
}
