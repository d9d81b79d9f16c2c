/* Follows the calls of the allocator, and of libc's functions that take ranges. */
#include "deep/checker.h"

enum { MIN_ALIGN = 16, LARGEST_ALIGN = 1 << 16, MOST_GUESSED_SLACK = 64, MOST_NEWBORN = 4096 };
enum { TAKES_RANGES = WS_PART_COPIES | WS_PART_FILLS | WS_PART_STRCPY };

static const ws_entry *entry_of(const ws_checker *c, uint32_t func, uint32_t *family)
{
    for (*family = 0; *family < WS_MAX_FAMILIES; ++*family)
        WS_EACH (entry, &c->found->families[*family].entries)
            if (entry->func == func)
                return entry;
    return NULL;
}

static const ws_named *wrapper_of(const ws_checker *c, uint32_t func)
{
    const ws_named *named = ws_named_of(&c->found->wrappers, func);
    return named && (named->interface == WS_VIA_RUST || c->found->pairs_seen) ? named : NULL;
}

bool ws_is_hooked(const ws_checker *c, uint32_t func)
{
    return ws_is(c->found, func, TAKES_RANGES) ||
           (c->results.plan.flags & WS_PLAN_WATCHED &&
            (ws_is(c->found, func, WS_PART_ENTRY) || wrapper_of(c, func)));
}

static ws_cell *parameter(const ws_checker *c, uint32_t index)
{
    const ws_call *call = ws_top_call(c);
    ws_types params = ws_func_type(c->m.module, call->func->index)->params;
    return ws_cell_at(ws_cells_of(c, call), ws_cells_size((ws_types){params.items, index}));
}

static uint64_t length_of(const ws_checker *c, uint64_t text, uint64_t most)
{
    return text < c->size ? strnlen((const char *)c->bytes + text, WS_MIN(most, c->size - text))
                          : 0;
}

/* ---- memcpy and its kin. ---- */

static void report_overlap(ws_checker *c, uint64_t to, uint64_t from, uint64_t bytes)
{
    ws_deep_report(c, &(ws_deep_finding){{.kind = WS_OVERLAPPING_COPY,
                                          .action = WS_WRITES,
                                          .address = (uint32_t)to,
                                          .bytes = (uint32_t)bytes,
                                          .first_bad = (uint32_t)to,
                                          .detail = {[WS_DETAIL_SOURCE] = (uint32_t)from}}});
}

static void check_ranges(ws_checker *c, uint32_t parts)
{
    const ws_cell *to = parameter(c, 0), *from = parameter(c, 1);
    uint64_t apart = to->bits > from->bits ? to->bits - from->bits : from->bits - to->bits;
    if (parts & WS_PART_STRCPY) {
        uint64_t length = length_of(c, from->bits, UINT32_MAX);
        if (apart <= length)
            report_overlap(c, to->bits, from->bits, length + 1);
        return;
    }
    uint64_t size = parameter(c, 2)->bits;
    if (parts & WS_PART_COPIES &&
        !ws_deep_check_access(c, &(ws_deep_access){from->bits, size, from->first}) &&
        ws_range_fits(from->bits, size, c->size))
        ws_shadow_define(c->words, from->bits, size);
    ws_deep_check_access(c, &(ws_deep_access){to->bits, size, to->first, WS_SITE_WRITES});
    /* Compilers pass equal ranges when a struct is assigned to itself. */
    if (parts & WS_PART_MEMCPY && apart && apart < size)
        report_overlap(c, to->bits, from->bits, size);
}

/* ---- Frees. ---- */

static void report_mismatch(ws_checker *c, const ws_heap_call *call, ws_mismatch what,
                            uint32_t allocated_with, uint32_t freed_with)
{
    ws_deep_finding finding = {{.kind = WS_MISMATCHED_FREE,
                                .action = WS_FREES,
                                .address = (uint32_t)call->pointer,
                                .first_bad = (uint32_t)call->pointer,
                                .detail = {what, allocated_with, freed_with}}};
    ws_deep_describe(c, &finding, call->block);
    ws_deep_report(c, &finding);
}

static uint8_t log_of(uint64_t align)
{
    return align && !(align & (align - 1)) ? (uint8_t)(__builtin_ctzll(align) + 1) : 0;
}

static uint32_t from_log(uint8_t log)
{
    return log && log <= 32 ? 1u << (log - 1) : 0;
}

/* Every allocator gives the small alignments anyway. */
static bool alignments_differ(uint64_t a, uint64_t b)
{
    return a != b && (a > MIN_ALIGN || b > MIN_ALIGN) && log_of(a) && log_of(b) &&
           (a | b) < 2 * LARGEST_ALIGN;
}

/* Older wasm-bindgen glue allocated a string with room to spare, which Rust freed with its length.
 */
static bool wrapper_mismatches(ws_checker *c, const ws_heap_call *call, const ws_deep_object *block)
{
    const ws_heap_call *via = &c->via;
    ws_heap_interface interface = via->entry ? via->family : WS_VIA_MALLOC;
    bool paired = c->found->pairs_seen && interface <= WS_VIA_NEW_ARRAY &&
                  block->interface <= WS_VIA_NEW_ARRAY;
    bool same = interface == block->interface && (paired || interface == WS_VIA_RUST);
    uint32_t align = from_log(block->wrapper_align_log);
    if (paired && !same)
        report_mismatch(c, call, WS_WRONG_FUNCTION, block->interface, interface);
    else if (!same || !via->entry)
        return false;
    else if (block->passed_on && via->entry->flags & WS_ENTRY_SIZED &&
             via->old_size != block->size && !(block->held && via->old_size < block->size))
        report_mismatch(c, call, WS_WRONG_SIZE, block->size, (uint32_t)via->old_size);
    else if (paired ? align != via->align : alignments_differ(align, via->align))
        report_mismatch(c, call, WS_WRONG_ALIGNMENT, align, (uint32_t)via->align);
    else
        return false;
    return true;
}

static void check_match(ws_checker *c, const ws_heap_call *call)
{
    const ws_deep_object *block = &c->objects.items[call->block];
    if (!call->entry || wrapper_mismatches(c, call, block) ||
        !(call->entry->flags & WS_ENTRY_SIZED) ||
        !(ws_family_flags(c, call->family) & WS_FAMILY_FREES_SEEN))
        return;
    uint32_t align = from_log(block->align_log);
    if (block->exact && call->old_size != block->size)
        report_mismatch(c, call, WS_WRONG_SIZE, block->size, (uint32_t)call->old_size);
    else if (call->entry->flags & WS_ENTRY_ALIGNED && alignments_differ(align, call->align))
        report_mismatch(c, call, WS_WRONG_ALIGNMENT, align, (uint32_t)call->align);
}

static void report_bad_free(ws_checker *c, const ws_heap_call *call, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    bool again = object->kind == WS_OBJECT_BLOCK && object->start == call->pointer;
    ws_deep_finding finding = {{.kind = again ? WS_DOUBLE_FREE : WS_INVALID_FREE,
                                .action = WS_FREES,
                                .address = (uint32_t)call->pointer,
                                .first_bad = (uint32_t)call->pointer}};
    if (id)
        ws_deep_describe(c, &finding, id);
    ws_deep_report(c, &finding);
}

/* Sets `block` to the live one that the allocator will now take back, if there is one. */
static void examine(ws_checker *c, ws_heap_call *call, ws_shadow shadow)
{
    uint32_t flags = ws_family_flags(c, call->family);
    uint32_t at = ws_block_at(c, call->family, call->pointer), from = ws_provenance(shadow);
    const ws_deep_object *object = &c->objects.items[from], *there = &c->objects.items[at];
    call->block = at && there->state == WS_LIVE ? at : 0;
    bool is_stale = object->kind == WS_OBJECT_BLOCK && object->state == WS_DEAD &&
                    object->start == call->pointer && object->family == call->family &&
                    !(call->block && there->exposed && ws_checks(c, WS_DEEP_FOREIGN));
    if (is_stale) {
        report_bad_free(c, call, from);
        return;
    }
    if (call->block) {
        check_match(c, call);
        return;
    }
    bool all_seen = flags & WS_FAMILY_ALLOCS_SEEN && flags & WS_FAMILY_FREES_SEEN;
    uint32_t around = ws_block_around(c, call->pointer);
    bool is_variable = from && object->kind != WS_OBJECT_BLOCK && object->state != WS_FORGIVEN;
    if (at && all_seen && there->state != WS_FORGIVEN)
        report_bad_free(c, call, at);
    else if (all_seen && !at &&
             (!(flags & WS_FAMILY_PRIMED || c->rewound) || (around && !call->family)))
        report_bad_free(c, call, around ? around : is_variable ? from : 0);
    else
        ws_deep_note_heap(c, WS_NOTE_UNKNOWN_FREE);
}

/* What the allocator then keeps in the block is defined, and is no pointer of the program's. */
static void release(ws_checker *c, const ws_heap_call *call)
{
    if (!call->block)
        return;
    const ws_deep_object *block = &c->objects.items[call->block];
    ws_deep_event(c, WS_EVENT_FREE, call->stack, block->start, 0);
    ws_shadow_fill(c->words, block->start, block->size, 0);
    ws_block_end(c, call->block, call->stack, WS_DEAD);
}

void ws_deep_inlined_free(ws_checker *c, const ws_cell *pointer, uint32_t offset, uint32_t family)
{
    uint32_t address = (uint32_t)pointer->bits + offset;
    if (!address || c->asked.entry || c->distrusted)
        return;
    ws_heap_call call = {.family = family, .stack = ws_deep_stack(c), .pointer = address};
    /* If it is no block at all, the code is not what it seemed, and other frees may go unseen. */
    uint32_t from = ws_provenance(pointer->first);
    if (!c->rewound && !ws_block_at(c, family, address) &&
        c->objects.items[from].start != address) {
        ws_forget_blocks(c, WS_NOTE_WRONG_GUESS);
        return;
    }
    examine(c, &call, pointer->first);
    release(c, &call);
}

/* ---- Entering. ---- */

/* Returns the pointer's shadow. The allocator's own copy loses that. */
static ws_shadow read_arguments(ws_checker *c, ws_heap_call *call, bool is_entry)
{
    uint64_t count = 1;
    ws_shadow shadow = 0;
    for (uint32_t i = 0; call->entry->params[i]; i++) {
        ws_cell *cell = parameter(c, i);
        char letter = call->entry->params[i];
        if (is_entry && ws_undefined(cell->first) &&
            (letter == 'p' || letter == 's' || letter == 'n'))
            ws_deep_undefined(c, cell->first, letter == 'p' ? WS_USE_ADDRESS : WS_USE_SIZE, NULL);
        if (letter == 'p' || letter == 'r') {
            call->pointer = cell->bits;
            shadow = cell->first;
        }
        call->size = letter == 's' ? cell->bits : call->size;
        count = letter == 'n' ? cell->bits : count;
        call->align = letter == 'a'   ? cell->bits
                      : letter == 'l' ? UINT64_C(1) << cell->bits % 32
                                      : call->align;
        call->old_size = letter == 'o' ? cell->bits : call->old_size;
        if (is_entry)
            cell->first = 0;
    }
    if (call->entry->role == WS_ROLE_DUPLICATE)
        call->size = length_of(c, call->pointer,
                               call->entry->flags & WS_ENTRY_COUNTED ? count : UINT32_MAX) +
                     1;
    else if (__builtin_mul_overflow(call->size, count, &call->size))
        call->size = UINT64_MAX;
    return shadow;
}

static void enter_allocator(ws_checker *c, ws_heap_call call)
{
    ws_shadow shadow = read_arguments(c, &call, true);
    ws_entry_role role = call.entry->role;
    call.stack = ws_deep_stack(c);
    const uint32_t never_empty = WS_ENTRY_NEVER_EMPTY | WS_ENTRY_SIZED;
    bool is_empty = (call.entry->flags & never_empty) == never_empty && !call.old_size;
    bool takes_block = role == WS_ROLE_FREE || role == WS_ROLE_REALLOC || role == WS_ROLE_RESIZE;
    if (takes_block && call.pointer && !is_empty && !c->distrusted)
        examine(c, &call, shadow);
    else if (role == WS_ROLE_DUPLICATE)
        ws_deep_check_access(c, &(ws_deep_access){call.pointer, call.size - 1, shadow});
    if (role == WS_ROLE_FREE)
        release(c, &call);
    c->asked = call;
}

void ws_deep_enter_hooked(ws_checker *c)
{
    ws_call *top = ws_top_call(c);
    uint32_t func = top->func->index;
    ws_heap_call call = {.call = (uint32_t)c->calls.len - 1};
    if (c->asked.entry)
        return;
    if (ws_is(c->found, func, TAKES_RANGES)) {
        check_ranges(c, c->found->parts[func]);
    } else if ((call.entry = entry_of(c, func, &call.family))) {
        enter_allocator(c, call);
        top->flags |= WS_CALL_HOOKED;
    } else if (!c->via.entry && wrapper_of(c, func)) {
        /* Wrappers call each other, and the outermost is the one that the program chose. */
        call.entry = &wrapper_of(c, func)->entry;
        call.family = wrapper_of(c, func)->interface;
        read_arguments(c, &call, false);
        c->via = call;
        top->flags |= WS_CALL_HOOKED;
    }
}

/* ---- Leaving. ---- */

/* Inlined code may resize an elastic block within its class, which is a power of two less 4. */
static uint64_t room_for(const ws_checker *c, const ws_heap_call *call)
{
    if (!(ws_family_flags(c, call->family) & WS_FAMILY_ELASTIC) || !call->size || call->size >> 30)
        return call->size;
    return WS_MAX(UINT64_C(1) << (32 - __builtin_clz((uint32_t)call->size + 3)), call->align) - 4;
}

/* A dlmalloc that could not be tried must answer as one would. */
static bool behaves(ws_checker *c, const ws_heap_call *call, uint64_t address)
{
    if (ws_family_flags(c, call->family) & WS_FAMILY_GUESSED && !c->confirmed) {
        c->confirmed = !(address % WS_GRANULE) && address >= WS_GRANULE && address <= c->size &&
                       (ws_guest_word(c, address - 4) & ~7u) - 4 - call->size < MOST_GUESSED_SLACK;
        if (!c->confirmed)
            ws_forget_blocks(c, WS_NOTE_WRONG_GUESS);
    }
    return !c->distrusted;
}

/* A bad free and a write to a header do take place. All that followed would be a finding. */
static void notice_corruption(ws_checker *c, const ws_heap_call *call, uint64_t address)
{
    if (!c->results.findings.len || call->family || !call->size ||
        !(ws_family_flags(c, 0) & WS_FAMILY_FREES_SEEN))
        return;
    const uint64_t ends[] = {address, address + call->size - 1};
    for (size_t i = 0; i < WS_COUNT_OF(ends) && !c->distrusted; i++) {
        const ws_deep_object *other = &c->objects.items[ws_block_around(c, ends[i])];
        if (!other->family && ends[i] - other->start < other->size)
            ws_forget_blocks(c, WS_NOTE_CORRUPTED);
    }
}

/* The first `kept` bytes have their shadows already. */
static uint32_t track(ws_checker *c, const ws_heap_call *call, uint64_t address, uint64_t kept)
{
    uint64_t room = room_for(c, call);
    if (!ws_range_fits(address, room, c->size))
        room = call->size;
    notice_corruption(c, call, address);
    if (!behaves(c, call, address) || !ws_range_fits(address, room, c->size))
        return WS_PLAIN_VALUE;
    const ws_heap_call *via = &c->via;
    uint32_t id = ws_block_add(
        c, (ws_deep_object){(uint32_t)address, (uint32_t)room, call->stack,
                            .align_log = log_of(call->align),
                            .wrapper_align_log = via->entry ? log_of(via->align) : 0,
                            .interface = (uint8_t)(via->entry ? via->family : WS_VIA_MALLOC),
                            .family = (uint8_t)call->family, .held = c->in_library_call,
                            .exact = room == call->size &&
                                     !(ws_family_flags(c, call->family) & WS_FAMILY_ELASTIC),
                            .passed_on = via->entry && via->size == call->size});
    bool is_set = call->entry->flags & WS_ENTRY_ZEROES || !ws_checks(c, WS_DEEP_VALUES);
    kept = WS_MIN(kept, call->size);
    ws_shadow_fill(c->words, address + kept, call->size - kept, is_set ? 0 : ws_all_undefined(id));
    if (c->in_library_call && c->newborn.len < MOST_NEWBORN)
        WS_PUSH(&c->newborn, id);
    return id;
}

static void log_failure(ws_checker *c, const ws_heap_call *call)
{
    c->ran_out |= call->size != 0;
    if (call->size)
        ws_deep_event(c, WS_EVENT_FAILED, call->stack, 0, (uint32_t)WS_MIN(call->size, UINT32_MAX));
    /* operator new now calls its handler and tries again, or throws. */
    c->via.family = WS_VIA_UNKNOWN;
}

static void finish_allocation(ws_checker *c, const ws_heap_call *call, ws_cell *result)
{
    uint64_t address = result->bits, width = c->wide ? 8 : 4;
    bool stores = call->entry->flags & WS_ENTRY_OUT;
    if (stores) {
        address = 0;
        if (!result->bits && ws_range_fits(call->pointer, width, c->size))
            memcpy(&address, c->bytes + call->pointer, width);
    }
    if (!call->size && call->entry->flags & WS_ENTRY_NEVER_EMPTY)
        return;
    if (!address) {
        log_failure(c, call);
        return;
    }
    ws_deep_event(c, WS_EVENT_ALLOC, call->stack, (uint32_t)address, (uint32_t)call->size);
    uint32_t id = track(c, call, address, call->entry->role == WS_ROLE_DUPLICATE ? call->size : 0);
    if (stores)
        ws_shadow_store(c->words, call->pointer, 4, id);
    else
        result->first = id;
}

static void finish_resize(ws_checker *c, const ws_heap_call *call, ws_cell *result)
{
    bool in_place = call->entry->role == WS_ROLE_RESIZE;
    uint64_t address = in_place && result->bits ? call->pointer : result->bits;
    if (!address && (call->size || in_place)) {
        if (!in_place)
            log_failure(c, call);
        return;
    }
    ws_deep_event(c, WS_EVENT_RESIZE_FROM, call->stack, (uint32_t)call->pointer, 0);
    ws_deep_event(c, WS_EVENT_RESIZE_TO, call->stack, (uint32_t)address, (uint32_t)call->size);
    ws_deep_object old = c->objects.items[call->block];
    if (call->block)
        ws_block_end(c, call->block, call->stack,
                     in_place                   ? WS_FORGIVEN
                     : address == call->pointer ? WS_SUPERSEDED
                                                : WS_DEAD);
    uint32_t id = address ? track(c, call, address, call->block ? old.size : call->size) : 0;
    if (!in_place)
        result->first = id;
}

void ws_deep_leave_hooked(ws_checker *c, size_t position, ws_cell *results)
{
    if (c->via.entry && c->via.call >= position)
        c->via = (ws_heap_call){0};
    if (!c->asked.entry || c->asked.call < position)
        return;
    const ws_heap_call *call = &c->asked;
    ws_entry_role role = call->entry->role;
    if (results && role != WS_ROLE_FREE) {
        results->first = 0;
        if (c->wide && role != WS_ROLE_RESIZE && !(call->entry->flags & WS_ENTRY_OUT))
            results->second = 0;
        uint32_t block =
            role == WS_ROLE_USABLE_SIZE ? ws_block_at(c, call->family, call->pointer) : 0;
        if (block && c->objects.items[block].state == WS_LIVE)
            ws_block_grow(c, block, results->bits);
        else if (role == WS_ROLE_USABLE_SIZE || c->distrusted)
            results->first = 0;
        else if (role == WS_ROLE_ALLOC || role == WS_ROLE_DUPLICATE ||
                 (role == WS_ROLE_REALLOC && !call->pointer))
            finish_allocation(c, call, results);
        else
            finish_resize(c, call, results);
    }
    c->asked = (ws_heap_call){0};
}
