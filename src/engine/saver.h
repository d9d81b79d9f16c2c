/* Puts an instance's regions in the recording, each time only what is new. Not thread-safe, but the
 * guest may be changing the bytes that it is given. */
#ifndef WS_ENGINE_SAVER_H
#define WS_ENGINE_SAVER_H

#include "base/map.h"
#include "engine/spool.h"

/* Set the first three, and leave the rest zero. */
typedef struct ws_saver {
    ws_writer *writer;
    ws_spool *spool; /* may be NULL */
    ws_origin origin;

    ws_map page_hashes; /* by region and page; a page that is missing was never saved */
    ws_map stream_ends; /* by region */
    ws_buf changed;
} ws_saver;

void ws_save_snapshot(ws_saver *saver, uint32_t region, uint64_t position, ws_bytes bytes);
void ws_save_stream(ws_saver *saver, uint32_t region, uint64_t position, ws_bytes bytes);
void ws_saver_free(ws_saver *saver);

#endif
