#include "analysis/samples/tables.h"

#include "base/cursor.h"

/* No sample stands for more than some days, so that sums of them stay far from overflow. */
#define HEAVIEST_SAMPLE ((uint64_t)1 << 50)

typedef struct reader {
    ws_sample_tables *tables;
    ws_recording *recording;
    ws_cursor c;
} reader;

static const char *read_text(reader *r)
{
    ws_bytes bytes = ws_cursor_sized(&r->c);
    uint32_t id = ws_intern(&r->tables->texts,
                            (ws_str){bytes.len ? (const char *)bytes.data : "", bytes.len});
    return r->tables->texts.strings.items[id].data;
}

static uint32_t read_index(reader *r, size_t count)
{
    uint32_t index = ws_cursor_uleb32(&r->c);
    if (index >= count)
        ws_cursor_fail(&r->c, "an index is out of range");
    return index;
}

static void read_image(reader *r)
{
    ws_image image = {.kind = ws_cursor_uleb32(&r->c), .fd = -1};
    image.process = ws_cursor_uleb32(&r->c);
    image.module = ws_cursor_u64(&r->c);
    image.name = read_text(r);
    if (!r->c.error)
        WS_PUSH(&r->tables->images, image);
}

static void read_place(reader *r)
{
    ws_place place = {.image = read_index(r, r->tables->images.len)};
    place.address = ws_cursor_uleb(&r->c);
    place.detail = ws_cursor_uleb32(&r->c);
    if (!r->c.error)
        WS_PUSH(&r->tables->places, (ws_named_place){.place = place});
}

static void read_stack(reader *r)
{
    uint32_t count = (uint32_t)r->tables->stacks.len, distance = read_index(r, count + 1);
    ws_table_stack stack = {distance ? count - distance : WS_NONE,
                            read_index(r, r->tables->places.len)};
    if (!r->c.error)
        WS_PUSH(&r->tables->stacks, stack);
}

static void read_sample(reader *r)
{
    uint32_t process = ws_cursor_uleb32(&r->c), thread = ws_cursor_uleb32(&r->c);
    r->tables->last_time += (uint64_t)ws_cursor_sleb(&r->c);
    ws_table_sample sample = {.time = r->tables->last_time * 1000};
    sample.stack = read_index(r, r->tables->stacks.len);
    if ((sample.weight = ws_cursor_uleb(&r->c)) > HEAVIEST_SAMPLE)
        ws_cursor_fail(&r->c, "a weight is out of range");
    if (r->c.error)
        return;
    sample.thread = ws_recording_thread(r->recording, process, thread);
    WS_PUSH(&r->tables->samples, sample);
}

static void read_name(reader *r)
{
    uint32_t place = read_index(r, r->tables->places.len);
    uint64_t start = ws_cursor_uleb(&r->c);
    uint32_t first = (uint32_t)r->tables->frames.len, count = ws_cursor_count(&r->c);
    for (uint32_t i = 0; i < count && !r->c.error; i++) {
        ws_source_frame frame = {.function = read_text(r)};
        const char *file = read_text(r);
        frame.at = (ws_source_line){*file ? file : NULL, ws_cursor_uleb32(&r->c)};
        WS_PUSH(&r->tables->frames, frame);
    }
    if (r->c.error)
        return;
    ws_named_place *named = &r->tables->places.items[place];
    *named = (ws_named_place){named->place, start, first, count};
}

static void read_code(reader *r)
{
    ws_table_code code = {.image = read_index(r, r->tables->images.len), .module = WS_NONE};
    code.start = ws_cursor_uleb(&r->c);
    code.size = ws_cursor_uleb(&r->c);
    code.name = read_text(r);
    if (!r->c.error)
        WS_PUSH(&r->tables->codes, code);
}

/* NULL, or what is wrong. */
static const char *read_tables(reader *r, ws_bytes payload)
{
    static void (*const read_row[WS_TABLE_END])(reader *) = {
        [WS_TABLE_IMAGES] = read_image, [WS_TABLE_PLACES] = read_place,
        [WS_TABLE_STACKS] = read_stack, [WS_TABLE_SAMPLES] = read_sample,
        [WS_TABLE_NAMES] = read_name,   [WS_TABLE_CODE] = read_code,
    };
    ws_cursor all = ws_cursor_of(payload, 0);
    while (ws_cursor_left(&all)) {
        uint32_t table = ws_cursor_uleb32(&all);
        r->c = ws_cursor_of(ws_cursor_sized(&all), 0);
        while (table < WS_TABLE_END && read_row[table] && ws_cursor_left(&r->c))
            read_row[table](r);
        if (r->c.error)
            return r->c.error;
    }
    return all.error;
}

void ws_sample_tables_read(ws_sample_tables *tables, ws_recording *recording, uint32_t chunk)
{
    if (tables->stopped)
        return;
    ws_buf scratch = {0};
    ws_bytes payload;
    const char *fault = "a chunk is missing";
    if (recording->chunks.items[chunk].head.position == tables->next_chunk++ &&
        ws_recording_read(recording, chunk, &scratch, &payload))
        fault = read_tables(&(reader){tables, recording}, payload);
    ws_buf_free(&scratch);
    if ((tables->stopped = fault != NULL))
        ws_recording_damaged(recording, "the samples are damaged (%s); later ones are left out",
                             fault);
}

void ws_sample_tables_free(ws_sample_tables *tables)
{
    WS_FREE(&tables->images);
    WS_FREE(&tables->places);
    WS_FREE(&tables->frames);
    WS_FREE(&tables->stacks);
    WS_FREE(&tables->samples);
    WS_FREE(&tables->codes);
    ws_interner_free(&tables->texts);
}
