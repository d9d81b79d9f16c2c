/* Finds the good chunks in a file that may be cut short or damaged anywhere. */
#include <string.h>

#include "base/cursor.h"
#include "os/memory.h"
#include "recording/index.h"

enum {
    RELEASE_STEP = 16 << 20,
    /* False magics could make us checksum the same bytes again and again. */
    MAX_WASTED_PASSES = 8,
};

static bool starts_with(ws_bytes bytes, const char *magic)
{
    return ws_str_starts((ws_str){(const char *)bytes.data, bytes.len}, magic);
}

static bool check_file_header(ws_bytes bytes, ws_error *err)
{
    if (!bytes.len)
        return ws_fail(err, "the file is empty: the run that was to write it never started");
    if (bytes.len >= 4 && memcmp(bytes.data, "\0asm", 4) == 0)
        return ws_fail_as(err, WS_ERROR_WRONG_FILE, "this is a module, not a recording") ||
               ws_advise(err, "run it first, as in `wasmscope count FILE`");
    if (!starts_with(bytes, WS_FILE_MAGIC))
        return ws_fail_as(err, WS_ERROR_WRONG_FILE, "not a wasmscope recording");
    ws_cursor in = ws_cursor_of(bytes, 0);
    ws_cursor_bytes(&in, strlen(WS_FILE_MAGIC));
    uint32_t version = ws_cursor_u32(&in);
    ws_cursor_u32(&in);
    if (in.error)
        return ws_fail(err, "the recording is cut short inside its header");
    if (version != WS_RECORDING_VERSION)
        return ws_fail_as(
                   err, WS_ERROR_UNSUPPORTED,
                   "the recording has format version %u, and this wasmscope reads version %d",
                   version, WS_RECORDING_VERSION) ||
               ws_advise(err, "use the release that wrote it");
    return true;
}

static size_t next_magic(ws_bytes bytes, size_t after)
{
    const uint8_t *found = memmem(bytes.data + after + 1, bytes.len - after - 1, WS_CHUNK_MAGIC,
                                  strlen(WS_CHUNK_MAGIC));
    return found ? (size_t)(found - bytes.data) : bytes.len;
}

/* Keeps a scan of gigabytes from counting as that much resident memory. */
static void release_pages(const ws_recording *recording, ws_bytes bytes, size_t *released,
                          size_t at)
{
    for (; recording->file.mapped && bytes.data == recording->file.bytes.data &&
           at - *released >= RELEASE_STEP;
         *released += RELEASE_STEP)
        ws_release_file_pages(recording->file.bytes.data + *released, RELEASE_STEP);
}

bool ws_recording_scan(ws_recording *recording, ws_bytes bytes, ws_error *err)
{
    if (!check_file_header(bytes, err))
        return false;
    size_t at = WS_FILE_HEADER_SIZE;
    size_t lost = 0;
    size_t first_lost = 0;
    size_t wasted = 0;
    size_t released = 0;
    while (at < bytes.len && recording->chunks.len < WS_NONE) {
        ws_bytes rest = {bytes.data + at, bytes.len - at};
        ws_chunk chunk;
        ws_chunk_status status = ws_chunk_parse(rest, &chunk);
        ws_error ignored;
        if (status == WS_CHUNK_OK) {
            WS_PUSH(&recording->chunks, chunk);
            at += WS_CHUNK_HEADER_SIZE + chunk.stored.len;
        } else if (status == WS_CHUNK_ABSENT && check_file_header(rest, &ignored)) {
            at += WS_FILE_HEADER_SIZE;
        } else {
            wasted += status == WS_CHUNK_CORRUPT ? chunk.stored.len : 0;
            size_t next =
                wasted / MAX_WASTED_PASSES > bytes.len ? bytes.len : next_magic(bytes, at);
            first_lost = lost ? first_lost : at;
            lost += next - at;
            at = next;
        }
        release_pages(recording, bytes, &released, at);
    }
    if (lost)
        ws_recording_damaged(recording,
                             "the recording is cut short or damaged: %zu of its bytes could not be "
                             "read, the first at offset %zu",
                             lost, first_lost);
    return true;
}
