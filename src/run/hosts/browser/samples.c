#include "run/hosts/browser/samples.h"
#include "os/inspect.h"

#include <inttypes.h>
#include <string.h>

/* In place of a stack: the node's samples are left out. */
static const uint64_t SKIPPED = (uint64_t)1 << 32;

static uint32_t image_for(ws_page_samples *samples, ws_image image)
{
    uint32_t number = ws_intern(&samples->scripts, ws_str_of(image.name));
    if (number == samples->images.len)
        WS_PUSH(&samples->images, ws_log_image(&samples->log, image));
    return samples->images.items[number];
}

/* Frames get the names that V8 gives them in a perf map. */
static uint32_t place_for(ws_page_samples *samples, uint32_t process, const json_t *frame)
{
    const char *function = ws_member_text(frame, "functionName");
    const char *url = ws_member_text(frame, "url");
    if (!*url && strcmp(function, "(garbage collector)") == 0)
        return ws_log_label(&samples->log, "[garbage collector]");
    if (!*url && strcmp(function, "(program)") == 0)
        return ws_log_label(&samples->log, WS_LABEL_BROWSER);
    uint64_t column = ws_member_number(frame, "columnNumber");
    char *name =
        *url ? ws_format("JS:~%s %.*s:%" PRIu64 ":%" PRIu64, function, (int)strcspn(url, "?#"), url,
                         ws_member_number(frame, "lineNumber") + 1, column + 1)
             : ws_format("JS:~%s", function);
    uint32_t number = ws_intern(&samples->frames, ws_str_of(name));
    if (number == samples->places.len) {
        /* A wasm function's column is its offset in its module. */
        bool is_wasm = ws_str_starts(ws_str_of(url), "wasm://") && column;
        ws_image image = {is_wasm ? WS_IMAGE_V8_WASM : WS_IMAGE_JIT, process,
                          .name = is_wasm ? url : "", .fd = -1};
        uint64_t address = is_wasm ? column : number;
        uint32_t place = ws_log_place(&samples->log, image_for(samples, image), address, 0);
        ws_log_name(&samples->log, place, address, 1);
        ws_log_frame(&samples->log, is_wasm ? function : name, NULL, 0);
        WS_PUSH(&samples->places, place);
    }
    free(name);
    return samples->places.items[number];
}

/* Gives each node its stack. A node is listed before its children, and first holds its parent's. */
static void add_stacks(ws_page_samples *samples, uint32_t process, const json_t *nodes,
                       ws_map *stacks)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i), *frame = json_object_get(node, "callFrame");
        uint64_t *own = ws_map_at(stacks, ws_member_number(node, "id"), NULL);
        uint32_t stack = i ? (uint32_t)*own : WS_NONE;
        bool skipped = !i || strcmp(ws_member_text(frame, "url"), WS_AGENT_URL) == 0 ||
                       strcmp(ws_member_text(frame, "functionName"), "(idle)") == 0 ||
                       /* a built-in that the agent calls */
                       (*own & SKIPPED && !*ws_member_text(frame, "url"));
        if (!skipped)
            stack = ws_log_stack(&samples->log, stack, place_for(samples, process, frame));
        uint64_t entry = *own = stack | (skipped ? SKIPPED : 0);
        const json_t *children = json_object_get(node, "children");
        for (size_t k = 0; k < json_array_size(children); k++) {
            uint64_t child = (uint64_t)json_integer_value(json_array_get(children, k));
            *ws_map_at(stacks, child, NULL) = i ? entry : WS_NONE;
        }
    }
}

void ws_page_samples_begin(ws_page_samples *samples, ws_origin origin, uint32_t browser)
{
    samples->log.origin = origin;
    ws_log_label(&samples->log, WS_LABEL_BROWSER);
    char *program = ws_process_program(browser);
    if (program)
        ws_log_image(&samples->log, (ws_image){WS_IMAGE_FILE, .name = program, .fd = -1});
    free(program);
}

void ws_page_samples_add(ws_page_samples *samples, ws_origin origin, uint64_t isolate,
                         const json_t *profile)
{
    ws_map stacks = {0};
    add_stacks(samples, origin.process, json_object_get(profile, "nodes"), &stacks);
    const json_t *nodes = json_object_get(profile, "samples");
    const json_t *steps = json_object_get(profile, "timeDeltas");
    uint64_t time = ws_member_number(profile, "startTime"); /* CLOCK_MONOTONIC, in microseconds */
    uint64_t *reached = ws_map_at(&samples->reached, isolate, NULL);
    *reached = WS_MAX(*reached, time);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        time += (uint64_t)json_integer_value(json_array_get(steps, i));
        if (time <= *reached)
            continue;
        const uint64_t *stack =
            ws_map_find(&stacks, (uint64_t)json_integer_value(json_array_get(nodes, i)));
        if (stack && *stack < WS_NONE)
            ws_log_sample(&samples->log, origin, time * 1000, (uint32_t)*stack,
                          (time - *reached) * 1000);
        *reached = time;
    }
    ws_map_free(&stacks);
}

void ws_page_samples_free(ws_page_samples *samples)
{
    ws_log_free(&samples->log);
    ws_interner_free(&samples->frames);
    ws_interner_free(&samples->scripts);
    WS_FREE(&samples->places);
    WS_FREE(&samples->images);
    ws_map_free(&samples->reached);
}
