#include "engine/saver.h"

#include <string.h>

enum { PAGE = 4096, LONGEST_RUN = 1 << 20 };

/* Whether the recording lacks this content for the page; from now on it counts as saved. */
static bool note_page(ws_saver *saver, uint32_t region, uint64_t position, ws_bytes page)
{
    static const uint8_t zeros[PAGE];
    uint64_t key = ws_pair(region, (uint32_t)(position / PAGE));
    if (!ws_map_find(&saver->page_hashes, key) && memcmp(page.data, zeros, page.len) == 0)
        return false;
    uint64_t hash = ws_hash(page.data, page.len, position);
    uint64_t *saved = ws_map_at(&saver->page_hashes, key, NULL);
    bool changed = *saved != hash;
    *saved = hash;
    return changed;
}

void ws_save_snapshot(ws_saver *saver, uint32_t region, uint64_t position, ws_bytes bytes)
{
    ws_buf *run = &saver->changed;
    for (size_t done = 0; done < bytes.len;) {
        size_t size = WS_MIN(PAGE - (position + done) % PAGE, bytes.len - done);
        /* What is hashed must be what is saved, so both use a copy. */
        uint8_t *copy = memcpy(ws_buf_room(run, size), bytes.data + done, size);
        bool changed = note_page(saver, region, position + done, (ws_bytes){copy, size});
        uint64_t run_start = position + done - run->len;
        run->len += changed ? size : 0;
        done += size;
        if (!changed || done == bytes.len || run->len >= LONGEST_RUN) {
            ws_writer_data(saver->writer, saver->origin, region, run_start, ws_buf_bytes(run));
            run->len = 0;
        }
    }
}

void ws_save_stream(ws_saver *saver, uint32_t region, uint64_t position, ws_bytes bytes)
{
    uint64_t *saved = ws_map_at(&saver->stream_ends, region, NULL);
    size_t known = *saved > position ? *saved - position : 0;
    if (known >= bytes.len)
        return;
    *saved = position + bytes.len;
    ws_bytes fresh = {bytes.data + known, bytes.len - known};
    if (saver->spool)
        ws_spool_put(saver->spool, saver->origin, region, position + known, fresh);
    else
        ws_writer_data(saver->writer, saver->origin, region, position + known, fresh);
}

void ws_saver_free(ws_saver *saver)
{
    ws_map_free(&saver->page_hashes);
    ws_map_free(&saver->stream_ends);
    ws_buf_free(&saver->changed);
}
