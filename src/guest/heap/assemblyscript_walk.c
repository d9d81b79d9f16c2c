/* Lists the live blocks of an AssemblyScript heap whose runtime could not be followed.
 *
 * Nothing names the heap's start in a stripped module, but a global holds it. So each global is
 * tried, and believed only if the chunks that it leads to end exactly where they should. */
#include "guest/heap/assemblyscript.h"

/* From the TLSF allocator's root. */
enum { AT_TAIL = 1568, AT_FIRST_CHUNK = 1580 };
enum { MAX_BOUNDS = 64 };

static uint32_t root, bounds[MAX_BOUNDS], bound_count;

static bool is_chunk_address(uint32_t address)
{
    return address % 16 == 16 - SIZE_WORD;
}

/* Where the chunks from `chunk` on stop making sense, at `end` or before. */
static uint32_t run_of_chunks(uint32_t chunk, uint32_t end)
{
    for (uint32_t bytes; chunk < end && (bytes = chunk_bytes(chunk)) % 16 == 0; chunk += bytes)
        if (!bytes || bytes > end - chunk)
            break;
    return chunk;
}

/* (a value that may be the root, or a bound of the stub runtime's heap) */
HOOK(as_candidate)
{
    if (is_chunk_address(a) && bound_count < MAX_BOUNDS)
        bounds[bound_count++] = a;
    uint32_t tail = a && a % 16 == 0 ? peek((uint64_t)a + AT_TAIL) : 0;
    if (is_chunk_address(tail) && tail > a + AT_FIRST_CHUNK && tail < guest_size() &&
        chunk_bytes(tail) == SIZE_WORD && chunk_bytes(a + AT_FIRST_CHUNK) % 16 == 0)
        root = a;
    return 0;
}

/* The collector links its objects. The stub runtime only clears the links. */
static bool is_object(uint32_t chunk, uint32_t bytes)
{
    uint32_t next = peek(chunk + AT_NEXT) & ~(uint32_t)TAGS, size = peek(chunk + AT_SIZE);
    if (bytes < AT_OBJECT || size > bytes - AT_OBJECT || peek(chunk + AT_CLASS) >= UINT16_MAX)
        return false;
    if (root)
        return next && peek((uint64_t)next + AT_PREVIOUS) == chunk;
    return !next && !peek(chunk + AT_PREVIOUS) && (size || bytes == 32);
}

static void list_chunks(thread *t, uint32_t chunk, uint32_t end)
{
    for (uint32_t bytes; chunk < end; chunk += bytes) {
        bytes = chunk_bytes(chunk);
        if (peek(chunk) & TAG_FREE)
            continue;
        bool managed = is_object(chunk, bytes);
        as_log_class(t, managed ? peek(chunk + AT_CLASS) : WS_UNMANAGED);
        log_event(t, WS_EVENT_FOUND, 0, chunk + (managed ? AT_OBJECT : SIZE_WORD),
                  managed ? peek(chunk + AT_SIZE) : bytes - SIZE_WORD);
    }
}

HOOK(as_walk)
{
    uint32_t start = 0, end = 0;
    bool whole = true;
    if (root) {
        start = root + AT_FIRST_CHUNK;
        end = run_of_chunks(start, peek(root + AT_TAIL));
        whole = end == peek(root + AT_TAIL);
    }
    for (uint32_t i = 0; !root && i < bound_count * bound_count; i++) {
        uint32_t from = bounds[i / bound_count], to = bounds[i % bound_count];
        if (from < to && to - from > end - start && run_of_chunks(from, to) == to) {
            start = from;
            end = to;
        }
    }
    list_chunks(t, start, end);
    log_event(t, WS_EVENT_WALKED, 0, end - start, whole);
    return 0;
}
