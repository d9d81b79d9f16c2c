/* Opens a trace, and moves through it. */
#include "replay/cursor.h"

#include "base/cache.h"

/* Raise it when the decoder's ops or state change, or the form of a tally. */
enum { CACHE_VERSION = 7 };
#define CACHE_BYTES (UINT64_C(2) << 30)

uint64_t ws_trace_ticks(ws_recording *recording, uint32_t instance)
{
    return ws_log_read_progress(recording, instance).clock;
}

ws_trace *ws_trace_open(const ws_trace_source *source, ws_error *err)
{
    ws_recording *recording = source->recording;
    ws_trace *trace = ws_alloc(1, sizeof *trace);
    trace->source = *source;
    if (ws_machine_open(&trace->m, recording, source->instance, source->loaded, err))
        return trace;
    ws_fail_in(err, "%s", recording->path);
    ws_trace_close(trace);
    return NULL;
}

void ws_trace_close(ws_trace *trace)
{
    if (!trace)
        return;
    if (trace->blocks)
        trace->blocks->close(trace->blocks);
    ws_machine_close(&trace->m);
    ws_index_close(trace->index);
    WS_FREE(&trace->row.inputs);
    WS_FREE(&trace->row.outputs);
    WS_FREE(&trace->row.effects);
    free(trace->global_names);
    free(trace);
}

const ws_loaded_module *ws_trace_module(const ws_trace *trace)
{
    return trace->source.loaded;
}

ws_trace_options *ws_trace_settings(ws_trace *trace)
{
    return &trace->m.options;
}

uint64_t ws_trace_position(const ws_trace *trace)
{
    return trace->m.r.step;
}

bool ws_trace_may_be_long(const ws_trace *trace)
{
    /* A run with few ticks is short, unless its functions are enormous. */
    return trace->m.log.progress.clock >= WS_INDEX_INTERVAL / 1024 ||
           trace->m.r.step >= WS_INDEX_INTERVAL;
}

/* Equal runs of one module share their files. */
static uint64_t key_of(const ws_trace *trace)
{
    const ws_recording *recording = trace->source.recording;
    const ws_recorded_instance *instance = &recording->instances.items[trace->source.instance];
    uint64_t key = ws_hash(WS_VERSION, sizeof WS_VERSION, CACHE_VERSION);
    key = ws_hash(trace->source.loaded->plan.data, trace->source.loaded->plan.len,
                  key + instance->origin.module + trace->m.log_is_whole);
    WS_EACH (number, &instance->data) {
        const ws_chunk *chunk = &recording->chunks.items[*number];
        key = ws_hash(chunk->stored.data, chunk->stored.len, key + chunk->head.position);
    }
    return key;
}

char *ws_trace_cache_path(const ws_trace *trace, const char *kind)
{
    ws_error ignored;
    char *dir = ws_cache_dir("traces", &ignored);
    if (!dir)
        return NULL;
    ws_cache_trim(dir, CACHE_BYTES);
    char *path = ws_format("%s/%016llx.%s", dir, (unsigned long long)key_of(trace), kind);
    free(dir);
    return path;
}

/* NULL if going to that step needs none. */
static ws_index *index_for(ws_trace *trace, uint64_t step)
{
    if (!trace->index && step >= WS_INDEX_INTERVAL && ws_trace_may_be_long(trace)) {
        char *path = ws_trace_cache_path(trace, "index");
        trace->index = ws_index_open(path);
        free(path);
    }
    return trace->index;
}

/* `done` is from 0 to 1, or negative once the work is over. */
static void show_progress(const ws_trace *trace, double done)
{
    if (trace->source.progress)
        trace->source.progress("decoding the trace", done);
}

bool ws_trace_run(ws_trace *trace, uint64_t until)
{
    ws_machine *m = &trace->m;
    bool arrived;
    do {
        uint64_t boundary = (m->r.step / WS_INDEX_INTERVAL + 1) * WS_INDEX_INTERVAL;
        arrived = ws_machine_advance(m, WS_MIN(until, boundary));
        if (!arrived || m->r.step != boundary)
            break;
        ws_index_offer(index_for(trace, boundary), m);
        show_progress(trace, WS_MAX((double)m->r.step / (double)until,
                                    (double)m->r.clock / ((double)m->log.progress.clock + 1)));
    } while (m->r.step < until && m->phase != WS_OVER);
    if (!m->watch.end)
        show_progress(trace, -1);
    return arrived;
}

bool ws_trace_seek(ws_trace *trace, uint64_t step)
{
    ws_machine *m = &trace->m;
    if (index_for(trace, step))
        ws_index_approach(trace->index, m, step);
    else if (m->r.step > step)
        ws_machine_reset(m);
    /* Step 0's row is to show the first entry. */
    if (step)
        ws_trace_run(trace, step);
    return m->r.step == step;
}

uint64_t ws_trace_length(ws_trace *trace)
{
    ws_trace_seek(trace, UINT64_MAX);
    return trace->m.r.step;
}

bool ws_trace_skip_to_function(ws_trace *trace, const bool *funcs, uint64_t until)
{
    trace->m.watch.funcs = funcs;
    bool found = !ws_trace_run(trace, until);
    trace->m.watch.funcs = NULL;
    return found;
}

bool ws_trace_skip_to_site(ws_trace *trace, const bool *sites, uint64_t until)
{
    trace->m.watch.sites = sites;
    bool found = !ws_trace_run(trace, until);
    trace->m.watch.sites = NULL;
    return found;
}

bool ws_trace_skip_to_height(ws_trace *trace, uint32_t height, uint64_t until)
{
    trace->m.watch.height = height;
    bool found = !ws_trace_run(trace, until);
    trace->m.watch.height = 0;
    return found;
}

bool ws_trace_follow(ws_trace *trace, const ws_trace_hooks *hooks, uint64_t until)
{
    while (ws_trace_skip_to_site(trace, hooks->sites, until)) {
        if (hooks->before && !hooks->before(hooks->context, trace))
            return false;
        if (!hooks->after) {
            ws_trace_run(trace, trace->m.r.step + 1);
            continue;
        }
        const ws_row *row = ws_trace_next(trace);
        if (row && !hooks->after(hooks->context, row))
            return false;
    }
    return true;
}

static bool has_watched_access(const ws_row *row, const ws_watch *watch)
{
    WS_EACH (effect, &row->effects)
        if (effect->kind == (watch->reads ? WS_EFFECT_MEMORY_READ : WS_EFFECT_MEMORY_WRITE) &&
            ws_watch_overlaps(watch, effect->index, effect->address, effect->size))
            return true;
    return false;
}

/* Runs to the next step that may access what is watched. */
static bool run_to_watch(ws_trace *trace, uint64_t until)
{
    ws_machine *m = &trace->m;
    while (m->r.step < until && m->phase != WS_OVER) {
        if (!m->watch.reads && m->r.step % WS_INDEX_INTERVAL == 0 && index_for(trace, until)) {
            uint64_t quiet = ws_index_quiet_until(trace->index, m->r.step, &m->watch);
            ws_index_approach(trace->index, m, WS_MIN(quiet, until));
        }
        uint64_t boundary = (m->r.step / WS_INDEX_INTERVAL + 1) * WS_INDEX_INTERVAL;
        if (!ws_trace_run(trace, WS_MIN(until, boundary)))
            return true;
    }
    return false;
}

static ws_watch watch_of(const ws_trace_access *access)
{
    return (ws_watch){NULL, access->memory, access->address,
                      access->address + WS_MIN(access->size, UINT64_MAX - access->address),
                      access->reads};
}

uint64_t ws_trace_stretch_before(ws_trace *trace, const ws_trace_access *access, uint64_t *end)
{
    if (!index_for(trace, *end))
        return 0;
    ws_watch watch = access ? watch_of(access) : (ws_watch){.reads = true};
    uint64_t begin = ws_index_step_before(trace->index, *end);
    while (begin && !watch.reads && ws_index_quiet_until(trace->index, begin, &watch) >= *end) {
        *end = begin;
        begin = ws_index_step_before(trace->index, begin);
    }
    return begin;
}

const ws_row *ws_trace_next_access(ws_trace *trace, const ws_trace_access *access, uint64_t until,
                                   ws_u32_vec *stack)
{
    ws_machine *m = &trace->m;
    m->watch = watch_of(access);
    const ws_row *row = NULL;
    while (!row && run_to_watch(trace, until)) {
        if (stack)
            ws_trace_stack(trace, WS_WRITE_FRAMES, stack);
        row = ws_trace_next(trace);
        if (row && !has_watched_access(row, &m->watch))
            row = NULL;
    }
    m->watch = (ws_watch){0};
    show_progress(trace, -1);
    return row;
}

ws_trace_ending ws_trace_end(const ws_trace *trace)
{
    return trace->m.ending;
}

bool ws_trace_failed(const ws_trace *trace, ws_error *err)
{
    if (trace->m.ending != WS_TRACE_FAILED)
        return false;
    ws_fail(err, "the trace of %s cannot be decoded past step %llu: %s", trace->source.loaded->name,
            (unsigned long long)trace->m.r.step, trace->m.failure.message);
    return true;
}

void ws_trace_warn(const ws_trace *trace)
{
    ws_recording *recording = trace->source.recording;
    unsigned long long steps = trace->m.r.step;
    ws_error err;
    if (ws_trace_failed(trace, &err))
        ws_recording_damaged(recording, "%s", err.message);
    else if (trace->m.ending == WS_TRACE_STOPPED)
        ws_recording_damaged(recording,
                             "the trace of %s stopped at --max-size, after %llu steps; the "
                             "program ran on",
                             trace->source.loaded->name, steps);
    else if (trace->m.ending == WS_TRACE_CUT)
        ws_recording_damaged(recording,
                             "the trace of %s ends after %llu steps, where its saved log runs out; "
                             "the program ran further",
                             trace->source.loaded->name, steps);
}

bool ws_trace_is_threaded(const ws_trace *trace)
{
    WS_EACH (limits, &trace->m.module->memories)
        if (limits->shared)
            return true;
    return false;
}
