/* Knows which stack the guest is on: the main one, or a block that a thread or a coroutine uses. */
#include "guest/heap/runtime.h"

/* A leaf function uses this much below the stack pointer. */
enum { LEAF_ZONE = 128, REMEMBERED = 16, MOST_SEARCH_STEPS = 1 << 24 };

WS_GUEST_EXPORT uint64_t heap_stack_moved(thread *t, uint32_t pointer);
WS_GUEST_EXPORT void check_stack(thread *t, frame *top, uint32_t from, uint32_t bytes,
                                 uint32_t site);

static stack_room main_room;
static const block *recent[REMEMBERED];
static uint32_t recent_count, search_steps;

/* A position-independent main module gets its stack from the host, just above its statics. */
void stack_limits_start(thread *t, uint32_t statics_end)
{
    if (t->first && statics_end && statics_end < guest_stack_pointer())
        main_room = (stack_room){statics_end, guest_stack_pointer()};
    else if (t->first)
        main_room = (stack_room){t->config.stack_low, t->config.stack_top};
    t->config.stack_low = main_room.low;
    t->config.stack_top = main_room.top;
}

static bool may_be_stack(const block *b, uint32_t pointer)
{
    return b && b->state == BLOCK_LIVE && pointer - 1 - b->address < b->size;
}

/* A program with very many coroutines would search the table at every switch, so the search has a
 * budget. */
static const block *block_under(uint32_t pointer)
{
    for (uint32_t i = 0; i < REMEMBERED; i++)
        if (may_be_stack(recent[i], pointer))
            return recent[i];
    const block *b = search_steps < MOST_SEARCH_STEPS ? block_next(NULL) : NULL;
    search_steps += b ? MOST_SEARCH_STEPS / 4096 : 0;
    for (; b && !may_be_stack(b, pointer); b = block_next(b))
        search_steps++;
    if (b)
        recent[recent_count++ % REMEMBERED] = b;
    return b;
}

/* The stack pointer has been set to an address outside the stack in use. Gives the new stack's size
 * in the high half, and its lowest address in the low half. */
uint64_t heap_stack_moved(thread *t, uint32_t pointer)
{
    t->room = pointer >= main_room.low && pointer <= main_room.top ? main_room : (stack_room){0};
    if (!t->room.top && checking(t) && lock(t)) {
        const block *b = block_under(pointer);
        if (b)
            t->room = (stack_room){b->address, b->address + b->size};
        unlock(t);
    }
    return (uint64_t)(t->room.top - t->room.low) << 32 | t->room.low;
}

void check_stack(thread *t, frame *top, uint32_t from, uint32_t bytes, uint32_t site)
{
    if (from > t->room.top)
        return;
    t->overflow = (stack_room){bytes < from ? from - bytes : 0,
                               t->room.low > t->config.null_end ? t->room.low : t->config.null_end};
    ws_heap_finding finding = {.kind = WS_STACK_OVERFLOW,
                               .action = WS_PUSHES,
                               .address = from - bytes,
                               .bytes = bytes,
                               .first_bad = from,
                               .block = t->room.low,
                               .block_size = t->room.top - t->room.low,
                               .detail = {[WS_DETAIL_IN_HEAP] = t->room.top != main_room.top}};
    report_at(t, top, site, &finding);
}

/* With the stack first in memory, its last bytes are also those that a null pointer reaches. */
bool is_in_frame(const thread *t, uint32_t address)
{
    bool above_pointer = (uint64_t)address + LEAF_ZONE >= guest_stack_pointer();
    if (address < t->overflow.top)
        return above_pointer || (uint64_t)address + LEAF_ZONE >= t->overflow.low;
    return above_pointer && address < t->config.null_end && t->config.stack_top &&
           t->config.stack_low < t->config.null_end;
}
