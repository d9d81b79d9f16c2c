/* The event log, and the lock. */
#include "guest/heap/runtime.h"
#include "guest/ledger/pages.h"

enum { MAX_TIME_STRIDE = 1024, SPINS_PER_CLOCK = 1 << 22 };
static const double PATIENCE = 10e9; /* nanoseconds */

bool heap_distrusted, heap_ran_out;
uint32_t heap_untracked;
uint32_t heap_id;
static uint32_t instances, last_order, known_pages, locked;
static bool lock_lost;

/* A worker may be terminated while it holds the lock. The tables may then be half changed, so
 * nobody touches them again. */
COLD static bool take_lock(thread *t)
{
    double since = 0;
    for (uint32_t spins = 1; !__atomic_load_n(&lock_lost, __ATOMIC_RELAXED); spins++) {
        if (!__atomic_load_n(&locked, __ATOMIC_RELAXED) &&
            !__atomic_exchange_n(&locked, 1, __ATOMIC_ACQUIRE))
            return true;
        if (spins % SPINS_PER_CLOCK)
            continue;
        double now = host_now();
        since = since > 0 ? since : now;
        if (now - since > PATIENCE) {
            heap_distrusted = true;
            __atomic_store_n(&lock_lost, true, __ATOMIC_RELAXED);
            log_note(t, WS_NOTE_LOCK_LOST);
        }
    }
    return false;
}

HOT bool lock(thread *t)
{
    return !(t->config.mode & WS_MODE_THREADS) || take_lock(t);
}

HOT void unlock(const thread *t)
{
    if (t->config.mode & WS_MODE_THREADS)
        __atomic_store_n(&locked, 0, __ATOMIC_RELEASE);
}

void *take_memory(thread *t, uint32_t bytes)
{
    void *memory = pages_take(bytes);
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

COLD static void put_event(thread *t, uint32_t head, uint32_t address, uint32_t size)
{
    ws_heap_event *event = begin_event(t, sizeof *event, head);
    event->address = address;
    event->size = size;
    end_event(t, sizeof *event);
}

COLD static void put_due(thread *t)
{
    for (const ws_heap_event *e = t->ledger.due; e < t->ledger.due + t->ledger.due_count; e++)
        put_event(t, e->head, e->address, e->size);
    t->ledger.due_count = 0;
}

static inline void put_entered(thread *t, bool logged, uint32_t head, uint32_t address,
                               uint32_t size)
{
    if (t->ledger.due_count)
        put_due(t);
    if (logged)
        put_event(t, head, address, size);
}

HOT void log_event(thread *t, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
                   uint32_t size)
{
    put_entered(t, ledger_enter(&t->ledger, kind, stack, address, size), stack << 8 | kind, address,
                size);
}

void log_handle(thread *t, uint32_t stack, uint32_t handle, uint32_t change, uint32_t name)
{
    put_entered(t, ledger_enter_handle(&t->ledger, stack, handle, name, change & 1),
                stack << 8 | WS_EVENT_HANDLE, handle, change);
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

bool log_memory_grew(void)
{
    return guest_size() >> 16 > known_pages;
}

bool log_join(thread *t)
{
    bool first = __atomic_fetch_add(&instances, 1, __ATOMIC_SEQ_CST) == 0;
    if (first && t->config.spare)
        pages_offer(t->config.spare, WS_SPARE_BYTES);
    if (first)
        ledger_start(t->config.events, t->config.mode & WS_MODE_THREADS, true);
    if (first && t->config.mode & WS_MODE_SHARED)
        heap_id = (uint32_t)(uint64_t)host_now() | 1;
    return first;
}

HOT bool log_result(thread *t, uint32_t stack, ws_heap_event_kind kind, uint64_t address,
                    uint64_t bytes)
{
    bool fits = address + bytes <= UINT32_MAX;
    if (!address && bytes) {
        heap_ran_out = true;
        log_event(t, WS_EVENT_FAILED, stack, 0, bytes >> 32 ? UINT32_MAX : (uint32_t)bytes);
    } else if (!fits) {
        heap_untracked = (uint32_t)address;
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

HOT void log_free(thread *t, uint32_t stack, uint32_t address)
{
    tick(t);
    log_event(t, WS_EVENT_FREE, stack, address, 0);
    if (t->resizing && t->last_block) {
        log_event(t, WS_EVENT_JOINED, stack, 0, 0);
        t->last_block = 0;
    }
}
