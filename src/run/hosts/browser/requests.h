/* Carries out what an agent sends. Its page may have tampered with it, so nothing in a message is
 * taken as a path, and a thread can write only its own part of the recording. */
#ifndef WS_RUN_HOSTS_BROWSER_REQUESTS_H
#define WS_RUN_HOSTS_BROWSER_REQUESTS_H

#include "run/hosts/browser/agents.h"
#include "run/hosts/browser/modules.h"
#include "run/hosts/browser/scripts.h"

typedef struct ws_requests {
    ws_agents *agents;
    ws_page_modules modules;
    const ws_target *closed; /* the latest page that called window.close(); only to compare */
    bool halted;             /* a tool wants the run to end */

    ws_scripts scripts;
    uint32_t marks;
    ws_buf head, body, expanded; /* scratch */
} ws_requests;

void ws_requests_take(ws_requests *requests, ws_target *target, uint64_t context, ws_str text);
/* Some requests have the browser load a file. These two are for the responses. */
bool ws_requests_await(const ws_requests *requests, uint32_t command);
void ws_requests_take_response(ws_requests *requests, uint32_t command, const json_t *response);
bool ws_requests_are_loading(const ws_requests *requests);
void ws_requests_free(ws_requests *requests);

#endif
