/* The payloads of the chunk types that all tools share. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/json.h"
#include "recording/writer.h"

enum { DATA_CHUNK_SIZE = 4 << 20 };

bool ws_writer_data(ws_writer *writer, ws_origin origin, uint32_t region, uint64_t position,
                    ws_bytes bytes)
{
    for (size_t done = 0; done < bytes.len; done += DATA_CHUNK_SIZE) {
        ws_chunk_head head = {WS_CHUNK_DATA, region, origin, position + done};
        ws_bytes part = {bytes.data + done, WS_MIN(bytes.len - done, DATA_CHUNK_SIZE)};
        if (!ws_writer_put(writer, &head, part))
            return false;
    }
    return true;
}

/* Closes the object that `json` has open, writes it, and frees its buffer. */
static void put_object(ws_writer *writer, uint32_t type, ws_origin origin, ws_json *json)
{
    ws_json_object_end(json);
    ws_writer_put(writer, &(ws_chunk_head){.type = type, .origin = origin},
                  ws_buf_bytes(json->out));
    ws_buf_free(json->out);
}

void ws_json_arguments(ws_json *json, const ws_arguments *arguments)
{
    ws_json_array(json, "settings");
    WS_EACH (argument, arguments) {
        ws_json_array(json, NULL);
        ws_json_text(json, NULL, argument->name);
        /* Recordings get passed around, and the environment is where secrets are kept. */
        size_t len = strcmp(argument->name, "env") == 0 ? strcspn(argument->value, "=")
                                                        : strlen(argument->value);
        ws_json_str(json, NULL, (ws_str){argument->value, len});
        ws_json_array_end(json);
    }
    ws_json_array_end(json);
}

void ws_writer_run(ws_writer *writer, const char *tool, const char *engine, char *const *command,
                   const ws_arguments *arguments)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    ws_json json = {.out = &(ws_buf){0}};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "tool", tool);
    ws_json_text(&json, "engine", engine);
    ws_json_text(&json, "version", WS_VERSION);
    ws_json_i64(&json, "started", (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000);
    ws_json_array(&json, "command");
    for (; command && *command; command++)
        ws_json_text(&json, NULL, *command);
    ws_json_array_end(&json);
    if (arguments)
        ws_json_arguments(&json, arguments);
    put_object(writer, WS_CHUNK_RUN, (ws_origin){0}, &json);
}

void ws_writer_text(ws_writer *writer, uint32_t type, ws_origin origin, const char *text)
{
    ws_bytes payload = {(const uint8_t *)text, text ? strlen(text) : 0};
    ws_writer_put(writer, &(ws_chunk_head){.type = type, .origin = origin}, payload);
}

void ws_writer_warn(ws_writer *writer, const char *format, ...)
{
    ws_buf text = {0};
    va_list args;
    va_start(args, format);
    ws_buf_vprintf(&text, format, args);
    va_end(args);
    ws_writer_text(writer, WS_CHUNK_WARNING, (ws_origin){0}, ws_buf_text(&text));
    ws_buf_free(&text);
}

void ws_writer_trap(ws_writer *writer, ws_origin origin, const char *message,
                    const uint32_t *offsets, size_t count, bool fatal)
{
    ws_writer_trap_across(writer, origin, message, offsets, NULL, count, fatal);
}

void ws_writer_trap_across(ws_writer *writer, ws_origin origin, const char *message,
                           const uint32_t *offsets, const uint64_t *modules, size_t count,
                           bool fatal)
{
    ws_json json = {.out = &(ws_buf){0}};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "message", message);
    ws_json_bool(&json, "fatal", fatal);
    ws_json_array(&json, "offsets");
    for (size_t i = 0; i < count; i++)
        ws_json_u64(&json, NULL, offsets[i]);
    ws_json_array_end(&json);
    if (modules) {
        ws_json_array(&json, "modules");
        for (size_t i = 0; i < count; i++) {
            char id[17];
            snprintf(id, sizeof id, "%016" PRIx64, modules[i]);
            ws_json_text(&json, NULL, id);
        }
        ws_json_array_end(&json);
    }
    put_object(writer, WS_CHUNK_TRAP, origin, &json);
}

void ws_writer_end(ws_writer *writer, int status, const char *reason, bool complete)
{
    ws_json json = {.out = &(ws_buf){0}};
    ws_json_object(&json, NULL);
    ws_json_i64(&json, "status", status);
    ws_json_text(&json, "reason", reason);
    if (!complete)
        ws_json_bool(&json, "complete", false);
    put_object(writer, WS_CHUNK_END, (ws_origin){0}, &json);
}
