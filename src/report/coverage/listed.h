/* The coverage that the table and the exports show. */
#ifndef WS_REPORT_COVERAGE_LISTED_H
#define WS_REPORT_COVERAGE_LISTED_H

#include "analysis/coverage/coverage.h"

/* Keeps the project's files, or with --all-sources every file. If the project has none here, it
 * keeps those that are on this machine, or else all. Fails if the recording has no coverage. Free
 * `coverage` in either case. */
bool ws_listed_coverage(const ws_selection *selection, ws_coverage *coverage, ws_error *err);

ws_tallies ws_tally_coverage(const ws_coverage *coverage);

#endif
