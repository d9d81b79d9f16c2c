/* Handles the browser's messages for a watch. */
#ifndef WS_RUN_HOSTS_BROWSER_EVENTS_H
#define WS_RUN_HOSTS_BROWSER_EVENTS_H

#include "run/hosts/browser/watch.h"

/* False if the message is for another client. */
bool ws_watch_take(ws_watch *watch, ws_str message);
/* Has the browser hold each new child of a target, or of its own for NULL, until we let it run. */
void ws_watch_attach_children(ws_watch *watch, const ws_target *target);

#endif
