/* Feeds `calls --live`: from the embedded engine's stream, or by following the recording that a
 * command's processes append to. */
#ifndef WS_TOOLS_CALLS_LIVE_H
#define WS_TOOLS_CALLS_LIVE_H

#include "run/observer.h"

/* It prints the calls on stderr. */
ws_run_observer *ws_calls_live_observer(void);

#endif
