/* Finds JavaScript's writes past the end of a block. A trace shows a write only when the module
 * reads it, and it may then be an old one, to a block that had the memory before. */
#include "deep/checker.h"

/* The allocator wrote the next chunk's header after any such block was gone. */
static bool is_stray(const ws_checker *c, const ws_deep_object *block, uint64_t address)
{
    uint32_t room = ws_chunk_room(c, 0, block->start);
    return block->exposed && block->exact &&
           (block->pioneer || (room && address - block->start >= room));
}

static void report(ws_checker *c, uint32_t id, uint64_t last)
{
    const ws_deep_object *block = &c->objects.items[id];
    uint32_t end = block->start + block->size;
    ws_deep_finding finding = {{.kind = WS_HEAP_OVERFLOW,
                                .action = WS_WRITES,
                                .address = end,
                                .bytes = (uint32_t)(last + 1 - end),
                                .first_bad = end,
                                .detail = {[WS_DETAIL_NOTICED] = WS_NOTICED_AT_READ}}};
    ws_deep_describe(c, &finding, id);
    ws_deep_report(c, &finding);
}

void ws_check_stray_write(ws_checker *c, uint64_t address, ws_bytes bytes)
{
    const uint32_t all_seen = WS_FAMILY_ALLOCS_SEEN | WS_FAMILY_FREES_SEEN;
    if (c->distrusted || c->rewound || (ws_family_flags(c, 0) & all_seen) != all_seen)
        return;
    uint32_t culprit = 0;
    uint64_t last = 0;
    for (uint64_t at = address; at < address + bytes.len; at++) {
        uint32_t id = c->owners[at >> WS_GRANULE_SHIFT];
        const ws_deep_object *block = &c->objects.items[id];
        uint64_t end = (uint64_t)block->start + block->size;
        if (culprit && id != culprit)
            break;
        if (id < WS_FIRST_OBJECT || block->state != WS_LIVE)
            at |= WS_GRANULE - 1;
        else if (at < end)
            at = end - 1;
        else if (c->bytes[at] != bytes.data[at - address] && is_stray(c, block, at))
            culprit = id, last = at;
    }
    if (culprit)
        report(c, culprit, last);
}

void ws_retract_stray_writes(ws_checker *c)
{
    size_t kept = 0;
    WS_EACH (finding, &c->results.findings)
        if (finding->basic.kind != WS_HEAP_OVERFLOW || !finding->basic.detail[WS_DETAIL_NOTICED])
            c->results.findings.items[kept++] = *finding;
    c->results.findings.len = kept;
}
