/* The event log. */
#include "guest/heap/runtime.h"

enum { MAX_TIME_STRIDE = 1024, PATIENCE = 1 << 28 };
enum { RETURN_AREA = 8, RETURN_AREA_BYTES = 24 };

static uint32_t heap_id, instances, last_order, known_pages, locked;

COLD static void take_lock(void)
{
    /* A worker may be terminated while it holds the lock, so nobody waits for ever. */
    for (uint32_t tries = 0; tries < PATIENCE; tries++)
        if (!__atomic_load_n(&locked, __ATOMIC_RELAXED) &&
            !__atomic_exchange_n(&locked, 1, __ATOMIC_ACQUIRE))
            return;
}

HOT void lock(const thread *t)
{
    if (t->config.mode & WS_MODE_THREADS)
        take_lock();
}

HOT void unlock(const thread *t)
{
    if (t->config.mode & WS_MODE_THREADS)
        __atomic_store_n(&locked, 0, __ATOMIC_RELEASE);
}

void *take_memory(thread *t, uint32_t bytes)
{
    void *memory = ws_guest_grow((bytes + 0xffff) >> 16);
    if (!memory)
        log_note(t, WS_NOTE_OUT_OF_MEMORY);
    return memory;
}

static inline ws_heap_event *begin_event(thread *t, uint32_t bytes, uint32_t head)
{
    ws_guest_region *events = t->events;
    if ((uint32_t)(events->end - events->begin) > WS_EVENT_BYTES - bytes)
        host_drain(events);
    ws_heap_event *event = (ws_heap_event *)events->end;
    event->head = head;
    event->order = instances > 1 ? __atomic_add_fetch(&last_order, 1, __ATOMIC_SEQ_CST) : 0;
    return event;
}

static inline void end_event(thread *t, uint32_t bytes)
{
    stream_publish(t->events, t->events->end + bytes);
}

HOT void log_event(thread *t, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
                   uint32_t size)
{
    ws_heap_event *event = begin_event(t, sizeof *event, stack << 8 | kind);
    event->address = address;
    event->size = size;
    end_event(t, sizeof *event);
}

void log_long(thread *t, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
              const void *payload, uint32_t bytes)
{
    ws_heap_event *event = begin_event(t, sizeof *event + bytes, stack << 8 | kind);
    event->address = address;
    event->size = bytes / sizeof *event;
    __builtin_memcpy(event + 1, payload, bytes);
    end_event(t, sizeof *event + bytes);
}

COLD void log_note(thread *t, ws_heap_note note)
{
    if (!(t->notes >> note & 1))
        log_event(t, WS_EVENT_NOTE, 0, note, 0);
    t->notes |= 1u << note;
}

/* The clock costs more than an allocation, so it is read less often while they come quickly. */
COLD void log_time(thread *t)
{
    double now = host_now();
    if (now - t->time > 2e6)
        t->time_stride = 1;
    else if (now - t->time < 1e5 && t->time_stride < MAX_TIME_STRIDE)
        t->time_stride *= 2;
    t->time = now;
    t->time_due = t->time_stride;
    log_event(t, WS_EVENT_TIME, 0, (uint32_t)(uint64_t)now, (uint32_t)((uint64_t)now >> 32));
}

HOT void log_memory(thread *t, uint32_t stack)
{
    uint32_t pages = (uint32_t)(guest_size() >> 16);
    if (pages <= known_pages)
        return;
    uint32_t before = __atomic_exchange_n(&known_pages, pages, __ATOMIC_RELAXED);
    /* At instantiation, a WASI host may not be ready to tell the time. */
    if (before || stack)
        log_time(t);
    log_event(t, WS_EVENT_MEMORY, stack, before, pages);
}

WS_GUEST_EXPORT void heap_start(thread *t, ws_guest_region *events);
void heap_start(thread *t, ws_guest_region *events)
{
    t->base = (uint8_t *)t - WS_AT_THREAD;
    t->events = events;
    t->time_stride = 1;
    t->first = __atomic_fetch_add(&instances, 1, __ATOMIC_SEQ_CST) == 0;
    if (t->first && t->config.mode & WS_MODE_SHARED)
        heap_id = (uint32_t)(uint64_t)host_now() | 1;
    if (!stacks_start(t))
        __builtin_trap();
    log_event(t, WS_EVENT_START, t->root, heap_id, t->config.module_tag);
    log_memory(t, 0);
    if (!t->first || !(t->config.mode & WS_MODE_CHECK))
        return;
    shadow_set(0, t->config.null_end, true);
    if (t->config.mode & WS_MODE_RETURN_AREA)
        shadow_set(RETURN_AREA, RETURN_AREA_BYTES, false);
    rewind_start(t);
}

/* After a memory.grow outside the allocator. */
WS_GUEST_EXPORT void heap_grew(thread *t, frame *top, uint32_t site);
void heap_grew(thread *t, frame *top, uint32_t site)
{
    if (in_allocator(t, top))
        return;
    if (t->config.families[0].flags & WS_FAMILY_FREES_SEEN && guest_size() >> 16 > known_pages)
        log_note(t, WS_NOTE_GREW_ITSELF);
    log_memory(t, stack_child(t, stack_below(t, top), site));
}

WS_GUEST_EXPORT void heap_mark(thread *t, uint32_t number);
void heap_mark(thread *t, uint32_t number)
{
    as_flush(t);
    log_time(t);
    log_event(t, WS_EVENT_MARK, 0, number, 0);
}
