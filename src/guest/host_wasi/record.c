/* Writes a recording through WASI: see docs/formats/recording.md.
 *
 * WASI reads only the guest's memory, so that is where this runs, in a window that the caller
 * borrows and restores. Statics therefore start as rubbish and last for one call. The file is open
 * only during a call, so the guest never sees its descriptor. */
#include "guest/chunk.h"
#include "guest/host_wasi/join.h"
#include "guest/host_wasi/place.h"

typedef struct iovec {
    const void *data;
    uint32_t size;
} iovec;

uint32_t WS_GUEST_IMPORT(fd_write)(uint32_t fd, const iovec *iovs, uint32_t count, uint32_t *done);

uint64_t WS_GUEST_IMPORT(module_id)(void);
/* The directory's address in the probe memory; 0 if there is none, and `dump` has the counters. */
uint32_t WS_GUEST_IMPORT(directory)(void);
void WS_GUEST_IMPORT(dump)(void);
void WS_GUEST_IMPORT(probe_read)(void *to, uint32_t from, uint32_t size);
void WS_GUEST_IMPORT(probe_write)(uint32_t to, const void *from, uint32_t size);

WS_GUEST_EXPORT uint32_t record(uint32_t state, ws_record_action action, uint32_t argument);
WS_GUEST_EXPORT void put(uint32_t slot, uint64_t value);

enum { PAGE = 8192, OUT_SIZE = 2 * PAGE + 512, LONGEST_GAP = 8, STDERR = 2 };

/* The state between calls is one of these, or else the recording's place. */
enum { NEW = 0, OVER = 1 };

typedef struct region {
    uint32_t id, kind, begin, end;
    uint64_t position, reserved;
} region;

static crc_table checksums;
static uint8_t out[OUT_SIZE];
static uint32_t out_size, file;
static bool failed;
static uint64_t time;
static chunk *counters; /* the chunk that `put` is filling */

static void flush(void)
{
    for (uint32_t at = 0, done = 0; at < out_size && !failed; at += done)
        failed = fd_write(file, &(iovec){out + at, out_size - at}, 1, &done) != 0 || !done;
    out_size = 0;
}

static void write_text(ws_record_text which)
{
    for (uint32_t at = 0; !failed && (out_size = text(which, out, at, OUT_SIZE)); flush())
        at += out_size;
}

static uint32_t complain(ws_record_text which)
{
    file = STDERR;
    failed = false;
    write_text(which);
    return OVER;
}

/* Has room for a PAGE of payload. It counts only once it is ended. */
static chunk *begin_chunk(uint32_t type, uint32_t id, uint64_t position)
{
    if (out_size + sizeof(chunk) + PAGE > OUT_SIZE)
        flush();
    chunk *made = (chunk *)(out + out_size);
    __builtin_memset(made, 0, sizeof *made);
    made->magic = CHUNK_MAGIC;
    made->instance = identity(0);
    made->type = type;
    made->region = id;
    made->module = module_id();
    made->position = position;
    made->time = time;
    return made;
}

static void end_chunk(chunk *made)
{
    seal_chunk(checksums, made);
    out_size += sizeof *made + made->size;
}

/* Pages share the table's slots. That may save one needlessly, but never misses a change. */
static bool has_changed(chunk *page)
{
    uint64_t key = (uint64_t)page->region << 48 ^ page->position, hash = key, any = 0, word, saved;
    __builtin_memset(page->payload + page->size, 0, -page->size % sizeof word);
    for (uint32_t at = 0; at < page->size; at += sizeof word) {
        __builtin_memcpy(&word, page->payload + at, sizeof word);
        any |= word;
        hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
    }
    hash += !hash;
    uint32_t slot = (page->region * 379 + (uint32_t)(page->position / PAGE)) % WS_RECORD_HASH_COUNT;
    uint32_t address = WS_RECORD_HASHES + slot * sizeof hash;
    probe_read(&saved, address, sizeof saved);
    if (saved == hash || (!saved && !any))
        return false;
    probe_write(address, &hash, sizeof hash);
    return true;
}

static void save_region(uint32_t entry)
{
    region r;
    probe_read(&r, entry, sizeof r);
    bool stream = r.kind == WS_REGION_STREAM;
    /* A stream's spare field holds the position up to which it is saved. */
    uint32_t at =
        r.begin + (stream && r.reserved > r.position ? (uint32_t)(r.reserved - r.position) : 0);
    while (at < r.end) {
        chunk *page = begin_chunk(FOURCC('D', 'A', 'T', 'A'), r.id, r.position + (at - r.begin));
        uint32_t room = PAGE - (uint32_t)(page->position % PAGE);
        page->size = r.end - at < room ? r.end - at : room;
        probe_read(page->payload, at, page->size);
        at += page->size;
        if (stream || has_changed(page))
            end_chunk(page);
    }
    if (stream) {
        r.reserved = r.position + (at - r.begin);
        probe_write(entry, &r, sizeof r);
    }
}

static void empty_stream(uint32_t entry)
{
    region r;
    probe_read(&r, entry, sizeof r);
    r.position += r.end - r.begin;
    r.end = r.begin;
    probe_write(entry, &r, sizeof r);
}

void put(uint32_t slot, uint64_t value)
{
    uint64_t position = (uint64_t)slot * sizeof value;
    uint64_t at = counters ? position - counters->position : PAGE;
    if (at >= PAGE || at < counters->size || at - counters->size > LONGEST_GAP * sizeof value) {
        if (counters)
            end_chunk(counters);
        counters = begin_chunk(FOURCC('D', 'A', 'T', 'A'), 0, position);
        at = 0;
    }
    __builtin_memset(counters->payload + counters->size, 0, (uint32_t)at - counters->size);
    __builtin_memcpy(counters->payload + at, &value, sizeof value);
    counters->size = (uint32_t)at + sizeof value;
}

static void save_all(void)
{
    uint32_t count = 0;
    if (directory())
        probe_read(&count, directory(), sizeof count);
    for (uint32_t i = 0; i < count && i < WS_MAX_REGIONS; i++)
        save_region(directory() + (WS_DIRECTORY_ENTRIES - WS_DIRECTORY) + i * sizeof(region));
    counters = NULL;
    dump();
    if (counters)
        end_chunk(counters);
}

static void write_end(ws_record_text which, uint32_t status)
{
    end_chunk(begin_chunk(FOURCC('I', 'E', 'N', 'D'), 0, 0));
    chunk *end = begin_chunk(FOURCC('E', 'N', 'D', ' '), 0, 0);
    end->module = 0;
    end->size = text(which, end->payload, 0, PAGE);
    uint8_t *digit = end->payload + end->size - 1;
    do
        *--digit = (uint8_t)('0' + status % 10);
    while (status /= 10);
    end_chunk(end);
}

static uint32_t create_file(void)
{
    bool described = false;
    uint32_t state = appends() ? join(&file, &described) : place_open_new(REPLACE, &file);
    if (!state)
        return complain(WS_TEXT_NO_DIRECTORY);
    if (!described)
        write_text(WS_TEXT_PRELUDE);
    end_chunk(begin_chunk(FOURCC('I', 'N', 'S', 'T'), 0, 0));
    return state;
}

static uint32_t write_chunks(uint32_t state, ws_record_action action, uint32_t argument)
{
    make_crc_table(checksums);
    out_size = 0;
    failed = false;
    time = (uint64_t)host_now();
    if (state == NEW)
        state = create_file();
    else if (!place_open(state, &file))
        state = complain(WS_TEXT_WRITE_FAILED);
    if (state == OVER)
        return state;
    if (action == WS_RECORD_DRAIN)
        save_region(argument);
    else
        save_all();
    bool ends = action == WS_RECORD_EXIT || action == WS_RECORD_HALT;
    if (ends)
        write_end(action == WS_RECORD_EXIT ? WS_TEXT_EXIT : WS_TEXT_HALT, argument & 0xff);
    flush();
    fd_close(file);
    return failed ? complain(WS_TEXT_WRITE_FAILED) : ends ? OVER : state;
}

/* Returns the new state. */
uint32_t record(uint32_t state, ws_record_action action, uint32_t argument)
{
    if (state != OVER)
        state = write_chunks(state, action, argument);
    if (action == WS_RECORD_DRAIN)
        empty_stream(argument);
    return state;
}
