/* Gives the calls in order of entry, each with its ending.
 *
 * A call waits in a queue until it has ended. One that stays open while the queue fills is long,
 * and a scout reads ahead for the endings of those. It goes to the end of the stream, unless deep
 * recursion makes them so many that they have to be taken in turns. */
#include "analysis/calls/decoder.h"
#include "analysis/model/callers.h"

enum { QUEUE_CALLS = 1 << 14, QUEUE_BYTES = 4 << 20, FIRST_QUEUE = 16, SCOUTED_BYTES = 3 << 20 };

typedef struct waiting {
    ws_call call;
    uint64_t bytes_before; /* as reader.bytes */
    bool ended;
    ws_buf in, out;
} waiting;

typedef struct ending {
    ws_call_outcome outcome;
    uint64_t time, next;
    ws_call_values values;
} ending;

/* Of one instance. */
typedef struct reader {
    ws_calls_decoder decoder;
    WS_VEC(waiting) queue; /* a ring, whose length is a power of two */
    uint32_t head, tail;   /* they count on, and wrap */
    uint64_t bytes;        /* of all values read so far */

    uint64_t horizon;  /* the long calls before this number have been scouted */
    ws_map long_calls; /* from a call's number to its ending */
    WS_VEC(ending) endings;
    ws_arena arena;

    ws_callers callers;
    uint32_t script_number; /* whose frames these are, or 0 */
    ws_stack_frames script;
} reader;

typedef struct start {
    uint64_t time;
    uint32_t instance;
} start;

struct ws_calls {
    ws_calls_modules modules;
    WS_VEC(start) unopened; /* the earliest last */
    WS_VEC(reader *) heap;  /* by the start of each one's next call */
    bool given;             /* the first of those has been handed out */
};

static waiting *slot(const reader *r, uint32_t position)
{
    return &r->queue.items[position & (r->queue.len - 1)];
}

static size_t size_of(const ws_call_values *values)
{
    return values->values.len + values->texts.len;
}

static bool is_long(uint64_t calls, uint64_t bytes)
{
    return calls >= QUEUE_CALLS || bytes >= QUEUE_BYTES;
}

static ws_bytes keep_bytes(ws_arena *arena, ws_bytes bytes)
{
    return (ws_bytes){ws_arena_copy(arena, bytes.data, bytes.len, 1), bytes.len};
}

static void forget_endings(reader *r)
{
    WS_FREE(&r->endings);
    ws_map_free(&r->long_calls);
    ws_arena_free(&r->arena);
}

/* Gives the bytes that it takes. */
static size_t keep_ending(reader *r, const ws_call_event *event, uint64_t next)
{
    *ws_map_at(&r->long_calls, event->frame->number, NULL) = r->endings.len;
    ws_call_values values = {keep_bytes(&r->arena, event->values.values),
                             keep_bytes(&r->arena, event->values.texts)};
    WS_PUSH(&r->endings, (ending){event->outcome, event->time, next, values});
    return sizeof(ending) + size_of(&values);
}

/* Finds the endings of the long calls from number `from` up to a new horizon. */
static void scout(reader *r, uint64_t from)
{
    ws_calls_decoder d;
    ws_calls_decoder_copy(&d, &r->decoder);
    forget_endings(r);
    r->horizon = UINT64_MAX;
    uint64_t bytes = 0, kept = 0;
    for (ws_call_event event; ws_calls_decode(&d, &event); bytes += size_of(&event.values)) {
        if (event.enters) {
            event.frame->bytes = bytes;
            continue;
        }
        uint64_t number = event.frame->number;
        bool wanted =
            number < r->decoder.entries || is_long(d.entries - number, bytes - event.frame->bytes);
        if (wanted && number >= from && number < r->horizon)
            kept += keep_ending(r, &event, d.entries);
        if (kept > SCOUTED_BYTES && r->horizon == UINT64_MAX)
            r->horizon = d.entries;
        if (r->horizon != UINT64_MAX && !d.suspended_calls &&
            (!d.frames.len || WS_LAST(&d.frames).number < from))
            break;
    }
    ws_calls_decoder_close(&d);
}

/* Large buffers are let go, or in time every slot would hold one. */
static void keep_in(ws_call_values *values, ws_buf *storage)
{
    enum { SMALL = 512 };
    if (storage->cap > SMALL)
        ws_buf_free(storage);
    storage->len = 0;
    if (size_of(values))
        ws_call_values_keep(values, storage);
}

static void settle(waiting *w, ending end)
{
    w->call.outcome = end.outcome;
    w->call.end = WS_MAX(end.time, w->call.start);
    w->call.next = WS_MAX(end.next, w->call.next);
    w->call.out = end.values;
    keep_in(&w->call.out, &w->out);
    w->ended = true;
}

static void grow_queue(reader *r)
{
    size_t before = r->queue.len;
    WS_RESIZE(&r->queue, before ? before * 2 : FIRST_QUEUE);
    for (uint32_t at = r->head; at != r->tail; at++) {
        if (at & before) {
            *slot(r, at) = r->queue.items[at & (before - 1)];
            r->queue.items[at & (before - 1)] = (waiting){0};
        }
    }
}

static void take_event(reader *r, const ws_call_event *event)
{
    if (event->enters) {
        if (r->tail - r->head == r->queue.len)
            grow_queue(r);
        event->frame->mark = r->tail;
        waiting *w = slot(r, r->tail++);
        *w = (waiting){ws_call_of_entry(&r->decoder, event), r->bytes, false, w->in, w->out};
        keep_in(&w->call.in, &w->in);
    } else if (slot(r, event->frame->mark)->call.first == event->frame->number) {
        settle(slot(r, event->frame->mark),
               (ending){event->outcome, event->time, r->decoder.entries, event->values});
    }
    r->bytes += size_of(&event->values);
}

/* Reads on until the first call in the queue has ended. False if there is none. */
static bool fill(reader *r)
{
    for (ws_call_event event;;) {
        waiting *first = r->head == r->tail ? NULL : slot(r, r->head);
        if (first && first->ended)
            return true;
        if (first &&
            is_long(r->decoder.entries - first->call.first, r->bytes - first->bytes_before)) {
            if (first->call.first >= r->horizon)
                scout(r, first->call.first);
            const uint64_t *index = ws_map_find(&r->long_calls, first->call.first);
            settle(first, index ? r->endings.items[*index] : (ending){0});
            return true;
        }
        if (!ws_calls_decode(&r->decoder, &event))
            return false;
        take_event(r, &event);
    }
}

static void free_reader(reader *r)
{
    ws_callers_free(&r->callers);
    WS_FREE(&r->script);
    WS_EACH (w, &r->queue) {
        ws_buf_free(&w->in);
        ws_buf_free(&w->out);
    }
    WS_FREE(&r->queue);
    forget_endings(r);
    ws_calls_decoder_close(&r->decoder);
    free(r);
}

static const ws_call *next_of(const reader *r)
{
    return &slot(r, r->head)->call;
}

static bool swap_if_earlier(ws_calls *calls, size_t child, size_t parent)
{
    reader **heap = calls->heap.items, *moved = heap[child];
    if (next_of(moved)->start >= next_of(heap[parent])->start)
        return false;
    heap[child] = heap[parent];
    heap[parent] = moved;
    return true;
}

static void sift_down(ws_calls *calls)
{
    reader **heap = calls->heap.items;
    for (size_t at = 0, child; (child = 2 * at + 1) < calls->heap.len; at = child) {
        child += child + 1 < calls->heap.len &&
                 next_of(heap[child + 1])->start < next_of(heap[child])->start;
        if (!swap_if_earlier(calls, child, at))
            break;
    }
}

static void open_instance(ws_calls *calls, uint32_t instance)
{
    ws_recording *recording = calls->modules.analysis->recording;
    const ws_calls_module *module =
        ws_calls_modules_get(&calls->modules, recording->instances.items[instance].module);
    if (!module)
        return;
    reader *r = ws_alloc(1, sizeof *r);
    ws_calls_decoder_open(&r->decoder, recording, module, instance);
    if (!fill(r)) {
        free_reader(r);
        return;
    }
    WS_PUSH(&calls->heap, r);
    for (size_t at = calls->heap.len - 1; at && swap_if_earlier(calls, at, (at - 1) / 2);)
        at = (at - 1) / 2;
}

static int by_latest(const void *left, const void *right)
{
    const start *a = left, *b = right;
    return a->time != b->time ? WS_ORDER(b->time, a->time) : WS_ORDER(b->instance, a->instance);
}

ws_calls *ws_calls_open(ws_analysis *analysis)
{
    ws_calls *calls = ws_alloc(1, sizeof *calls);
    calls->modules.analysis = analysis;
    ws_calls_modules_link(&calls->modules);
    for (uint32_t i = 0; i < analysis->recording->instances.len; i++)
        WS_PUSH(&calls->unopened, (start){analysis->recording->instances.items[i].start_time, i});
    WS_SORT(&calls->unopened, by_latest);
    return calls;
}

static const ws_call *with_script(ws_analysis *analysis, reader *r)
{
    ws_call *call = &slot(r, r->head)->call;
    ws_profile *profile = &analysis->profile;
    if (!call->callers)
        return call;
    if (call->callers != r->script_number) {
        ws_callers_read(&r->callers, profile, analysis->recording, call->instance);
        r->script_number = call->callers;
        r->script.len = 0;
        ws_profile_stack_frames(
            profile, ws_callers_below(&r->callers, profile, call->callers, WS_NONE), &r->script);
    }
    if (r->script.len) {
        call->script = &r->script;
        call->shown = &r->script.items[ws_shown_frame(profile, &r->script)];
    }
    return call;
}

const ws_call *ws_calls_next(ws_calls *calls)
{
    if (calls->given) {
        reader *r = calls->heap.items[0];
        r->head++;
        if (!fill(r)) {
            free_reader(r);
            reader *last = WS_POP(&calls->heap);
            calls->heap.items[0] = last;
        }
        sift_down(calls);
    }
    while (calls->unopened.len && (!calls->heap.len || WS_LAST(&calls->unopened).time <
                                                           next_of(calls->heap.items[0])->start))
        open_instance(calls, WS_POP(&calls->unopened).instance);
    calls->given = calls->heap.len > 0;
    return calls->given ? with_script(calls->modules.analysis, calls->heap.items[0]) : NULL;
}

void ws_calls_close(ws_calls *calls)
{
    WS_EACH (r, &calls->heap)
        free_reader(*r);
    WS_FREE(&calls->heap);
    WS_FREE(&calls->unopened);
    ws_calls_modules_free(&calls->modules);
    free(calls);
}
