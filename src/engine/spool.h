/* Compresses and writes stream buffers on other threads, so that the guest pays for a copy only. */
#ifndef WS_ENGINE_SPOOL_H
#define WS_ENGINE_SPOOL_H

#include "recording/writer.h"

typedef struct ws_spool ws_spool;

/* Sees each byte of each stream once and in order, on the thread that puts it. */
typedef void ws_stream_listener(void *context, ws_origin origin, uint32_t region, uint64_t position,
                                ws_bytes bytes);

/* `listener` may be NULL. */
ws_spool *ws_spool_new(ws_writer *writer, ws_stream_listener *listener, void *context);
/* Copies the bytes, waiting while the queue is full.  */
void ws_spool_put(ws_spool *spool, ws_origin origin, uint32_t region, uint64_t position,
                  ws_bytes bytes);
/* Waits until everything put has been written. */
void ws_spool_flush(ws_spool *spool);
/* Flushes first. Accepts NULL. */
void ws_spool_free(ws_spool *spool);

#endif
