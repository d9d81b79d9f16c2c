/* Says which heap block an address of memory 0 lies in, where a trace's cursor stands. */
#ifndef WS_REPORT_TRACE_BLOCK_NAMES_H
#define WS_REPORT_TRACE_BLOCK_NAMES_H

#include "base/json.h"
#include "replay/trace.h"

/* Appends "byte 4 of 16 allocated at list.c:12". False if the address is in no known block. */
bool ws_put_block_name(ws_buf *out, ws_trace *trace, uint64_t address);
/* Adds the member `block`, unless the address is in none. */
void ws_json_block(ws_json *json, ws_trace *trace, uint64_t address);

#endif
