#include "analysis/model/callers.h"

#include <jansson.h>
#include <string.h>

#include "base/file.h"
#include "format/callers.h"
#include "recording/region.h"
#include "symbols/path.h"

static uint32_t number_in(const json_t *object, const char *key)
{
    return (uint32_t)json_integer_value(json_object_get(object, key));
}

static uint32_t location_of(ws_profile *profile, const json_t *frame)
{
    const char *name = json_string_value(json_object_get(frame, "function"));
    ws_source_line place = {json_string_value(json_object_get(frame, "file")),
                            number_in(frame, "line"), number_in(frame, "column")};
    ws_source_frame source = {name && *name ? name : "(anonymous)",
                              ws_modules_script_source(profile->modules, place)};
    uint32_t function =
        ws_profile_function(profile, WS_FUNCTION_JS, source.function, source.at.file);
    uint32_t location = ws_profile_location(profile, function, source.at.line);
    if (!profile->locations.items[location].frame_count)
        ws_profile_set_frames(profile, location, &source, 1);
    return location;
}

/* A line that does not parse gives no frames. */
static void add_run(ws_callers *callers, ws_profile *profile, ws_str line)
{
    json_t *json = json_loadb(line.data, line.len, 0, NULL);
    const json_t *frames = json_object_get(json, "frames");
    uint32_t outer = number_in(json, "outer");
    ws_caller_run run = {outer < WS_CALLERS_FIRST + callers->runs.len ? outer : 0,
                         number_in(json, "depth"), (uint32_t)callers->locations.len,
                         (uint32_t)json_array_size(frames)};
    for (size_t i = 0; i < run.count; i++)
        WS_PUSH(&callers->locations, location_of(profile, json_array_get(frames, i)));
    WS_PUSH(&callers->runs, run);
    json_decref(json);
}

void ws_callers_read(ws_callers *callers, ws_profile *profile, ws_recording *recording,
                     uint32_t instance)
{
    if (callers->recording)
        return;
    callers->recording = recording;
    ws_buf text = {0};
    ws_stream stream;
    ws_stream_open(&stream, recording, instance, WS_REGION_CALLERS);
    for (ws_bytes piece; ws_stream_next(&stream, &piece) && !stream.gap;)
        ws_buf_put(&text, piece.data, piece.len);
    ws_stream_close(&stream);
    ws_str rest = {(const char *)text.data, text.len};
    for (ws_str line; rest.len && ws_str_split(&rest, '\n', &line);)
        add_run(callers, profile, line);
    ws_buf_free(&text);
}

void ws_callers_free(ws_callers *callers)
{
    WS_FREE(&callers->runs);
    WS_FREE(&callers->locations);
}

static uint32_t not_sampled(ws_profile *profile)
{
    uint32_t label = ws_profile_function(profile, WS_FUNCTION_JS, WS_LABEL_NOT_SAMPLED, NULL);
    return ws_profile_location(profile, label, WS_NO_ADDRESS);
}

uint32_t ws_callers_join(const ws_callers *callers, ws_profile *profile, uint32_t number,
                         uint32_t stack)
{
    ws_u32_vec own = {0}, all = {0}; /* locations, innermost first */
    for (; stack != WS_NONE; stack = profile->stacks.items[stack].parent)
        WS_PUSH(&own, profile->stacks.items[stack].location);
    size_t used = 0;
    bool sampled = number != WS_CALLERS_NOT_TAKEN;
    while (number >= WS_CALLERS_FIRST && number - WS_CALLERS_FIRST < callers->runs.len) {
        const ws_caller_run *run = &callers->runs.items[number - WS_CALLERS_FIRST];
        for (; own.len - used > run->depth; used++)
            WS_PUSH(&all, own.items[used]);
        for (size_t i = 0; i < run->count; i++)
            WS_PUSH(&all, callers->locations.items[run->first + i]);
        number = run->outer;
    }
    for (; used < own.len; used++)
        WS_PUSH(&all, own.items[used]);
    if (!sampled)
        WS_PUSH(&all, not_sampled(profile));
    for (size_t i = all.len; i-- > 0;)
        stack = ws_profile_stack(profile, stack, all.items[i]);
    WS_FREE(&own);
    WS_FREE(&all);
    return stack;
}

uint32_t ws_callers_below(const ws_callers *callers, ws_profile *profile, uint32_t number,
                          uint32_t stack)
{
    if (number == WS_CALLERS_NOT_TAKEN) {
        ws_recording_warn(callers->recording,
                          "JavaScript made more calls than --js-stacks allows for; the later ones "
                          "are under " WS_LABEL_NOT_SAMPLED);
        return ws_profile_stack(profile, stack, not_sampled(profile));
    }
    if (number - WS_CALLERS_FIRST >= callers->runs.len)
        return stack;
    const ws_caller_run *run = &callers->runs.items[number - WS_CALLERS_FIRST];
    for (uint32_t i = run->count; i-- > 0;)
        stack = ws_profile_stack(profile, stack, callers->locations.items[run->first + i]);
    return stack;
}

static ws_str stem_of(const char *path)
{
    const char *base = ws_path_base(path);
    ws_str stem = {base, strcspn(base, ".")};
    stem.len -= ws_str_ends(stem, "_bg") ? strlen("_bg") : 0;
    return stem;
}

/* Toolchains name a module's glue after it: lib.mjs and lib.wasm, or lib.js and lib_bg.wasm. */
static bool is_glue(ws_profile *profile, const char *file)
{
    ws_str stem = stem_of(file);
    for (uint32_t i = 0; i < ws_modules_count(profile->modules); i++) {
        const char *name = ws_modules_name(profile->modules, i);
        ws_str other = stem_of(name + (ws_str_starts(ws_str_of(name), "wasm in ") ? 8 : 0));
        if (other.len == stem.len && !memcmp(other.data, stem.data, stem.len))
            return true;
    }
    return false;
}

size_t ws_shown_frame(ws_profile *profile, const ws_stack_frames *frames)
{
    enum { LIBRARY, PACKAGE, GLUE, APPLICATION };
    size_t shown = 0;
    int best = LIBRARY;
    for (size_t i = 0; i < frames->len && best < APPLICATION; i++) {
        const char *file = frames->items[i].source.at.file;
        int rank = !file || ws_is_library_path(file)                 ? LIBRARY
                   : strstr(file, "node_modules/")                   ? PACKAGE
                   : frames->items[i].host && is_glue(profile, file) ? GLUE
                                                                     : APPLICATION;
        shown = rank > best ? i : shown;
        best = WS_MAX(best, rank);
    }
    return shown;
}
