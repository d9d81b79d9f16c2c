/* Watches one browser: starts the agent in each page and worker before any script of theirs, orders
 * saves, and records what comes back. Another client may share the browser's pipe through it. */
#ifndef WS_RUN_HOSTS_BROWSER_WATCH_H
#define WS_RUN_HOSTS_BROWSER_WATCH_H

#include "os/process.h"
#include "run/hosts/browser/requests.h"
#include "run/hosts/browser/samples.h"

/* Set the first members, and zero the rest. */
typedef struct ws_watch {
    const ws_tool_options *options;
    ws_writer *writer;
    const ws_server *server; /* or NULL */
    ws_devtools *client;     /* gets the messages that are not ours; or NULL */
    bool owns_run;           /* we started the browser for one page, whose console we show */

    ws_process process;
    bool exited;  /* the browser has */
    bool crashed; /* a tab has */
    ws_agents agents;
    ws_requests requests;
    ws_devtools_id session; /* ours with the browser itself */

    json_t *response;

    /* Private. */
    ws_buf script; /* the source of the agent, as a JSON string */
    ws_page_samples samples;
    uint64_t saved_at;
    uint32_t awaited;
} ws_watch;

/* Starts the browser with a pipe, and with the switches that the agent needs. `command` ends with
 * NULL. The descriptors 3 and 4 of `setup` are filled in here. Follow a success with
 * ws_watch_close. */
bool ws_watch_start(ws_watch *watch, char *const *command, const ws_text_vec *env,
                    ws_child_setup setup, ws_error *err);
/* Fails if the browser exits, does not answer, or is too old. */
bool ws_watch_connect(ws_watch *watch, ws_error *err);

/* Waits briefly for the browser, or for `other` unless that is -1, and handles what the browser has
 * sent. Returns whether `other` can be read. */
bool ws_watch_step(ws_watch *watch, int other);
bool ws_watch_is_connected(const ws_watch *watch);
/* Clears `response`, which a later step sets to the response to that command. */
void ws_watch_await(ws_watch *watch, uint32_t command);
/* Sends a command, and waits. The result lasts until the next one, and is NULL if none comes. */
const json_t *ws_watch_ask(ws_watch *watch, const ws_devtools_id *session, const char *method);

/* Has pages and workers make their final save, and waits for it. `id` is that of a target or a
 * browser context, or NULL for all. */
void ws_watch_finish(ws_watch *watch, const char *id);
/* Closes the browser, and waits until it has exited. */
void ws_watch_close(ws_watch *watch);

#endif
