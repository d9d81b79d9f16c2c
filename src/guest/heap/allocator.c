/* Stands between the guest and its allocator. */
#include "guest/heap/runtime.h"

enum { GUARD_BYTES = 256, LARGEST_PADDED_ALIGN = 1 << 14, LARGEST_USUAL = 1 << 20 };

static bool confirmed;

WS_GUEST_EXPORT uint64_t heap_call(thread *t, frame *top, uint32_t entry, uint64_t pointer,
                                   uint64_t size, uint64_t count, uint64_t align,
                                   uint64_t old_size);
WS_GUEST_EXPORT void heap_enter_wrapper(thread *t, uint32_t code, uint64_t size, uint64_t align,
                                        uint64_t old_size);
WS_GUEST_EXPORT void heap_leave_wrapper(thread *t);
WS_GUEST_EXPORT void heap_resizing(thread *t, uint32_t on);

/* Wrappers call each other, and the outermost is the one that the program chose. */
void heap_enter_wrapper(thread *t, uint32_t code, uint64_t size, uint64_t align, uint64_t old_size)
{
    if (!t->via.code || family_of(t->via.code) == WS_VIA_UNKNOWN)
        t->via = (wrapper_call){code, (uint32_t)size, (uint32_t)align, (uint32_t)old_size};
}

void heap_leave_wrapper(thread *t)
{
    t->via = (wrapper_call){0};
}

/* Around a function in which an allocation and then a free are one resize. */
void heap_resizing(thread *t, uint32_t on)
{
    t->resizing = on;
    t->last_block = 0;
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
                chunk_room(WS_FAMILY_DLMALLOC, (uint32_t)address) - bytes < 64;
    if (!confirmed) {
        heap_distrusted = true;
        log_note(c->t, WS_NOTE_WRONG_GUESS);
    }
    return confirmed;
}

static HOT void track(const call *c, uint32_t address, uint32_t bytes, uint32_t red_zone)
{
    if (!lock(c->t))
        return;
    block *b = add_fenced(c->t, family_of(c->entry), address, bytes, red_zone);
    if (b) {
        const wrapper_call *via = &c->t->via;
        b->allocated = c->stack;
        b->align = (uint32_t)c->align;
        b->held = is_for_host(c->t);
        b->exact = !(c->family->flags & WS_FAMILY_ELASTIC);
        b->interface = (uint8_t)family_of(via->code);
        b->passed_on = via->code && via->size == bytes;
        b->wrapper_align_log = via->align ? (uint8_t)(__builtin_ctz(via->align) + 1) : 0;
        seal_live(c->t, b);
        unseen_add(c->t, b);
    }
    unlock(c->t);
}

/* Before the first block: confirms a guess, and puts a red zone below the heap. */
COLD static void add_guard(const call *c)
{
    heap_guarded = true;
    remember_static_data(c->t);
    uint32_t flags = c->family->flags;
    bool fenced = flags & (WS_FAMILY_HEADERS | WS_FAMILY_ALLOCS_SEEN) && c->family->red_zone;
    bool may_rewind = flags & WS_FAMILY_QUARANTINE && rewind_is_watched();
    if (!may_call(c, c->family->alloc) || !(fenced || may_rewind))
        return;
    uint64_t guard = call_entry(index_of(c->family->alloc), 0, GUARD_BYTES, 1, MIN_ALIGN, 0);
    if (!guard || guard + GUARD_BYTES > UINT32_MAX || !behaves(c, guard, GUARD_BYTES) ||
        !lock(c->t))
        return;
    shadow_set((uint32_t)guard,
               flags & WS_FAMILY_HEADERS ? chunk_size(flags, (uint32_t)guard) : GUARD_BYTES, true);
    unlock(c->t);
    rewind_watch_guard((uint32_t)guard + GUARD_BYTES / 2);
}

static uint64_t block_of_result(const call *c, uint64_t result)
{
    if (!(c->entry & WS_ENTRY_OUT))
        return result;
    if (result)
        return 0;
    return c->t->config.mode & WS_MODE_WIDE ? guest_load64(c->pointer) : guest_load32(c->pointer);
}

/* The entry that gives a block with the call's alignment and does nothing else, or UINT32_MAX. */
static uint32_t plain_entry(const call *c)
{
    uint32_t plain = c->align > MIN_ALIGN ? c->family->aligned_alloc : c->family->alloc;
    return may_call(c, plain) ? plain : UINT32_MAX;
}

/* The bytes that the program may come to use without another call. An elastic family is told the
 * logarithm of an alignment. */
static inline uint64_t room_for(const call *c, uint64_t bytes)
{
    if (!(c->family->flags & WS_FAMILY_ELASTIC) || !bytes || bytes >> 30)
        return bytes;
    uint32_t log = 32 - (uint32_t)__builtin_clz((uint32_t)bytes + 3);
    return (UINT64_C(1) << (log < c->align % 32 ? c->align % 32 : log)) - 4;
}

/* aligned_alloc may insist on a multiple of the alignment. */
static uint32_t red_zone_of_call(const call *c, uint64_t bytes)
{
    uint32_t zone = checking(c->t) ? red_zone_for(c->t, c->family, bytes) : 0;
    if (!(c->entry & WS_ENTRY_ALIGNED) || c->align <= MIN_ALIGN || c->align & (c->align - 1) ||
        c->family->flags & WS_FAMILY_VALIDATES)
        return zone;
    return c->align > LARGEST_PADDED_ALIGN ? 0
                                           : (uint32_t)((zone + c->align - 1) & ~(c->align - 1));
}

/* Where a failed request may abort, the quarantine must give way before it can be the cause. */
static void make_room(const call *c, uint64_t bytes)
{
    const ws_heap_config *config = &c->t->config;
    if (config->mode & WS_MODE_TIGHT &&
        (bytes + quarantine_bytes() > 2 * (uint64_t)config->quarantine ||
         bytes + quarantine_bytes() + fenced_bytes() > config->heap_room / 2))
        release(c, 0);
}

/* Passes a request on with a red zone. If it fails, the quarantine goes, and then the red zone. */
static uint64_t forward_padded(call *c, uint64_t bytes, uint32_t *red_zone)
{
    if (*red_zone) {
        c->size = bytes + *red_zone;
        c->count = 1;
    }
    make_room(c, bytes);
    uint64_t result = forward(c);
    if (block_of_result(c, result) || !bytes || (c->entry & WS_ENTRY_ROLE) == WS_ROLE_RESIZE)
        return result;
    if (release(c, 0))
        result = forward(c);
    if (block_of_result(c, result) || !*red_zone)
        return result;
    c->size = bytes;
    *red_zone = 0;
    return forward(c);
}

/* A large program finds the ledger, the table and the shadow out of the cache at most calls.
 * Reading them together, and early, lets those misses overlap each other and the work in between.
 */
static HOT void warm_up(const thread *t, uint32_t address, bool live)
{
    if ((t->config.mode & (WS_MODE_CHECK | WS_MODE_THREADS)) != WS_MODE_CHECK)
        return;
    ledger_warm_up_address(address, live);
    block_warm_up(address, live);
    shadow_warm_up(address);
}

/* A zeroed block comes from the plain entry, since the allocator would clear it with the program's
 * own memset, which is checked. */
static uint64_t allocate_fenced(call *c, ws_heap_event_kind kind, uint64_t bytes)
{
    if (!heap_guarded && !family_of(c->entry))
        add_guard(c);
    bool zeroes = c->entry & WS_ENTRY_ZEROES && plain_entry(c) != UINT32_MAX && !(bytes >> 32) &&
                  c->family->flags & WS_FAMILY_QUARANTINE;
    if (zeroes) {
        c->entry = plain_entry(c);
        c->size = bytes;
    }
    if (!c->align && c->entry == c->family->alloc && c->entry & WS_ENTRY_ALIGNED)
        c->align = MIN_ALIGN;
    uint64_t room = room_for(c, bytes);
    uint32_t red_zone = red_zone_of_call(c, room);
    uint64_t result = forward_padded(c, room, &red_zone), address = block_of_result(c, result);
    warm_up(c->t, (uint32_t)address, false);
    if (address && zeroes)
        guest_zero((uint32_t)address, (uint32_t)bytes);
    if (log_result(c->t, c->stack, kind, address, bytes) && behaves(c, address, bytes + red_zone))
        track(c, (uint32_t)address, (uint32_t)room, red_zone);
    /* operator new now calls its handler and tries again, or throws. */
    c->t->via =
        (wrapper_call){!address && c->t->via.code ? WS_VIA_UNKNOWN << WS_ENTRY_FAMILY_SHIFT : 0};
    return result;
}

static uint64_t allocate(call *c)
{
    uint64_t bytes = requested(c);
    if (!bytes && c->entry & WS_ENTRY_NEVER_EMPTY)
        return forward(c);
    if (checking(c->t))
        return allocate_fenced(c, WS_EVENT_ALLOC, bytes);
    uint64_t result = forward(c), address = block_of_result(c, result);
    if (log_result(c->t, c->stack, WS_EVENT_ALLOC, address, bytes) && !heap_distrusted)
        behaves(c, address, bytes);
    return result;
}

/* Under `check` a block always moves, so that a stale pointer to it is caught. */
static uint64_t move(const call *c, const block *old)
{
    uint64_t bytes = requested(c);
    call fresh = *c;
    fresh.entry = plain_entry(c);
    fresh.size = bytes;
    uint64_t address = allocate_fenced(&fresh, WS_EVENT_RESIZE_TO, bytes);
    if (!address)
        return 0;
    uint32_t kept = bytes < old->size ? (uint32_t)bytes : old->size;
    guest_copy((uint32_t)address, old->address, kept);
    if (c->entry & WS_ENTRY_ZEROES)
        guest_zero((uint32_t)address + kept, (uint32_t)bytes - kept);
    retire(c, c->family->free);
    return address;
}

/* Leaves the work to the allocator. `old` is NULL for a block that we do not know. */
static uint64_t resize(call *c, const block *old)
{
    bool in_place = (c->entry & WS_ENTRY_ROLE) == WS_ROLE_RESIZE;
    /* Once the allocator has freed the block, another thread may get it before we look again. */
    bool early = old && c->t->config.mode & WS_MODE_THREADS;
    uint64_t bytes = requested(c), room = room_for(c, bytes);
    uint32_t red_zone = old && bytes ? red_zone_of_call(c, room) : 0;
    if (old && c->family->flags & WS_FAMILY_FREES_SEEN)
        c->old_size = old->size + old->red_zone;
    if (early)
        retire(c, UINT32_MAX);
    uint64_t result = old ? forward_padded(c, room, &red_zone) : forward(c);
    if (early && !result && (bytes || in_place))
        track(c, old->address, old->size, old->red_zone);
    if (in_place && !result)
        return 0;
    if (in_place)
        log_event(c->t, WS_EVENT_RESIZE_FROM, c->stack, (uint32_t)c->pointer, 0);
    if (old && !early && (result || !bytes))
        retire(c, UINT32_MAX);
    uint64_t address = in_place ? c->pointer : result;
    if (log_result(c->t, c->stack, WS_EVENT_RESIZE_TO, address, bytes) && checking(c->t))
        track(c, (uint32_t)address, (uint32_t)room, red_zone);
    return result;
}

static uint64_t reallocate(call *c)
{
    bool in_place = (c->entry & WS_ENTRY_ROLE) == WS_ROLE_RESIZE;
    if (!c->pointer)
        return in_place ? forward(c) : allocate(c);
    block old;
    verdict verdict = examine(c, &old);
    if (verdict == BAD) {
        /* The program goes on with a new block. */
        c->size = requested(c);
        c->entry = plain_entry(c);
        return in_place || c->entry == UINT32_MAX ? 0 : allocate(c);
    }
    if (verdict == KNOWN)
        check_seal(c->t, c->stack, old.address, old.family);
    if (!in_place)
        log_event(c->t, WS_EVENT_RESIZE_FROM, c->stack, (uint32_t)c->pointer, 0);
    /* Allocators differ in what a size of 0 means. */
    bool moves = verdict == KNOWN && !in_place && requested(c) &&
                 c->family->flags & WS_FAMILY_QUARANTINE && plain_entry(c) != UINT32_MAX &&
                 may_call(c, c->family->free);
    return moves ? move(c, &old) : resize(c, verdict == KNOWN ? &old : NULL);
}

static uint64_t duplicate(call *c, frame *top)
{
    uint32_t text = (uint32_t)c->pointer;
    uint64_t most = c->entry & WS_ENTRY_COUNTED ? c->count : UINT32_MAX;
    uint32_t length = guest_length(text, most);
    if (!checking(c->t) || c->pointer > UINT32_MAX || plain_entry(c) == UINT32_MAX) {
        uint64_t copy = forward(c);
        if (log_result(c->t, c->stack, WS_EVENT_ALLOC, copy, (uint64_t)length + 1) &&
            checking(c->t))
            track(c, (uint32_t)copy, length + 1, 0);
        return copy;
    }
    check_range(c->t, top, text, length + (length < most), 0);
    c->entry = plain_entry(c);
    c->size = (uint64_t)length + 1;
    uint64_t copy = allocate(c);
    if (copy) {
        guest_copy((uint32_t)copy, text, length);
        guest_store8(copy + length, 0);
    }
    return copy;
}

static uint64_t usable_size(const call *c)
{
    if (!checking(c->t) || c->pointer > UINT32_MAX || !lock(c->t))
        return forward(c);
    const block *b = block_find((uint32_t)c->pointer, family_of(c->entry));
    uint32_t size = b ? b->size : 0;
    unlock(c->t);
    return b ? size : forward(c);
}

COLD static uint64_t serve(thread *t, frame *top, uint32_t entry, uint32_t stack, uint64_t pointer,
                           uint64_t size, uint64_t count, uint64_t align, uint64_t old_size)
{
    call c = {
        t,       &t->config.families[family_of(entry)], entry, stack, pointer, size, count, align,
        old_size};
    switch (entry & WS_ENTRY_ROLE) {
    case WS_ROLE_ALLOC:
        return allocate(&c);
    case WS_ROLE_FREE:
        return deallocate(&c);
    case WS_ROLE_USABLE_SIZE:
        return usable_size(&c);
    case WS_ROLE_DUPLICATE:
        return duplicate(&c, top);
    default:
        return reallocate(&c);
    }
}

/* What allocate_fenced does for a usual call. It gives 0 if the request fails, for
 * that function to try again. */
COLD static uint32_t allocate_usual(thread *t, uint32_t entry, uint32_t stack, uint32_t bytes,
                                    uint32_t align)
{
    const call c = {t, &t->config.families[family_of(entry)], entry, stack, .align = align};
    ledger_warm_up_stack(stack);
    uint32_t red_zone = red_zone_for(t, c.family, bytes);
    uint32_t address = (uint32_t)call_entry(index_of(entry), 0, bytes + red_zone, 1, align, 0);
    if (!address)
        return 0;
    warm_up(t, address, false);
    if (log_result(t, stack, WS_EVENT_ALLOC, address, bytes))
        track(&c, address, bytes, red_zone);
    t->via = (wrapper_call){0};
    return address;
}

/* Under `check`, a usual call is a plain malloc or free, of a heap that is in order and has a
 * quarantine, no threads and room to grow. */
static inline bool is_usual(const thread *t, uint32_t entry)
{
    const uint32_t odd_modes = WS_MODE_THREADS | WS_MODE_WIDE | WS_MODE_TIGHT;
    const uint32_t odd_entries =
        WS_ENTRY_OUT | WS_ENTRY_COUNTED | WS_ENTRY_NEVER_EMPTY | WS_ENTRY_ZEROES;
    uint32_t flags = t->config.families[family_of(entry)].flags;
    return (t->config.mode & (odd_modes | WS_MODE_CHECK)) == WS_MODE_CHECK &&
           !(entry & odd_entries) &&
           (flags & (WS_FAMILY_QUARANTINE | WS_FAMILY_ELASTIC)) == WS_FAMILY_QUARANTINE &&
           (confirmed || !(flags & WS_FAMILY_GUESSED)) && heap_guarded && !heap_distrusted;
}

static inline bool serve_usual(thread *t, uint32_t entry, uint32_t stack, uint32_t pointer,
                               uint32_t size, uint32_t align, uint32_t old_size, uint64_t *result)
{
    *result = 0;
    if ((entry & WS_ENTRY_ROLE) == WS_ROLE_FREE)
        return deallocate_usual(t, entry, stack, pointer, align, old_size);
    if ((entry & WS_ENTRY_ROLE) == WS_ROLE_ALLOC && size && size < LARGEST_USUAL &&
        align <= MIN_ALIGN && (align || !(entry & WS_ENTRY_ALIGNED)))
        *result = allocate_usual(t, entry, stack, size, align);
    return *result;
}

/* Under `heap`, most calls are a plain malloc or free, which need only be logged. */
static inline bool is_plain(const thread *t, uint32_t entry)
{
    uint32_t kind =
        entry & (WS_ENTRY_ROLE | WS_ENTRY_OUT | WS_ENTRY_COUNTED | WS_ENTRY_NEVER_EMPTY);
    return (kind == WS_ROLE_ALLOC || kind == WS_ROLE_FREE) &&
           !(t->config.mode & (WS_MODE_CHECK | WS_MODE_WIDE)) &&
           (confirmed || !(t->config.families[0].flags & WS_FAMILY_GUESSED));
}

uint64_t heap_call(thread *t, frame *top, uint32_t entry, uint64_t pointer, uint64_t size,
                   uint64_t count, uint64_t align, uint64_t old_size)
{
    if (in_allocator(t, top))
        return call_entry(index_of(entry), pointer, size, count, align, old_size);
    if ((entry & WS_ENTRY_ROLE) == WS_ROLE_FREE)
        warm_up(t, (uint32_t)pointer, true);
    uint32_t stack = stack_below(t, top);
    /* `heap` shows nothing by where it was freed. */
    if (t->config.mode & WS_MODE_JS &&
        ((entry & WS_ENTRY_ROLE) != WS_ROLE_FREE || (pointer && t->config.mode & WS_MODE_CHECK)))
        stack = stack_sampled(t, stack, (uint32_t)(entry & WS_ENTRY_COUNTED ? size * count : size));
    *top = (frame){ALLOCATOR_MARK, 0};
    t->busy = top;
    t->half_resize = 0;
    uint64_t result;
    if (!is_plain(t, entry)) {
        rewind_noticed(t);
        rewind_stamp();
        if (!is_usual(t, entry) || !serve_usual(t, entry, stack, (uint32_t)pointer, (uint32_t)size,
                                                (uint32_t)align, (uint32_t)old_size, &result))
            result = serve(t, top, entry, stack, pointer, size, count, align, old_size);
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
