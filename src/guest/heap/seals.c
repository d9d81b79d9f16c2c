/* Finds JavaScript's writes to red zones and to freed blocks, which no check sees as they happen.
 *
 * A live block's red zone is filled with a pattern. A freed block keeps its contents, so that a
 * late read gives what it would without us, and their checksum goes in its red zone. */
#include "guest/heap/runtime.h"

enum { MOST_FILLED = 128, MOST_SUMMED = 1 << 16, MOST_RESTARTS = 64 };

/* UTF-8 never has this byte. */
static const uint64_t PATTERN = 0xfafafafafafafafa;

static uint32_t excused_from, excused_to;

static inline uint32_t filled(const block *b)
{
    return (b->red_zone < MOST_FILLED ? b->red_zone : MOST_FILLED) & ~7u;
}

HOT void seal_live(const thread *t, block *b)
{
    b->sealed = t->config.mode & WS_MODE_JS && filled(b) &&
                t->config.families[b->family].flags & WS_FAMILY_QUARANTINE;
    for (uint32_t at = 0; b->sealed && at < filled(b); at += 8)
        guest_store64((uint64_t)b->address + b->size + at, PATTERN);
}

HOT bool live_seal_is_intact(const block *b)
{
    uint64_t changed = 0;
    for (uint32_t at = 0; b->sealed && at < filled(b); at += 8)
        changed |= guest_load64((uint64_t)b->address + b->size + at) ^ PATTERN;
    return !changed;
}

static inline uint64_t sum_of(uint64_t sum, uint64_t from, uint64_t to)
{
    for (; from + 8 <= to; from += 8)
        sum = ((sum << 5 | sum >> 59) ^ guest_load64(from)) * 0x9e3779b97f4a7c15;
    for (; from < to; from++)
        sum = sum * 257 + guest_load8(from);
    return sum;
}

static uint64_t checksum(const block *b)
{
    return sum_of(PATTERN, b->address,
                  (uint64_t)b->address + (b->size < MOST_SUMMED ? b->size : MOST_SUMMED));
}

HOT void seal_freed(const block *b)
{
    if (b->sealed)
        guest_store64((uint64_t)b->address + b->size, checksum(b));
}

void seals_excuse(uint32_t address, uint32_t bytes)
{
    if (!excused_to || address < excused_from)
        excused_from = address;
    if (address + bytes > excused_to)
        excused_to = address + bytes;
}

/* A write that fills the pattern to its end may have gone on into the next chunk's header. */
COLD static void describe_overflow(block *b, ws_heap_finding *finding)
{
    uint32_t first = b->address + b->size, end = first + filled(b);
    while (guest_load8(first) == (uint8_t)PATTERN)
        first++;
    b->damaged = guest_load8(end - 1) != (uint8_t)PATTERN;
    while (guest_load8(end - 1) == (uint8_t)PATTERN)
        end--;
    finding->kind = WS_HEAP_OVERFLOW;
    finding->address = finding->first_bad = first;
    finding->bytes = end - first;
}

HOT bool seal_is_broken(block *b, ws_noticed when, ws_heap_finding *finding)
{
    if (!b->sealed || (b->state != BLOCK_LIVE && !b->waiting))
        return false;
    uint64_t zone = (uint64_t)b->address + b->size;
    bool intact =
        b->state == BLOCK_FREED ? guest_load64(zone) == checksum(b) : live_seal_is_intact(b);
    if (intact || (b->address < excused_to && zone + filled(b) > excused_from))
        return false;
    b->sealed = false;
    *finding = (ws_heap_finding){.kind = WS_USE_AFTER_FREE,
                                 .action = WS_WRITES,
                                 .address = b->address,
                                 .first_bad = b->address,
                                 .detail = {[WS_DETAIL_NOTICED] = when}};
    describe_block(finding, b);
    if (b->state == BLOCK_LIVE)
        describe_overflow(b, finding);
    return true;
}

HOT void check_seal(thread *t, uint32_t stack, uint32_t address, uint32_t family)
{
    if (!(t->config.mode & WS_MODE_JS) || !lock(t))
        return;
    ws_heap_finding finding;
    block *b = block_find(address, family);
    bool broken = b && seal_is_broken(b, WS_NOTICED_AT_FREE, &finding);
    unlock(t);
    if (broken)
        report_once(t, finding.allocated, stack, &finding);
}

void check_all_seals(thread *t)
{
    block *b = NULL;
    for (uint32_t restarts = 0; restarts < MOST_RESTARTS && lock(t);) {
        ws_heap_finding finding;
        while ((b = block_next(b)) && !seal_is_broken(b, WS_NOTICED_AT_END, &finding))
            continue;
        unlock(t);
        if (!b)
            return;
        report_once(t, finding.allocated, 0, &finding);
        /* Another thread may have changed the table meanwhile. */
        if (t->config.mode & WS_MODE_THREADS) {
            b = NULL;
            restarts++;
        }
    }
}
