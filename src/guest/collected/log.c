#include "guest/collected/log.h"

#include "guest/ledger/ledger.h"

enum { FIRST_SLOTS = 1 << 14, ALLOCATIONS_PER_TIME = 256 };

typedef struct slot {
    uint32_t parent, offset, id;
} slot;

static slot *slots;
static uint32_t slot_count, stack_count, known_pages, last_class, allocations, notes;
static ledger_writer ledger;

static void put_event(ws_heap_event event)
{
    ws_guest_region *events = first_region();
    if ((uint32_t)(events->end - events->begin) > WS_COLLECTED_EVENT_BYTES - sizeof(ws_heap_event))
        host_drain(events);
    *(ws_heap_event *)events->end = event;
    stream_publish(events, events->end + sizeof(ws_heap_event));
}

void log_event(ws_heap_event_kind kind, uint32_t stack, uint32_t address, uint32_t size)
{
    bool logged = ledger_enter(&ledger, kind, stack, address, size);
    for (uint32_t i = 0; i < ledger.due_count; i++)
        put_event(ledger.due[i]);
    ledger.due_count = 0;
    if (logged)
        put_event((ws_heap_event){stack << 8 | kind, address, size, 0});
}

static void log_note(ws_heap_note note)
{
    if (!(notes >> note & 1))
        log_event(WS_EVENT_NOTE, 0, note, 0);
    notes |= 1U << note;
}

void log_time(void)
{
    uint64_t now = (uint64_t)host_now();
    log_event(WS_EVENT_TIME, 0, (uint32_t)now, (uint32_t)(now >> 32));
}

void log_memory(void)
{
    uint32_t pages = (uint32_t)(guest_size() >> 16);
    if (pages <= known_pages)
        return;
    if (known_pages) /* at instantiation, a WASI host may not be ready to tell the time */
        log_time();
    log_event(WS_EVENT_MEMORY, 0, known_pages, pages);
    known_pages = pages;
}

void log_allocation(uint32_t stack, uint32_t class, uint32_t address, uint32_t size)
{
    if (allocations % ALLOCATIONS_PER_TIME == 0)
        log_time();
    if (!allocations++ || class != last_class)
        log_event(WS_EVENT_CLASS, 0, class, 0);
    last_class = class;
    log_event(WS_EVENT_ALLOC, stack, address, size);
    log_memory();
}

void *take_memory(uint32_t bytes)
{
    void *memory = ws_guest_grow((bytes + 0xffff) >> 16);
    if (!memory)
        log_note(WS_NOTE_OUT_OF_MEMORY);
    return memory;
}

static slot *find_slot(uint32_t parent, uint32_t offset)
{
    uint32_t at = (parent * 0x9e3779b1U ^ offset * 0x85ebca6bU) >> 7;
    for (;; at++) {
        slot *found = &slots[at & (slot_count - 1)];
        if (!found->id || (found->parent == parent && found->offset == offset))
            return found;
    }
}

static bool grow_slots(void)
{
    uint32_t old_count = slot_count, count = slot_count ? 2 * slot_count : FIRST_SLOTS;
    slot *old = slots, *grown = take_memory(count * sizeof(slot));
    if (!grown)
        return false;
    slots = grown;
    slot_count = count;
    for (uint32_t i = 0; i < old_count; i++) {
        if (old[i].id)
            *find_slot(old[i].parent, old[i].offset) = old[i];
    }
    return true;
}

uint32_t log_stack(uint32_t parent, uint32_t offset)
{
    if (stack_count >= slot_count / 2 && !grow_slots())
        return parent;
    slot *found = find_slot(parent, offset);
    if (found->id)
        return found->id;
    if (stack_count + 1 == WS_HEAP_MAX_STACKS) {
        log_note(WS_NOTE_STACKS_FULL);
        return parent;
    }
    *found = (slot){parent, offset, ++stack_count};
    log_event(WS_EVENT_STACK, found->id, parent, offset);
    return found->id;
}

WS_GUEST_EXPORT void collected_start(uint32_t module_tag, uint32_t events, uint32_t frees);
void collected_start(uint32_t module_tag, uint32_t events, uint32_t frees)
{
    ledger_start(events, false, frees);
    log_event(WS_EVENT_START, 0, 0, module_tag);
    log_memory();
}

WS_GUEST_EXPORT void collected_finish(uint32_t ending);
void collected_finish(uint32_t ending)
{
    (void)ending;
    log_memory();
    log_time();
    log_event(WS_EVENT_LEVEL, 0, 0, 0);
}

WS_GUEST_EXPORT void collected_mark(uint32_t number);
void collected_mark(uint32_t number)
{
    log_time();
    log_event(WS_EVENT_MARK, 0, number, 0);
}
