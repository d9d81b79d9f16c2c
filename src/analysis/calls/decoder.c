#include "analysis/calls/decoder.h"

#include <string.h>

#include "format/calls.h"
#include "wasm/layout.h"

/* Beyond what any engine's stack holds, and what one call's captures come to. */
enum { MAX_FRAMES = 1 << 24, MAX_TEXTS = 64 << 20 };

#define KEEP_ALL SIZE_MAX
/* The level of a call that Go has suspended, which is above all others. */
#define SUSPENDED UINT32_MAX

typedef struct record {
    uint32_t form, note;
    uint32_t func, site; /* of an entry */
    uint32_t operand;    /* of a note */
    const uint8_t *payload;
    size_t size;
} record;

static inline uint32_t u32_at(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static uint32_t last_callee_at(const ws_module *module, uint32_t site)
{
    ws_cursor c = ws_cursor_of(module->bytes, 0);
    ws_cursor_bytes(&c, site + 1);
    uint32_t func = ws_cursor_uleb32(&c);
    return c.error ? WS_NONE : func;
}

/* The operand of the `call` or `return_call` at an offset. */
static inline uint32_t callee_at(const ws_module *module, uint32_t site)
{
    enum { LONGEST_CALL = 6 };
    if (site + LONGEST_CALL > module->bytes.len)
        return last_callee_at(module, site);
    const uint8_t *at = module->bytes.data + site + 1;
    uint32_t func = *at & 0x7f;
    /* Linkers pad it to five bytes, for which the checking reader is slow. */
    for (unsigned shift = 7; *at++ & 0x80 && shift < 32; shift += 7)
        func |= (*at & 0x7fU) << shift;
    return func;
}

static const uint8_t head_sizes[] = {4, 8, 1, WS_CALLS_NOTE_HEAD};

static inline uint32_t form_at(const uint8_t *at)
{
    return *at & ((1 << WS_CALLS_FORM_BITS) - 1);
}

/* False if no whole, possible head starts at `at`, which is below `end`. */
static inline bool parse_head(const ws_calls_module *module, const uint8_t *at, const uint8_t *end,
                              record *r)
{
    r->form = form_at(at);
    r->note = *at >> WS_CALLS_FORM_BITS;
    if (end - at < head_sizes[r->form])
        return false;
    r->payload = at + head_sizes[r->form];
    if (r->form == WS_CALLS_RETURN) {
        r->size = r->note;
    } else if (r->form == WS_CALLS_NOTE) {
        r->operand = u32_at(at + 1);
        r->size = u32_at(at + 1 + sizeof(uint32_t));
    } else {
        const ws_module *wasm = module->loaded->module;
        r->site = u32_at(r->payload - sizeof(uint32_t)) >> WS_CALLS_FORM_BITS;
        r->func =
            r->form == WS_CALLS_ENTER ? u32_at(at) >> WS_CALLS_FORM_BITS : callee_at(wasm, r->site);
        if (r->func >= wasm->funcs.len)
            return false;
        r->size = ws_calls_time_size(&module->plan) + module->args_sizes[r->func];
    }
    return true;
}

/* The same for the whole record. */
static inline bool parse(const ws_calls_module *module, const uint8_t *at, const uint8_t *end,
                         record *r)
{
    return parse_head(module, at, end, r) && r->size <= (size_t)(end - r->payload);
}

static bool read_up_to(ws_stream *stream, ws_buf *buf, size_t len)
{
    if (buf->len < len)
        buf->len += ws_stream_read(stream, ws_buf_room(buf, len - buf->len), len - buf->len);
    return buf->len >= len;
}

/* A chunk may end inside a record. Given the part that the stream last gave, this puts the whole
 * record in `joined`. If there is none, the stream stays where it was. */
static bool join(const ws_calls_module *module, ws_stream *stream, ws_bytes start, ws_buf *joined)
{
    uint64_t position = stream->position;
    size_t head = head_sizes[form_at(start.data)];
    record r = {0};
    joined->len = 0;
    ws_buf_put(joined, start.data, start.len);
    if (read_up_to(stream, joined, head) &&
        parse_head(module, joined->data, joined->data + head, &r) && r.size <= WS_CALLS_SLACK &&
        read_up_to(stream, joined, head + r.size))
        return true;
    ws_stream_seek(stream, position);
    return false;
}

typedef WS_VEC(ws_calls_survivors) arrival_runs;

static void note_arrival(arrival_runs *waiting, uint64_t number, uint32_t level)
{
    if (waiting->len && WS_LAST(waiting).level >= level)
        WS_LAST(waiting).last = number;
    else
        WS_PUSH(waiting, (ws_calls_survivors){number, number, level});
}

/* The call at `level` has ended, so it lived through every arrival above it. */
static void note_survivor(ws_calls_decoder *d, arrival_runs *waiting, uint32_t level)
{
    while (waiting->len && WS_LAST(waiting).level > level) {
        ws_calls_survivors run = WS_POP(waiting);
        run.level = level;
        WS_PUSH(&d->survivors, run);
    }
}

static int by_first_descending(const void *left, const void *right)
{
    return WS_ORDER(((const ws_calls_survivors *)right)->first,
                    ((const ws_calls_survivors *)left)->first);
}

/* The module cannot know how far a trap unwound before the host caught it. A call that it spared
 * shows that by ending later, so this reads the whole stream once, ahead of the decoder. */
static void foresee(ws_calls_decoder *d)
{
    ws_stream stream;
    ws_stream_open(&stream, d->recording, d->instance, WS_CALLS_REGION);
    arrival_runs waiting = {0};
    uint64_t arrivals = 0;
    uint32_t level = 0, stack = 0;
    record r = {0};
    ws_buf joined = {0};
    for (ws_bytes piece = {0}; piece.len || ws_stream_next(&stream, &piece);) {
        const uint8_t *end = piece.data + piece.len;
        if (!parse(d->module, piece.data, end, &r)) {
            piece =
                join(d->module, &stream, piece, &joined) ? ws_buf_bytes(&joined) : (ws_bytes){0};
            continue;
        }
        piece = (ws_bytes){r.payload + r.size, (size_t)(end - r.payload) - r.size};
        if (r.form == WS_CALLS_NOTE && r.note == WS_NOTE_SWITCH)
            stack = r.operand;
        if (stack)
            continue;
        if (r.form == WS_CALLS_RETURN)
            note_survivor(d, &waiting, --level);
        else if (r.form != WS_CALLS_NOTE)
            level++;
        else if (r.note <= WS_NOTE_TAIL)
            note_survivor(d, &waiting, level = r.operand);
        else if (r.note == WS_NOTE_ARRIVAL)
            note_arrival(&waiting, arrivals++, level = r.operand);
    }
    ws_buf_free(&joined);
    WS_SORT(&d->survivors, by_first_descending);
    WS_FREE(&waiting);
    ws_stream_close(&stream);
}

static size_t frames_up_to(const ws_calls_decoder *d, uint32_t level)
{
    size_t count = d->frames.len;
    while (count && d->frames.items[count - 1].level > level)
        count--;
    return count;
}

static void cut(ws_calls_decoder *d, size_t keep, ws_call_outcome cause)
{
    d->keep = keep;
    d->cause = cause;
}

/* Why the innermost call ended without a word. */
static ws_call_outcome silent_cause(const ws_calls_decoder *d)
{
    if (d->exiting)
        return WS_CALL_EXIT;
    bool in_import = WS_LAST(&d->frames).func < d->module->loaded->module->imported[WS_FUNC];
    return in_import ? WS_CALL_SUSPENDED : WS_CALL_TRAP;
}

static void arrive(ws_calls_decoder *d, uint32_t level)
{
    uint64_t number = d->arrivals;
    d->arrivals += !d->stack;
    d->level = level;
    if (!d->frames.len)
        return;
    if (d->stack) { /* a trap ends the whole of a stack that JSPI made */
        cut(d, 0, WS_CALL_TRAP);
        return;
    }
    if (!d->foreseen && d->instance != WS_NONE)
        foresee(d);
    d->foreseen = true;
    while (d->survivors.len && WS_LAST(&d->survivors).last < number)
        d->survivors.len--;
    bool some = d->survivors.len && WS_LAST(&d->survivors).first <= number;
    cut(d, some ? frames_up_to(d, WS_LAST(&d->survivors).level) : 0, silent_cause(d));
}

static inline uint64_t time_at(const uint8_t *at)
{
    double time;
    memcpy(&time, at, sizeof time);
    return time > 0 && time < 0x1p63 ? (uint64_t)(int64_t)time : 0;
}

/* Moves the clock on, and gives what follows the time in a payload. */
static inline ws_bytes take_time(ws_calls_decoder *d, const record *r)
{
    if (d->module->plan.times_apart && (r->form != WS_CALLS_NOTE || r->note == WS_NOTE_RETURN)) {
        uint64_t time = ws_calls_clock_step(&d->clock);
        d->time = WS_MAX(d->time, time);
        return (ws_bytes){r->payload, r->size};
    }
    if (!d->module->plan.timed || r->size < sizeof(double))
        return (ws_bytes){r->payload, r->size};
    d->time = WS_MAX(d->time, time_at(r->payload));
    return (ws_bytes){r->payload + sizeof(double), r->size - sizeof(double)};
}

static void set_clock(ws_calls_decoder *d, const record *r)
{
    uint64_t position;
    if (d->instance == WS_NONE || r->size < sizeof(double) + sizeof position)
        return;
    memcpy(&position, r->payload + sizeof(double), sizeof position);
    ws_calls_clock_set(&d->clock, time_at(r->payload), position);
}

static void end_run(ws_calls_decoder *d, const record *r)
{
    bool fatal = (r->operand & ~(uint32_t)WS_END_IN_IMPORT) == WS_ENDING_TRAP;
    bool left = !fatal && (d->exiting || r->operand & WS_END_IN_IMPORT);
    /* Otherwise the host caught a trap, who knows how long ago. */
    if (fatal || left)
        take_time(d, r);
    cut(d, 0, left ? WS_CALL_EXIT : WS_CALL_TRAP);
}

static inline ws_bytes take_texts(ws_calls_decoder *d)
{
    ws_bytes texts = ws_buf_bytes(&d->texts);
    d->texts.len = 0;
    return texts;
}

/* Member by member: compilers clear a whole structure with a slow string instruction. */
static inline void set_event(ws_calls_decoder *d, ws_call_event *event, bool enters)
{
    event->enters = enters;
    event->depth = (uint32_t)d->frames.len - 1;
    event->frame = &WS_LAST(&d->frames);
    event->time = d->time;
    event->ran = d->time - d->since;
    d->since = d->time;
}

static inline void pop(ws_calls_decoder *d, ws_call_event *event, ws_call_outcome outcome)
{
    set_event(d, event, false);
    event->outcome = outcome;
    event->values.values = event->values.texts = (ws_bytes){0};
    d->frames.len--;
}

static inline void enter(ws_calls_decoder *d, const record *r, ws_call_event *event)
{
    d->at = r->payload + r->size;
    d->exiting = false;
    event->values.values = take_time(d, r);
    event->values.texts = take_texts(d);
    WS_PUSH(&d->frames,
            (ws_call_frame){r->func, r->site, d->level++, 0, d->entries++, d->time, 0, d->callers});
    set_event(d, event, true);
}

/* An entry from Go's loop goes on with a suspended call, or is a goroutine's first. Returns whether
 * that made an event. */
static bool enter_from_loop(ws_calls_decoder *d, record *r, ws_call_event *event)
{
    ws_call_frame *top = d->frames.len ? &WS_LAST(&d->frames) : NULL;
    d->resumes = false;
    if (!top || top->level != SUSPENDED || top->func != r->func || top->place != d->place) {
        r->site = 0;
        enter(d, r, event);
        return true;
    }
    d->at = r->payload + r->size;
    take_time(d, r);
    top->level = d->level++;
    return false;
}

/* Whether that made an event. */
static inline bool leave(ws_calls_decoder *d, const record *r, uint32_t note, uint32_t level,
                         ws_call_event *event)
{
    const ws_call_frame *top = d->frames.len ? &WS_LAST(&d->frames) : NULL;
    if (top && top->level > level) { /* and the record is read again afterwards */
        cut(d, frames_up_to(d, level), silent_cause(d));
        return false;
    }
    d->at = r->payload + r->size;
    d->level = level;
    ws_call_values values = {take_time(d, r), take_texts(d)};
    if (!top || top->level != level ||
        (note == WS_NOTE_RETURN && values.values.len != d->module->results_sizes[top->func])) {
        if (d->recording->complete)
            ws_recording_warn(d->recording,
                              "%s: stacks were switched, as JSPI does; calls that ran meanwhile "
                              "are shown inside the suspended one, and some lack their results",
                              d->module->loaded->name);
        return false;
    }
    d->exiting &= note == WS_NOTE_THROW;
    if (note == WS_NOTE_THROW)
        pop(d, event, d->exiting ? WS_CALL_EXIT : WS_CALL_EXCEPTION);
    else
        pop(d, event, note == WS_NOTE_TAIL ? WS_CALL_TAIL_CALL : WS_CALL_RETURN);
    if (note == WS_NOTE_RETURN)
        event->values = values;
    return true;
}

static void resume_stack(ws_calls_decoder *d, size_t position)
{
    ws_calls_stack *stack = &d->stacks.items[position];
    WS_FREE(&d->frames);
    d->frames = stack->frames;
    d->level = stack->level;
    d->since = d->time - stack->ran;
    d->suspended_calls -= d->frames.len;
    *stack = (ws_calls_stack){0};
    WS_PUSH(&d->unused, (uint32_t)position);
}

static void switch_stack(ws_calls_decoder *d, const record *r)
{
    take_time(d, r);
    if (d->frames.len || d->level) {
        if (!d->unused.len) {
            WS_PUSH(&d->unused, (uint32_t)d->stacks.len);
            WS_PUSH(&d->stacks, (ws_calls_stack){0});
        }
        uint32_t position = WS_POP(&d->unused);
        *ws_map_at(&d->stack_of, d->stack, NULL) = position + 1;
        d->stacks.items[position] = (ws_calls_stack){d->frames, d->level, d->time - d->since};
        d->suspended_calls += d->frames.len;
        d->frames = (ws_call_frames){0};
    }
    d->stack = r->operand;
    d->level = 0;
    if (!ws_map_find(&d->stack_of, d->stack))
        return;
    uint64_t *known = ws_map_at(&d->stack_of, d->stack, NULL);
    if (*known)
        resume_stack(d, *known - 1);
    *known = 0;
}

/* Levels count the calls on wasm's stack, which all goroutines share. */
static void switch_goroutine(ws_calls_decoder *d, const record *r)
{
    uint32_t level = d->level;
    d->level = 0;
    switch_stack(d, r);
    d->level = level;
}

static void suspend(ws_calls_decoder *d, const record *r)
{
    take_time(d, r);
    if (d->unwinding >= d->frames.len)
        return;
    ws_call_frame *frame = &d->frames.items[d->frames.len - ++d->unwinding];
    d->level--;
    frame->level = SUSPENDED;
    frame->place = r->operand;
}

static void drop_gone(ws_calls_decoder *d, const record *r)
{
    uint32_t how = r->operand & WS_GONE_MASK;
    size_t keep = d->frames.len;
    take_time(d, r);
    while (keep && d->frames.items[keep - 1].level == SUSPENDED &&
           d->frames.items[keep - 1].place >= r->operand - how)
        keep--;
    cut(d, keep,
        how == WS_GONE_BY_RETURN  ? WS_CALL_RETURN
        : how == WS_GONE_BY_PANIC ? WS_CALL_EXCEPTION
                                  : WS_CALL_EXIT);
    d->unwinding = 0;
    d->resumes = false;
}

static void expect_resumption(ws_calls_decoder *d, const record *r)
{
    d->resumes = true;
    d->place = r->operand;
}

/* At the end of the stream: closes the calls of one stack that was never resumed. */
static bool abandon_stack(ws_calls_decoder *d)
{
    if (!d->suspended_calls)
        return false;
    for (; !WS_LAST(&d->stacks).frames.len; d->stacks.len--)
        WS_FREE(&WS_LAST(&d->stacks).frames);
    resume_stack(d, d->stacks.len - 1);
    cut(d, 0, WS_CALL_SUSPENDED);
    return true;
}

static void take_note(ws_calls_decoder *d, const record *r)
{
    if (r->note == WS_NOTE_ARRIVAL)
        arrive(d, r->operand);
    else if (r->note == WS_NOTE_EXITING)
        d->exiting = true;
    else if (r->note == WS_NOTE_SWITCH)
        (d->module->plan.goroutines ? switch_goroutine : switch_stack)(d, r);
    else if (r->note == WS_NOTE_SUSPEND)
        suspend(d, r);
    else if (r->note == WS_NOTE_RESUME)
        expect_resumption(d, r);
    else if (r->note == WS_NOTE_GONE)
        drop_gone(d, r);
    else if (r->note == WS_NOTE_CALLERS)
        d->callers = r->operand;
    else if (r->note == WS_NOTE_CLOCK)
        set_clock(d, r);
    else if (r->note == WS_NOTE_END)
        end_run(d, r);
    else if (r->note == WS_NOTE_TEXT && d->texts.len < MAX_TEXTS)
        ws_buf_put(&d->texts, r->payload - WS_CALLS_NOTE_HEAD, r->size + WS_CALLS_NOTE_HEAD);
}

/* For a stream with no last note: a start function trapped, say, or the run was stopped. */
static void end_stream(ws_calls_decoder *d)
{
    const ws_recording *recording = d->recording;
    const ws_recorded_instance *instance = &recording->instances.items[d->instance];
    ws_call_outcome cause = d->exiting ? WS_CALL_EXIT : WS_CALL_UNFINISHED;
    for (size_t i = 0; d->frames.len && i < recording->traps.len; i++) {
        const ws_recorded_trap *trap = &recording->traps.items[i];
        if (trap->instance == d->instance && (trap->fatal || (d->time && trap->time >= d->time)))
            cause = WS_CALL_TRAP;
    }
    if (cause == WS_CALL_UNFINISHED && d->module->plan.timed)
        d->time = WS_MAX(d->time, instance->ended ? instance->end_time : recording->end_time);
    cut(d, 0, cause);
    d->finished = true;
}

static bool refill(ws_calls_decoder *d)
{
    ws_bytes piece;
    if (d->instance == WS_NONE)
        return false;
    if (d->finished)
        return abandon_stack(d);
    if (!ws_stream_next(&d->stream, &piece)) {
        end_stream(d);
        return true;
    }
    if (d->stream.gap) {
        cut(d, 0, WS_CALL_UNFINISHED);
        ws_calls_clock_stop(&d->clock);
        d->callers = 0;
    }
    d->at = piece.data;
    d->end = piece.data + piece.len;
    return true;
}

static void skip_damage(ws_calls_decoder *d)
{
    ws_recording_damaged(d->recording, "%s: some of its calls are unreadable, and left out",
                         d->module->loaded->name);
    cut(d, 0, WS_CALL_UNFINISHED);
    ws_calls_clock_stop(&d->clock);
    d->at = d->end;
}

static void join_or_skip(ws_calls_decoder *d)
{
    ws_bytes start = {d->at, (size_t)(d->end - d->at)};
    if (d->instance == WS_NONE || !join(d->module, &d->stream, start, &d->joined)) {
        skip_damage(d);
        return;
    }
    d->at = d->joined.data;
    d->end = d->at + d->joined.len;
}

__attribute__((noinline)) static bool next_event(ws_calls_decoder *d, ws_call_event *event)
{
    for (record r = {0};;) {
        if (d->frames.len > d->keep) {
            pop(d, event, d->cause);
            return true;
        }
        d->keep = KEEP_ALL;
        if (d->at == d->end) {
            if (!refill(d))
                return false;
        } else if (!parse(d->module, d->at, d->end, &r)) {
            join_or_skip(d);
        } else if (d->frames.len >= MAX_FRAMES) {
            skip_damage(d);
        } else if (r.form == WS_CALLS_RETURN) {
            if (leave(d, &r, WS_NOTE_RETURN, d->level - 1, event))
                return true;
        } else if (r.form != WS_CALLS_NOTE && d->resumes) {
            if (enter_from_loop(d, &r, event))
                return true;
        } else if (r.form != WS_CALLS_NOTE) {
            enter(d, &r, event);
            return true;
        } else if (r.note > WS_NOTE_TAIL) {
            d->at = r.payload + r.size;
            take_note(d, &r);
        } else if (leave(d, &r, r.note, r.operand, event)) {
            return true;
        }
    }
}

/* What next_event does for an entry, or a return of the innermost call. False for anything else. */
__attribute__((flatten)) static inline bool usual_event(ws_calls_decoder *d, ws_call_event *event)
{
    record r = {0};
    if (d->keep != KEEP_ALL || d->at == d->end || d->frames.len == d->frames.cap || d->resumes ||
        !parse(d->module, d->at, d->end, &r) || r.form == WS_CALLS_NOTE)
        return false;
    if (r.form != WS_CALLS_RETURN) {
        enter(d, &r, event);
        return true;
    }
    const ws_call_frame *top = d->frames.len ? &WS_LAST(&d->frames) : NULL;
    if (!top || top->level != d->level - 1 ||
        r.size != ws_calls_time_size(&d->module->plan) + d->module->results_sizes[top->func])
        return false;
    d->at = r.payload + r.size;
    d->level--;
    d->exiting = false;
    ws_bytes results = take_time(d, &r);
    pop(d, event, WS_CALL_RETURN);
    event->values.values = results;
    event->values.texts = take_texts(d);
    return true;
}

bool ws_calls_decode(ws_calls_decoder *d, ws_call_event *event)
{
    /* After a trap the module does not know the depth, and may record more than was asked. */
    uint32_t deepest = d->module->plan.max_depth - 1;
    while (usual_event(d, event) || next_event(d, event)) {
        if (event->depth <= deepest)
            return true;
        d->since -= event->ran; /* its time goes to the call that is shown */
    }
    return false;
}

void ws_calls_decoder_open(ws_calls_decoder *d, ws_recording *recording,
                           const ws_calls_module *module, uint32_t instance)
{
    *d = (ws_calls_decoder){
        .module = module, .recording = recording, .instance = instance, .keep = KEEP_ALL};
    if (instance == WS_NONE)
        return;
    ws_stream_open(&d->stream, recording, instance, WS_CALLS_REGION);
    ws_calls_clock_open(&d->clock, recording, instance);
}

static ws_call_frames copy_frames(const ws_call_frames *frames)
{
    ws_call_frames copy = {0};
    WS_EACH (frame, frames)
        WS_PUSH(&copy, *frame);
    return copy;
}

void ws_calls_decoder_copy(ws_calls_decoder *d, const ws_calls_decoder *from)
{
    *d = *from;
    ws_stream_open(&d->stream, d->recording, d->instance, WS_CALLS_REGION);
    ws_stream_seek(&d->stream, from->stream.position - (size_t)(from->end - from->at));
    d->at = d->end = NULL;
    ws_calls_clock_open(&d->clock, d->recording, d->instance);
    ws_calls_clock_set(&d->clock, from->clock.time, ws_calls_clock_position(&from->clock));
    d->frames = copy_frames(&from->frames);
    d->stacks = (__typeof__(d->stacks)){0};
    d->stack_of = (ws_map){0};
    d->unused = (ws_u32_vec){0};
    WS_EACH (stack, &from->stacks)
        WS_PUSH(&d->stacks,
                (ws_calls_stack){copy_frames(&stack->frames), stack->level, stack->ran});
    WS_EACH (entry, &from->stack_of.entries) {
        if (entry->value)
            *ws_map_at(&d->stack_of, entry->key, NULL) = entry->value;
    }
    d->survivors = (__typeof__(d->survivors)){0};
    d->texts = d->joined = (ws_buf){0};
    WS_EACH (run, &from->survivors)
        WS_PUSH(&d->survivors, *run);
    ws_buf_put(&d->texts, from->texts.data, from->texts.len);
}

void ws_calls_decoder_close(ws_calls_decoder *d)
{
    if (d->instance != WS_NONE) {
        ws_stream_close(&d->stream);
        ws_calls_clock_close(&d->clock);
    }
    WS_FREE(&d->frames);
    WS_EACH (stack, &d->stacks)
        WS_FREE(&stack->frames);
    WS_FREE(&d->stacks);
    WS_FREE(&d->unused);
    ws_map_free(&d->stack_of);
    WS_FREE(&d->survivors);
    ws_buf_free(&d->texts);
    ws_buf_free(&d->joined);
}
