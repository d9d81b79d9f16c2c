/* Downloads the debug file or source map that a page's module names, and puts it in the recording.
 * The page does not wait for this. A file is taken only from the module's origin. */
#ifndef WS_RUN_HOSTS_BROWSER_SERVED_DEBUG_H
#define WS_RUN_HOSTS_BROWSER_SERVED_DEBUG_H

#include "run/hosts/browser/agents.h"
#include "wasm/module.h"

/* A zeroed one is empty. */
typedef WS_VEC(struct ws_debug_search) ws_served_debug;

/* Whether a module from that URL names such a file. */
bool ws_may_have_served_debug(const ws_module *module, const char *url);
/* The outcome is an attachment or a warning. */
void ws_served_debug_seek(ws_served_debug *searches, ws_agents *agents, const ws_target *target,
                          const ws_module *module, const char *url);
/* Whether the response to that command is for ws_served_debug_take. */
bool ws_served_debug_awaits(const ws_served_debug *searches, uint32_t command);
void ws_served_debug_take(ws_served_debug *searches, ws_agents *agents, uint32_t command,
                          const json_t *response);
/* Warns of the files that have not arrived. */
void ws_served_debug_close(ws_served_debug *searches, ws_writer *writer);

#endif
