#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/merge/merge.h"

static bool add_file(ws_inputs *inputs, const char *path, ws_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return ws_fail_errno(err, "%s: cannot open", path);
    uint64_t identity[] = {status.st_dev, status.st_ino};
    size_t known = inputs->seen.strings.len;
    if (ws_intern(&inputs->seen, (ws_str){(const char *)identity, sizeof identity}) == known)
        WS_PUSH(&inputs->paths, ws_arena_str(&inputs->seen.arena, ws_str_of(path)));
    return true;
}

static int is_recording(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && ws_str_ends(ws_str_of(entry->d_name), WS_RECORDING_ENDING);
}

bool ws_inputs_add(ws_inputs *inputs, const char *path, ws_error *err)
{
    if (!ws_is_directory(path))
        return add_file(inputs, path, err);
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_recording, alphasort);
    bool ok = count >= 0 || ws_fail_errno(err, "%s: cannot list", path);
    if (!count)
        ok = ws_fail(err, "%s holds no recording", path) ||
             ws_advise(err, "record into it, as in `wasmscope count -o %s app.wasm`", path);
    for (int i = 0; i < count; i++) {
        char *file = ws_format("%s%s%s", path, ws_str_ends(ws_str_of(path), "/") ? "" : "/",
                               entries[i]->d_name);
        ok = ok && add_file(inputs, file, err);
        free(file);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

void ws_inputs_free(ws_inputs *inputs)
{
    WS_FREE(&inputs->paths);
    ws_interner_free(&inputs->seen);
}
