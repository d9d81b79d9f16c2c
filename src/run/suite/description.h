/* The file in a suite's folder that tells each runner what to do. */
#ifndef WS_RUN_SUITE_DESCRIPTION_H
#define WS_RUN_SUITE_DESCRIPTION_H

#include "run/options.h"

bool ws_suite_describe(const char *folder, const ws_tool_options *options, const char *recording,
                       ws_error *err);

typedef struct ws_suite_description {
    const char *tool, *recording;
    /* The run's options with absolute paths, and the --dir and --env that a test binary needs. */
    ws_arguments arguments;
    ws_arena arena;
} ws_suite_description;

/* For a runner. A Go binary gets the whole file system, as from Go's own runner. Free the
 * description whether or not this succeeds. */
bool ws_suite_read(ws_suite_description *description, const char *folder, bool is_go,
                   ws_error *err);
void ws_suite_description_free(ws_suite_description *description);

/* True for only one of the runners that ask about a module. That one puts it in the recording. */
bool ws_suite_claim(const char *folder, uint64_t module);

#endif
