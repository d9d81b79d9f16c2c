#include "recording/recording.h"

#include <inttypes.h>
#include <string.h>

#include "base/cursor.h"
#include "recording/index.h"

enum { MAX_WARNINGS = 200 };

void ws_recording_close(ws_recording *recording)
{
    if (!recording)
        return;
    WS_EACH (instance, &recording->instances)
        WS_FREE(&instance->data);
    WS_EACH (payload, &recording->payloads)
        ws_buf_free(payload);
    WS_FREE(&recording->chunks);
    WS_FREE(&recording->command);
    WS_FREE(&recording->modules);
    WS_FREE(&recording->threads);
    WS_FREE(&recording->instances);
    WS_FREE(&recording->traps);
    WS_FREE(&recording->marks);
    WS_FREE(&recording->warnings);
    WS_FREE(&recording->process_names);
    WS_FREE(&recording->payloads);
    ws_map_free(&recording->module_by_id);
    ws_map_free(&recording->thread_by_id);
    ws_map_free(&recording->process_by_id);
    ws_map_free(&recording->payload_by_chunk);
    ws_interner_free(&recording->warned);
    ws_arena_free(&recording->arena);
    ws_file_close(&recording->file);
    free(recording);
}

WS_PRINTF(2, 0) static void add_warning(ws_recording *recording, const char *format, va_list args)
{
    ws_buf text = {0};
    if (recording->warnings.len < MAX_WARNINGS)
        ws_buf_vprintf(&text, format, args);
    else
        ws_buf_put_text(&text, "there were more warnings, which are left out");
    uint32_t id = ws_intern(&recording->warned, ws_str_of(ws_buf_text(&text)));
    if (id == recording->warnings.len)
        WS_PUSH(&recording->warnings, recording->warned.strings.items[id].data);
    ws_buf_free(&text);
}

void ws_recording_warn(ws_recording *recording, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_warning(recording, format, args);
    va_end(args);
}

void ws_recording_damaged(ws_recording *recording, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_warning(recording, format, args);
    va_end(args);
    recording->complete = false;
    recording->damaged = true;
}

uint32_t ws_recording_module(const ws_recording *recording, uint64_t id)
{
    const uint64_t *index = ws_map_find(&recording->module_by_id, id);
    return index ? (uint32_t)*index : WS_NONE;
}

uint32_t ws_recording_add_module(ws_recording *recording, uint64_t id)
{
    bool added;
    uint64_t *index = ws_map_at(&recording->module_by_id, id, &added);
    if (added) {
        ws_recorded_module module = {
            .id = id,
            .name = ws_arena_format(&recording->arena, "wasm-%08" PRIx64, id >> 32),
            .original = WS_NONE,
            .plan = WS_NONE,
            .offset_map = WS_NONE,
        };
        for (size_t i = 0; i < WS_COUNT_OF(module.attachments); i++)
            module.attachments[i] = WS_NONE;
        *index = recording->modules.len;
        WS_PUSH(&recording->modules, module);
    }
    return (uint32_t)*index;
}

const char *ws_recording_process_name(const ws_recording *recording, uint32_t process)
{
    const uint64_t *index = ws_map_find(&recording->process_by_id, process);
    return index ? recording->process_names.items[*index] : NULL;
}

uint32_t ws_recording_thread(ws_recording *recording, uint32_t process, uint32_t thread)
{
    bool added;
    uint64_t *index = ws_map_at(&recording->thread_by_id, ws_pair(process, thread), &added);
    if (added) {
        const char *process_name = ws_recording_process_name(recording, process);
        *index = recording->threads.len;
        WS_PUSH(&recording->threads, (ws_recorded_thread){process, thread, NULL, process_name});
    }
    return (uint32_t)*index;
}

bool ws_recording_read(ws_recording *recording, uint32_t chunk, ws_buf *scratch, ws_bytes *payload)
{
    ws_error err;
    if (ws_chunk_payload(&recording->chunks.items[chunk], scratch, payload, &err))
        return true;
    ws_recording_damaged(recording, "a chunk of the recording was skipped: %s", err.message);
    return false;
}

ws_bytes ws_recording_payload(ws_recording *recording, uint32_t chunk)
{
    if (chunk == WS_NONE)
        return (ws_bytes){0};
    const uint64_t *kept = ws_map_find(&recording->payload_by_chunk, chunk);
    if (kept)
        return ws_buf_bytes(&recording->payloads.items[*kept]);
    if (recording->chunks.items[chunk].size > recording->unpack_budget) {
        ws_recording_damaged(recording, "a chunk of the recording was skipped: it is too large");
        return (ws_bytes){0};
    }
    ws_buf unpacked = {0};
    ws_bytes payload;
    if (!ws_recording_read(recording, chunk, &unpacked, &payload)) {
        ws_buf_free(&unpacked);
    } else if (unpacked.data) {
        recording->unpack_budget -= unpacked.len;
        *ws_map_at(&recording->payload_by_chunk, chunk, NULL) = recording->payloads.len;
        WS_PUSH(&recording->payloads, unpacked);
    }
    return payload;
}

bool ws_recording_attachment(ws_recording *recording, uint32_t module, ws_attachment_kind kind,
                             ws_str *name, ws_bytes *contents)
{
    uint32_t chunk = recording->modules.items[module].attachments[kind];
    ws_cursor in = ws_cursor_of(ws_recording_payload(recording, chunk), 0);
    ws_bytes raw_name = ws_cursor_bytes(&in, ws_cursor_u32(&in));
    *name = (ws_str){(const char *)raw_name.data, raw_name.len};
    *contents = ws_cursor_bytes(&in, ws_cursor_left(&in));
    return !in.error;
}

bool ws_recorded_module_matches(const ws_recorded_module *module, const char *glob)
{
    bool matches = ws_str_glob(ws_str_of(glob), ws_str_of(module->name));
    for (const char *tail = module->path; tail && !matches;) {
        matches = ws_str_glob(ws_str_of(glob), ws_str_of(tail));
        tail = strchr(tail, '/');
        tail = tail ? tail + 1 : NULL;
    }
    return matches;
}
