/* The slow path of the access checks. */
#include "guest/heap/runtime.h"

/* Emscripten keeps cookies in the first words, and a null pointer mostly leads to those. */
enum { LOW_FIELDS = 16, RETURN_AREA_END = 32, MOST_LOW_SCANS = 1024 };

WS_GUEST_EXPORT void check_access(thread *t, frame *top, uint64_t address, uint64_t access);
WS_GUEST_EXPORT bool check_sweep(uint32_t from, uint32_t bytes, uint32_t constants_start,
                                 uint32_t constants_end);
WS_GUEST_EXPORT void check_overlap(thread *t, frame *top, uint32_t to, uint32_t from,
                                   uint32_t bytes, uint32_t site);
WS_GUEST_EXPORT void check_strcpy(thread *t, frame *top, uint32_t to, uint32_t from, uint32_t site);

static void mark_damage(uint32_t address, uint32_t bytes)
{
    for (uint32_t at = 0; at < bytes + 8 && at < 256; at += 4) {
        block *b = block_find((address & ~3u) + 4 + at, 0);
        if (b)
            b->damaged = true;
    }
}

/* A program may use the first page on purpose. Then its code names an address there, or its host
 * has put data there. */
static bool low_memory_is_used(const thread *t, const ws_heap_finding *finding, uint32_t flags)
{
    static bool written;
    static uint32_t scans;
    uint32_t from = t->config.mode & WS_MODE_RETURN_AREA ? RETURN_AREA_END : LOW_FIELDS;
    uint32_t end = t->config.null_end, used_from = end;
    if (flags & WS_SITE_FIXED && finding->address >= LOW_FIELDS)
        used_from = LOW_FIELDS;
    else if (!written && scans++ < MOST_LOW_SCANS && end <= guest_size())
        for (uint32_t at = from; at + 4 <= end && used_from; at += 4)
            used_from = guest_load32(at) ? 0 : used_from;
    written |= finding->action == WS_WRITES;
    shadow_set(used_from, end - used_from, false);
    return used_from < end;
}

/* emmalloc aligns a new chunk by growing the one before it. That may be the chunk which an inlined
 * realloc has measured, and is about to copy whole. */
static bool copies_grown_chunk(const thread *t, const block *b, const ws_heap_finding *finding)
{
    uint32_t flags = t->config.families[b->family].flags;
    return flags & WS_FAMILY_FOOTERS && b->state == BLOCK_LIVE && !b->exact && !b->red_zone &&
           finding->action == WS_READS && finding->address >= b->address &&
           (uint64_t)finding->address + finding->bytes - b->address <=
               chunk_room(flags, b->address);
}

static bool attribute_to_block(thread *t, ws_heap_finding *finding)
{
    if (!lock(t))
        return false;
    block *b = attribute(finding);
    if (b && copies_grown_chunk(t, b, finding)) {
        open_chunk(t, b);
        unlock(t);
        return false;
    }
    bool freed = b && b->state == BLOCK_FREED && finding->first_bad - b->address < b->size;
    finding->kind = freed ? WS_USE_AFTER_FREE : WS_HEAP_OVERFLOW;
    if (!freed && finding->action == WS_WRITES)
        mark_damage(finding->first_bad, finding->address + finding->bytes - finding->first_bad);
    unlock(t);
    return true;
}

/* Fills in the kind of an access to poisoned memory. False if it is no fault after all. */
static bool classify(thread *t, ws_heap_finding *finding, uint32_t flags)
{
    bool rewound = rewind_noticed(t);
    rewind_make_way(finding->address, finding->bytes);
    if (finding->action == WS_WRITES && finding->first_bad >= t->config.null_end)
        seals_excuse(finding->address, finding->bytes);
    if (is_in_frame(t, finding->first_bad))
        return false;
    if (finding->first_bad < t->config.null_end) {
        finding->kind = WS_NULL_ACCESS;
        return !low_memory_is_used(t, finding, flags);
    }
    if (heap_distrusted || rewound)
        return false;
    return t->config.mode & WS_MODE_ASSEMBLYSCRIPT ? as_attribute(t, finding)
                                                   : attribute_to_block(t, finding);
}

void check_range(thread *t, frame *top, uint64_t address, uint64_t bytes, uint64_t access)
{
    if (!bytes || address > UINT32_MAX)
        return;
    uint32_t from = (uint32_t)address, room = UINT32_MAX - from, flags = (uint32_t)(access >> 32);
    uint32_t length = bytes < room ? (uint32_t)bytes : room;
    uint32_t clean = shadow_clean(from, length);
    bool constant = (flags & (WS_SITE_WRITES | WS_SITE_LOADS_DATA)) == WS_SITE_WRITES &&
                    from < t->config.constants_end && from + length > t->config.constants_start;
    if ((clean == length && !constant) || in_allocator(t, top))
        return;
    ws_heap_finding finding = {.kind = WS_WRITE_TO_CONSTANT,
                               .action = flags & WS_SITE_WRITES ? WS_WRITES : WS_READS,
                               .address = from,
                               .bytes = length,
                               .first_bad = clean < length ? from + clean : from};
    if (clean < length ? classify(t, &finding, flags) : !is_in_frame(t, from))
        report_at(t, top, (uint32_t)access, &finding);
}

void check_access(thread *t, frame *top, uint64_t address, uint64_t access)
{
    uint32_t flags = (uint32_t)(access >> 32), bytes = flags & WS_SITE_BYTES;
    address += flags >> WS_SITE_DISTANCE_SHIFT;
    if (address > UINT32_MAX)
        return;
    if (flags & WS_SITE_SCANS && !(address & (bytes - 1)))
        for (uint32_t i = 0; i < bytes; i++)
            if (!is_poisoned((uint32_t)address + i))
                return;
    if (flags & WS_SITE_HEADER && is_poisoned((uint32_t)address) &&
        header_read(t, (uint32_t)address, flags & WS_SITE_SIZE))
        return;
    if (!(flags & WS_SITE_ALLOCATOR))
        check_range(t, top, address, bytes, access);
}

/* Whether a loop may touch these bytes unchecked. It reports nothing. */
bool check_sweep(uint32_t from, uint32_t bytes, uint32_t constants_start, uint32_t constants_end)
{
    uint32_t end = from + bytes;
    return end > from && (from >= constants_end || end <= constants_start) &&
           shadow_is_clean(from, end - 1);
}

void check_overlap(thread *t, frame *top, uint32_t to, uint32_t from, uint32_t bytes, uint32_t site)
{
    ws_heap_finding finding = {.kind = WS_OVERLAPPING_COPY,
                               .action = WS_WRITES,
                               .address = to,
                               .bytes = bytes,
                               .first_bad = to,
                               .detail = {[WS_DETAIL_SOURCE] = from}};
    report_at(t, top, site, &finding);
}

uint32_t guest_length(uint32_t address, uint64_t most)
{
    uint64_t size = guest_size(), room = address < size ? size - address : 0;
    uint32_t length = 0;
    while (length < most && length < room && guest_load8((uint64_t)address + length))
        length++;
    return length;
}

void check_strcpy(thread *t, frame *top, uint32_t to, uint32_t from, uint32_t site)
{
    uint32_t length = guest_length(from, UINT32_MAX);
    if ((to > from ? to - from : from - to) <= length)
        check_overlap(t, top, to, from, length + 1, site);
}
