/* Recordings of every tool, through every command that reads one.
 *
 * Random damage would only ever reach the checksum, so most mutations change one chunk and then
 * write it again, well-formed. The seeds' chunks are not compressed. */
#include <string.h>

#include "recording/recording.h"
#include "report/export.h"
#include "support.h"

typedef WS_VEC(ws_chunk) chunk_vec;

static chunk_vec chunks_of(const uint8_t *data, size_t size)
{
    chunk_vec chunks = {0};
    ws_chunk chunk;
    for (size_t at = WS_FILE_HEADER_SIZE;
         at < size && ws_chunk_parse((ws_bytes){data + at, size - at}, &chunk) == WS_CHUNK_OK;
         at += WS_CHUNK_HEADER_SIZE + chunk.stored.len)
        WS_PUSH(&chunks, chunk);
    return chunks;
}

static void put_mutated(ws_buf *out, const ws_chunk *chunk, unsigned choice)
{
    ws_chunk_head head = chunk->head;
    size_t size = chunk->stored.len, room = size + (choice % 3 ? 0 : 64);
    uint8_t *payload = ws_alloc(room + 1, 1);
    memcpy(payload, chunk->stored.data, size);
    if (choice % 8 == 0 || !room)
        LLVMFuzzerMutate((uint8_t *)&head, sizeof head, sizeof head);
    else
        size = LLVMFuzzerMutate(payload, size, room);
    /* Most formats inside a chunk have lengths of their own. */
    if (choice % 3)
        size = chunk->stored.len;
    if (choice % 61 == 0)
        ws_put_chunk(out, &chunk->head, chunk->stored, false);
    if (choice % 67)
        ws_put_chunk(out, &head, (ws_bytes){payload, size}, false);
    free(payload);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    chunk_vec chunks = chunks_of(data, size);
    ws_buf out = {0};
    ws_put_file_header(&out);
    size_t chosen = chunks.len ? (size_t)rand_r(&seed) % chunks.len : 0;
    for (size_t i = 0; i < chunks.len; i++) {
        if (i == chosen)
            put_mutated(&out, &chunks.items[i], (unsigned)rand_r(&seed));
        else
            ws_put_chunk(&out, &chunks.items[i].head, chunks.items[i].stored, false);
    }
    if (chunks.len && out.len <= max_size && rand_r(&seed) % 50)
        memcpy(data, out.data, size = out.len);
    else
        size = LLVMFuzzerMutate(data, size, max_size);
    ws_buf_free(&out);
    WS_FREE(&chunks);
    return size;
}

/* The commands for a tool's recordings. NULL stands for any tool. */
static const struct {
    const char *tool, *line;
} readers[] = {
    {NULL, "report INPUT"},
    {NULL, "report INPUT --tree top-down"},
    {NULL, "report INPUT --tree bottom-up --json"},
    {NULL, "report INPUT --function 3"},
    {NULL, "report INPUT --function main --json"},
    {NULL, "report INPUT --from 1ms --to 1s"},
    {NULL, "diff INPUT INPUT"},
    {NULL, "view INPUT -o /dev/null"},
    {"calls", "query INPUT calls"},
    {"calls", "query INPUT calls --json"},
    {"calls", "query INPUT calls --last 3 --failed"},
    {"heap", "query INPUT heap"},
    {"check", "query INPUT heap --json"},
    {"trace", "query INPUT steps 0..300"},
    {"trace", "query INPUT steps --last 20 --json"},
    {"trace", "query INPUT writes 0x10"},
    {"trace", "query INPUT state 40 --memory 0+64"},
    {"trace", "query INPUT header"},
    {"trace", "query INPUT verify --shard-size 100"},
};

typedef WS_VEC(char *) line_vec;

static line_vec lines_for(const char *tool)
{
    line_vec lines = {0};
    for (size_t i = 0; i < WS_COUNT_OF(readers); i++) {
        if (!readers[i].tool || strcmp(readers[i].tool, tool) == 0)
            WS_PUSH(&lines, ws_strdup(readers[i].line));
    }
    for (const ws_export_format *const *format = ws_export_formats; *format; format++) {
        if (!(*format)->tool || strcmp((*format)->tool, tool) == 0)
            WS_PUSH(&lines, ws_format("export INPUT --format %s", (*format)->name));
    }
    return lines;
}

/* Each command analyses the recording anew, so an input gets only two besides the first. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ws_error err;
    ws_recording *recording = ws_recording_of((ws_bytes){data, size}, "input", &err);
    if (!recording)
        return 0;
    line_vec lines = lines_for(recording->tool);
    ws_recording_close(recording);
    fuzz_set_input((ws_bytes){data, size});
    if (fuzz_command("report INPUT --json") == 0) {
        size_t choice = 0;
        for (size_t i = 0; i < size; i++)
            choice = choice * 31 + data[i];
        fuzz_command(lines.items[choice % lines.len]);
        fuzz_command(lines.items[choice / lines.len % lines.len]);
    }
    WS_EACH (line, &lines)
        free(*line);
    WS_FREE(&lines);
    return 0;
}
