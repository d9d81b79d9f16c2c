/* Findings in an AssemblyScript heap: which block is meant, and what its header says. */
#include "guest/heap/assemblyscript.h"

/* A loop that runs wild would otherwise search the whole table at each step. */
enum { NEAR = 2048, MAX_FULL_SEARCHES = 1024, STRING_LOOKAHEAD = 4 };

static void describe(ws_heap_finding *finding, uint32_t chunk, const block *b)
{
    finding->detail[WS_DETAIL_SIZE_WORD] = peek(chunk);
    finding->detail[WS_DETAIL_COLOUR] = WS_HAS_HEADER | (peek((uint64_t)chunk + AT_NEXT) & TAGS);
    finding->detail[WS_DETAIL_CLASS] = b && b->managed ? b->class_id : WS_UNMANAGED;
    if (!b)
        return;
    /* A free chunk is merged with its neighbours, and its words may be another block's by now. */
    if (b->state == BLOCK_FREED)
        finding->detail[WS_DETAIL_SIZE_WORD] = (b->extent - SIZE_WORD) | TAG_FREE;
    finding->block = payload_of(b);
    finding->block_size = b->size;
    finding->allocated = b->allocated;
    finding->freed = b->freed;
}

static bool covers(const block *b, uint32_t address)
{
    return b && address - chunk_of(b) < b->extent;
}

/* What lies at an address: a block that covers it, and the nearest live one before that. */
typedef struct surroundings {
    const block *cover, *before;
} surroundings;

/* Records of freed blocks stay when their memory is reused, so the newest one counts. */
static void consider(surroundings *s, const block *b, uint32_t address)
{
    if (!b || chunk_of(b) > address)
        return;
    if (!covers(b, address)) {
        if (b->state == BLOCK_LIVE && (!s->before || b->address > s->before->address))
            s->before = b;
    } else if (!s->cover || (s->cover->state != BLOCK_LIVE &&
                             (b->state == BLOCK_LIVE || b->serial > s->cover->serial))) {
        s->cover = b;
    }
}

static surroundings look_around(uint32_t address)
{
    static uint32_t full_searches;
    static surroundings last;
    surroundings s = {0};
    for (uint32_t back = 0; back <= NEAR && !s.before; back += 4)
        consider(&s, block_at((address & ~3u) - back), address);
    if (s.cover && s.before)
        return s;
    if (full_searches < MAX_FULL_SEARCHES) {
        full_searches++;
        for (const block *b = block_next(NULL); b; b = block_next(b))
            consider(&s, b, address);
        return last = s;
    }
    consider(&s, last.cover, address);
    consider(&s, last.before, address);
    return s;
}

void as_report(thread *t, frame *top, ws_finding_kind kind, uint32_t chunk, const block *known,
               uint32_t bytes)
{
    if (!(t->config.mode & WS_MODE_CHECK) || heap_distrusted)
        return;
    ws_heap_finding finding = {
        .kind = kind, .address = chunk, .bytes = bytes, .first_bad = known ? known->extent : 0};
    describe(&finding, chunk, known);
    report(t, stack_below(t, top), &finding);
}

void as_report_free(thread *t, frame *top, uint32_t chunk)
{
    if (!(t->config.mode & WS_MODE_CHECK) || heap_distrusted)
        return;
    uint32_t address = chunk + SIZE_WORD;
    const block *freed = block_at(chunk), *cover = look_around(address).cover;
    bool twice = freed && (!cover || cover->state != BLOCK_LIVE);
    ws_heap_finding finding = {.kind = twice ? WS_DOUBLE_FREE : WS_INVALID_FREE,
                               .action = WS_FREES,
                               .address = address,
                               .first_bad = address};
    const block *meant = twice ? freed : cover;
    describe(&finding, meant ? chunk_of(meant) : chunk, meant);
    report(t, stack_below(t, top), &finding);
}

/* Free memory is poisoned, so the first byte that is not belongs to a live block, if to any. */
void as_check_overlap(thread *t, frame *top, const block *own, uint32_t from, uint32_t to)
{
    while (from < to) {
        uint32_t clean = ~((const uint32_t *)WS_SHADOW)[from >> 5] >> (from & 31);
        if (clean) {
            from += (uint32_t)__builtin_ctz(clean);
            break;
        }
        if ((from | 31) >= to - 1)
            return;
        from = (from | 31) + 1;
    }
    for (const block *b = from < to ? block_next(NULL) : NULL; b; b = block_next(b))
        if (b != own && b->state == BLOCK_LIVE && chunk_of(b) < to &&
            chunk_of(b) + b->extent > from) {
            as_report(t, top, WS_BLOCK_OVERLAP, chunk_of(own), b, own->extent);
            return;
        }
}

/* The standard library's parsers read the code unit after a string's last, and parseFloat goes on
 * for as long as it finds zeros there. */
static bool looks_ahead(const ws_heap_finding *finding, const block *b)
{
    uint32_t at = finding->first_bad, end = payload_of(b) + b->size;
    for (uint32_t skipped = 0; at > end && skipped < NEAR && (uint16_t)peek(at - 2) == '0';
         skipped += 2)
        at -= 2;
    return b->state == BLOCK_LIVE && b->managed && b->class_id == CLASS_STRING &&
           finding->action == WS_READS && finding->bytes <= STRING_LOOKAHEAD && at == end;
}

bool as_attribute(const thread *t, ws_heap_finding *finding)
{
    uint32_t address = finding->first_bad;
    /* Parts of the runtime that only read cannot be told from the program that they are in. */
    if (t->config.mode & WS_MODE_INLINED && finding->action == WS_READS && finding->bytes <= 4)
        for (uint32_t at = 0; at < AT_CLASS; at += 4) {
            const block *owner = live_at(address - at);
            if (owner && (!at || owner->managed))
                return false;
        }
    surroundings s = look_around(address);
    const block *b = s.cover;
    bool in_links = b && address - chunk_of(b) < (b->managed ? AT_CLASS : SIZE_WORD);
    if (!b || (in_links && s.before && chunk_of(s.before) + s.before->extent == chunk_of(b)) ||
        (s.before && b->serial < s.before->serial &&
         (finding->address < chunk_of(s.before) + s.before->extent + SIZE_WORD)))
        b = s.before;
    if (b && looks_ahead(finding, b))
        return false;
    finding->kind = b && b->state == BLOCK_FREED ? WS_USE_AFTER_FREE : WS_HEAP_OVERFLOW;
    if (b)
        describe(finding, chunk_of(b), b);
    return true;
}
