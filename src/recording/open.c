#include "recording/index.h"

/* What kept payloads may take: this much, and so many times the file's size. */
enum { BASE_BUDGET = 512 << 20, BUDGET_RATIO = 32 };

static ws_recording *read_recording(ws_file file, ws_bytes bytes, const char *name, ws_error *err)
{
    ws_recording *recording = ws_alloc(1, sizeof *recording);
    recording->file = file;
    recording->path = ws_arena_str(&recording->arena, ws_str_of(name));
    recording->tool = recording->engine = recording->version = recording->reason = "";
    recording->complete = true;
    recording->unpack_budget = BASE_BUDGET + (uint64_t)bytes.len * BUDGET_RATIO;
    if (!ws_recording_scan(recording, bytes, err) || !ws_recording_join_pieces(recording, err)) {
        ws_fail_in(err, "%s", name);
        ws_recording_close(recording);
        return NULL;
    }
    ws_recording_index(recording);
    return recording;
}

ws_recording *ws_recording_open(const char *path, ws_error *err)
{
    ws_file file = {0};
    return ws_file_open(&file, path, err) ? read_recording(file, file.bytes, path, err) : NULL;
}

ws_recording *ws_recording_of(ws_bytes bytes, const char *name, ws_error *err)
{
    return read_recording((ws_file){0}, bytes, name, err);
}
