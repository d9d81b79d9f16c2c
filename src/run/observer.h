/* Follows a run while it goes on, as `calls --live` does. A tool makes one in ws_tool.observe. */
#ifndef WS_RUN_OBSERVER_H
#define WS_RUN_OBSERVER_H

#include "engine/spool.h"

/* Each function is given the observer itself. */
typedef struct ws_run_observer {
    /* In the embedded engine: first the chunks that describe the module in the recording, and then
     * each piece of a stream. */
    void (*described)(void *observer, ws_bytes chunks);
    ws_stream_listener *stream;
    /* Under other hosts: the recording that other processes are about to append to. */
    bool (*follow)(void *observer, const char *path, ws_error *err);
    /* After the guest has ended, and before the summary. A stream may still arrive afterwards. */
    void (*ended)(void *observer);
    void (*free)(void *observer);
} ws_run_observer;

#endif
