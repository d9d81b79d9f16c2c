/* Where a running tool records: its -o. */
#ifndef WS_CLI_DESTINATION_H
#define WS_CLI_DESTINATION_H

#include "base/settings.h"
#include "recording/writer.h"

/* False if -o is a slip that would cost a module, or mix the recording with the guest's output. */
bool ws_destination_check(const ws_settings *settings, ws_error *err);

/* A run reads its recording back, for the summary and the exit status. So one that is meant for a
 * pipe or for /dev/null is made in a temporary file. NULL on failure. */
ws_writer *ws_destination_open(const ws_settings *settings, ws_error *err);
/* Passes such a file on and deletes it. `path` is the closed writer's. */
bool ws_destination_deliver(const ws_settings *settings, const char *path, ws_error *err);

#endif
