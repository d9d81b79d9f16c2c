/* Watches a browser that a test runner starts. The Node preload (js/node/browsers.cjs) starts us in
 * the browser's place, and we start the browser. The runner's pipe is our descriptors 3 and 4.
 *
 * We pass its messages on. One that closes a page waits until that page has made its final save. A
 * message behind a "?" reaches the browser by another route: we act on it, and answer with "{}". */
#ifndef WS_RUN_HOSTS_BROWSER_FOLLOW_H
#define WS_RUN_HOSTS_BROWSER_FOLLOW_H

#include "run/options.h"
#include "run/run.h"

typedef struct ws_follow_request {
    const ws_tool_options *options; /* not loaded yet */
    const char *recording;
    const char *folder; /* where the paths in the options start */
    char *const *command;
} ws_follow_request;

/* `result` is how the browser ended. */
bool ws_follow_browser(const ws_follow_request *request, ws_run_result *result, ws_error *err);

#endif
