#include "report/calls/live.h"

#include "analysis/calls/decoder.h"
#include "report/calls/text.h"

typedef struct module {
    ws_buf chunks; /* those that describe it, as a recording of their own */
    bool opened;
    ws_calls_modules modules; /* `analysis` is NULL if they are unreadable */
} module;

typedef struct stream {
    ws_origin origin;
    ws_calls_decoder decoder; /* `module` is NULL if there is nothing to decode with */
    uint64_t position;
    uint32_t goroutine; /* of its last line */
} stream;

struct ws_live {
    ws_out out;
    ws_map module_ids;
    WS_VEC(module *) modules;
    ws_interner stream_ids;
    WS_VEC(stream *) streams;
    ws_buf scratch;

    const stream *last; /* whose line is last */
    bool held, stale;   /* `out` ends with an entry, to which its ending may yet be added */
};

ws_live *ws_live_new(int fd)
{
    ws_live *live = ws_alloc(1, sizeof *live);
    live->out = ws_out_to(fd);
    return live;
}

static void flush(ws_live *live)
{
    ws_out_finish(&live->out);
}

static void release(ws_live *live)
{
    if (live->held)
        ws_print(&live->out, WS_DIM, " ...\n");
    live->held = live->stale = false;
}

void ws_live_tick(ws_live *live)
{
    if (live->stale) {
        release(live);
        flush(live);
    }
    live->stale = live->held;
}

static module *module_of(ws_live *live, uint64_t id)
{
    uint32_t index = ws_map_number(&live->module_ids, id, live->modules.len);
    if (index == live->modules.len) {
        WS_PUSH(&live->modules, ws_alloc(1, sizeof(module)));
        ws_put_file_header(&WS_LAST(&live->modules)->chunks);
    }
    return live->modules.items[index];
}

static stream *stream_of(ws_live *live, ws_origin origin)
{
    const uint64_t key[] = {origin.process, origin.thread, origin.instance, origin.module};
    uint32_t index = ws_intern(&live->stream_ids, (ws_str){(const char *)key, sizeof key});
    if (index < live->streams.len)
        return live->streams.items[index];
    module *m = module_of(live, origin.module);
    ws_error ignored; /* the summary will say what is wrong */
    ws_recording *recording =
        m->opened ? NULL : ws_recording_of(ws_buf_bytes(&m->chunks), "", &ignored);
    if (recording)
        m->modules.analysis = ws_analysis_of(recording, NULL, NULL);
    m->opened = true;
    stream *s = ws_alloc(1, sizeof *s);
    s->origin = origin;
    ws_analysis *analysis = m->modules.analysis;
    ws_calls_decoder_open(&s->decoder, analysis ? analysis->recording : NULL,
                          analysis ? ws_calls_modules_get(&m->modules, 0) : NULL, WS_NONE);
    WS_PUSH(&live->streams, s);
    return s;
}

static void begin_line(ws_live *live, stream *s, const ws_call *call)
{
    release(live);
    ws_out_drain(&live->out);
    bool joins = ws_calls_interleave(call->module) && live->last &&
                 live->last->origin.process == s->origin.process;
    if (live->last && live->last != s && !joins)
        ws_call_print_origin(&live->out, call, s->origin);
    ws_call_print_goroutine(&live->out, call, &s->goroutine);
    live->last = s;
    ws_call_print_indent(&live->out, call->depth);
}

static void print_event(ws_live *live, stream *s, const ws_call_event *event)
{
    ws_call call = ws_call_of_entry(&s->decoder, event);
    if (event->enters) {
        begin_line(live, s, &call);
        ws_call_print_entry(&live->out, &call);
        live->held = true;
        return;
    }
    call.start = event->frame->start;
    call.outcome = event->outcome;
    call.out = event->values;
    call.in = (ws_call_values){0};
    if (!live->held || live->last != s || call.goroutine != s->goroutine) {
        begin_line(live, s, &call);
        ws_print(&live->out, WS_DIM, "... ");
        ws_put_styled(&live->out, WS_PLAIN, ws_call_short_name(&call, call.func));
    }
    live->held = live->stale = false;
    ws_call_print_ending(&live->out, &call);
}

/* Writes out every whole line. */
static void flush_lines(ws_live *live)
{
    ws_buf *text = &live->out.buf, rest = {0};
    size_t whole = text->len;
    while (whole && text->data[whole - 1] != '\n')
        whole--;
    if (!whole)
        return;
    ws_buf_put(&rest, text->data + whole, text->len - whole);
    text->len = whole;
    flush(live);
    *text = rest;
}

void ws_live_data(ws_live *live, ws_origin origin, uint64_t position, ws_bytes bytes)
{
    stream *s = stream_of(live, origin);
    /* A buffer that was saved while it filled comes again when it is drained. */
    uint64_t seen = s->position > position ? s->position - position : 0;
    if (!s->decoder.module || seen >= bytes.len)
        return;
    s->position = position + bytes.len;
    s->decoder.at = bytes.data + seen;
    s->decoder.end = bytes.data + bytes.len;
    for (ws_call_event event; ws_calls_decode(&s->decoder, &event);)
        print_event(live, s, &event);
    flush_lines(live);
}

static void take_chunk(ws_live *live, const ws_chunk *chunk, ws_bytes whole)
{
    const ws_chunk_head *head = &chunk->head;
    ws_bytes payload;
    ws_error ignored;
    if (head->type == WS_CHUNK_DATA) {
        if (ws_chunk_payload(chunk, &live->scratch, &payload, &ignored))
            ws_live_data(live, head->origin, head->position, payload);
    } else if (head->type == WS_CHUNK_MODULE || head->type == WS_CHUNK_MODULE_INFO ||
               head->type == WS_CHUNK_PLAN || head->type == WS_CHUNK_ATTACHMENT) {
        module *m = module_of(live, head->origin.module);
        if (!m->opened)
            ws_buf_put(&m->chunks, whole.data, whole.len);
    }
}

size_t ws_live_chunks(ws_live *live, ws_bytes bytes)
{
    for (size_t at = 0;;) {
        ws_chunk chunk;
        ws_bytes rest = {bytes.data + at, bytes.len - at};
        if (rest.len < WS_CHUNK_HEADER_SIZE)
            return at;
        ws_chunk_status status = ws_chunk_parse(rest, &chunk);
        if (status == WS_CHUNK_CUT)
            return at;
        size_t size =
            status == WS_CHUNK_OK ? (size_t)(chunk.stored.data - rest.data) + chunk.stored.len : 1;
        if (status == WS_CHUNK_OK)
            take_chunk(live, &chunk, (ws_bytes){rest.data, size});
        at += size;
    }
}

void ws_live_free(ws_live *live)
{
    release(live);
    flush(live);
    WS_EACH (s, &live->streams) {
        ws_calls_decoder_close(&(*s)->decoder);
        free(*s);
    }
    WS_EACH (m, &live->modules) {
        ws_calls_modules_free(&(*m)->modules);
        ws_analysis_close((*m)->modules.analysis);
        ws_buf_free(&(*m)->chunks);
        free(*m);
    }
    WS_FREE(&live->streams);
    WS_FREE(&live->modules);
    ws_map_free(&live->module_ids);
    ws_interner_free(&live->stream_ids);
    ws_buf_free(&live->scratch);
    free(live);
}
