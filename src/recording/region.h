/* Reads back the regions that an instance saved in DATA chunks. */
#ifndef WS_RECORDING_REGION_H
#define WS_RECORDING_REGION_H

#include "recording/recording.h"

/* Replaces `out` with the first `size` bytes of a snapshot as last saved. Bytes that were never
 * saved are 0. Returns false if none was. */
bool ws_snapshot_read(ws_recording *recording, uint32_t instance, uint32_t region, size_t size,
                      ws_buf *out);
/* One past the last byte saved. It comes from the file: bound it before allocating that much. */
uint64_t ws_region_size(const ws_recording *recording, uint32_t instance, uint32_t region);

/* A cursor over a stream, which holds one chunk in memory at a time. */
typedef struct ws_stream {
    uint64_t position; /* of the next byte */
    uint64_t size;     /* as ws_region_size */
    uint64_t gap;      /* the bytes missing just before the piece that ws_stream_next last gave */
    uint64_t time;     /* when that piece was saved */

    /* Private. */
    ws_recording *recording;
    WS_VEC(struct ws_stream_part) parts;
    size_t loaded; /* the part in `bytes`, plus 1 */
    ws_bytes bytes;
    ws_buf scratch;
} ws_stream;

void ws_stream_open(ws_stream *stream, ws_recording *recording, uint32_t instance, uint32_t region);
void ws_stream_close(ws_stream *stream);
void ws_stream_seek(ws_stream *stream, uint64_t position);

/* The bytes from `position` to the end of their chunk, valid until the next call. False at the end.
 * Missing bytes are stepped over: that sets `gap`, and marks the recording as damaged. */
bool ws_stream_next(ws_stream *stream, ws_bytes *piece);
/* Copies up to `len` bytes, across chunks. Fewer means the end, or a gap, which it does not cross.
 */
size_t ws_stream_read(ws_stream *stream, void *to, size_t len);

#endif
