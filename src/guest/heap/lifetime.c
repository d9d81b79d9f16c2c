/* The start and the end of an instance, and the other events that are not the allocator's. */
#include "guest/heap/runtime.h"

enum { RETURN_AREA = 8, RETURN_AREA_BYTES = 24 };

WS_GUEST_EXPORT void heap_start(thread *t, ws_guest_region *events, frame *frames,
                                uint32_t statics_end);
WS_GUEST_EXPORT void heap_grew(thread *t, frame *top, uint32_t site);
WS_GUEST_EXPORT void heap_mark(thread *t, uint32_t number);
WS_GUEST_EXPORT void heap_crossed(thread *t, uint32_t how);
WS_GUEST_EXPORT void heap_enter(thread *t);
WS_GUEST_EXPORT void heap_leave(thread *t, frame *top, uint32_t how);
WS_GUEST_EXPORT void heap_idle(thread *t, frame *top);
WS_GUEST_EXPORT void heap_finish(thread *t, frame *top, uint32_t trapped);

/* `statics_end` is 0 unless the module is position-independent. */
void heap_start(thread *t, ws_guest_region *events, frame *frames, uint32_t statics_end)
{
    t->frames = frames;
    t->base = (uint8_t *)t - WS_AT_THREAD;
    t->events = events;
    t->time_stride = 1;
    t->first = log_join(t);
    if (!stacks_start(t))
        __builtin_trap();
    log_event(t, WS_EVENT_START, t->root, heap_id, t->config.module_tag);
    log_memory(t, 0);
    stack_limits_start(t, statics_end);
    if (!t->first || !(t->config.mode & WS_MODE_CHECK))
        return;
    shadow_set(0, t->config.null_end, true);
    if (t->config.mode & WS_MODE_RETURN_AREA)
        shadow_set(RETURN_AREA, RETURN_AREA_BYTES, false);
    rewind_start(t);
}

/* After a memory.grow outside the allocator. */
void heap_grew(thread *t, frame *top, uint32_t site)
{
    if (in_allocator(t, top))
        return;
    if (t->config.families[0].flags & WS_FAMILY_FREES_SEEN && log_memory_grew())
        log_note(t, WS_NOTE_GREW_ITSELF);
    log_memory(t, stack_in_full(t, stack_child(t, stack_below(t, top), site)));
}

void heap_mark(thread *t, uint32_t number)
{
    as_flush(t);
    log_time(t);
    log_event(t, WS_EVENT_MARK, 0, number, 0);
}

void heap_crossed(thread *t, uint32_t how)
{
    callers_changed(t, !(how & WS_LEAVE_NESTED));
}

void heap_enter(thread *t)
{
    callers_changed(t, false);
    heap_expose();
    withdraw_interim_search(t);
    if (!t->calls_under_way++)
        t->entry_pointer = guest_stack_pointer();
}

void heap_leave(thread *t, frame *top, uint32_t how)
{
    t->calls_under_way = how & WS_LEAVE_NESTED ? t->calls_under_way - 1 : 0;
    if (!(how & WS_LEAVE_NESTED))
        watch_stack_pointer(t, top, how & WS_LEAVE_THREW);
    if (how)
        heap_expose();
    else
        unseen_settle(t);
    heap_crossed(t, how);
}

/* The instance may be collected without a call of heap_finish. */
void heap_idle(thread *t, frame *top)
{
    as_flush(t);
    if (t->first && checking(t)) {
        rewind_noticed(t);
        check_all_seals(t);
        if (t->config.mode & WS_MODE_LEAKS && lock(t)) {
            find_leaks(t, top, true);
            unlock(t);
        }
    }
    forget_global_roots();
}

void heap_finish(thread *t, frame *top, uint32_t trapped)
{
    as_flush(t);
    log_memory(t, 0);
    log_time(t);
    log_event(t, WS_EVENT_LEVEL, 0, 0, 0);
    if (t->config.mode & WS_MODE_JS && checking(t)) {
        rewind_noticed(t);
        if (t->first)
            check_all_seals(t);
        report_stack_leak_at_end(t);
    }
    /* A program that dies has had no chance to free anything, unless memory is what it died of. */
    if (!t->first || !(t->config.mode & WS_MODE_LEAKS) || heap_distrusted ||
        (trapped && !heap_ran_out))
        return;
    rewind_noticed(t);
    if (lock(t)) {
        find_leaks(t, top, false);
        unlock(t);
    }
}
