/* The second half of `check --deep`: the check of each instance of a finished trace. */
#ifndef WS_RUN_EXAMINE_H
#define WS_RUN_EXAMINE_H

#include "run/options.h"

/* For ws_tool.examine. The tool's own options are a ws_heap_options, and have been loaded. */
bool ws_examine_deeply(const ws_tool_options *options, const char *path, ws_error *err);

#endif
