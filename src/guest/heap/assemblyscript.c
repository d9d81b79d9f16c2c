/* Follows AssemblyScript's allocator and collector. The as_on* hooks take the place of the `rtrace`
 * imports; in other builds, the wrappers of the runtime's functions lead to the same code. */
#include "guest/heap/assemblyscript.h"

enum { NO_REQUEST = 0, STUB_AHEAD = 4096 };

static uint32_t request;       /* the bytes last asked for, plus 1; or NO_REQUEST */
static block *unlogged;        /* a new block waits for its class and size to be written */
static uint32_t logged_class;  /* plus 1 */
static uint32_t heap_start;    /* nothing below is the heap's; 0 before the first block */
static uint32_t poisoned_to;   /* free memory from here on has never been poisoned */
static uint32_t managed_bytes; /* the collector's `total` */
static uint32_t moving;        /* the chunk that moveBlock is about to free */
static uint32_t releasing;     /* the chunk that is leaving the quarantine */
static uint32_t serial, stub_request;

void as_log_class(thread *t, uint32_t class_id)
{
    if (logged_class != class_id + 1)
        log_event(t, WS_EVENT_CLASS, 0, class_id, 0);
    logged_class = class_id + 1;
}

void as_flush(thread *t)
{
    const block *b = unlogged;
    if (!b)
        return;
    unlogged = NULL;
    if (t->time_due-- <= 1)
        log_time(t);
    as_log_class(t, b->managed ? b->class_id : WS_UNMANAGED);
    log_event(t, WS_EVENT_ALLOC, b->allocated, payload_of(b), b->size);
}

/* Programs read an object's class and size, so those stay in bounds. */
static void fence(const thread *t, const block *b)
{
    if (!checking(t))
        return;
    uint32_t chunk = chunk_of(b), from = chunk + (b->managed ? AT_CLASS : SIZE_WORD);
    uint32_t to = payload_of(b) + b->size;
    shadow_set(chunk, from - chunk, true);
    shadow_set(from, to - from, false);
    shadow_set(to, chunk + b->extent - to, true);
}

/* Takes the bytes of `b` from `from` on, and poisons the free memory that follows it. */
static void claim(thread *t, frame *top, const block *b, uint32_t from)
{
    uint32_t end = chunk_of(b) + b->extent;
    if (!checking(t))
        return;
    if (from < poisoned_to)
        as_check_overlap(t, top, b, from, end < poisoned_to ? end : poisoned_to);
    uint64_t to = end;
    if (t->config.mode & WS_MODE_BUMP)
        to += STUB_AHEAD;
    else if (peek(end) & TAG_FREE)
        to += chunk_bytes(end) + SIZE_WORD;
    to = to < guest_size() ? to : guest_size();
    to = to < UINT32_MAX ? to : UINT32_MAX;
    if (poisoned_to < end)
        poisoned_to = end;
    if (poisoned_to < to) {
        shadow_set(poisoned_to, (uint32_t)to - poisoned_to, true);
        poisoned_to = (uint32_t)to;
    }
}

/* The most that the payload can be, if `wanted` is more. */
static uint32_t fitted(const block *b, uint32_t wanted)
{
    uint32_t header = payload_of(b) - chunk_of(b);
    uint32_t room = b->extent > header ? b->extent - header : 0;
    return wanted < room ? wanted : room;
}

/* The payload that was asked for, or else `otherwise`. */
static uint32_t take_request(const block *b, uint32_t otherwise)
{
    uint32_t wanted = request ? request - 1 - (payload_of(b) - b->address) : otherwise;
    request = NO_REQUEST;
    return fitted(b, wanted);
}

static void set_size(thread *t, block *b, uint32_t size)
{
    if (b != unlogged && size != b->size)
        log_event(t, WS_EVENT_PAYLOAD, 0, payload_of(b), size);
    b->size = size;
    fence(t, b);
}

static void make_managed(block *b, uint32_t class_id)
{
    b->managed = true;
    b->class_id = class_id < UINT16_MAX ? (uint16_t)class_id : UINT16_MAX;
    managed_bytes += b->extent;
}

static void retire_chunk(thread *t, block *b, uint32_t stack)
{
    b->state = BLOCK_FREED;
    b->freed = stack;
    managed_bytes -= b->managed ? b->extent : 0;
    if (checking(t))
        shadow_set(chunk_of(b), b->extent, true);
    log_event(t, WS_EVENT_FREE, stack, payload_of(b), 0);
}

static void expect_bytes(thread *t, frame *top, const block *b, uint32_t bytes)
{
    if (bytes != b->extent)
        as_report(t, top, WS_SIZE_MISMATCH, chunk_of(b), b, bytes);
}

/* (the heap's base) */
HOOK(as_oninit)
{
    heap_start = a;
    return 0;
}

/* (chunk) */
HOOK(as_onalloc)
{
    as_flush(t);
    block *fresh = block_at(a);
    uint32_t bytes = chunk_bytes(a);
    if (fresh && fresh->state == BLOCK_LIVE) {
        as_report(t, top, WS_DUPLICATE_ALLOC, a, fresh, bytes);
        return 0;
    }
    if (!fresh && !(fresh = block_add(t, a + SIZE_WORD, 0, 0))) {
        heap_distrusted = true;
        return 0;
    }
    if (!heap_start)
        heap_start = a;
    fresh->state = BLOCK_LIVE;
    fresh->managed = false;
    fresh->extent = bytes;
    fresh->serial = ++serial;
    fresh->allocated = stack_below(t, top);
    fresh->freed = 0;
    fresh->size = take_request(fresh, UINT32_MAX);
    claim(t, top, fresh, a);
    fence(t, fresh);
    unlogged = fresh;
    return 0;
}

/* (chunk), once the runtime has written an object's size. */
HOOK(as_sized)
{
    block *object = unlogged && chunk_of(unlogged) == a ? unlogged : live_at(a);
    if (!object || object->extent < AT_OBJECT || (object != unlogged && !object->managed))
        return 0;
    if (!object->managed)
        make_managed(object, guest_load32(a + AT_CLASS));
    set_size(t, object, fitted(object, guest_load32(a + AT_SIZE)));
    as_flush(t);
    return 0;
}

/* (chunk, its bytes before) */
HOOK(as_onresize)
{
    as_flush(t);
    block *known = live_at(a);
    if (!known) {
        as_report(t, top, WS_ORPHANED_RESIZE, a, block_at(a), chunk_bytes(a));
        return 0;
    }
    expect_bytes(t, top, known, b);
    uint32_t before = known->extent, stack = stack_below(t, top);
    known->extent = chunk_bytes(a);
    known->serial = ++serial;
    managed_bytes += known->managed ? known->extent - before : 0;
    known->size = take_request(known, known->managed ? known->size : UINT32_MAX);
    if (known->extent > before)
        claim(t, top, known, a + before);
    else if (checking(t))
        shadow_set(a + known->extent, before - known->extent, true);
    fence(t, known);
    log_event(t, WS_EVENT_RESIZE_FROM, stack, payload_of(known), 0);
    log_event(t, WS_EVENT_RESIZE_TO, stack, payload_of(known), known->size);
    return 0;
}

/* (old chunk, new chunk), after the one's allocation and before the other's free. */
HOOK(as_onmove)
{
    block *old = live_at(a), *fresh = live_at(b);
    if (!old || !fresh) {
        uint32_t orphan = old ? b : a;
        as_report(t, top, WS_ORPHANED_MOVE, orphan, block_at(orphan), chunk_bytes(orphan));
        return 0;
    }
    expect_bytes(t, top, old, chunk_bytes(a));
    if (old->managed && fresh == unlogged && fresh->size >= OBJECT_HEADER) {
        make_managed(fresh, old->class_id);
        set_size(t, fresh, fresh->size - OBJECT_HEADER);
    }
    as_flush(t);
    log_event(t, WS_EVENT_MOVED, stack_below(t, top), payload_of(fresh), payload_of(old));
    return 0;
}

/* (chunk) */
HOOK(as_onfree)
{
    if (a == releasing)
        return 0;
    as_flush(t);
    block *known = live_at(a);
    if (!known) {
        as_report_free(t, top, a);
        return 0;
    }
    expect_bytes(t, top, known, chunk_bytes(a));
    retire_chunk(t, known, stack_below(t, top));
    return 0;
}

static bool is_orphan(const thread *t, uint32_t chunk)
{
    return checking(t) && heap_start && chunk >= heap_start && !heap_distrusted && !live_at(chunk);
}

/* Only a live object's header has this pattern in the shadow, which is far smaller than the table.
 */
static bool looks_live(uint32_t chunk)
{
    uint32_t bits;
    __builtin_memcpy(&bits, (const uint8_t *)WS_SHADOW + (chunk >> 3), sizeof bits);
    return chunk % 16 == 16 - SIZE_WORD &&
           (bits >> (chunk & 7) & ((1u << AT_OBJECT) - 1)) == (1u << AT_CLASS) - 1;
}

/* (chunk). Gives whether the collector may go on to mark it. */
HOOK(as_onvisit)
{
    if (!checking(t) || looks_live(a) || !is_orphan(t, a))
        return true;
    as_report(t, top, WS_ORPHANED_VISIT, a, block_at(a), chunk_bytes(a));
    return false;
}

static void log_collector(thread *t, frame *top, ws_collector_step step)
{
    as_flush(t);
    uint32_t stack = stack_below(t, top);
    log_time(t);
    log_event(t, WS_EVENT_COLLECTOR, stack, step, managed_bytes);
}

HOOK(as_oninterrupt)
{
    log_collector(t, top, WS_COLLECTOR_STARTS);
    return true;
}

HOOK(as_onyield)
{
    log_collector(t, top, WS_COLLECTOR_YIELDS);
    return 0;
}

HOOK(as_oncollect)
{
    log_collector(t, top, WS_COLLECTOR_COLLECTED);
    return 0;
}

/* ---- Before the runtime's functions. These get one of its parameters, and give whether it runs.
 */

/* (bytes) */
HOOK(as_request)
{
    request = a + 1;
    return true;
}

/* (chunk) */
HOOK(as_before_move_block)
{
    moving = a;
    return true;
}

/* (chunk) */
HOOK(as_before_free_block)
{
    if (a == moving && unlogged)
        as_onmove(t, top, a, chunk_of(unlogged));
    moving = 0;
    as_onfree(t, top, a, 0);
    return true;
}

/* (chunk). Gives whether the quarantine has taken it, in place of the allocator. */
HOOK(as_hold)
{
    if (t->config.mode & WS_MODE_RTRACE && live_at(a))
        as_onfree(t, top, a, 0);
    block *freed = block_at(a);
    if (!checking(t) || !freed || freed->state != BLOCK_FREED)
        return false;
    if (!freed->waiting)
        quarantine_push(t, freed);
    return true;
}

/* Gives the next chunk that the allocator is to get back, or 0. */
HOOK(as_release)
{
    const block *oldest = quarantine_oldest(t->config.quarantine);
    if (oldest)
        quarantine_pop();
    return releasing = oldest ? chunk_of(oldest) : 0;
}

/* (object or null) */
HOOK(as_before_visit)
{
    return !a || as_onvisit(t, top, a - AT_OBJECT, 0);
}

/* (pointer). The runtime would abort, or damage its lists. */
HOOK(as_before_free)
{
    if (!is_orphan(t, a - SIZE_WORD) || !a)
        return true;
    as_report_free(t, top, a - SIZE_WORD);
    return false;
}

/* (pointer) */
HOOK(as_before_validation)
{
    as_before_free(t, top, a, 0);
    return true;
}

/* ---- After them. These get the result, and the chunk or pointer that was passed. */

/* Counts a resize when the runtime's own hook would: if the rounded request is not the old size. */
HOOK(as_after_reallocate_block)
{
    block *known = a == b ? live_at(a) : NULL;
    if (!known || !request)
        return 0;
    as_flush(t);
    if (t->config.mode & WS_MODE_RTRACE || ((request - 1 + SIZE_WORD + 15) & ~15u) == known->extent)
        set_size(t, known, take_request(known, 0));
    else
        as_onresize(t, top, a, known->extent);
    return 0;
}

/* ---- The stub runtime deals in pointers, and takes back only its last block. */

HOOK(as_after_stub_alloc)
{
    return as_onalloc(t, top, a - SIZE_WORD, 0);
}

HOOK(as_before_stub_realloc)
{
    stub_request = a + 1;
    return true;
}

HOOK(as_after_stub_realloc)
{
    block *old = live_at(b - SIZE_WORD), *now = live_at(a - SIZE_WORD);
    request = stub_request;
    if (!old) {
        as_before_free(t, top, b, 0);
    } else if (now == old && chunk_bytes(chunk_of(old)) != old->extent) {
        as_onresize(t, top, chunk_of(old), old->extent);
    } else if (now) {
        set_size(t, now, take_request(now, 0));
        if (now != old) {
            as_onmove(t, top, chunk_of(old), chunk_of(now));
            as_onfree(t, top, chunk_of(old), 0);
        }
    }
    request = NO_REQUEST;
    return 0;
}

HOOK(as_before_stub_free)
{
    if (!live_at(a - SIZE_WORD))
        return as_before_free(t, top, a, 0);
    return as_before_free_block(t, top, a - SIZE_WORD, 0);
}

/* heap.reset() frees everything. Blocks lie end to end, from the first. */
HOOK(as_before_stub_reset)
{
    as_flush(t);
    uint32_t stack = stack_below(t, top);
    for (block *each = block_at(heap_start); each; each = block_at(chunk_of(each) + each->extent))
        if (each->state == BLOCK_LIVE)
            retire_chunk(t, each, stack);
    return true;
}
