/* Where a run records. `output` is its -o, or NULL for the default. */
#ifndef WS_RUN_DESTINATION_H
#define WS_RUN_DESTINATION_H

#include "recording/writer.h"

/* False if recording there would mix with the guest's output. */
bool ws_destination_check(const char *output, ws_error *err);

/* A run reads its recording back, for the summary and the exit status. So one that is meant for a
 * pipe or for /dev/null is made in a temporary file. A directory gets a new file, named after
 * `tool`. It never replaces a file that is no recording. `started` is as for ws_writer_create. NULL
 * on failure. */
ws_writer *ws_destination_open(const char *output, const char *tool, const struct timespec *started,
                               ws_error *err);
/* Passes such a file on and deletes it. `path` is the closed writer's. */
bool ws_destination_deliver(const char *output, const char *path, ws_error *err);

#endif
