/* Go does not collect at its end, when much of its heap may be garbage. So this finds what is still
 * reachable, and releases the rest. In a stack, any word may be a pointer. */
#include "guest/collected/go.h"

/* Offsets in a goroutine, which is an object that points to itself. */
enum { STACK_LOW = 0, STACK_HIGH = 8, SAVED_SP = 56, SELF = 72 };

static uint32_t *pending, pending_count, pending_room;

static bool push(uint32_t address)
{
    if (pending_count == pending_room) {
        uint32_t room = pending_room ? 2 * pending_room : 1 << 16;
        uint32_t *grown = take_memory(room * sizeof *grown);
        if (!grown)
            return false;
        __builtin_memcpy(grown, pending, pending_count * sizeof *grown);
        pending = grown;
        pending_room = room;
    }
    pending[pending_count++] = address;
    return true;
}

/* The live object that holds an address, or 0. */
static uint32_t object_at(uint64_t value)
{
    const go_page *page = value >> 32 ? NULL : go_page_of((uint32_t)value);
    if (!page || !page->slot_bytes)
        return 0;
    int64_t past = ((int64_t)value - page->first) % page->slot_bytes;
    uint32_t start = (uint32_t)((int64_t)value - (past < 0 ? past + page->slot_bytes : past));
    const uint32_t *word = go_word(start);
    return word && *word && value - start < go_page_of(start)->slot_bytes ? start : 0;
}

static bool scan(uint64_t from, uint64_t to)
{
    to = to < guest_size() ? to : guest_size();
    for (from += -from % GO_WORD; from + GO_WORD <= to; from += GO_WORD) {
        uint32_t object = object_at(guest_load64(from));
        if (!object || *go_word(object) & GO_REACHED)
            continue;
        *go_word(object) |= GO_REACHED;
        if (*go_word(object) & ~(uint32_t)GO_FLAGS && !push(object))
            return false;
    }
    return true;
}

static bool scan_masked(uint64_t from, uint64_t words, uint64_t mask)
{
    for (uint64_t i = 0; i < words; i++) {
        if (guest_load8(mask + i / 8) >> i % 8 & 1 &&
            !scan(from + i * GO_WORD, from + (i + 1) * GO_WORD))
            return false;
    }
    return true;
}

/* Further on, the run-time's `moduledata` has a length and a mask for each of the two ranges of
 * variables. Where depends on the release, so they are found by their lengths. */
static bool scan_variables(void)
{
    enum { RANGES = 2, PAIR = 2 * GO_WORD, FARTHEST = 64 * GO_WORD };
    uint64_t starts[RANGES], words[RANGES], masks = 0;
    for (uint32_t i = 0; i < RANGES; i++) {
        starts[i] = guest_load64(go_config.variables + i * PAIR);
        words[i] = (guest_load64(go_config.variables + i * PAIR + GO_WORD) - starts[i]) / GO_WORD;
    }
    for (uint64_t at = go_config.variables; !masks && at < go_config.variables + FARTHEST;
         at += GO_WORD) {
        if (guest_load32(at) == words[0] && guest_load32(at + PAIR) == words[1])
            masks = at + GO_WORD;
    }
    bool whole = true;
    for (uint32_t i = 0; i < RANGES; i++)
        whole &= masks ? scan_masked(starts[i], words[i], guest_load32(masks + (uint64_t)i * PAIR))
                       : scan(starts[i], starts[i] + words[i] * GO_WORD);
    return whole;
}

/* An object is one or more values of its type, which has a bit for each word that is a pointer.
 * A large type has a program for those bits, or gets them on demand, and is scanned whole. */
static bool scan_by_type(uint32_t object, uint32_t bytes)
{
    enum { MASK_ON_DEMAND = 1 << 4, HAS_PROGRAM = 1 << 6 };
    uint32_t type = *go_word(object) & ~(uint32_t)GO_FLAGS;
    uint32_t size = guest_load32(type + GO_TYPE_SIZE), mask = guest_load32(type + GO_TYPE_MASK);
    uint32_t words = guest_load32(type + GO_TYPE_POINTER_BYTES) / GO_WORD;
    uint64_t at = object, end = at + bytes;
    if (guest_load8(type + GO_TYPE_FLAGS) & MASK_ON_DEMAND ||
        guest_load8(type + GO_TYPE_KIND) & HAS_PROGRAM || !size || size > bytes ||
        words > size / GO_WORD || (uint64_t)mask + words > guest_size())
        return scan(at, end);
    if (bytes > GO_LARGEST_WITHOUT_HEADER && bytes <= GO_LARGEST_SLOT)
        at += go_config.header_bytes;
    for (; at + size <= end; at += size) {
        if (!scan_masked(at, words, mask))
            return false;
    }
    return true;
}

static bool scan_object(uint32_t object, uint32_t sp, uint32_t running)
{
    uint32_t bytes = go_page_of(object)->slot_bytes;
    if (bytes > SELF && guest_load64(object + SELF) == object) {
        uint64_t from = object == running ? sp : guest_load64(object + SAVED_SP);
        uint64_t low = guest_load64(object + STACK_LOW);
        if (low && from >= low && !scan(from, guest_load64(object + STACK_HIGH)))
            return false;
    }
    return scan_by_type(object, bytes);
}

WS_GUEST_EXPORT void go_finish(uint32_t sp, uint32_t goroutine);
void go_finish(uint32_t sp, uint32_t goroutine)
{
    bool whole = scan_variables();
    while (whole && pending_count)
        whole = scan_object(pending[--pending_count], sp, goroutine);
    for (uint32_t chunk = 0; whole && chunk < GO_CHUNKS; chunk++) {
        for (uint32_t i = 0; go_chunks[chunk] && i < GO_CHUNK_WORDS; i++) {
            uint32_t *word = &go_chunks[chunk]->words[i];
            if (*word && !(*word & GO_REACHED))
                go_release(chunk << GO_CHUNK_BITS | i * GO_WORD);
            *word &= ~(uint32_t)GO_REACHED;
        }
    }
    if (whole)
        log_event(WS_EVENT_SCANNED, 0, 0, 0);
}
