/* The file is a run of checkpoints, in this machine's byte order: a head, a list of the blocks of
 * memory that changed since the checkpoint before, the rest of the state, then those blocks. */
#include "replay/index.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* Saving a byte takes about as long as decoding a step, and should be a small part of the whole. */
enum { STEPS_PER_BYTE = 4 };
enum { BLOCK_WORDS = WS_BLOCK_BYTES / WS_WORD_BYTES };

typedef struct head {
    uint64_t step, block_count, state_size, unpacked_size, end;
    uint64_t state_hash, list_hash, own_hash;
} head;

typedef struct block {
    uint32_t memory, number;
    uint64_t position, size, hash;
    uint8_t written[BLOCK_WORDS / 8]; /* a bit for each word */
} block;

typedef struct checkpoint {
    head head;
    uint64_t state_position;
    size_t first_block;
} checkpoint;

struct ws_index {
    int fd;
    bool writable;
    uint64_t end;
    WS_VEC(checkpoint) checkpoints;
    WS_VEC(block) blocks;
    ws_buf packed, state;
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
};

static bool read_at(const ws_index *index, void *to, size_t len, uint64_t position)
{
    return pread(index->fd, to, len, (off_t)position) == (ssize_t)len;
}

static bool write_at(ws_index *index, const void *data, size_t len, uint64_t position)
{
    index->writable =
        index->writable && pwrite(index->fd, data, len, (off_t)position) == (ssize_t)len;
    return index->writable;
}

static uint64_t hash_head(const head *h)
{
    return ws_hash(h, offsetof(head, own_hash), 0);
}

static bool read_checkpoint(ws_index *index, uint64_t file_size)
{
    checkpoint point = {.first_block = index->blocks.len};
    const head *h = &point.head;
    if (!read_at(index, &point.head, sizeof *h, index->end) || h->own_hash != hash_head(h) ||
        h->end > file_size || h->end <= index->end || h->block_count > file_size / sizeof(block))
        return false;
    size_t list_size = h->block_count * sizeof(block);
    WS_RESERVE(&index->blocks, point.first_block + h->block_count + 1);
    block *list = index->blocks.items + point.first_block;
    if (!read_at(index, list, list_size, index->end + sizeof *h) ||
        ws_hash(list, list_size, 0) != h->list_hash)
        return false;
    point.state_position = index->end + sizeof *h + list_size;
    index->blocks.len += h->block_count;
    index->end = h->end;
    WS_PUSH(&index->checkpoints, point);
    return true;
}

ws_index *ws_index_open(const char *path)
{
    ws_index *index = ws_alloc(1, sizeof *index);
    index->packer = ZSTD_createCCtx();
    index->unpacker = ZSTD_createDCtx();
    if (!index->packer || !index->unpacker)
        ws_out_of_memory();
    index->fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    struct stat status;
    if (index->fd < 0 || fstat(index->fd, &status) != 0)
        return index;
    /* Of several readers at once, the first extends the file. */
    index->writable = flock(index->fd, LOCK_EX | LOCK_NB) == 0;
    futimens(index->fd, NULL);
    while (read_checkpoint(index, (uint64_t)status.st_size))
        continue;
    return index;
}

void ws_index_close(ws_index *index)
{
    if (!index)
        return;
    if (index->fd >= 0)
        close(index->fd);
    WS_FREE(&index->checkpoints);
    WS_FREE(&index->blocks);
    ws_buf_free(&index->packed);
    ws_buf_free(&index->state);
    ZSTD_freeCCtx(index->packer);
    ZSTD_freeDCtx(index->unpacker);
    free(index);
}

/* ---- Saving. ---- */

static size_t segment_count(const ws_machine *m)
{
    return m->module->datas.len + m->module->elems.len;
}

static void put_state(const ws_machine *m, ws_buf *out)
{
    ws_buf_put_sized(out, &m->r, sizeof m->r);
    ws_buf_put_sized(out, &m->log.place, sizeof m->log.place);
    ws_buf_put_sized(out, m->globals, m->module->globals.len * sizeof *m->globals);
    ws_buf_put_sized(out, m->dropped, segment_count(m));
    ws_buf_put_sized(out, m->frames.items, m->frames.len * sizeof *m->frames.items);
    ws_buf_put_sized(out, m->suspended.items, m->suspended.len * sizeof *m->suspended.items);
    ws_buf_put_sized(out, m->slots.items, m->r.top * sizeof *m->slots.items);
    ws_buf_put_uleb(out, m->slots.len);
    for (size_t i = 0; i < m->module->tables.len; i++)
        ws_buf_put_sized(out, m->tables[i].items, m->tables[i].len * sizeof(uint64_t));
    for (size_t i = 0; i < m->module->memories.len; i++)
        ws_buf_put_uleb(out, m->memories[i].size / WS_PAGE);
}

/* Of the parts that can be large. */
static uint64_t state_bytes(const ws_machine *m)
{
    uint64_t bytes = m->frames.len * sizeof *m->frames.items + m->r.top * sizeof *m->slots.items +
                     m->module->globals.len * sizeof *m->globals;
    for (size_t i = 0; i < m->module->tables.len; i++)
        bytes += m->tables[i].len * sizeof(uint64_t);
    return bytes;
}

/* Writes the data, compressed, at `*position`, and moves that on. Returns the hash. */
static uint64_t pack(ws_index *index, const void *data, size_t len, uint64_t *position)
{
    size_t room = ZSTD_compressBound(len);
    uint8_t *packed = ws_buf_room(&index->packed, room);
    size_t size = ZSTD_compressCCtx(index->packer, packed, room, data, len, -1);
    if (ZSTD_isError(size))
        ws_out_of_memory();
    write_at(index, packed, size, *position);
    *position += size;
    return ws_hash(packed, size, 0);
}

static void list_changed_blocks(ws_index *index, const ws_machine *m)
{
    for (uint32_t memory = 0; memory < m->module->memories.len; memory++) {
        const ws_image *image = &m->memories[memory];
        for (uint32_t number = 0; number < image->size >> WS_BLOCK_SHIFT; number++)
            if (image->blocks[number] == WS_BLOCK_CHANGED)
                WS_PUSH(&index->blocks, (block){memory, number});
    }
}

static uint8_t *words_of(const ws_machine *m, const block *b)
{
    return m->memories[b->memory].words + (uint64_t)b->number * BLOCK_WORDS;
}

static void note_written(block *b, const uint8_t *words)
{
    for (uint32_t word = 0; word < BLOCK_WORDS; word++)
        b->written[word / 8] |= (uint8_t)(words[word] << word % 8);
}

/* The head goes last, so a checkpoint that is cut short is never read. */
static bool save(ws_index *index, const ws_machine *m, checkpoint *point)
{
    head *h = &point->head;
    block *list = index->blocks.items + point->first_block;
    size_t list_size = h->block_count * sizeof *list;
    index->state.len = 0;
    put_state(m, &index->state);
    h->end = point->state_position = index->end + sizeof *h + list_size;
    h->unpacked_size = index->state.len;
    h->state_hash = pack(index, index->state.data, index->state.len, &h->end);
    h->state_size = h->end - point->state_position;
    for (block *b = list; b < list + h->block_count; b++) {
        b->position = h->end;
        b->hash = pack(index, m->memories[b->memory].bytes + (uint64_t)b->number * WS_BLOCK_BYTES,
                       WS_BLOCK_BYTES, &h->end);
        b->size = h->end - b->position;
        note_written(b, words_of(m, b));
    }
    h->list_hash = ws_hash(list, list_size, 0);
    h->own_hash = hash_head(h);
    return write_at(index, list, list_size, index->end + sizeof *h) &&
           write_at(index, h, sizeof *h, index->end);
}

void ws_index_offer(ws_index *index, ws_machine *m)
{
    uint64_t last = index->checkpoints.len ? WS_LAST(&index->checkpoints).head.step : 0;
    if (!index->writable || m->phase != WS_RUNNING || m->r.step < last + WS_INDEX_INTERVAL)
        return;
    checkpoint point = {.head.step = m->r.step, .first_block = index->blocks.len};
    WS_RESERVE(&index->blocks, index->blocks.len + 1);
    list_changed_blocks(index, m);
    point.head.block_count = index->blocks.len - point.first_block;
    uint64_t bytes = point.head.block_count * WS_BLOCK_BYTES + state_bytes(m);
    if (bytes * STEPS_PER_BYTE > m->r.step - last || !save(index, m, &point)) {
        index->blocks.len = point.first_block;
        return;
    }
    for (const block *b = index->blocks.items + point.first_block;
         b < index->blocks.items + index->blocks.len; b++) {
        m->memories[b->memory].blocks[b->number] = WS_BLOCK_SAVED;
        memset(words_of(m, b), 0, BLOCK_WORDS);
    }
    index->end = point.head.end;
    WS_PUSH(&index->checkpoints, point);
}

/* ---- Restoring. The hashes vouch for the contents. ---- */

static bool unpack(ws_index *index, void *to, size_t len, block where)
{
    uint8_t *packed = ws_buf_room(&index->packed, where.size);
    return read_at(index, packed, where.size, where.position) &&
           ws_hash(packed, where.size, 0) == where.hash &&
           ZSTD_decompressDCtx(index->unpacker, to, len, packed, where.size) == len;
}

static void take(ws_cursor *c, void *to, size_t len)
{
    ws_bytes bytes = ws_cursor_sized(c);
    if (bytes.len != len)
        ws_cursor_fail(c, "wrong size");
    else if (len)
        memcpy(to, bytes.data, len);
}

#define TAKE_VEC(c, vec)                                                    \
    do {                                                                    \
        ws_cursor ahead = *(c);                                             \
        WS_RESIZE(vec, ws_cursor_sized(&ahead).len / sizeof *(vec)->items); \
        take(c, (vec)->items, (vec)->len * sizeof *(vec)->items);           \
    } while (0)

static bool take_state(ws_machine *m, ws_cursor *c)
{
    ws_log_place place = {0};
    m->phase = WS_RUNNING;
    m->ending = WS_TRACE_GOING;
    m->trap = NULL;
    take(c, &m->r, sizeof m->r);
    take(c, &place, sizeof place);
    take(c, m->globals, m->module->globals.len * sizeof *m->globals);
    take(c, m->dropped, segment_count(m));
    TAKE_VEC(c, &m->frames);
    TAKE_VEC(c, &m->suspended);
    TAKE_VEC(c, &m->slots);
    ws_machine_reserve(m, ws_cursor_uleb(c));
    for (size_t i = 0; i < m->module->tables.len; i++)
        TAKE_VEC(c, &m->tables[i]);
    for (uint32_t i = 0; i < m->module->memories.len; i++)
        ws_machine_resize_memory(m, i, ws_cursor_uleb(c));
    WS_EACH (frame, &m->frames)
        if (frame->kind == WS_IN_CODE)
            ws_machine_code(m, frame->func);
    ws_log_seek(&m->log, place);
    ws_machine_look_ahead(m);
    return !c->error && m->phase == WS_RUNNING;
}

/* Memory is as it was at some step after the checkpoints before `first`. */
static bool restore(ws_index *index, ws_machine *m, const checkpoint *first, const checkpoint *last)
{
    const head *h = &last->head;
    index->state.len = 0;
    uint8_t *state = ws_buf_room(&index->state, h->unpacked_size);
    ws_cursor c = ws_cursor_of((ws_bytes){state, h->unpacked_size}, 0);
    block where = {.position = last->state_position, .size = h->state_size, .hash = h->state_hash};
    if (!unpack(index, state, h->unpacked_size, where) || !take_state(m, &c))
        return false;
    ws_map restored = {0};
    bool ok = true;
    for (size_t i = last->first_block + h->block_count; ok && i-- > first->first_block;) {
        const block *b = &index->blocks.items[i];
        ws_image *image = &m->memories[b->memory];
        bool newest;
        ws_map_at(&restored, ws_pair(b->memory, b->number), &newest);
        if (newest)
            ok = unpack(index, image->bytes + (uint64_t)b->number * WS_BLOCK_BYTES, WS_BLOCK_BYTES,
                        *b);
        image->blocks[b->number] = WS_BLOCK_SAVED;
    }
    ws_map_free(&restored);
    return ok;
}

/* The number of checkpoints at or before a step. */
static size_t count_until(const ws_index *index, uint64_t step)
{
    return WS_COUNT_WHILE(at, index->checkpoints.items, index->checkpoints.len,
                          at->head.step <= step);
}

void ws_index_approach(ws_index *index, ws_machine *m, uint64_t step)
{
    if (m->r.step > step)
        ws_machine_reset(m);
    size_t passed = count_until(index, m->r.step), wanted = count_until(index, step);
    const checkpoint *points = index->checkpoints.items;
    if (passed == wanted || restore(index, m, &points[passed], &points[wanted - 1]))
        return;
    index->checkpoints.len = index->blocks.len = index->end = 0;
    index->writable = index->writable && ftruncate(index->fd, 0) == 0;
    ws_machine_reset(m);
}

static bool has_watched_write(const block *b, const ws_watch *watch)
{
    uint64_t start = (uint64_t)b->number * WS_BLOCK_BYTES;
    if (!ws_watch_overlaps(watch, b->memory, start, WS_BLOCK_BYTES))
        return false;
    uint64_t last = (WS_MIN(watch->end - start, (uint64_t)WS_BLOCK_BYTES) - 1) / WS_WORD_BYTES;
    for (uint64_t word = (WS_MAX(watch->begin, start) - start) / WS_WORD_BYTES; word <= last;
         word++)
        if (b->written[word / 8] >> word % 8 & 1)
            return true;
    return false;
}

uint64_t ws_index_quiet_until(const ws_index *index, uint64_t from, const ws_watch *watch)
{
    for (size_t i = count_until(index, from); i < index->checkpoints.len; i++) {
        const checkpoint *point = &index->checkpoints.items[i];
        const block *list = index->blocks.items + point->first_block;
        for (const block *b = list; b < list + point->head.block_count; b++)
            if (has_watched_write(b, watch))
                return from;
        from = point->head.step;
    }
    return from;
}

uint64_t ws_index_step_before(const ws_index *index, uint64_t step)
{
    size_t count = step ? count_until(index, step - 1) : 0;
    return count ? index->checkpoints.items[count - 1].head.step : 0;
}
