/* Makes the pieces of `--host exports`: see docs/formats/pieces.md. */
#include "format/pieces.h"
#include "guest/chunk.h"
#include "guest/host_exports/state.h"

WS_GUEST_EXPORT uint64_t save(void);
WS_GUEST_EXPORT void drain(uint32_t entry);
WS_GUEST_EXPORT void put(uint32_t slot, uint64_t value);

/* A host that never saves must not run out of memory for it. */
enum { LARGEST_PIECE = 1 << 30, LONGEST_NUMBERS = 64 };

typedef struct piece {
    crc_table table;
    uint32_t records;   /* where they start in the payload */
    uint32_t last_word; /* plus 1, while a record of words is open */
    bool in_words;
    uint64_t file_header[2];
    chunk chunk;
} piece;

static void put_number(piece *p, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        p->chunk.payload[p->chunk.size++] = (uint8_t)(value | 0x80);
    p->chunk.payload[p->chunk.size++] = (uint8_t)value;
}

/* Makes room for that many bytes, and for the numbers of a record and those that end the piece. */
static bool has_room(piece *p, uint32_t size)
{
    uint64_t total = (uint64_t)p->chunk.size + size + LONGEST_NUMBERS;
    if (total <= LARGEST_PIECE && reach((uintptr_t)p->chunk.payload + total + LONGEST_NUMBERS))
        return true;
    p->chunk.region |= WS_PIECE_LOSSY;
    return false;
}

static piece *open_piece(void)
{
    piece *p = get_piece();
    if (p || !(p = take_pages()))
        return p;
    set_piece(p);
    p->in_words = false;
    p->file_header[0] = 0x0a45504f43535789; /* the magic */
    p->file_header[1] = 1;                  /* the version */
    __builtin_memset(&p->chunk, 0, sizeof p->chunk);
    p->chunk.magic = CHUNK_MAGIC;
    p->chunk.type = WS_CHUNK_PIECE;
    p->chunk.region =
        (get_chain() ? 0 : WS_PIECE_FIRST) | (get_directory() ? 0 : WS_PIECE_ADDITIVE);
    p->chunk.module = get_module();
    p->chunk.position = get_chain();
    put_number(p, get_description());
    if (!get_chain()) {
        put_number(p, get_path_size());
        copy_path(p->chunk.payload + p->chunk.size);
        p->chunk.size += get_path_size();
    }
    p->records = p->chunk.size;
    return p;
}

static void put_word(piece *p, uint32_t region, uint32_t word, uint64_t difference)
{
    if (!has_room(p, 0))
        return;
    if (!p->in_words) {
        put_number(p, WS_PIECE_WORDS);
        put_number(p, region);
        p->in_words = true;
        p->last_word = 0;
    }
    put_number(p, word + 1 - p->last_word);
    put_number(p, difference << 1 ^ (uint64_t)((int64_t)difference >> 63));
    p->last_word = word + 1;
}

static void end_words(piece *p)
{
    if (p->in_words)
        put_number(p, 0);
    p->in_words = false;
}

void put(uint32_t slot, uint64_t value)
{
    put_word(get_piece(), 0, slot, value);
}

#define FIELD(entry, member) ((entry) + offsetof(ws_guest_region, member))

static uint64_t load_wide(uint32_t address)
{
    return probe_load(address) | (uint64_t)probe_load(address + 4) << 32;
}

static void store_wide(uint32_t address, uint64_t value)
{
    probe_store(address, (uint32_t)value);
    probe_store(address + 4, (uint32_t)(value >> 32));
}

static void save_snapshot(piece *p, uint32_t entry)
{
    uint32_t begin = probe_load(FIELD(entry, begin)), end = probe_load(FIELD(entry, end));
    uint32_t id = probe_load(FIELD(entry, id)), first = probe_load(FIELD(entry, position));
    for (uint32_t at = begin; (at = next_change(at, end)) < end; at += sizeof(uint64_t))
        put_word(p, id, (first + at - begin) / sizeof(uint64_t), take_change(at));
    end_words(p);
}

/* A stream's spare field holds the position up to which it is saved. Returns that position. */
static uint64_t save_stream(piece *p, uint32_t entry)
{
    uint32_t end = probe_load(FIELD(entry, end));
    uint64_t from = load_wide(FIELD(entry, reserved));
    uint64_t to = load_wide(FIELD(entry, position)) + (end - probe_load(FIELD(entry, begin)));
    uint32_t size = (uint32_t)(to - from);
    if (p && size && has_room(p, size)) {
        put_number(p, WS_PIECE_BYTES);
        put_number(p, probe_load(FIELD(entry, id)));
        put_number(p, from);
        put_number(p, size);
        probe_read(p->chunk.payload + p->chunk.size, end - size, size);
        p->chunk.size += size;
    }
    store_wide(FIELD(entry, reserved), to);
    return to;
}

void drain(uint32_t entry)
{
    store_wide(FIELD(entry, position), save_stream(open_piece(), entry));
    probe_store(FIELD(entry, end), probe_load(FIELD(entry, begin)));
}

static void save_regions(piece *p)
{
    uint32_t count = probe_load(get_directory());
    bool covered = cover();
    for (uint32_t i = 0; i < count && i < WS_MAX_REGIONS; i++) {
        uint32_t entry =
            get_directory() + (WS_DIRECTORY_ENTRIES - WS_DIRECTORY) + i * sizeof(ws_guest_region);
        if (probe_load(FIELD(entry, kind)) == WS_REGION_STREAM)
            save_stream(p, entry);
        else if (covered)
            save_snapshot(p, entry);
        else
            p->chunk.region |= WS_PIECE_LOSSY;
    }
}

/* A call of an export that has not returned by now never will. */
static void save_ending(piece *p)
{
    if (get_exit()) {
        put_number(p, WS_PIECE_EXIT);
        put_number(p, get_exit() - 1);
    } else if (get_open_calls()) {
        put_number(p, WS_PIECE_TRAP);
        put_number(p, get_place());
        unwind();
    }
    set_exit(0);
    set_open_calls(0);
}

uint64_t save(void)
{
    piece *p = open_piece();
    if (!p)
        return 0;
    if (get_directory())
        save_regions(p);
    dump();
    end_words(p);
    save_ending(p);
    set_piece(NULL);
    if (p->chunk.size == p->records && !(p->chunk.region & (WS_PIECE_FIRST | WS_PIECE_LOSSY)))
        return 0;
    make_crc_table(p->table);
    seal_chunk(p->table, &p->chunk);
    set_chain(WS_PIECE_CHAIN(p->chunk.position, p->chunk.checksum));
    uint64_t size = sizeof p->file_header + sizeof p->chunk + p->chunk.size;
    return size << 32 | (uintptr_t)p->file_header;
}
