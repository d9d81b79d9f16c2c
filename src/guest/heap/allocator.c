/* Stands between the guest and its allocator.
 *
 * A block keeps the address that the allocator gave it. Its red zone comes after it, and what lies
 * before it is a header and the red zone of its neighbour. So allocator code that was inlined, or
 * that we do not know, can still work on any pointer. */
#include "guest/heap/runtime.h"

enum { MAX_RED_ZONE = 2048, GUARD_BYTES = 256, POISON_AHEAD = 1 << 16, ENOMEM_WASI = 48 };
enum { MIN_ALIGN = 8 };

bool heap_distrusted, heap_ran_out;
static bool confirmed, guarded;
static uint32_t poisoned_to;

/* One call to the allocator. */
typedef struct call {
    thread *t;
    const ws_heap_family *family;
    uint32_t entry, stack;
    uint64_t pointer, size, count, align, old_size;
} call;

WS_GUEST_EXPORT uint64_t heap_call(thread *t, frame *top, uint32_t entry, uint64_t pointer,
                                   uint64_t size, uint64_t count, uint64_t align,
                                   uint64_t old_size);

static inline uint32_t index_of(uint32_t entry)
{
    return entry >> WS_ENTRY_INDEX_SHIFT & 0xff;
}

static inline uint32_t family_of(uint32_t entry)
{
    return entry >> WS_ENTRY_FAMILY_SHIFT;
}

static inline bool checking(const thread *t)
{
    return t->config.mode & WS_MODE_CHECK && !heap_distrusted;
}

static inline uint64_t forward(const call *c)
{
    return call_entry(index_of(c->entry), c->pointer, c->size, c->count, c->align, c->old_size);
}

static uint64_t requested(const call *c)
{
    if (!(c->entry & WS_ENTRY_COUNTED))
        return c->size;
    return (c->size | c->count) >> 32 && c->size && c->count ? UINT64_MAX : c->size * c->count;
}

/* Whether a guessed dlmalloc has answered as dlmalloc would. */
static bool behaves(const call *c, uint64_t address, uint64_t bytes)
{
    if (!(c->family->flags & WS_FAMILY_GUESSED) || confirmed)
        return true;
    confirmed = address >= 8 && !(address & 7) && address + bytes <= guest_size() &&
                guest_load32(address - 4) & CHUNK_IN_USE &&
                chunk_size((uint32_t)address) - 4 - bytes < 64;
    if (!confirmed) {
        heap_distrusted = true;
        log_note(c->t, WS_NOTE_WRONG_GUESS);
    }
    return confirmed;
}

/* What follows the block is the allocator's if it is a free chunk. Each byte is poisoned once. */
static void poison_ahead(uint32_t next)
{
    uint32_t head = guest_load32(next - 4), size = head & ~7u;
    if (head & CHUNK_IN_USE || size < 16 || (uint64_t)next + size > guest_size())
        return;
    uint32_t from = next > poisoned_to ? next : poisoned_to;
    uint32_t to = next - 8 + (size < POISON_AHEAD ? size : POISON_AHEAD);
    if (from < to) {
        shadow_set(from, to - from, true);
        poisoned_to = to;
    }
}

static HOT void fence(const thread *t, const ws_heap_family *family, const block *b)
{
    uint32_t extent = b->size + b->red_zone;
    if (family->flags & WS_FAMILY_DLMALLOC) {
        uint32_t chunk = chunk_size(b->address);
        if (chunk >= extent && chunk - extent < 128) {
            extent = chunk;
            /* Another thread could be taking that chunk. */
            if (family->flags & WS_FAMILY_ALLOCS_SEEN && !(t->config.mode & WS_MODE_THREADS))
                poison_ahead(b->address + chunk);
        }
        shadow_set(b->address - 4, 4, true);
    }
    shadow_set(b->address, b->size, false);
    shadow_set(b->address + b->size, extent - b->size, true);
}

/* Whether the host called for this allocation, and so may be the one that holds the block. */
static bool for_host(const thread *t)
{
    if (!t->first)
        return false;
    for (uint32_t i = 0; i < 3; i++)
        if (first_frame(t)->site - t->config.mains[i][0] < t->config.mains[i][1])
            return false;
    return true;
}

static HOT void track(const call *c, uint32_t address, uint32_t bytes, uint32_t red_zone)
{
    lock(c->t);
    block *b = block_add(c->t, address, bytes, family_of(c->entry));
    if (b) {
        b->allocated = c->stack;
        b->red_zone = (uint16_t)red_zone;
        b->align_log = c->align ? (uint8_t)__builtin_ctzll(c->align) : 0;
        b->held = for_host(c->t);
        fence(c->t, c->family, b);
    } else {
        heap_distrusted = true;
    }
    unlock(c->t);
}

/* Gives the allocator the blocks that have been in the quarantine long enough. */
static bool release(thread *t, uint32_t limit)
{
    for (bool any = false;; any = true) {
        lock(t);
        block *b = quarantine_pop(limit);
        if (!b) {
            unlock(t);
            return any;
        }
        block old = *b;
        uint32_t flags = t->config.families[old.family].flags;
        block_remove(b);
        if (!(flags & WS_FAMILY_ALLOCS_SEEN))
            shadow_set(old.address, old.size + old.red_zone, false);
        unlock(t);
        if (!old.damaged)
            call_entry(old.free_entry, old.address, 0, 0, UINT64_C(1) << old.align_log,
                       old.size + old.red_zone);
    }
}

static uint32_t red_zone_for(const call *c, uint64_t bytes)
{
    uint32_t least = c->family->red_zone;
    if (!least || bytes > UINT32_MAX - 0x20000)
        return 0;
    if (c->family->flags & WS_FAMILY_FIXED_ZONE || bytes / 4 <= least)
        return least;
    return bytes / 4 < MAX_RED_ZONE || least > MAX_RED_ZONE ? (uint32_t)bytes / 4 & 0x7fff
                                                            : MAX_RED_ZONE;
}

/* Before the first block: confirms a guess, and puts a red zone below the heap. */
COLD static void add_guard(const call *c)
{
    guarded = true;
    bool dlmalloc = c->family->flags & WS_FAMILY_DLMALLOC;
    bool may_rewind = c->family->flags & WS_FAMILY_QUARANTINE && rewind_is_watched();
    if (c->family->alloc == UINT32_MAX || !((dlmalloc && c->family->red_zone) || may_rewind))
        return;
    uint64_t guard = call_entry(index_of(c->family->alloc), 0, GUARD_BYTES, 1, MIN_ALIGN, 0);
    if (!guard || guard + GUARD_BYTES > UINT32_MAX || !behaves(c, guard, GUARD_BYTES))
        return;
    lock(c->t);
    shadow_set((uint32_t)guard, dlmalloc ? chunk_size((uint32_t)guard) : GUARD_BYTES, true);
    unlock(c->t);
    rewind_watch_guard((uint32_t)guard + GUARD_BYTES / 2);
}

void forget_fences(void)
{
    guarded = false;
    poisoned_to = 0;
}

static uint64_t block_of_result(const call *c, uint64_t result)
{
    if (!(c->entry & WS_ENTRY_OUT))
        return result;
    if (result)
        return 0;
    return c->t->config.mode & WS_MODE_WIDE ? guest_load64(c->pointer) : guest_load32(c->pointer);
}

/* Logs what an allocation or a resize gave. False if there is no block to keep track of. */
static HOT bool log_result(thread *t, uint32_t stack, ws_heap_event_kind kind, uint64_t address,
                           uint64_t bytes)
{
    bool fits = address + bytes <= UINT32_MAX;
    if (!address && bytes) {
        heap_ran_out = true;
        log_event(t, WS_EVENT_FAILED, stack, 0, bytes >> 32 ? UINT32_MAX : (uint32_t)bytes);
    } else if (!fits) {
        log_note(t, WS_NOTE_HIGH_ADDRESS);
    }
    tick(t);
    if ((address && fits) || kind == WS_EVENT_RESIZE_TO)
        log_event(t, kind, stack, fits ? (uint32_t)address : 0, (uint32_t)bytes);
    log_memory(t, stack);
    t->last_block = (uint32_t)address;
    t->last_size = (uint32_t)bytes;
    return address && fits;
}

static HOT void log_free(thread *t, uint32_t stack, uint32_t address)
{
    tick(t);
    log_event(t, WS_EVENT_FREE, stack, address, 0);
}

/* Asks for a block with a red zone. A zeroed one comes from the plain entry, since the allocator
 * would clear it with the program's own memset, which is checked. */
static uint64_t allocate_fenced(call *c, ws_heap_event_kind kind, uint64_t bytes)
{
    if (!guarded && !family_of(c->entry))
        add_guard(c);
    uint32_t red_zone = checking(c->t) ? red_zone_for(c, bytes) : 0;
    uint32_t plain = c->align > MIN_ALIGN ? c->family->aligned_alloc : c->family->alloc;
    bool zeroes = c->entry & WS_ENTRY_ZEROES && plain != UINT32_MAX && !(bytes >> 32) &&
                  c->family->flags & WS_FAMILY_QUARANTINE;
    if (zeroes)
        c->entry = plain;
    if (red_zone || zeroes) {
        /* aligned_alloc may insist on a multiple of the alignment. */
        if (c->align > MIN_ALIGN && c->align <= MAX_RED_ZONE &&
            !(c->family->flags & WS_FAMILY_FIXED_ZONE))
            red_zone = (uint32_t)((red_zone + c->align - 1) & ~(c->align - 1));
        c->size = bytes + red_zone;
        c->count = 1;
    }
    const ws_heap_config *config = &c->t->config;
    if (config->mode & WS_MODE_TIGHT &&
        bytes + quarantine_bytes() > 2 * (uint64_t)config->quarantine)
        release(c->t, 0);
    uint64_t result = forward(c);
    if (!block_of_result(c, result) && release(c->t, 0))
        result = forward(c);
    uint64_t address = block_of_result(c, result);
    if (address && zeroes)
        guest_zero((uint32_t)address, (uint32_t)bytes);
    if (log_result(c->t, c->stack, kind, address, bytes) && behaves(c, address, bytes + red_zone))
        track(c, (uint32_t)address, (uint32_t)bytes, red_zone);
    return result;
}

static uint64_t allocate(call *c)
{
    uint64_t bytes = requested(c);
    if (!bytes && c->entry & WS_ENTRY_RUST)
        return forward(c);
    if (checking(c->t))
        return allocate_fenced(c, WS_EVENT_ALLOC, bytes);
    uint64_t result = forward(c), address = block_of_result(c, result);
    if (log_result(c->t, c->stack, WS_EVENT_ALLOC, address, bytes) && !heap_distrusted)
        behaves(c, address, bytes);
    return result;
}

typedef enum verdict { KNOWN, UNKNOWN, BAD } verdict;

/* Looks at a pointer that is to be freed or resized, and reports a bad one. */
static HOT verdict examine(const call *c, block *copy)
{
    thread *t = c->t;
    if (c->pointer > UINT32_MAX)
        return UNKNOWN;
    uint32_t address = (uint32_t)c->pointer;
    ws_heap_finding finding = {.action = WS_FREES, .address = address, .first_bad = address};
    lock(t);
    const block *b = block_find(address, family_of(c->entry));
    if (b && b->state == BLOCK_LIVE) {
        *copy = *b;
        unlock(t);
        return KNOWN;
    }
    finding.kind = b ? WS_DOUBLE_FREE : WS_INVALID_FREE;
    bool primed = c->family->flags & WS_FAMILY_PRIMED || heap_rewound;
    /* Outside the quarantine, a call that we do not see may have allocated the block again. */
    bool all_seen = c->family->flags & WS_FAMILY_ALLOCS_SEEN;
    bool certain = b ? b->waiting || all_seen : all_seen && !primed;
    if (!certain && c->family->red_zone)
        certain = is_poisoned(address) || address & 3 || address < t->config.stack_top;
    if (certain &&
        !(attribute(&finding) && address - finding.block < finding.block_size + 64 + 1) &&
        finding.block - address > 64)
        finding.block = finding.block_size = finding.allocated = finding.freed = 0;
    unlock(t);
    if (!certain) {
        log_note(t, heap_rewound ? WS_NOTE_REWOUND : WS_NOTE_UNKNOWN_FREE);
        return UNKNOWN;
    }
    report(t, c->stack, &finding);
    return BAD;
}

/* Marks a block as freed. With `free_entry` it goes into the quarantine. */
static HOT void retire(const call *c, uint32_t free_entry)
{
    lock(c->t);
    block *b = block_find((uint32_t)c->pointer, family_of(c->entry));
    if (b && b->state == BLOCK_LIVE) {
        b->state = BLOCK_FREED;
        b->freed = c->stack;
        if (free_entry != UINT32_MAX || c->family->flags & WS_FAMILY_ALLOCS_SEEN)
            shadow_set(b->address, b->size, true);
        if (free_entry != UINT32_MAX) {
            b->free_entry = (uint8_t)index_of(free_entry);
            if (c->entry & WS_ENTRY_SIZED && c->align)
                b->align_log = (uint8_t)__builtin_ctzll(c->align);
            quarantine_push(c->t, b);
        }
    }
    unlock(c->t);
    if (free_entry != UINT32_MAX)
        release(c->t, c->t->config.quarantine);
}

static uint64_t deallocate(call *c)
{
    if (!c->pointer || (c->entry & WS_ENTRY_RUST && c->entry & WS_ENTRY_SIZED && !c->old_size))
        return forward(c);
    block old;
    verdict verdict = checking(c->t) ? examine(c, &old) : UNKNOWN;
    if (verdict == BAD)
        return 0;
    if (c->pointer <= UINT32_MAX)
        log_free(c->t, c->stack, (uint32_t)c->pointer);
    if (verdict == UNKNOWN)
        return forward(c);
    bool delayed = c->family->flags & WS_FAMILY_QUARANTINE;
    c->old_size = old.size + old.red_zone;
    retire(c, delayed ? c->entry : UINT32_MAX);
    return delayed ? 0 : forward(c);
}

/* Under `check` a block always moves, so that a stale pointer to it is caught. */
static uint64_t move(const call *c, const block *old, uint32_t entry)
{
    call fresh = *c;
    fresh.entry = entry;
    fresh.size = requested(c);
    uint64_t address = allocate_fenced(&fresh, WS_EVENT_RESIZE_TO, fresh.size);
    if (address) {
        uint64_t bytes = requested(c);
        guest_copy((uint32_t)address, old->address,
                   bytes < old->size ? (uint32_t)bytes : old->size);
        retire(c, c->family->free);
    }
    return address;
}

static uint64_t reallocate(call *c)
{
    if (!c->pointer)
        return allocate(c);
    block old;
    verdict verdict = checking(c->t) ? examine(c, &old) : UNKNOWN;
    uint32_t plain = c->align > MIN_ALIGN ? c->family->aligned_alloc : c->family->alloc;
    if (verdict == BAD) {
        /* The program goes on with a new block. */
        c->entry = plain;
        return plain == UINT32_MAX ? 0 : allocate(c);
    }
    log_event(c->t, WS_EVENT_RESIZE_FROM, c->stack, (uint32_t)c->pointer, 0);
    if (verdict == KNOWN && c->family->flags & WS_FAMILY_QUARANTINE && plain != UINT32_MAX)
        return move(c, &old, plain);
    if (verdict == KNOWN)
        c->old_size = old.size + old.red_zone;
    uint64_t bytes = requested(c), address = forward(c);
    if (verdict == KNOWN && (address || !bytes))
        retire(c, UINT32_MAX);
    if (log_result(c->t, c->stack, WS_EVENT_RESIZE_TO, address, bytes) && checking(c->t))
        track(c, (uint32_t)address, (uint32_t)bytes, 0);
    return address;
}

static uint64_t usable_size(const call *c)
{
    if (!checking(c->t) || c->pointer > UINT32_MAX)
        return forward(c);
    lock(c->t);
    const block *b = block_find((uint32_t)c->pointer, family_of(c->entry));
    uint32_t size = b ? b->size : 0;
    unlock(c->t);
    return b ? size : forward(c);
}

COLD static uint64_t serve(thread *t, uint32_t entry, uint32_t stack, uint64_t pointer,
                           uint64_t size, uint64_t count, uint64_t align, uint64_t old_size)
{
    call c = {
        t,       &t->config.families[family_of(entry)], entry, stack, pointer, size, count, align,
        old_size};
    rewind_noticed(t);
    rewind_stamp();
    switch (entry & WS_ENTRY_ROLE) {
    case WS_ROLE_ALLOC:
        return allocate(&c);
    case WS_ROLE_REALLOC:
        return reallocate(&c);
    case WS_ROLE_FREE:
        return deallocate(&c);
    default:
        return usable_size(&c);
    }
}

/* Under `heap`, most calls are a plain malloc or free, which need only be logged. */
static inline bool is_plain(const thread *t, uint32_t entry)
{
    uint32_t kind = entry & 0xff & ~(uint32_t)WS_ENTRY_ZEROES;
    return (kind == WS_ROLE_ALLOC || kind == WS_ROLE_FREE) &&
           !(t->config.mode & (WS_MODE_CHECK | WS_MODE_WIDE)) &&
           (confirmed || !(t->config.families[0].flags & WS_FAMILY_GUESSED));
}

uint64_t heap_call(thread *t, frame *top, uint32_t entry, uint64_t pointer, uint64_t size,
                   uint64_t count, uint64_t align, uint64_t old_size)
{
    if (in_allocator(t, top))
        return call_entry(index_of(entry), pointer, size, count, align, old_size);
    uint32_t stack = stack_below(t, top);
    *top = (frame){ALLOCATOR_MARK, 0};
    t->busy = top;
    t->half_resize = 0;
    uint64_t result;
    if (!is_plain(t, entry)) {
        result = serve(t, entry, stack, pointer, size, count, align, old_size);
    } else if ((entry & WS_ENTRY_ROLE) == WS_ROLE_ALLOC) {
        result = call_entry(index_of(entry), pointer, size, count, align, old_size);
        log_result(t, stack, WS_EVENT_ALLOC, result, size);
    } else {
        if (pointer)
            log_free(t, stack, (uint32_t)pointer);
        result = call_entry(index_of(entry), pointer, size, count, align, old_size);
    }
    t->busy = NULL;
    return result;
}

void heap_adjusted(thread *t, uint32_t stack, uint32_t was, uint32_t address, uint32_t bytes)
{
    if (was != address) {
        log_event(t, WS_EVENT_RESIZE_FROM, stack, was, 0);
        log_result(t, stack, WS_EVENT_RESIZE_TO, address, bytes);
    } else {
        log_event(t, WS_EVENT_ADJUST, stack, address, bytes);
    }
    if (address == t->last_block)
        t->last_size = bytes;
    if (!checking(t))
        return;
    lock(t);
    block *b = block_find(was, 0);
    bool live = b && b->state == BLOCK_LIVE;
    if (live)
        block_remove(b);
    unlock(t);
    if (live)
        track(&(call){.t = t, .family = t->config.families, .stack = stack}, address, bytes, 0);
}
