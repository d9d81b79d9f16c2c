/* Reads the chunk types that all tools share. */
#include "recording/index.h"

#include <jansson.h>
#include <string.h>

/* Text and JSON chunks are small, so a larger one is not worth the memory it asks for. */
enum { MAX_TEXT_SIZE = 16 << 20, MAX_NAME_SIZE = 4096 };

typedef struct indexer {
    ws_recording *recording;
    ws_interner origins;
    ws_u32_vec instance_of_origin;
    ws_map process_names;
    ws_buf scratch;
    uint64_t budget; /* of text bytes left to unpack */
} indexer;

static bool read_small(indexer *x, uint32_t chunk, ws_str *text)
{
    uint32_t size = x->recording->chunks.items[chunk].size;
    if (size > MAX_TEXT_SIZE || size > x->budget) {
        ws_recording_damaged(x->recording, "the recording has text that is too large to read");
        return false;
    }
    x->budget -= size;
    ws_bytes payload;
    if (!ws_recording_read(x->recording, chunk, &x->scratch, &payload))
        return false;
    *text = (ws_str){(const char *)payload.data, payload.len};
    return true;
}

static const char *read_text(indexer *x, uint32_t chunk)
{
    ws_str text = {0};
    read_small(x, chunk, &text);
    text.len = WS_MIN(text.len, MAX_NAME_SIZE);
    return ws_arena_str(&x->recording->arena, text);
}

/* jansson's accessors take NULL, so callers need not check. */
static json_t *read_json(indexer *x, uint32_t chunk)
{
    ws_str text;
    if (!read_small(x, chunk, &text))
        return NULL;
    json_t *json = json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(json))
        ws_recording_damaged(x->recording, "the recording has a chunk of malformed JSON");
    return json;
}

static const char *text_or(indexer *x, const json_t *value, const char *otherwise)
{
    const char *text = json_string_value(value);
    return text ? ws_arena_str(&x->recording->arena, ws_str_of(text)) : otherwise;
}

static uint64_t number_of(const json_t *value)
{
    double number = json_number_value(value);
    return number > 0 && number < (double)INT64_MAX ? (uint64_t)number : 0;
}

static void read_run(indexer *x, uint32_t chunk)
{
    ws_recording *recording = x->recording;
    json_t *run = read_json(x, chunk);
    const char *tool = text_or(x, json_object_get(run, "tool"), "");
    recording->ended = false;
    if (!recording->tool[0]) {
        recording->tool = tool;
        recording->engine = text_or(x, json_object_get(run, "engine"), "");
        recording->version = text_or(x, json_object_get(run, "version"), "");
        recording->started_ms = number_of(json_object_get(run, "started"));
        const json_t *command = json_object_get(run, "command");
        for (size_t i = 0; i < json_array_size(command); i++)
            WS_PUSH(&recording->command, text_or(x, json_array_get(command, i), ""));
        recording->has_trace = strcmp(tool, "trace") == 0;
        const json_t *settings = json_object_get(run, "settings");
        for (size_t i = 0; i < json_array_size(settings); i++) {
            const json_t *pair = json_array_get(settings, i);
            const char *name = text_or(x, json_array_get(pair, 0), "");
            recording->has_trace |= strcmp(name, "deep") == 0;
            if (strcmp(name, "symbols") == 0)
                recording->symbols = text_or(x, json_array_get(pair, 1), "");
        }
    } else if (strcmp(tool, recording->tool) != 0) {
        ws_recording_damaged(recording, "the recording mixes runs of `%s` and `%s`",
                             recording->tool, tool);
    }
    json_decref(run);
}

static void read_end(indexer *x, uint32_t chunk)
{
    json_t *end = read_json(x, chunk);
    x->recording->ended = true;
    x->recording->status = (int)json_integer_value(json_object_get(end, "status"));
    x->recording->reason = text_or(x, json_object_get(end, "reason"), "exit");
    /* A merged recording has its runs' warnings already. */
    x->recording->complete &= !json_is_false(json_object_get(end, "complete"));
    x->recording->damaged |= json_is_true(json_object_get(end, "damaged"));
    json_decref(end);
}

static ws_recorded_module *module_of(indexer *x, const ws_chunk_head *head)
{
    uint32_t index = ws_recording_add_module(x->recording, head->origin.module);
    return &x->recording->modules.items[index];
}

static void read_module_info(indexer *x, uint32_t chunk, ws_recorded_module *module)
{
    json_t *info = read_json(x, chunk);
    module->name = text_or(x, json_object_get(info, "name"), module->name);
    module->path = text_or(x, json_object_get(info, "path"), module->path);
    module->offset = (uint32_t)number_of(json_object_get(info, "offset"));
    json_decref(info);
}

static void keep_first(uint32_t *slot, uint32_t chunk)
{
    if (*slot == WS_NONE)
        *slot = chunk;
}

static void read_plan(indexer *x, uint32_t chunk, ws_recorded_module *module)
{
    keep_first(&module->plan, chunk);
    const ws_chunk *first = &x->recording->chunks.items[module->plan];
    const ws_chunk *copy = &x->recording->chunks.items[chunk];
    bool same = first->size == copy->size &&
                (first->flags != copy->flags ||
                 (first->stored.len == copy->stored.len &&
                  memcmp(first->stored.data, copy->stored.data, copy->stored.len) == 0));
    if (!same)
        ws_recording_damaged(x->recording, "one module was instrumented in two different ways, and "
                                           "its figures may be wrong; record each run apart");
}

/* Where the index of the latest instance with this origin is kept. */
static uint32_t *instance_slot(indexer *x, ws_origin origin)
{
    uint64_t key[] = {ws_pair(origin.process, origin.thread), origin.instance, origin.module};
    uint32_t id = ws_intern(&x->origins, (ws_str){(const char *)key, sizeof key});
    if (id == x->instance_of_origin.len)
        WS_PUSH(&x->instance_of_origin, WS_NONE);
    return &x->instance_of_origin.items[id];
}

static ws_recorded_instance *instance_of(indexer *x, const ws_chunk_head *head)
{
    ws_recording *recording = x->recording;
    uint32_t *slot = instance_slot(x, head->origin);
    if (*slot == WS_NONE || head->type == WS_CHUNK_INSTANCE) {
        ws_recorded_instance instance = {
            .origin = head->origin,
            .module = ws_recording_add_module(recording, head->origin.module),
            .thread = ws_recording_thread(recording, head->origin.process, head->origin.thread),
            .start_time = head->time,
        };
        *slot = (uint32_t)recording->instances.len;
        WS_PUSH(&recording->instances, instance);
    }
    ws_recorded_instance *instance = &recording->instances.items[*slot];
    instance->end_time = WS_MAX(instance->end_time, head->time);
    return instance;
}

static void read_data(indexer *x, uint32_t chunk, const ws_chunk_head *head)
{
    if (head->position > INT64_MAX) {
        ws_recording_damaged(x->recording, "the recording has data at an impossible position");
        return;
    }
    ws_recorded_instance *instance = instance_of(x, head);
    WS_PUSH(&instance->data, chunk);
}

static void read_trap(indexer *x, uint32_t chunk, const ws_chunk_head *head)
{
    ws_recording *recording = x->recording;
    json_t *json = read_json(x, chunk);
    const json_t *offsets = json_object_get(json, "offsets");
    const json_t *modules = json_object_get(json, "modules");
    size_t count = json_array_size(offsets);
    ws_recorded_frame *frames = WS_NEW(&recording->arena, ws_recorded_frame, count);
    for (size_t i = 0; i < count; i++) {
        const char *hex = json_string_value(json_array_get(modules, i));
        uint64_t id = hex ? strtoull(hex, NULL, 16) : head->origin.module;
        frames[i].module = ws_recording_module(recording, id);
        frames[i].offset = (uint32_t)number_of(json_array_get(offsets, i));
    }
    ws_recorded_trap trap = {
        .message = text_or(x, json_object_get(json, "message"), "unknown cause"),
        .instance = *instance_slot(x, head->origin),
        .time = head->time,
        .fatal = json_is_true(json_object_get(json, "fatal")),
        .frames = frames,
        .frame_count = count,
    };
    WS_PUSH(&recording->traps, trap);
    json_decref(json);
}

static void read_thread_name(indexer *x, uint32_t chunk, ws_origin origin)
{
    uint32_t thread = ws_recording_thread(x->recording, origin.process, origin.thread);
    x->recording->threads.items[thread].name = read_text(x, chunk);
}

/* Marks are kept in order of time, which in joined recordings is not the order of the file. */
static void read_mark(indexer *x, uint32_t chunk, uint64_t time)
{
    ws_recording *recording = x->recording;
    WS_PUSH(&recording->marks, (ws_recorded_mark){read_text(x, chunk), chunk});
    ws_recorded_mark *slot = &WS_LAST(&recording->marks), mark = *slot;
    for (;
         slot > recording->marks.items && recording->chunks.items[slot[-1].chunk].head.time > time;
         slot--)
        *slot = slot[-1];
    *slot = mark;
}

static void read_chunk(indexer *x, uint32_t chunk, const ws_chunk_head *head)
{
    switch (head->type) {
    case WS_CHUNK_RUN:
        read_run(x, chunk);
        break;
    case WS_CHUNK_END:
        read_end(x, chunk);
        break;
    case WS_CHUNK_MODULE:
        keep_first(&module_of(x, head)->original, chunk);
        break;
    case WS_CHUNK_MODULE_INFO:
        read_module_info(x, chunk, module_of(x, head));
        break;
    case WS_CHUNK_PLAN:
        read_plan(x, chunk, module_of(x, head));
        break;
    case WS_CHUNK_OFFSET_MAP:
        keep_first(&module_of(x, head)->offset_map, chunk);
        break;
    case WS_CHUNK_ATTACHMENT:
        if (head->region <= WS_ATTACHMENT_SYMBOLS)
            module_of(x, head)->attachments[head->region] = chunk;
        break;
    case WS_CHUNK_INSTANCE:
        instance_of(x, head);
        break;
    case WS_CHUNK_INSTANCE_END:
        instance_of(x, head)->ended = true;
        break;
    case WS_CHUNK_DATA:
        read_data(x, chunk, head);
        break;
    case WS_CHUNK_TRAP:
        read_trap(x, chunk, head);
        break;
    case WS_CHUNK_WARNING:
        ws_recording_warn(x->recording, "%s", read_text(x, chunk));
        break;
    case WS_CHUNK_MARK:
        read_mark(x, chunk, head->time);
        break;
    case WS_CHUNK_THREAD_NAME:
        read_thread_name(x, chunk, head->origin);
        break;
    case WS_CHUNK_PROCESS_NAME:
        *ws_map_at(&x->process_names, head->origin.process, NULL) = chunk;
        break;
    default:
        break;
    }
}

static void name_processes(indexer *x)
{
    ws_recording *recording = x->recording;
    WS_EACH (entry, &x->process_names.entries) {
        const char *name = read_text(x, (uint32_t)entry->value);
        *ws_map_at(&recording->process_by_id, entry->key, NULL) = recording->process_names.len;
        WS_PUSH(&recording->process_names, name);
    }
    WS_EACH (thread, &recording->threads)
        thread->process_name = ws_recording_process_name(recording, thread->process);
}

static void check_completeness(ws_recording *recording)
{
    size_t unfinished = 0;
    WS_EACH (instance, &recording->instances)
        unfinished += !instance->ended;
    recording->complete &= recording->ended && !unfinished;
    if (!recording->ended)
        ws_recording_warn(recording, "the recording has no end: the run was killed, or is still "
                                     "going; figures are as of its last save");
    else if (unfinished)
        ws_recording_warn(recording,
                          "%zu of %zu instances made no final save; their figures are as of "
                          "their last one",
                          unfinished, recording->instances.len);
}

void ws_recording_index(ws_recording *recording)
{
    indexer x = {.recording = recording, .budget = recording->unpack_budget / 4};
    for (uint32_t i = 0; i < recording->chunks.len; i++) {
        const ws_chunk_head *head = &recording->chunks.items[i].head;
        if (head->time && (!recording->start_time || head->time < recording->start_time))
            recording->start_time = head->time;
        recording->end_time = WS_MAX(recording->end_time, head->time);
        read_chunk(&x, i, head);
    }
    name_processes(&x);
    check_completeness(recording);
    ws_interner_free(&x.origins);
    WS_FREE(&x.instance_of_origin);
    ws_map_free(&x.process_names);
    ws_buf_free(&x.scratch);
}
