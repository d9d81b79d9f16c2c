/* Writes the log from inside the traced module.
 *
 * A record is built past the stream's cursor and counts only once it is committed, so a trap or an
 * interrupt in the middle leaves no half of one. Nothing here uses the C stack, which a trap would
 * not unwind. */
#include "format/trace.h"

#include "guest/abi.h"

/* A memory's *image* is what the decoder believes it holds: its mirror, or else the memory itself.
 * The pass supplies these. */
uint64_t WS_GUEST_IMPORT(memory_bytes)(uint32_t memory);
/* The XOR of eight bytes of the memory and of its image. */
uint64_t WS_GUEST_IMPORT(image_difference)(uint32_t memory, uint64_t address);
void WS_GUEST_IMPORT(image_update)(uint32_t memory, uint64_t address, uint32_t bytes);
void WS_GUEST_IMPORT(image_read)(uint32_t memory, uint64_t address, uint32_t bytes, void *to);

WS_GUEST_EXPORT ws_log_progress trace_progress;
WS_GUEST_EXPORT uint32_t trace_level;

static ws_guest_region *stream; /* NULL before the start, and after the size limit */
static uint8_t *cursor;         /* in the record being built */
static uint64_t size_limit, stamped_clock;
static uint64_t globals_hash, memories_hash;

WS_GUEST_EXPORT void trace_open(ws_guest_region *region, uint64_t limit);
WS_GUEST_EXPORT void trace_put(uint64_t word);
WS_GUEST_EXPORT void trace_commit(void);
WS_GUEST_EXPORT void trace_value(uint64_t word);
WS_GUEST_EXPORT void trace_begin(uint32_t tag, uint32_t field);
WS_GUEST_EXPORT void trace_enter(uint32_t func);
WS_GUEST_EXPORT void trace_resume(uint32_t tag, uint32_t level);
WS_GUEST_EXPORT void trace_image(uint32_t site, uint32_t memory, uint64_t address, uint32_t bytes);
WS_GUEST_EXPORT void trace_host_write(uint32_t memory, uint64_t address, uint64_t bytes);
WS_GUEST_EXPORT void trace_stale(uint32_t site, uint64_t address, uint64_t offset, uint32_t shape);
WS_GUEST_EXPORT void trace_source(uint32_t site, uint32_t memory, uint64_t address, uint64_t bytes);
WS_GUEST_EXPORT void trace_hash_global(uint64_t word);
WS_GUEST_EXPORT void trace_hash_memory(uint32_t memory);
WS_GUEST_EXPORT void trace_end(uint32_t ending);

static inline uint8_t *put_uleb(uint8_t *at, uint64_t word)
{
    for (; word >= 0x80; word >>= 7)
        *at++ = (uint8_t)(word | 0x80);
    *at++ = (uint8_t)word;
    return at;
}

static inline uint8_t *put_stamp(uint8_t *at, ws_log_tag tag)
{
    *at = (uint8_t)tag;
    return put_uleb(at + 1, trace_progress.clock - stamped_clock);
}

static inline void publish(uint8_t *end)
{
    trace_progress.logged += (uint32_t)(end - stream->end);
    stream_publish(stream, end);
}

__attribute__((noinline)) static void stop(void)
{
    publish(put_stamp(stream->end, WS_LOG_STOP));
    trace_progress.stopped = 1;
    stream = NULL;
}

/* Ends the record that starts at the stream's cursor. */
static inline void finish(uint8_t *end, bool stamped)
{
    if (trace_progress.logged + (uint32_t)(end - stream->end) > size_limit) {
        stop();
        return;
    }
    if (stamped)
        stamped_clock = trace_progress.clock;
    publish(end);
    if (end - stream->begin >= WS_LOG_BUFFER)
        host_drain(stream);
}

void trace_open(ws_guest_region *region, uint64_t limit)
{
    stream = region;
    size_limit = limit;
    publish(put_stamp(stream->end, WS_LOG_START));
}

void trace_put(uint64_t word)
{
    if (stream)
        cursor = put_uleb(cursor, word);
}

void trace_commit(void)
{
    if (stream)
        finish(cursor, true);
}

void trace_value(uint64_t word)
{
    if (!stream)
        return;
    *stream->end = WS_LOG_VALUE;
    finish(put_uleb(stream->end + 1, word), false);
}

void trace_begin(uint32_t tag, uint32_t field)
{
    if (stream)
        cursor = put_uleb(put_stamp(stream->end, tag), field);
}

void trace_enter(uint32_t func)
{
    trace_begin(WS_LOG_ENTER, func);
    trace_level++;
}

/* Begins the record with which code that ran at `level` takes control again. */
void trace_resume(uint32_t tag, uint32_t level)
{
    trace_begin(tag, trace_level - level);
    trace_level = level;
}

/* Logs at most WS_LOG_MAX_WRITE bytes as the image has them. */
void trace_image(uint32_t site, uint32_t memory, uint64_t address, uint32_t bytes)
{
    if (!stream)
        return;
    trace_begin(WS_LOG_WRITE, site);
    uint8_t *at = put_uleb(put_uleb(put_uleb(cursor, memory), address), bytes);
    image_read(memory, address, bytes, at);
    finish(at + bytes, true);
}

static void refresh(uint32_t site, uint32_t memory, uint64_t address, uint64_t end)
{
    while (address < end) {
        uint64_t left = end - address;
        uint32_t bytes = left < WS_LOG_MAX_WRITE ? (uint32_t)left : WS_LOG_MAX_WRITE;
        image_update(memory, address, bytes);
        trace_image(site, memory, address, bytes);
        address += bytes;
    }
}

void trace_host_write(uint32_t memory, uint64_t address, uint64_t bytes)
{
    if (address + bytes <= memory_bytes(memory))
        refresh(0, memory, address, address + bytes);
}

/* A load found the image out of date. A host mostly writes whole buffers, so the record also takes
 * the changed words that follow. `shape` is the memory times 32, plus the load's width. */
void trace_stale(uint32_t site, uint64_t address, uint64_t offset, uint32_t shape)
{
    uint32_t memory = shape / 32;
    uint64_t begin = address + offset;
    uint64_t end = begin + shape % 32;
    uint64_t size = memory_bytes(memory);
    while (end + 8 <= size && end + 8 - begin <= WS_LOG_MAX_WRITE && image_difference(memory, end))
        end += 8;
    refresh(site, memory, begin, end);
}

/* Whether the image is stale in the eight bytes at `address`, or in those of them before `end`. */
static inline bool is_stale(uint32_t memory, uint64_t address, uint64_t end)
{
    if (end - address >= 8)
        return image_difference(memory, address) != 0;
    uint64_t at = end < 8 ? 0 : end - 8;
    uint64_t difference = image_difference(memory, at) >> (address - at) * 8;
    return difference << (8 - (end - address)) * 8 != 0;
}

/* Brings the source of a memory.copy up to date. */
void trace_source(uint32_t site, uint32_t memory, uint64_t address, uint64_t bytes)
{
    uint64_t size = memory_bytes(memory);
    if (bytes > size || address > size - bytes)
        return;
    for (uint64_t end = address + bytes; address < end; address += 8) {
        uint64_t begin = address;
        while (address < end && is_stale(memory, address, end))
            address += 8;
        if (address > begin)
            refresh(site, memory, begin, address < end ? address : end);
    }
}

void trace_hash_global(uint64_t word)
{
    globals_hash = ws_log_mix(globals_hash, word);
}

void trace_hash_memory(uint32_t memory)
{
    static uint64_t words[512];
    uint64_t hash = memories_hash;
    uint64_t size = stream ? memory_bytes(memory) : 0;
    for (uint64_t address = 0; address < size; address += sizeof words) {
        image_read(memory, address, sizeof words, words);
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            hash = ws_log_mix(hash, words[i]);
    }
    memories_hash = hash;
}

void trace_end(uint32_t ending)
{
    size_limit = UINT64_MAX;
    trace_begin(WS_LOG_END, ending);
    trace_put(globals_hash);
    trace_put(memories_hash);
    trace_commit();
    stream = NULL;
}
