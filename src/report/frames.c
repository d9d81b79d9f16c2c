/* Stacks, paths and warnings, as every report shows them. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "report/sections.h"

enum { INNER_FRAMES_SHOWN = 24, OUTER_FRAMES_SHOWN = 6, LONGEST_CYCLE = 12, SUMMARY_WARNINGS = 6 };

const char *ws_short_path(const char *path)
{
    char directory[PATH_MAX];
    if (path[0] != '/' || !getcwd(directory, sizeof directory))
        return path;
    size_t len = strlen(directory);
    return strncmp(path, directory, len) == 0 && path[len] == '/' ? path + len + 1 : path;
}

void ws_grid_place(ws_grid *grid, const char *file, uint32_t line)
{
    if (file && line)
        ws_grid_cell(grid, WS_CYAN, "%s:%u", file, line);
    else
        ws_grid_cell(grid, WS_CYAN, "%s", file ? file : "");
}

static bool same_frame(const ws_stack_frame *a, const ws_stack_frame *b)
{
    return a->offset == b->offset && a->module == b->module && a->inlined == b->inlined &&
           a->source.at.line == b->source.at.line &&
           strcmp(a->source.function, b->source.function) == 0;
}

static void add_frame_row(ws_grid *grid, size_t number, const ws_stack_frame *frame)
{
    const ws_source_line *at = &frame->source.at;
    ws_grid_cell(grid, WS_DIM, "#%zu", number);
    ws_grid_name(grid, WS_PLAIN, "", frame->source.function,
                 frame->inlined    ? " (inlined)"
                 : frame->inferred ? " (inferred)"
                                   : "");
    if (!(at->file && at->line) && frame->offset != WS_NONE)
        ws_grid_cell(grid, WS_CYAN, "%s%soffset 0x%x", at->file ? ws_short_path(at->file) : "",
                     at->file ? ", " : "", frame->offset + frame->file_offset);
    else
        ws_grid_place(grid, at->file ? ws_short_path(at->file) : NULL, at->line);
}

/* How often the `*period` frames that end at `last` come again right after it; 0 if too seldom to
 * be worth saying. */
static size_t repeats_after(const ws_stack_frames *frames, size_t last, size_t *period)
{
    for (*period = 1; *period <= WS_MIN(last + 1, LONGEST_CYCLE); ++*period) {
        size_t end = last + 1;
        while (end < frames->len && same_frame(&frames->items[end], &frames->items[end - *period]))
            end++;
        size_t repeats = (end - last - 1) / *period;
        if (repeats > 2)
            return repeats;
    }
    return 0;
}

void ws_print_frames(ws_out *out, const ws_stack_frames *frames)
{
    ws_grid grid = {0};
    ws_grid_column(&grid, "", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "", WS_COLUMN_PATH);
    size_t rows = 0;
    for (size_t i = 0; i < frames->len; i++) {
        if (rows++ == INNER_FRAMES_SHOWN && frames->len - i > OUTER_FRAMES_SHOWN + 1) {
            ws_grid_remark(&grid, "... %zu more frames", frames->len - OUTER_FRAMES_SHOWN - i);
            i = frames->len - OUTER_FRAMES_SHOWN;
        }
        add_frame_row(&grid, i, &frames->items[i]);
        size_t period, repeats = repeats_after(frames, i, &period);
        if (repeats && period == 1)
            ws_grid_remark(&grid, "... the same frame %zu more times", repeats);
        else if (repeats)
            ws_grid_remark(&grid, "... the same %zu frames %zu more times", period, repeats);
        i += repeats * period;
    }
    ws_grid_print(&grid, out);
}

void ws_json_frames(ws_json *json, const char *key, const ws_stack_frames *frames)
{
    ws_json_array(json, key);
    WS_EACH (frame, frames) {
        ws_json_object(json, NULL);
        ws_json_text(json, "function", frame->source.function);
        if (frame->source.at.file) {
            ws_json_text(json, "file", frame->source.at.file);
            ws_json_u64(json, "line", frame->source.at.line);
        }
        if (frame->offset != WS_NONE)
            ws_json_u64(json, "offset", frame->offset + frame->file_offset);
        if (frame->inlined)
            ws_json_bool(json, "inlined", true);
        if (frame->inferred)
            ws_json_bool(json, "inferred", true);
        if (frame->host)
            ws_json_bool(json, "host", true);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

void ws_print_stack(ws_out *out, ws_profile *profile, uint32_t stack)
{
    ws_stack_frames frames = {0};
    ws_profile_stack_frames(profile, stack, &frames);
    ws_print_frames(out, &frames);
    WS_FREE(&frames);
}

void ws_json_stack(ws_json *json, const char *key, ws_profile *profile, uint32_t stack)
{
    ws_stack_frames frames = {0};
    ws_profile_stack_frames(profile, stack, &frames);
    ws_json_frames(json, key, &frames);
    WS_FREE(&frames);
}

void ws_print_warnings(ws_out *out, ws_analysis *analysis)
{
    const ws_text_vec *warnings = ws_analysis_warnings(analysis);
    size_t shown = analysis->brief ? WS_MIN(warnings->len, SUMMARY_WARNINGS) : warnings->len;
    for (size_t i = 0; i < shown; i++)
        ws_print_note(out, WS_YELLOW, "warning: ", "%s", warnings->items[i]);
    if (shown < warnings->len)
        ws_print(out, WS_YELLOW, "... and %s in the report\n",
                 ws_quantity(warnings->len - shown, "more warnings").text);
}
