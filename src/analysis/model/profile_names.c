/* Finds a profile's names, lines and inlined frames, when they are first asked for. */
#include <string.h>

#include "analysis/model/profile.h"
#include "recording/samples.h"

const ws_loaded_module *ws_function_module(ws_profile *profile, uint32_t function)
{
    uint32_t module = profile->functions.items[function].module;
    return module == WS_NONE ? NULL : ws_modules_get(profile->modules, module);
}

const char *ws_function_name(ws_profile *profile, uint32_t function)
{
    ws_function *found = &profile->functions.items[function];
    if (found->name)
        return found->name;
    const ws_loaded_module *loaded = ws_function_module(profile, function);
    if (loaded) {
        found->name = ws_symbols_name(loaded->symbols, found->index);
    } else {
        found->name = ws_arena_format(&profile->names.arena, "func[%u]", found->index);
    }
    return found->name;
}

bool ws_function_is_inferred(ws_profile *profile, uint32_t function)
{
    const ws_loaded_module *loaded = ws_function_module(profile, function);
    return loaded &&
           ws_symbols_name_origin(loaded->symbols, profile->functions.items[function].index) ==
               WS_NAME_INFERRED;
}

const char *ws_function_home(ws_profile *profile, uint32_t function)
{
    const ws_function *found = &profile->functions.items[function];
    if (found->module != WS_NONE)
        return ws_modules_name(profile->modules, found->module);
    return found->library ? found->library : "";
}

const char *ws_function_kind_name(ws_function_kind kind)
{
    static const char *const names[] = {"wasm", "host", "js", "native", "kernel", "inlined"};
    return names[kind];
}

/* A module's strings last and are unique, so there the pointer spares us hashing the text. */
static ws_frame make_frame(ws_profile *profile, uint32_t function, ws_source_line at, bool lasting)
{
    if (!at.file)
        return (ws_frame){function, WS_NONE, 0};
    const uint64_t *known = lasting ? ws_map_find(&profile->file_ids, (uintptr_t)at.file) : NULL;
    uint32_t file = known ? (uint32_t)*known : ws_intern(&profile->files, ws_str_of(at.file));
    if (lasting && !known)
        *ws_map_at(&profile->file_ids, (uintptr_t)at.file, NULL) = file;
    return (ws_frame){function, file, at.line};
}

ws_frame ws_function_declaration(ws_profile *profile, uint32_t function)
{
    const ws_loaded_module *loaded = ws_function_module(profile, function);
    const ws_function *found = &profile->functions.items[function];
    if (!loaded || found->kind != WS_FUNCTION_WASM)
        return (ws_frame){function, WS_NONE, 0};
    return make_frame(profile, function, ws_symbols_declaration(loaded->symbols, found->index),
                      true);
}

/* Where modules are joined, those that inlined one declaration share one function for it. */
static uint32_t inlined_function(ws_profile *profile, const ws_source_frame *frame, uint32_t holder)
{
    const char *name = frame->function ? frame->function : "[inlined]";
    uint32_t own =
        ws_profile_function(profile, WS_FUNCTION_INLINED, name, ws_function_home(profile, holder));
    if (!profile->has_copies || !frame->declared.file)
        return own;
    uint64_t place =
        ws_hash(frame->declared.file, strlen(frame->declared.file), frame->declared.line);
    return ws_map_number(&profile->inlined_functions, ws_hash(name, strlen(name), place), own);
}

/* Fills `unkept_frames`. */
static void convert_frames(ws_profile *profile, uint32_t function, const ws_source_frame *frames,
                           size_t count, bool lasting)
{
    profile->unkept_frames.len = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        uint32_t inlined = inlined_function(profile, &frames[i], function);
        WS_PUSH(&profile->unkept_frames, make_frame(profile, inlined, frames[i].at, lasting));
    }
    ws_source_line at = count ? frames[count - 1].at : (ws_source_line){0};
    WS_PUSH(&profile->unkept_frames,
            make_frame(profile, ws_primary(profile, function), at, lasting));
}

static void keep_frames(ws_profile *profile, uint32_t location)
{
    profile->locations.items[location].first_frame = (uint32_t)profile->frames.len;
    profile->locations.items[location].frame_count = (uint32_t)profile->unkept_frames.len;
    WS_EACH (frame, &profile->unkept_frames)
        WS_PUSH(&profile->frames, *frame);
}

void ws_profile_set_frames(ws_profile *profile, uint32_t location, const ws_source_frame *frames,
                           size_t count)
{
    convert_frames(profile, profile->locations.items[location].function, frames, count, false);
    keep_frames(profile, location);
}

const ws_frame *ws_profile_frames_at(ws_profile *profile, uint32_t function, uint64_t address,
                                     size_t *count)
{
    const ws_loaded_module *loaded = ws_function_module(profile, function);
    profile->scratch.len = 0;
    if (loaded && address < UINT32_MAX)
        ws_symbols_frames(loaded->symbols, (uint32_t)address, &profile->scratch);
    else if (!loaded && address != WS_NO_ADDRESS && profile->resolve &&
             profile->functions.items[function].module == WS_NONE)
        profile->resolve(profile->resolve_context, function, address, &profile->scratch);
    convert_frames(profile, function, profile->scratch.items, profile->scratch.len, loaded != NULL);
    *count = profile->unkept_frames.len;
    return profile->unkept_frames.items;
}

const ws_frame *ws_profile_frames(ws_profile *profile, uint32_t location, size_t *count)
{
    ws_location at = profile->locations.items[location];
    if (!at.frame_count) {
        ws_profile_frames_at(profile, at.function, at.address, count);
        keep_frames(profile, location);
        at = profile->locations.items[location];
    }
    *count = at.frame_count;
    return profile->frames.items + at.first_frame;
}

ws_frame ws_profile_line(ws_profile *profile, uint32_t function, uint64_t address)
{
    const ws_loaded_module *loaded = ws_function_module(profile, function);
    if (loaded && address < UINT32_MAX)
        return make_frame(profile, function, ws_symbols_line(loaded->symbols, (uint32_t)address),
                          true);
    size_t count;
    ws_frame innermost =
        *ws_profile_frames(profile, ws_profile_location(profile, function, address), &count);
    innermost.function = function;
    return innermost;
}

void ws_profile_stack_frames(ws_profile *profile, uint32_t stack, ws_stack_frames *frames)
{
    for (; stack != WS_NONE; stack = profile->stacks.items[stack].parent) {
        size_t count;
        const ws_frame *found =
            ws_profile_frames(profile, profile->stacks.items[stack].location, &count);
        const ws_location *location = ws_stack_location(profile, stack);
        const ws_function *function = &profile->functions.items[location->function];
        bool has_offset = function->module != WS_NONE && location->address < UINT32_MAX;
        const ws_loaded_module *loaded = ws_function_module(profile, location->function);
        for (size_t i = 0; i < count; i++) {
            ws_stack_frame frame = {
                .source = {ws_function_name(profile, found[i].function),
                           {ws_profile_file(profile, found[i].file), found[i].line}},
                .module = function->module,
                .func = function->index,
                .offset = has_offset ? (uint32_t)location->address : WS_NONE,
                .inlined = i + 1 < count,
                .file_offset = loaded ? loaded->file_offset : 0,
                .host = function->kind == WS_FUNCTION_JS,
                .inferred = ws_function_is_inferred(profile, found[i].function),
            };
            WS_PUSH(frames, frame);
        }
    }
}

bool ws_function_is_system(ws_profile *profile, uint32_t function)
{
    ws_str name = ws_str_of(ws_function_name(profile, function));
    return ws_str_is(name, WS_LABEL_WAITING) || ws_str_is(name, WS_LABEL_KERNEL);
}
