/* Reads the instances' logs as one. */
#include <string.h>

#include "analysis/heap/replay.h"

static bool read_bytes(ws_heap_log *log, void *to, size_t len)
{
    for (uint8_t *at = to; len;) {
        if (!log->piece.len &&
            (!ws_stream_next(&log->stream, &log->piece) || log->stream.gap % sizeof log->event))
            return false;
        size_t taken = WS_MIN(len, log->piece.len);
        memcpy(at, log->piece.data, taken);
        log->piece = (ws_bytes){log->piece.data + taken, log->piece.len - taken};
        at += taken;
        len -= taken;
    }
    return true;
}

static void advance(ws_heap_log *log)
{
    if (log->piece.len >= sizeof log->event) {
        memcpy(&log->event, log->piece.data, sizeof log->event);
        log->piece.data += sizeof log->event;
        log->piece.len -= sizeof log->event;
    } else if (!read_bytes(log, &log->event, sizeof log->event)) {
        log->ended = true;
        return;
    }
    uint32_t kind = log->event.head & 0xff;
    if (kind != WS_EVENT_FINDING && kind != WS_EVENT_EXTRA)
        return;
    size_t bytes = (size_t)log->event.size * sizeof log->event;
    memset(log->payload, 0, sizeof log->payload);
    log->ended = bytes > sizeof log->payload || !read_bytes(log, log->payload, bytes);
}

static void close_log(ws_heap_log *log)
{
    ws_stream_close(&log->stream);
    ws_buf_free(&log->counts);
    ws_callers_free(&log->callers);
    log->callers = (ws_callers){0};
}

static void close_heap(ws_replayed_heap *heap)
{
    WS_EACH (log, &heap->logs)
        close_log(log);
    WS_FREE(&heap->logs);
    WS_FREE(&heap->turns);
    WS_FREE(&heap->interim_verdicts);
    ws_map_free(&heap->by_site);
    if (heap->deep)
        WS_FREE(&heap->deep->findings);
    ws_ledger_free(heap);
}

static void add_instance(ws_replay *r, ws_map *by_id, uint32_t index)
{
    ws_recording *recording = r->analysis->recording;
    const ws_recorded_instance *instance = &recording->instances.items[index];
    if (instance->module >= recording->modules.len)
        return;
    ws_heap_plan plan;
    ws_deep_results *deep = r->out->deep ? ws_read_deep_results(r, index) : NULL;
    if (r->out->deep && !deep)
        return;
    if (deep) {
        plan = deep->plan;
    } else if (!ws_heap_plan_read(
                   &plan, ws_recording_payload(recording,
                                               recording->modules.items[instance->module].plan))) {
        ws_recording_damaged(recording, "the plan of %s is missing or damaged",
                             ws_modules_name(r->analysis->modules, instance->module));
        return;
    }
    ws_heap_log log = {.instance = index,
                       .module = instance->module,
                       .module_tag = plan.module_tag,
                       .resources = plan.resources};
    ws_stream_open(&log.stream, recording, index,
                   deep ? WS_DEEP_REGION_EVENTS : WS_HEAP_REGION_EVENTS);
    advance(&log);
    if (log.ended || (log.event.head & 0xff) != WS_EVENT_START) {
        close_log(&log);
        if (deep)
            WS_FREE(&deep->findings);
        return;
    }
    bool added;
    /* An id is odd. Without one, the instance has its heap to itself. */
    uint32_t id = log.event.address && !deep ? log.event.address : index << 1;
    uint64_t *at = ws_map_at(by_id, ws_pair(instance->origin.process, id), &added);
    if (added) {
        *at = r->heaps.len;
        WS_PUSH(&r->heaps, (ws_replayed_heap){.index = (uint32_t)*at,
                                              .deep = deep,
                                              .process = instance->origin.process,
                                              .time = instance->start_time,
                                              .exit_stack = WS_NONE});
    }
    ws_replayed_heap *heap = &r->heaps.items[*at];
    if (added || plan.flags & ~heap->plan.flags & WS_PLAN_WATCHED) {
        heap->plan = plan;
        heap->module = instance->module;
    }
    heap->end_time = WS_MAX(heap->end_time, instance->ended ? instance->end_time : UINT64_MAX);
    WS_PUSH(&heap->logs, log);
}

void ws_replay_open(ws_replay *r)
{
    ws_map by_id = {0};
    for (uint32_t i = 0; i < r->analysis->recording->instances.len; i++)
        add_instance(r, &by_id, i);
    ws_map_free(&by_id);
    /* A side module's blocks are in its main module's heap, so --module selects whole heaps. */
    size_t kept = 0;
    WS_EACH (heap, &r->heaps) {
        bool selected = false;
        WS_EACH (log, &heap->logs)
            selected |= ws_module_is_selected(r->analysis, log->module);
        heap->index = (uint32_t)kept;
        if (selected)
            r->heaps.items[kept++] = *heap;
        else
            close_heap(heap);
    }
    r->heaps.len = kept;
    const ws_recording *recording = r->analysis->recording;
    for (size_t i = 0; i < recording->marks.len; i++) {
        const ws_chunk_head *head = &recording->chunks.items[recording->marks.items[i].chunk].head;
        ws_map_number(&r->marks, ws_pair(head->origin.process, (uint32_t)head->position), i);
    }
    r->analysis->selects_modules = true;
}

static bool passes(const ws_replay *r, uint32_t mark, uint64_t from, uint64_t to)
{
    const ws_chunk *chunks = r->analysis->recording->chunks.items;
    return mark != WS_NONE && from <= chunks[mark].head.time && chunks[mark].head.time < to;
}

/* A heap's log lacks the marks that were set on another thread, so those go by the clock. */
static void pass_marks(const ws_replay *r, ws_replayed_heap *heap, uint64_t since)
{
    heap->between = (heap->between || passes(r, r->from_mark, since, heap->time)) &&
                    !passes(r, r->to_mark, since, heap->time);
}

static int compare_turns(const void *left, const void *right)
{
    const ws_map_entry *a = left, *b = right;
    return a->key != b->key ? WS_ORDER(a->key, b->key) : WS_ORDER(a->value, b->value);
}

/* Turns are a binary heap, as a sorted list is. This restores it after the first one's turn. */
static void end_turn(ws_turns *turns, bool was_last, uint64_t next_key)
{
    ws_map_entry *all = turns->items;
    ws_map_entry moving = was_last ? WS_POP(turns) : (ws_map_entry){next_key, all[0].value};
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < turns->len; at = child) {
        child += child + 1 < turns->len && compare_turns(&all[child + 1], &all[child]) < 0;
        if (compare_turns(&moving, &all[child]) < 0)
            break;
        all[at] = all[child];
    }
    all[at] = moving;
}

/* Up to its next reading of the clock, after which another heap may be the earliest. */
static void run_heap(ws_replay *r, ws_replayed_heap *heap)
{
    uint64_t time = heap->time;
    while (heap->turns.len && heap->time == time && !r->stopped) {
        uint64_t order = heap->turns.items[0].key;
        ws_heap_log *log = &heap->logs.items[heap->turns.items[0].value];
        ws_replay_event(r, heap, log);
        advance(log);
        /* An event's own `order` may wrap around. */
        end_turn(&heap->turns, log->ended, order + (log->event.order - (uint32_t)order));
        if (log->ended)
            close_log(log);
    }
    pass_marks(r, heap, time);
    if (heap->turns.len)
        return;
    if (heap->cut)
        ws_ledger_close(r, heap);
    WS_EACH (event, &heap->interim_verdicts)
        ws_replay_verdict(r, heap, event);
    WS_FREE(&heap->interim_verdicts);
}

void ws_replay_run(ws_replay *r)
{
    ws_turns turns = {0};
    WS_EACH (heap, &r->heaps) {
        for (size_t i = 0; i < heap->logs.len; i++)
            WS_PUSH(&heap->turns, (ws_map_entry){heap->logs.items[i].event.order, i});
        WS_SORT(&heap->turns, compare_turns);
        WS_PUSH(&turns, (ws_map_entry){heap->time, heap->index});
    }
    WS_SORT(&turns, compare_turns);
    /* After its last event, a heap has one more turn, in which it ends. */
    for (size_t running = turns.len; running && !r->stopped;) {
        ws_replayed_heap *heap = &r->heaps.items[turns.items[0].value];
        if (!heap->turns.len) {
            ws_replay_end_heap(r, heap);
            end_turn(&turns, true, 0);
            continue;
        }
        run_heap(r, heap);
        running -= !heap->turns.len;
        end_turn(&turns, false, heap->turns.len ? heap->time : WS_MAX(heap->time, heap->end_time));
    }
    WS_FREE(&turns);
}

void ws_replay_free(ws_replay *r)
{
    WS_EACH (heap, &r->heaps)
        close_heap(heap);
    WS_FREE(&r->heaps);
    WS_FREE(&r->losses);
    ws_map_free(&r->stacks);
    ws_map_free(&r->modules);
    ws_map_free(&r->blocks);
    ws_site_index_free(&r->sites);
    ws_map_free(&r->trims);
    ws_map_free(&r->bare_stacks);
    ws_map_free(&r->marks);
    ws_map_free(&r->marks_seen);
    ws_map_free(&r->loss_ids);
    ws_map_free(&r->class_ids);
    ws_map_free(&r->block_classes);
    ws_class_names_free(&r->class_names);
}
