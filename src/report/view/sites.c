/* How the parts of a page refer to places in the program, and say what they left out. */
#include "report/view/parts.h"

enum { FEATURED_FRAMES = 8 };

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

void ws_view_stack(ws_view *view, const char *key, uint32_t stack)
{
    ws_json_i64(view->json, key, (int32_t)stack);
    for (size_t i = 0; i < FEATURED_FRAMES && stack != WS_NONE; i++) {
        WS_PUSH(&view->featured, ws_stack_location(view->profile, stack)->function);
        stack = view->profile->stacks.items[stack].parent;
    }
}

void ws_view_note(ws_view *view, const char *format, ...)
{
    ws_buf text = {0};
    va_list args;
    va_start(args, format);
    ws_buf_vprintf(&text, format, args);
    va_end(args);
    WS_PUSH(&view->page->notes,
            ws_arena_str(&view->analysis->arena, ws_str_of(ws_buf_text(&text))));
    ws_buf_free(&text);
}
