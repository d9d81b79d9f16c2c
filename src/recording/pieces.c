/* Turns the pieces of `--host exports` into the chunks that any other host would have written. */
#include "format/pieces.h"

#include <inttypes.h>
#include <string.h>

#include "base/cursor.h"
#include "recording/description.h"
#include "recording/index.h"

enum {
    /* Later instances that hold only counters are added up, so that a million requests fit in
       memory. */
    MOST_APART = 10000,
    MOST_DESCRIPTIONS = 100,
    LAST_WORD = 1 << 28,
    LONGEST_GAP = 10, /* zero words that cost less than a chunk of their own */
};

typedef struct instance {
    ws_origin origin;
    ws_map words;        /* by region and index */
    uint32_t next_alike; /* the one whose last piece is the same, plus 1 */
} instance;

typedef struct reader {
    ws_recording *recording;
    WS_VEC(instance) instances;
    ws_map by_chain;     /* an instance that waits for the piece with that position, plus 1 */
    ws_map descriptions; /* by id: the latest instance, plus 1 */
    uint32_t status;
} reader;

static void add_chunk(reader *r, ws_chunk_head head, ws_bytes payload)
{
    WS_PUSH(&r->recording->chunks, (ws_chunk){head, 0, (uint32_t)payload.len, payload});
}

static void add_text(reader *r, ws_chunk_head head, const char *text)
{
    add_chunk(r, head, (ws_bytes){(const uint8_t *)text, strlen(text)});
}

static bool describe(reader *r, uint64_t id, ws_str path, ws_error *err)
{
    const char *name = ws_arena_str(&r->recording->arena, path);
    ws_bytes chunks = r->descriptions.entries.len > MOST_DESCRIPTIONS
                          ? (ws_bytes){0}
                          : ws_find_description(r->recording, id, name);
    if (chunks.len)
        return ws_recording_scan(r->recording, chunks, err);
    return ws_fail(err, "its pieces come from an instrumented module that is not here%s%s",
                   *name ? ": " : "", name) ||
           ws_advise(err, "copy the very file that `instrument --host exports` wrote into the "
                          "recording's directory");
}

/* Instances with the same pieces so far are alike in all that was recorded, so any of them will do.
 */
static uint32_t instance_of(reader *r, const ws_chunk_head *head, uint64_t *latest)
{
    if (head->region & WS_PIECE_ADDITIVE && *latest && r->instances.len >= MOST_APART)
        return (uint32_t)*latest - 1;
    uint64_t *waiting =
        head->region & WS_PIECE_FIRST ? NULL : ws_map_find(&r->by_chain, head->position);
    if (waiting && *waiting) {
        uint32_t index = (uint32_t)*waiting - 1;
        *waiting = r->instances.items[index].next_alike;
        if (!*waiting)
            ws_map_remove(&r->by_chain, head->position);
        return index;
    }
    if (!(head->region & WS_PIECE_FIRST))
        ws_recording_damaged(r->recording, "a piece is missing from the recording, or is out of "
                                           "order; append each instance's pieces as they are made");
    ws_origin origin = {.instance = (uint32_t)r->instances.len, .module = head->origin.module};
    WS_PUSH(&r->instances, (instance){origin});
    add_text(r, (ws_chunk_head){WS_CHUNK_INSTANCE, .origin = origin}, "");
    *latest = r->instances.len;
    return origin.instance;
}

static void read_words(instance *owner, ws_cursor *in)
{
    uint32_t region = ws_cursor_uleb32(in);
    for (uint64_t next = 0, step; (step = ws_cursor_uleb32(in));) {
        uint64_t folded = ws_cursor_uleb(in);
        if ((next += step) > LAST_WORD)
            ws_cursor_fail(in, "a word is out of range");
        else
            *ws_map_at(&owner->words, ws_pair(region, (uint32_t)next - 1), NULL) +=
                folded >> 1 ^ (0 - (folded & 1));
    }
}

static void read_record(reader *r, instance *owner, ws_cursor *in)
{
    ws_chunk_head head = {.origin = owner->origin};
    ws_piece_record kind = ws_cursor_u8(in);
    if (kind == WS_PIECE_WORDS) {
        read_words(owner, in);
    } else if (kind == WS_PIECE_BYTES) {
        head.type = WS_CHUNK_DATA;
        head.region = ws_cursor_uleb32(in);
        head.position = ws_cursor_uleb(in);
        add_chunk(r, head, ws_cursor_sized(in));
    } else if (kind == WS_PIECE_TRAP) {
        uint32_t offset = ws_cursor_uleb32(in);
        head.type = WS_CHUNK_TRAP;
        add_text(r, head,
                 ws_arena_format(&r->recording->arena,
                                 "{\"message\":\"a call did not return\",\"offsets\":[%.0" PRIu32
                                 "]}",
                                 offset));
    } else if (kind == WS_PIECE_EXIT) {
        r->status = ws_cursor_uleb32(in) & UINT8_MAX;
    } else {
        ws_cursor_fail(in, "unknown record");
    }
}

static bool read_piece(reader *r, const ws_chunk *piece, ws_error *err)
{
    const ws_chunk_head *head = &piece->head;
    ws_cursor in = ws_cursor_of(piece->flags ? (ws_bytes){0} : piece->stored, 0);
    uint64_t id = ws_cursor_uleb(&in);
    ws_str path = head->region & WS_PIECE_FIRST ? ws_cursor_name(&in) : (ws_str){0};
    bool added = false;
    uint64_t *latest = in.error ? NULL : ws_map_at(&r->descriptions, id, &added);
    if (added && !describe(r, id, path, err))
        return false;
    if (latest) {
        uint32_t index = instance_of(r, head, latest), checksum;
        while (ws_cursor_left(&in))
            read_record(r, &r->instances.items[index], &in);
        memcpy(&checksum, piece->stored.data - WS_CHUNK_HEADER_SIZE + strlen(WS_CHUNK_MAGIC),
               sizeof checksum);
        if (!(head->region & WS_PIECE_ADDITIVE) || r->instances.len < MOST_APART) {
            uint64_t *waiting =
                ws_map_at(&r->by_chain, WS_PIECE_CHAIN(head->position, checksum), NULL);
            r->instances.items[index].next_alike = (uint32_t)*waiting;
            *waiting = index + 1;
        }
    }
    if (in.error)
        ws_recording_damaged(r->recording, "a piece of the recording is malformed");
    if (head->region & WS_PIECE_LOSSY)
        ws_recording_damaged(r->recording,
                             "an instance had no memory left for some of its results; "
                             "save more often, or let its memories grow");
    return true;
}

static int by_key(const void *left, const void *right)
{
    return WS_ORDER(((const ws_map_entry *)left)->key, ((const ws_map_entry *)right)->key);
}

static void end_instance(reader *r, instance *ended)
{
    WS_SORT(&ended->words.entries, by_key);
    const ws_map_entry *words = ended->words.entries.items;
    for (size_t first = 0, last; first < ended->words.entries.len; first = last + 1) {
        for (last = first; last + 1 < ended->words.entries.len &&
                           words[last + 1].key - words[last].key <= LONGEST_GAP;)
            last++;
        size_t count = words[last].key - words[first].key + 1;
        uint64_t *run = WS_NEW(&r->recording->arena, uint64_t, count);
        for (size_t i = first; i <= last; i++)
            run[words[i].key - words[first].key] = words[i].value;
        ws_chunk_head head = {WS_CHUNK_DATA, (uint32_t)(words[first].key >> 32), ended->origin,
                              (uint32_t)words[first].key * sizeof *run};
        add_chunk(r, head, (ws_bytes){(const uint8_t *)run, count * sizeof *run});
    }
    add_text(r, (ws_chunk_head){WS_CHUNK_INSTANCE_END, .origin = ended->origin}, "");
    ws_map_free(&ended->words);
}

bool ws_recording_join_pieces(ws_recording *recording, ws_error *err)
{
    reader r = {recording};
    size_t scanned = recording->chunks.len, kept = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < scanned; i++) {
        ws_chunk chunk = recording->chunks.items[i];
        if (chunk.head.type == WS_CHUNK_PIECE)
            ok = read_piece(&r, &chunk, err);
    }
    WS_EACH (each, &r.instances)
        end_instance(&r, each);
    if (r.instances.len)
        add_text(&r, (ws_chunk_head){WS_CHUNK_END},
                 ws_arena_format(&recording->arena, "{\"status\":%" PRIu32 "}", r.status));
    WS_EACH (chunk, &recording->chunks) {
        if (chunk->head.type != WS_CHUNK_PIECE)
            recording->chunks.items[kept++] = *chunk;
    }
    recording->chunks.len = kept;
    WS_FREE(&r.instances);
    ws_map_free(&r.by_chain);
    ws_map_free(&r.descriptions);
    return ok;
}
