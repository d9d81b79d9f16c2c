#include "debug/stepping.h"

enum { FIRST_WINDOW = 4096, WINDOW_GROWTH = 8 };

/* A run of one frame's steps at one line, with the calls that it makes. */
typedef struct visit {
    uint64_t first;
    ws_source_line at;
    bool follows_another; /* so `first` is truly where it begins */
} visit;

ws_entry_point ws_stepper_start_of(ws_stepper *stepper, uint32_t func)
{
    const ws_loaded_module *loaded = ws_trace_module(stepper->trace);
    bool added;
    ws_error ignored;
    uint64_t *start = ws_map_at(&stepper->starts, func, &added);
    if (added && func >= loaded->module->imported[WS_FUNC] &&
        ws_body_read(&stepper->body, loaded->module, func, &ignored)) {
        ws_entry_point found = ws_after_prologue(loaded->symbols, &stepper->body);
        *start = ws_pair(found.offset, found.steps);
    }
    return (ws_entry_point){(uint32_t)(*start >> 32), (uint32_t)*start};
}

void ws_stepper_free(ws_stepper *stepper)
{
    ws_map_free(&stepper->starts);
    ws_body_free(&stepper->body);
    WS_FREE(&stepper->frames);
}

/* The line, as seen from the frame that is `levels` deep in inlined calls. A prologue has none. */
static ws_source_line line_at(ws_stepper *s, const ws_trace_point *point, size_t levels)
{
    ws_symbols_frames(ws_trace_module(s->trace)->symbols, point->offset, &s->frames);
    if (!s->frames.len || point->offset < ws_stepper_start_of(s, point->func).offset)
        return (ws_source_line){0};
    return s->frames.items[s->frames.len - WS_MIN(levels, s->frames.len)].at;
}

static bool same_line(ws_source_line a, ws_source_line b)
{
    return a.line == b.line && a.file == b.file;
}

/* To the next step that is no higher than `height`, or that of any frame if it is 0. */
static bool advance(ws_trace *trace, uint32_t height, uint64_t until, ws_trace_point *point)
{
    uint64_t next = ws_trace_position(trace) + 1;
    return next < until && ws_trace_seek(trace, next) &&
           (!height || ws_trace_skip_to_height(trace, height, until)) &&
           ws_trace_end(trace) == WS_TRACE_GOING && ws_trace_here(trace, point);
}

static void step_forward(ws_stepper *s, ws_trace_point from, ws_motion motion, bool by_line)
{
    ws_source_line start = line_at(s, &from, SIZE_MAX);
    size_t levels = s->frames.len;
    bool leaves_call = motion == WS_STEP_OUT && levels <= 1;
    uint32_t height = motion == WS_STEP_IN ? 0 : from.height - leaves_call;
    if (leaves_call && !height) {
        /* The caller is the host, so go on to its next entry. */
        for (ws_trace_point point;
             advance(s->trace, 1, UINT64_MAX, &point) && point.began == from.began;)
            continue;
        return;
    }
    for (ws_trace_point point; advance(s->trace, height, UINT64_MAX, &point) && by_line;) {
        bool same_call = point.began == from.began && point.height == from.height;
        ws_source_line at = line_at(s, &point, same_call && height ? levels : SIZE_MAX);
        bool moved =
            !same_call || (motion == WS_STEP_OUT ? s->frames.len < levels : !same_line(at, start));
        if (leaves_call || (moved && at.line))
            return;
        height = height ? point.height : 0;
    }
}

/* The frame's last visit that has steps in [begin, *end). Lowers `*end` to where the search must
 * go on, which passes over any call that was under way at `begin`. */
static visit last_visit(ws_stepper *s, const ws_trace_point *frame, size_t levels, uint64_t begin,
                        uint64_t *end)
{
    visit last = {0};
    uint64_t until = *end;
    ws_trace_point point;
    ws_trace_seek(s->trace, begin);
    bool in_call =
        ws_trace_point_above(s->trace, frame->height, &point) && point.height > frame->height;
    *end = in_call ? WS_MIN(point.began, begin) : begin;
    bool more =
        ws_trace_skip_to_height(s->trace, frame->height, until) && ws_trace_here(s->trace, &point);
    for (; more; more = advance(s->trace, frame->height, until, &point)) {
        ws_source_line at = line_at(s, &point, levels);
        if (at.line && point.began == frame->began && !same_line(at, last.at))
            last = (visit){ws_trace_position(s->trace), at, last.at.line != 0};
    }
    return last;
}

/* To the start of this line or of the one before; from a function's first line, to its call. */
static uint64_t step_back(ws_stepper *s, ws_trace_point from)
{
    line_at(s, &from, SIZE_MAX);
    size_t levels = s->frames.len;
    visit found = {0};
    uint64_t end = ws_trace_position(s->trace);
    for (uint64_t window = FIRST_WINDOW; end > from.began && !found.follows_another;) {
        visit last = last_visit(s, &from, levels, end - WS_MIN(window, end - from.began), &end);
        if (found.at.line && last.at.line && !same_line(last.at, found.at))
            break;
        if (last.at.line)
            found = last;
        window = WS_MIN(window * WINDOW_GROWTH, UINT32_MAX);
    }
    return found.at.line ? found.first : from.began - (from.began > 0);
}

uint64_t ws_step(ws_stepper *stepper, ws_motion motion, bool by_line)
{
    ws_trace *trace = stepper->trace;
    uint64_t step = ws_trace_position(trace);
    ws_trace_point from;
    if (!ws_trace_here(trace, &from))
        return step;
    by_line = by_line && ws_symbols_line(ws_trace_module(trace)->symbols, from.offset).file;
    if (motion == WS_STEP_BACK)
        return by_line ? step_back(stepper, from) : step - (step > 0);
    step_forward(stepper, from, motion, by_line);
    return ws_trace_position(trace);
}
