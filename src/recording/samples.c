#include "recording/samples.h"

#include <string.h>
#include <unistd.h>

static void put_text(ws_buf *out, const char *text)
{
    ws_buf_put_sized(out, text ? text : "", text ? strlen(text) : 0);
}

uint32_t ws_log_image(ws_sample_log *log, ws_image image)
{
    ws_buf *out = &log->tables[WS_TABLE_IMAGES];
    ws_buf_put_uleb(out, image.kind);
    ws_buf_put_uleb(out, image.process);
    ws_buf_put_u64(out, image.module);
    put_text(out, image.name);
    image.name = ws_arena_str(&log->arena, ws_str_of(image.name));
    WS_PUSH(&log->images, image);
    return (uint32_t)log->images.len - 1;
}

uint32_t ws_log_place(ws_sample_log *log, uint32_t image, uint64_t address, uint32_t detail)
{
    ws_place place = {address, image, detail};
    uint32_t id = ws_intern(&log->place_ids, (ws_str){(const char *)&place, sizeof place});
    if (id == log->places.len) {
        WS_PUSH(&log->places, place);
        ws_buf *out = &log->tables[WS_TABLE_PLACES];
        ws_buf_put_uleb(out, image);
        ws_buf_put_uleb(out, address);
        ws_buf_put_uleb(out, detail);
    }
    return id;
}

uint32_t ws_log_label(ws_sample_log *log, const char *label)
{
    uint32_t id = ws_intern(&log->labels, ws_str_of(label));
    if (id == log->label_places.len) {
        uint32_t image =
            ws_log_image(log, (ws_image){.kind = WS_IMAGE_LABEL, .name = label, .fd = -1});
        uint32_t place = ws_log_place(log, image, 0, 0);
        WS_PUSH(&log->label_places, place);
    }
    return log->label_places.items[id];
}

uint32_t ws_log_stack(ws_sample_log *log, uint32_t parent, uint32_t place)
{
    bool added;
    uint64_t *id = ws_map_at(&log->stack_ids, ws_pair(parent, place), &added);
    if (added) {
        *id = log->stack_ids.entries.len - 1;
        ws_buf *out = &log->tables[WS_TABLE_STACKS];
        ws_buf_put_uleb(out, parent == WS_NONE ? 0 : *id - parent);
        ws_buf_put_uleb(out, place);
    }
    return (uint32_t)*id;
}

void ws_log_sample(ws_sample_log *log, ws_origin origin, uint64_t time, uint32_t stack,
                   uint64_t weight)
{
    ws_buf *out = &log->tables[WS_TABLE_SAMPLES];
    uint64_t microseconds = time / 1000;
    ws_buf_put_uleb(out, origin.process);
    ws_buf_put_uleb(out, origin.thread);
    ws_buf_put_sleb(out, (int64_t)(microseconds - log->last_time));
    ws_buf_put_uleb(out, stack);
    ws_buf_put_uleb(out, weight);
    log->last_time = microseconds;
    log->sample_count++;
    log->total_weight += weight;
}

void ws_log_name(ws_sample_log *log, uint32_t place, uint64_t start, size_t frames)
{
    ws_buf *out = &log->tables[WS_TABLE_NAMES];
    ws_buf_put_uleb(out, place);
    ws_buf_put_uleb(out, start);
    ws_buf_put_uleb(out, frames);
}

void ws_log_frame(ws_sample_log *log, const char *function, const char *file, uint32_t line)
{
    ws_buf *out = &log->tables[WS_TABLE_NAMES];
    put_text(out, function);
    put_text(out, file);
    ws_buf_put_uleb(out, line);
}

void ws_log_code(ws_sample_log *log, uint32_t image, uint64_t start, uint64_t size,
                 const char *name)
{
    ws_buf *out = &log->tables[WS_TABLE_CODE];
    ws_buf_put_uleb(out, image);
    ws_buf_put_uleb(out, start);
    ws_buf_put_uleb(out, size);
    put_text(out, name);
}

void ws_log_text(ws_sample_log *log, uint32_t type, ws_origin origin, const char *text)
{
    ws_chunk_head head = {.type = type, .origin = origin};
    ws_put_chunk(&log->other_chunks, &head, (ws_bytes){(const uint8_t *)text, strlen(text)}, false);
}

void ws_log_warning(ws_sample_log *log, const char *format, ...)
{
    ws_buf text = {0};
    va_list args;
    va_start(args, format);
    ws_buf_vprintf(&text, format, args);
    va_end(args);
    ws_log_text(log, WS_CHUNK_WARNING, (ws_origin){0}, ws_buf_text(&text));
    ws_buf_free(&text);
}

void ws_log_flush(ws_sample_log *log, ws_writer *writer)
{
    ws_buf payload = {0};
    for (unsigned table = WS_TABLE_IMAGES; table < WS_TABLE_END; table++) {
        ws_buf *rows = &log->tables[table];
        if (!rows->len)
            continue;
        ws_buf_put_uleb(&payload, table);
        ws_buf_put_sized(&payload, rows->data, rows->len);
        rows->len = 0;
    }
    if (log->other_chunks.len)
        ws_writer_put_chunks(writer, ws_buf_bytes(&log->other_chunks));
    log->other_chunks.len = 0;
    if (payload.len) {
        ws_chunk_head head = {
            .type = WS_CHUNK_SAMPLES, .origin = log->origin, .position = log->chunk_count++};
        ws_writer_put(writer, &head, ws_buf_bytes(&payload));
    }
    ws_buf_free(&payload);
}

void ws_log_free(ws_sample_log *log)
{
    WS_EACH (image, &log->images) {
        if (image->fd >= 0)
            close(image->fd);
    }
    WS_FREE(&log->images);
    WS_FREE(&log->places);
    for (size_t i = 0; i < WS_TABLE_END; i++)
        ws_buf_free(&log->tables[i]);
    ws_buf_free(&log->other_chunks);
    ws_interner_free(&log->place_ids);
    ws_interner_free(&log->labels);
    WS_FREE(&log->label_places);
    ws_map_free(&log->stack_ids);
    ws_arena_free(&log->arena);
}
