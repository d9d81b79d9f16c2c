/* Looks up places in a page's scripts in their source maps, and records the answers.
 *
 * A map is taken only from the script itself, or from the script's origin. */
#ifndef WS_RUN_HOSTS_BROWSER_SCRIPTS_H
#define WS_RUN_HOSTS_BROWSER_SCRIPTS_H

#include "run/hosts/browser/agents.h"
#include "run/hosts/browser/server.h"

/* A zeroed one is empty. */
typedef struct ws_scripts {
    const ws_server *server; /* whose maps lead to local files, or NULL */
    ws_interner urls;
    WS_VEC(struct ws_script) items; /* for each of those */
} ws_scripts;

/* The line and the column count from 1. */
void ws_scripts_locate(ws_scripts *scripts, ws_agents *agents, const ws_target *target,
                       const char *url, uint32_t line, uint32_t column);
/* Whether the response to that command is for ws_scripts_take. */
bool ws_scripts_await(const ws_scripts *scripts, uint32_t command);
void ws_scripts_take(ws_scripts *scripts, ws_agents *agents, uint32_t command,
                     const json_t *response);
bool ws_scripts_are_loading(const ws_scripts *scripts);
void ws_scripts_free(ws_scripts *scripts);

#endif
