/* Prints a page's console and its uncaught errors, with control characters escaped. */
#ifndef WS_RUN_HOSTS_BROWSER_CONSOLE_H
#define WS_RUN_HOSTS_BROWSER_CONSOLE_H

#include "run/hosts/browser/devtools.h"

/* Ignores the events that are about something else. */
void ws_print_console_event(const char *method, const json_t *params);

#endif
