/* The memory that a window of a trace touches: its bytes at the start, and every access. */
#ifndef WS_REPORT_VIEW_TRACE_MEMORY_H
#define WS_REPORT_VIEW_TRACE_MEMORY_H

#include "replay/trace.h"
#include "report/view/parts.h"

typedef struct ws_memory_block {
    uint32_t memory;
    uint64_t address;
} ws_memory_block;

/* A zeroed one is empty. */
typedef struct ws_window_memory {
    WS_VEC(ws_memory_block) blocks;
    ws_interner known;
    bool cut; /* the window touches more blocks than these */
    ws_series first_bytes;
    /* An access is cut into one piece for each block. Only writes have bytes. */
    ws_series rows, block_ids, offsets, sizes, writes, bytes;
} ws_window_memory;

/* Show it each row of the window; then start it at the first; then record each row in turn. */
void ws_window_memory_survey(ws_window_memory *memory, const ws_row *row);
void ws_window_memory_start(ws_window_memory *memory, const ws_trace *trace);
void ws_window_memory_record(ws_window_memory *memory, const ws_trace *trace, const ws_row *row,
                             size_t row_number);
/* Adds the member "memory", and frees it all. */
void ws_window_memory_put(ws_window_memory *memory, ws_view *view);

#endif
