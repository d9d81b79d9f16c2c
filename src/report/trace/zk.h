/* What the export of memory records shares with their verifier. */
#ifndef WS_REPORT_TRACE_ZK_H
#define WS_REPORT_TRACE_ZK_H

#include "analysis/trace/zk.h"
#include "report/trace/request.h"

enum { WS_ZK_FORMAT = 1 };

/* Reads --shard-size. */
uint64_t ws_zk_shard_size(const ws_read_options *options);

#endif
