/* How the parts of a page refer to places in the program. */
#include "report/view/parts.h"

enum { MAX_FRAMES = 200 };

void ws_view_show_file(ws_view *view, uint32_t file, uint32_t module)
{
    if (file != WS_NONE)
        ws_map_number(&view->shown_files, file, module);
}

uint32_t ws_view_site(ws_view *view, const ws_frame *frames, size_t count)
{
    size_t known = view->sites.strings.len;
    uint32_t site = ws_intern(&view->sites, (ws_str){(const char *)frames, count * sizeof *frames});
    uint32_t module = view->profile->functions.items[frames[count - 1].function].module;
    for (size_t i = 0; site == known && i < count; i++)
        ws_view_show_file(view, frames[i].file, module);
    return site;
}

uint32_t ws_view_site_at(ws_view *view, uint32_t function, uint64_t address)
{
    size_t count;
    const ws_frame *frames = ws_profile_frames_at(view->profile, function, address, &count);
    return ws_view_site(view, frames, count);
}

static void put_frame(ws_view *view, const ws_stack_frame *frame)
{
    const char *path = frame->source.at.file;
    uint32_t file = path ? ws_intern(&view->profile->files, ws_str_of(path)) : WS_NONE;
    uint32_t owner = WS_NONE;
    if (frame->module != WS_NONE && frame->func != WS_NONE) {
        owner = ws_profile_wasm_function(view->profile, frame->module, frame->func);
        WS_PUSH(&view->featured, owner);
    }
    ws_view_show_file(view, file, frame->module);
    ws_json_object(view->json, NULL);
    ws_json_text(view->json, "function", frame->source.function ? frame->source.function : "?");
    ws_json_i64(view->json, "file", (int32_t)file);
    ws_json_u64(view->json, "line", frame->source.at.line);
    ws_json_i64(view->json, "offset", (int32_t)frame->offset);
    ws_json_i64(view->json, "owner", (int32_t)owner);
    ws_json_bool(view->json, "inlined", frame->inlined);
    ws_json_object_end(view->json);
}

void ws_view_frames(ws_view *view, const char *key, const ws_stack_frames *frames)
{
    ws_json_array(view->json, key);
    for (size_t i = 0; i < WS_MIN(frames->len, MAX_FRAMES); i++)
        put_frame(view, &frames->items[i]);
    if (frames->len > MAX_FRAMES) {
        const char *rest = ws_arena_format(&view->analysis->arena, "... and %zu more frames",
                                           frames->len - MAX_FRAMES);
        put_frame(view, &(ws_stack_frame){{rest}, WS_NONE, WS_NONE, WS_NONE});
    }
    ws_json_array_end(view->json);
}

void ws_view_stack(ws_view *view, const char *key, uint32_t stack)
{
    ws_stack_frames frames = {0};
    ws_profile_stack_frames(view->profile, stack, &frames);
    ws_view_frames(view, key, &frames);
    WS_FREE(&frames);
}
