#include "recording/chunk.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/json.h"

enum {
    MAGIC_SIZE = 4,
    CHECKED_FROM = 8, /* the checksum covers what follows it */
    SMALLEST_COMPRESSED = 128,
    ZSTD_LEVEL = 1,
    /* Bounds on what a small file can make a reader allocate. */
    ANY_RATIO_UP_TO = 64 << 20,
    MAX_RATIO = 256,
};

static bool ratio_is_allowed(size_t size, size_t stored)
{
    return size <= ANY_RATIO_UP_TO || size / MAX_RATIO <= stored;
}

static uint32_t checksum(const uint8_t *chunk, size_t stored)
{
    return (uint32_t)crc32_z(0, chunk + CHECKED_FROM, WS_CHUNK_HEADER_SIZE - CHECKED_FROM + stored);
}

static void store(uint8_t *at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (uint8_t)(value >> (8 * i));
}

/* A context costs more to make than a small chunk does to compress, so each thread keeps one. */
static pthread_key_t compressor_key;
static pthread_once_t compressor_once = PTHREAD_ONCE_INIT;

static void free_compressor(void *context)
{
    ZSTD_freeCCtx(context);
}

static void make_compressor_key(void)
{
    if (pthread_key_create(&compressor_key, free_compressor) != 0)
        ws_out_of_memory();
}

static ZSTD_CCtx *compressor(void)
{
    pthread_once(&compressor_once, make_compressor_key);
    ZSTD_CCtx *context = pthread_getspecific(compressor_key);
    if (!context) {
        context = ZSTD_createCCtx();
        if (!context || pthread_setspecific(compressor_key, context) != 0)
            ws_out_of_memory();
    }
    return context;
}

/* Returns the compressed size, or 0 if the payload is better left plain. */
static size_t compress_to(uint8_t *to, ws_bytes payload)
{
    if (payload.len < SMALLEST_COMPRESSED)
        return 0;
    size_t stored =
        ZSTD_compressCCtx(compressor(), to, payload.len - 1, payload.data, payload.len, ZSTD_LEVEL);
    return ZSTD_isError(stored) || !ratio_is_allowed(payload.len, stored) ? 0 : stored;
}

void ws_put_file_header(ws_buf *out)
{
    ws_buf_put_text(out, WS_FILE_MAGIC);
    ws_buf_put_u32(out, WS_RECORDING_VERSION);
    ws_buf_put_u32(out, 0);
}

/* Writes the header in front of a payload that already lies in the room after `out`. */
static void seal(ws_buf *out, const ws_chunk_head *head, uint32_t flags, size_t stored, size_t size)
{
    uint8_t *chunk = out->data + out->len;
    ws_buf_put(out, WS_CHUNK_MAGIC, MAGIC_SIZE);
    ws_buf_put_u32(out, 0);
    ws_buf_put_u32(out, head->type);
    ws_buf_put_u32(out, flags);
    ws_buf_put_u32(out, (uint32_t)stored);
    ws_buf_put_u32(out, (uint32_t)size);
    ws_buf_put_u32(out, head->origin.process);
    ws_buf_put_u32(out, head->origin.thread);
    ws_buf_put_u32(out, head->origin.instance);
    ws_buf_put_u32(out, head->region);
    ws_buf_put_u64(out, head->origin.module);
    ws_buf_put_u64(out, head->position);
    ws_buf_put_u64(out, head->time);
    out->len += stored;
    store(chunk + MAGIC_SIZE, checksum(chunk, stored), sizeof(uint32_t));
}

void ws_put_chunk(ws_buf *out, const ws_chunk_head *head, ws_bytes payload, bool compress)
{
    assert(payload.len <= UINT32_MAX);
    uint8_t *chunk = ws_buf_room(out, WS_CHUNK_HEADER_SIZE + payload.len);
    size_t stored = compress ? compress_to(chunk + WS_CHUNK_HEADER_SIZE, payload) : 0;
    uint32_t flags = stored ? WS_CHUNK_ZSTD : 0;
    if (!stored && payload.len) {
        stored = payload.len;
        memcpy(chunk + WS_CHUNK_HEADER_SIZE, payload.data, stored);
    }

    seal(out, head, flags, stored, payload.len);
}

void ws_put_stored_chunk(ws_buf *out, const ws_chunk *chunk)
{
    uint8_t *to = ws_buf_room(out, WS_CHUNK_HEADER_SIZE + chunk->stored.len);
    memcpy(to + WS_CHUNK_HEADER_SIZE, chunk->stored.data, chunk->stored.len);
    seal(out, &chunk->head, chunk->flags, chunk->stored.len, chunk->size);
}

void ws_put_module_chunk(ws_buf *out, uint32_t type, uint64_t module, ws_bytes payload)
{
    ws_put_chunk(out, &(ws_chunk_head){.type = type, .origin.module = module}, payload, true);
}

void ws_put_module_info(ws_buf *out, uint64_t module, const char *name, const char *path)
{
    ws_put_part_info(out, module, name, path, 0);
}

void ws_put_part_info(ws_buf *out, uint64_t module, const char *name, const char *path,
                      uint32_t offset)
{
    ws_buf text = {0};
    ws_json json = {.out = &text};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "name", name);
    if (path)
        ws_json_text(&json, "path", path);
    if (offset)
        ws_json_u64(&json, "offset", offset);
    ws_json_object_end(&json);
    ws_put_module_chunk(out, WS_CHUNK_MODULE_INFO, module, ws_buf_bytes(&text));
    ws_buf_free(&text);
}

void ws_put_attachment(ws_buf *out, uint64_t module, ws_attachment_kind kind, const char *name,
                       ws_bytes contents)
{
    ws_buf payload = {0};
    ws_buf_put_u32(&payload, (uint32_t)strlen(name));
    ws_buf_put_text(&payload, name);
    ws_buf_put(&payload, contents.data, contents.len);
    ws_chunk_head head = {.type = WS_CHUNK_ATTACHMENT, .region = kind, .origin.module = module};
    ws_put_chunk(out, &head, ws_buf_bytes(&payload), true);
    ws_buf_free(&payload);
}

ws_chunk_status ws_chunk_parse(ws_bytes bytes, ws_chunk *chunk)
{
    if (!bytes.len || memcmp(bytes.data, WS_CHUNK_MAGIC, WS_MIN(bytes.len, MAGIC_SIZE)) != 0)
        return WS_CHUNK_ABSENT;
    ws_cursor in = ws_cursor_of(bytes, 0);
    ws_cursor_bytes(&in, MAGIC_SIZE);
    uint32_t expected = ws_cursor_u32(&in);
    chunk->head.type = ws_cursor_u32(&in);
    chunk->flags = ws_cursor_u32(&in);
    uint32_t stored = ws_cursor_u32(&in);
    chunk->size = ws_cursor_u32(&in);
    chunk->head.origin.process = ws_cursor_u32(&in);
    chunk->head.origin.thread = ws_cursor_u32(&in);
    chunk->head.origin.instance = ws_cursor_u32(&in);
    chunk->head.region = ws_cursor_u32(&in);
    chunk->head.origin.module = ws_cursor_u64(&in);
    chunk->head.position = ws_cursor_u64(&in);
    chunk->head.time = ws_cursor_u64(&in);
    chunk->stored = ws_cursor_bytes(&in, stored);
    if (in.error)
        return WS_CHUNK_CUT;
    return checksum(bytes.data, stored) == expected ? WS_CHUNK_OK : WS_CHUNK_CORRUPT;
}

bool ws_chunk_payload(const ws_chunk *chunk, ws_buf *scratch, ws_bytes *payload, ws_error *err)
{
    *payload = (ws_bytes){0};
    if (chunk->flags & ~(uint32_t)WS_CHUNK_ZSTD)
        return ws_fail(err, "it has unknown flags");
    if (!(chunk->flags & WS_CHUNK_ZSTD)) {
        if (chunk->size != chunk->stored.len)
            return ws_fail(err, "its two sizes differ");
        *payload = chunk->stored;
        return true;
    }
    if (!ratio_is_allowed(chunk->size, chunk->stored.len))
        return ws_fail(err, "it claims to unpack to %u bytes", chunk->size);
    scratch->len = 0;
    uint8_t *to = ws_buf_room(scratch, chunk->size);
    size_t size = ZSTD_decompress(to, chunk->size, chunk->stored.data, chunk->stored.len);
    if (ZSTD_isError(size) || size != chunk->size)
        return ws_fail(err, "it does not decompress");
    scratch->len = size;
    *payload = ws_buf_bytes(scratch);
    return true;
}
