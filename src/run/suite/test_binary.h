/* Runs one binary of a suite in the embedded engine, into the recording of the run that wraps the
 * suite. That run writes the first chunk and the last, and prints the summary. */
#ifndef WS_RUN_SUITE_TEST_BINARY_H
#define WS_RUN_SUITE_TEST_BINARY_H

#include "run/run.h"

/* As ws_run_tool, for a request that has `suite_folder` and `suite_recording`. */
bool ws_run_test_binary(const ws_run_request *request, ws_run_result *result, ws_error *err);

#endif
