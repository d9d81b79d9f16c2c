/* The events of a heap that has a collector: classes, moves and the collector's pauses. */
#include "analysis/heap/class_names.h"
#include "analysis/heap/replay.h"

/* Classes are a module's, so that its instances share them. */
static uint32_t class_of(ws_replay *r, const ws_replayed_heap *heap, uint32_t id)
{
    ws_gc *gc = &r->out->gc;
    uint32_t index = ws_map_number(&r->class_ids, ws_pair(heap->module, id), gc->classes.len);
    if (index == gc->classes.len)
        WS_PUSH(&gc->classes, (ws_heap_class){ws_replay_class_name(r, heap, id), id});
    return index;
}

const char *ws_replay_class_name(ws_replay *r, const ws_replayed_heap *heap, uint32_t id)
{
    if (heap->plan.flags & WS_PLAN_TRACED)
        return ws_replay_type_name(r, heap, id);
    return ws_class_name(&r->class_names, r->analysis, heap->module, id);
}

const char *ws_replay_classify(ws_replay *r, const ws_replayed_heap *heap,
                               const ws_heap_event *event)
{
    if (!heap->class_number)
        return NULL;
    if (!(heap->plan.flags & WS_PLAN_NO_FREES))
        *ws_map_at(&r->block_classes, ws_pair(heap->index, event->address), NULL) =
            heap->class_number - 1;
    ws_heap_class *class = &r->out->gc.classes.items[heap->class_number - 1];
    class->allocations++;
    class->bytes += event->size;
    return class->name;
}

void ws_replay_class(ws_replay *r, ws_replayed_heap *heap, uint32_t id)
{
    heap->class_number = class_of(r, heap, id) + 1;
}

const char *ws_replay_collector(ws_replay *r, ws_replayed_heap *heap, const ws_heap_event *event)
{
    ws_gc *gc = &r->out->gc;
    ws_gc_pause *pause = &heap->pause;
    if (event->address == WS_COLLECTOR_STARTS || !pause->timed)
        *pause = (ws_gc_pause){.start = heap->time,
                               .bytes_before = event->size,
                               .stack = ws_replay_stack(r, heap, event->head >> 8),
                               .timed = event->address == WS_COLLECTOR_STARTS};
    if (event->address == WS_COLLECTOR_STARTS)
        return "pause";
    pause->end = heap->time;
    pause->bytes_after = event->size;
    pause->full = event->address == WS_COLLECTOR_COLLECTED;
    gc->collections += pause->full;
    WS_PUSH(&gc->pauses, *pause);
    pause->timed = false;
    return pause->full ? "collect" : "resume";
}

static int compare_classes(const void *left, const void *right)
{
    const ws_heap_class *a = left, *b = right;
    if (a->live_bytes != b->live_bytes)
        return WS_ORDER(b->live_bytes, a->live_bytes);
    return a->bytes != b->bytes ? WS_ORDER(b->bytes, a->bytes) : WS_ORDER(a->id, b->id);
}

void ws_replay_finish_gc(ws_replay *r)
{
    ws_gc *gc = &r->out->gc;
    gc->pauses_seen = true;
    r->out->walked = r->heaps.len > 0;
    WS_EACH (heap, &r->heaps) {
        uint32_t flags = heap->plan.flags;
        r->out->walked &= flags & WS_PLAN_WALKED || !(flags & WS_PLAN_WATCHED);
        if (flags & (WS_PLAN_ASSEMBLYSCRIPT | WS_PLAN_GO) && flags & WS_PLAN_FREES_SEEN) {
            gc->present = true;
            gc->pauses_seen &= (flags & WS_PLAN_PAUSES_SEEN) != 0;
        }
    }
    r->out->walked &= r->out->watched;
    for (size_t i = 0; gc->classes.len && i < r->blocks.entries.len; i++) {
        const ws_map_entry *block = &r->blocks.entries.items[i];
        const uint64_t *index = ws_map_find(&r->block_classes, block->key);
        if (index) {
            gc->classes.items[*index].live_blocks++;
            gc->classes.items[*index].live_bytes += (uint32_t)block->value;
        }
    }
    WS_SORT(&gc->classes, compare_classes);
}

bool ws_replay_has_unmanaged(const ws_replay *r)
{
    WS_EACH (class, &r->out->gc.classes)
        if (class->id == WS_UNMANAGED && class->live_blocks)
            return true;
    return false;
}

void ws_warn_of_assemblyscript(const ws_replay *r, const ws_replayed_heap *heap)
{
    ws_recording *recording = r->analysis->recording;
    const char *module = ws_modules_name(r->analysis->modules, heap->module);
    const char *cause = "AssemblyScript's runtime is inlined or has no names";
    const char *cure = "build with --debug and without -O, or with --use ASC_RTRACE=1";
    uint32_t flags = heap->plan.flags;
    if (!(flags & WS_PLAN_WATCHED))
        ws_recording_warn(recording, "the heap of %s was not checked: %s; %s", module, cause, cure);
    else if (flags & WS_PLAN_WALKED && heap->distrusted)
        ws_recording_warn(recording,
                          "the heap of %s was not profiled: %s, and no heap was found at the end "
                          "of the run; %s",
                          module, cause, cure);
    else if (flags & WS_PLAN_WALKED)
        ws_recording_warn(recording,
                          "only the blocks of %s that were in its heap at the end are listed%s, "
                          "garbage included, with no stacks, counts or pauses: %s; %s",
                          module, heap->walk_cut ? ", up to a gap or a damaged header" : "", cause,
                          cure);
    else if (!(flags & WS_PLAN_PAUSES_SEEN))
        ws_recording_warn(recording,
                          "the collector's pauses in %s were not timed; add --use ASC_PROFILE=1, "
                          "or build with --debug and without -O",
                          module);
}

/* By nearest rank, among the listed pauses and the later ones. */
static uint64_t percentile(const ws_gc *gc, const ws_u64_vec *sorted, uint64_t percent)
{
    uint64_t rank = ((sorted->len + gc->later.count) * percent + 99) / 100;
    size_t at = 0;
    for (uint32_t range = 0; rank && range < WS_PAUSE_RANGES; range++) {
        uint64_t length = WS_MIN(ws_middle_of_pause_range(range), gc->later.longest);
        for (; at < sorted->len && sorted->items[at] <= length; at++)
            if (!--rank)
                return sorted->items[at];
        if (rank <= gc->later.by_length[range])
            return length;
        rank -= gc->later.by_length[range];
    }
    return rank && rank <= sorted->len - at ? sorted->items[at + rank - 1] : 0;
}

ws_pause_summary ws_summarize_pauses(const ws_gc *gc)
{
    ws_pause_summary summary = {.longest_stack = WS_NONE};
    ws_u64_vec lengths = {0};
    WS_EACH (pause, &gc->pauses) {
        uint64_t length = pause->end - pause->start;
        if (!pause->timed)
            continue;
        if (!lengths.len || length > summary.longest) {
            summary.longest = length;
            summary.longest_stack = pause->stack;
        }
        summary.total += length;
        WS_PUSH(&lengths, length);
    }
    WS_SORT(&lengths, ws_compare_u64);
    if (gc->later.longest > summary.longest) {
        summary.longest = gc->later.longest;
        summary.longest_stack = gc->later.longest_stack;
    }
    summary.count = lengths.len + gc->later.count;
    summary.total += gc->later.total;
    summary.median = percentile(gc, &lengths, 50);
    summary.p90 = percentile(gc, &lengths, 90);
    summary.p99 = percentile(gc, &lengths, 99);
    WS_FREE(&lengths);
    return summary;
}
