#include "recording/region.h"
#include "os/memory.h"

#include <inttypes.h>
#include <string.h>

/* What one chunk adds to a stream. Parts are sorted, and do not overlap. */
typedef struct ws_stream_part {
    uint64_t begin, end;
    uint32_t chunk;
} part;

static const ws_chunk *data_chunk(const ws_recording *recording, uint32_t chunk, uint32_t region)
{
    const ws_chunk *found = &recording->chunks.items[chunk];
    return found->head.region == region ? found : NULL;
}

uint64_t ws_region_size(const ws_recording *recording, uint32_t instance, uint32_t region)
{
    uint64_t size = 0;
    WS_EACH (index, &recording->instances.items[instance].data) {
        const ws_chunk *chunk = data_chunk(recording, *index, region);
        if (chunk)
            size = WS_MAX(size, chunk->head.position + chunk->size);
    }
    return size;
}

/* The saves that still show, latest first. A long run saves the same pages over and over, and only
 * the last save of each is worth decompressing. */
static ws_u32_vec visible_saves(const ws_recording *recording, uint32_t instance, uint32_t region)
{
    const ws_u32_vec *data = &recording->instances.items[instance].data;
    ws_u32_vec visible = {0};
    ws_map covered = {0};
    for (size_t i = data->len; i-- > 0;) {
        const ws_chunk *chunk = data_chunk(recording, data->items[i], region);
        uint64_t *size = chunk ? ws_map_at(&covered, chunk->head.position, NULL) : NULL;
        if (size && chunk->size > *size) {
            *size = chunk->size;
            WS_PUSH(&visible, data->items[i]);
        }
    }
    ws_map_free(&covered);
    return visible;
}

bool ws_snapshot_read(ws_recording *recording, uint32_t instance, uint32_t region, size_t size,
                      ws_buf *out)
{
    /* Fresh zeros cost nothing until they are written, and a damaged file may ask for many. */
    ws_buf_free(out);
    *out = (ws_buf){.data = ws_alloc(size, 1), .len = size, .cap = size};

    ws_u32_vec saves = visible_saves(recording, instance, region);
    ws_buf scratch = {0};
    bool saved = false;
    while (saves.len) {
        uint32_t chunk = WS_POP(&saves);
        uint64_t position = recording->chunks.items[chunk].head.position;
        ws_bytes payload;
        if (position < size && ws_recording_read(recording, chunk, &scratch, &payload)) {
            memcpy(out->data + position, payload.data, WS_MIN(payload.len, size - position));
            saved = true;
        }
    }
    ws_buf_free(&scratch);
    WS_FREE(&saves);
    return saved;
}

static int by_position(const void *left, const void *right)
{
    const part *a = left;
    const part *b = right;
    return a->begin != b->begin ? WS_ORDER(a->begin, b->begin) : WS_ORDER(a->chunk, b->chunk);
}

void ws_stream_open(ws_stream *stream, ws_recording *recording, uint32_t instance, uint32_t region)
{
    *stream = (ws_stream){.recording = recording};
    WS_EACH (index, &recording->instances.items[instance].data) {
        const ws_chunk *chunk = data_chunk(recording, *index, region);
        if (chunk && chunk->size) {
            uint64_t begin = chunk->head.position;
            WS_PUSH(&stream->parts, (part){begin, begin + chunk->size, *index});
        }
    }
    WS_SORT(&stream->parts, by_position);
    size_t kept = 0;
    WS_EACH (next, &stream->parts) {
        if (next->end > stream->size) {
            part trimmed = {WS_MAX(next->begin, stream->size), next->end, next->chunk};
            stream->parts.items[kept++] = trimmed;
            stream->size = trimmed.end;
        }
    }
    stream->parts.len = kept;
}

void ws_stream_close(ws_stream *stream)
{
    WS_FREE(&stream->parts);
    ws_buf_free(&stream->scratch);
}

void ws_stream_seek(ws_stream *stream, uint64_t position)
{
    stream->position = position;
}

/* The first part that ends after the cursor. */
static size_t part_at_cursor(const ws_stream *stream)
{
    return WS_COUNT_WHILE(at, stream->parts.items, stream->parts.len, at->end <= stream->position);
}

/* Lets the kernel take back the file's pages that the cursor has left. */
static void unload(ws_stream *stream)
{
    if (stream->loaded && stream->recording->file.mapped) {
        uint32_t chunk = stream->parts.items[stream->loaded - 1].chunk;
        ws_bytes stored = stream->recording->chunks.items[chunk].stored;
        const ws_bytes *file = &stream->recording->file.bytes;
        if ((uintptr_t)stored.data - (uintptr_t)file->data < file->len)
            ws_release_file_pages(stored.data, stored.len);
    }
    stream->loaded = 0;
}

/* The rest of a part from the cursor, which must be inside it. */
static bool load(ws_stream *stream, size_t index, ws_bytes *rest)
{
    uint32_t chunk = stream->parts.items[index].chunk;
    if (stream->loaded != index + 1) {
        unload(stream);
        if (!ws_recording_read(stream->recording, chunk, &stream->scratch, &stream->bytes))
            return false;
        stream->loaded = index + 1;
    }
    const ws_chunk_head *head = &stream->recording->chunks.items[chunk].head;
    size_t skipped = stream->position - head->position;
    *rest = (ws_bytes){stream->bytes.data + skipped, stream->bytes.len - skipped};
    stream->time = head->time;
    return true;
}

bool ws_stream_next(ws_stream *stream, ws_bytes *piece)
{
    uint64_t wanted = stream->position;
    for (size_t i = part_at_cursor(stream); i < stream->parts.len; i++) {
        stream->position = WS_MAX(stream->position, stream->parts.items[i].begin);
        if (!load(stream, i, piece))
            continue;
        stream->gap = stream->position - wanted;
        if (stream->gap)
            ws_recording_damaged(stream->recording,
                                 "%" PRIu64 " bytes of events are missing from the recording",
                                 stream->gap);
        stream->position += piece->len;
        return true;
    }
    stream->position = WS_MAX(wanted, stream->size);
    return false;
}

size_t ws_stream_read(ws_stream *stream, void *to, size_t len)
{
    size_t done = 0;
    for (size_t i = part_at_cursor(stream); done < len && i < stream->parts.len; i++) {
        ws_bytes rest;
        if (stream->parts.items[i].begin > stream->position || !load(stream, i, &rest))
            break;
        size_t step = WS_MIN(rest.len, len - done);
        memcpy((uint8_t *)to + done, rest.data, step);
        done += step;
        stream->position += step;
    }
    return done;
}
