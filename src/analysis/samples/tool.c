/* The `profile` tool: from recorded samples to the profile model. */
#include <string.h>

#include "analysis/modules/hints.h"
#include "analysis/samples/v8.h"
#include "base/cursor.h"
#include "symbols/jit.h"

enum { OPCODE_CALL = 0x10 };

#define LABEL_NO_CALLERS "[callers unknown]"

typedef struct builder {
    ws_analysis *analysis;
    ws_profile *profile;
    const ws_sample_tables *tables;
    const ws_text_vec *browsers; /* the programs whose native samples are left out */
    ws_map v8_modules;           /* by image */
    ws_buf name, library;
} builder;

static uint32_t whole_function(builder *b, uint32_t function)
{
    return ws_profile_location(b->profile, function, WS_NO_ADDRESS);
}

static uint32_t labelled(builder *b, ws_function_kind kind, const char *label, const char *library)
{
    return whole_function(b, ws_profile_function(b->profile, kind, label, library));
}

static uint32_t in_wasm(builder *b, const ws_image *image, ws_place place)
{
    uint32_t module = ws_recording_module(b->analysis->recording, image->module);
    const ws_loaded_module *loaded = ws_modules_get(b->analysis->modules, module);
    if (!loaded || place.detail >= loaded->module->funcs.len)
        return labelled(b, WS_FUNCTION_WASM, WS_LABEL_UNKNOWN, NULL);
    uint32_t function = ws_profile_wasm_function(b->profile, module, place.detail);
    ws_span body = loaded->module->funcs.items[place.detail].body;
    if (!body.size)
        return whole_function(b, function);
    /* A prologue comes from no instruction. */
    bool inside = place.address - body.offset < body.size;
    return ws_profile_location(b->profile, function, inside ? place.address : body.offset);
}

static uint32_t with_frames(builder *b, uint32_t function, const ws_named_place *named)
{
    uint32_t location = ws_profile_location(b->profile, function, named->place.address);
    ws_profile_set_frames(b->profile, location, b->tables->frames.items + named->first_frame,
                          named->frame_count);
    return location;
}

static const char *text_in(ws_buf *buf, ws_str text)
{
    buf->len = 0;
    ws_buf_printf(buf, "%.*s", WS_STR_ARGS(text));
    return ws_buf_text(buf);
}

static uint32_t in_script(builder *b, const ws_named_place *named, ws_jit_name name)
{
    const char *script = name.script.len ? text_in(&b->library, name.script) : NULL;
    text_in(&b->name, name.function);
    if (!name.function.len && script)
        ws_buf_printf(&b->name, "(anonymous %s:%u:%u)", ws_path_base(script), name.line,
                      name.column);
    else if (!name.function.len)
        ws_buf_put_text(&b->name, "(anonymous)");
    uint32_t function =
        ws_profile_function(b->profile, WS_FUNCTION_JS, ws_buf_text(&b->name), script);
    /* A perf map has no lines, so all the function's time goes to its first. V8's jitdump has
     * them, but at times with nonsense for a file. */
    ws_source_frame frame = b->tables->frames.items[named->first_frame];
    if (!frame.at.file || !script || !ws_str_ends(ws_str_of(frame.at.file), script))
        frame.at = (ws_source_line){script, name.line};
    uint32_t location = ws_profile_location(b->profile, function, frame.at.line);
    ws_profile_set_frames(b->profile, location, &frame, 1);
    return location;
}

/* `module` may be WS_NONE. */
static uint32_t in_v8_function(builder *b, uint32_t module, uint32_t func, ws_str name)
{
    ws_recording_warn(b->analysis->recording,
                      "V8 tells no position inside a wasm function, and hides the calls that it "
                      "inlines; for lines, run the same command under `wasmscope count`");
    if (module == WS_NONE)
        return labelled(b, WS_FUNCTION_WASM, text_in(&b->name, name), "[wasm]");
    return whole_function(b, ws_profile_wasm_function(b->profile, module, func));
}

static uint32_t in_generated(builder *b, const ws_named_place *named, const char *text)
{
    ws_jit_name name = ws_jit_parse_name(ws_str_of(text));
    if (name.kind == WS_JIT_SCRIPT)
        return in_script(b, named, name);
    if (name.kind == WS_JIT_WRAPPER)
        return labelled(b, WS_FUNCTION_HOST, text_in(&b->name, name.function), NULL);
    if (name.kind == WS_JIT_OTHER)
        return with_frames(b, ws_profile_function(b->profile, WS_FUNCTION_NATIVE, text, "[jit]"),
                           named);
    uint32_t module = ws_v8_code_module(b->tables, named->place.image, named->start, text);
    return in_v8_function(b, module, name.index, name.function);
}

static uint32_t in_v8_wasm(builder *b, ws_place place, const char *name)
{
    bool added;
    uint64_t *module = ws_map_at(&b->v8_modules, place.image, &added);
    if (added)
        *module = ws_match_v8_image(b->analysis, b->tables, place.image);
    const ws_loaded_module *loaded = ws_modules_get(b->analysis->modules, (uint32_t)*module);
    uint32_t func = loaded ? ws_module_func_at(loaded->module, (uint32_t)place.address) : WS_NONE;
    return in_v8_function(b, (uint32_t)*module, func, ws_str_of(name));
}

static uint32_t location_of(builder *b, const ws_named_place *named)
{
    const ws_image *image = &b->tables->images.items[named->place.image];
    const char *name = NULL;
    if (named->frame_count)
        name = b->tables->frames.items[named->first_frame + named->frame_count - 1].function;
    switch (image->kind) {
    case WS_IMAGE_LABEL:
        return labelled(
            b, strcmp(image->name, WS_LABEL_KERNEL) ? WS_FUNCTION_HOST : WS_FUNCTION_KERNEL,
            image->name, NULL);
    case WS_IMAGE_WASM:
        return in_wasm(b, image, named->place);
    case WS_IMAGE_V8_WASM:
        return in_v8_wasm(b, named->place, name ? name : WS_LABEL_UNKNOWN);
    case WS_IMAGE_JIT:
        return name ? in_generated(b, named, name) : labelled(b, WS_FUNCTION_NATIVE, "[jit]", NULL);
    default:
        break;
    }
    const char *library = ws_path_base(image->name);
    if (name)
        return with_frames(b, ws_profile_function(b->profile, WS_FUNCTION_NATIVE, name, library),
                           named);
    b->name.len = 0;
    ws_buf_printf(&b->name, "[%s]", library);
    return labelled(b, WS_FUNCTION_NATIVE, ws_buf_text(&b->name), library);
}

/* The sampler cannot tell which import the engine's glue is for, but a direct call can. */
static uint32_t called_import(builder *b, ws_table_stack stack)
{
    const ws_sample_tables *tables = b->tables;
    const ws_image *own = &tables->images.items[tables->places.items[stack.place].place.image];
    if (stack.parent == WS_NONE || own->kind != WS_IMAGE_LABEL ||
        strcmp(own->name, WS_LABEL_HOST) != 0)
        return WS_NONE;
    ws_place caller = tables->places.items[tables->stacks.items[stack.parent].place].place;
    uint32_t module =
        ws_recording_module(b->analysis->recording, tables->images.items[caller.image].module);
    const ws_loaded_module *loaded = ws_modules_get(b->analysis->modules, module);
    if (!loaded)
        return WS_NONE;
    ws_cursor c = ws_cursor_of(loaded->module->bytes, 0);
    ws_cursor_bytes(&c, caller.address);
    uint32_t callee = ws_cursor_u8(&c) == OPCODE_CALL ? ws_cursor_uleb32(&c) : WS_NONE;
    if (callee >= loaded->module->imported[WS_FUNC])
        return WS_NONE;
    return whole_function(b, ws_profile_wasm_function(b->profile, module, callee));
}

/* Whether it is the loop in which Go resumes a function, without that function's callers. */
static bool is_go_loop(builder *b, uint32_t location)
{
    uint32_t function = b->profile->locations.items[location].function;
    const ws_function *info = &b->profile->functions.items[function];
    if (info->kind != WS_FUNCTION_WASM)
        return false;
    if (info->module == WS_NONE)
        return ws_str_starts(ws_str_of(info->name), WS_GO_LOOP_NAME);
    const ws_loaded_module *loaded = ws_modules_get(b->analysis->modules, info->module);
    const ws_go_table *go = loaded ? ws_symbols_go(loaded->symbols) : NULL;
    return go && ws_go_role_of(go, info->index) == WS_GO_LOOP;
}

static uint32_t under_unknown_callers(builder *b, uint32_t stack)
{
    if (!b->profile->lacks_callers)
        ws_recording_warn(
            b->analysis->recording,
            "totals are not shown: Go resumes a function without its callers, and "
            "this host hides the goroutine's stack. Self times are right. For totals, "
            "run `wasmscope count --stacks`, or profile a module for GOOS=wasip1");
    b->profile->lacks_callers = true;
    return ws_profile_stack(b->profile, stack,
                            labelled(b, WS_FUNCTION_HOST, LABEL_NO_CALLERS, NULL));
}

typedef enum ownership {
    THEIRS,
    WRAPPER, /* a frame of our preload that passes a call of the application's on */
    OURS, /* the preload's own work, or a browser's that V8 sampled too, with all that it calls */
} ownership;

static ownership owner_of(const builder *b, const ws_named_place *named)
{
    static const char *const workers[] = {"preload.cjs", "compiler.cjs", "v8-*.cjs"};
    const ws_image *image = &b->tables->images.items[named->place.image];
    WS_EACH (browser, b->browsers) {
        if (image->kind == WS_IMAGE_FILE && strcmp(image->name, *browser) == 0)
            return OURS;
    }
    if (!named->frame_count || image->kind != WS_IMAGE_JIT)
        return THEIRS;
    const char *text =
        b->tables->frames.items[named->first_frame + named->frame_count - 1].function;
    ws_str script = ws_jit_parse_name(ws_str_of(text)).script;
    /* Where the preload is unpacked: a folder of the cache that is named after a hash. */
    if (!ws_str_glob(ws_str_of("*/wasmscope*/js/*/*/*.cjs"), script))
        return THEIRS;
    const char *slash = memrchr(script.data, '/', script.len);
    ws_str file = {slash + 1, script.len - (size_t)(slash + 1 - script.data)};
    for (size_t i = 0; i < WS_COUNT_OF(workers); i++) {
        if (ws_str_glob(ws_str_of(workers[i]), file))
            return OURS;
    }
    return WRAPPER;
}

/* A test runner's browser is sampled twice: as a process of the command, and by its own V8. */
static void list_browsers(const ws_sample_tables *tables, ws_text_vec *browsers)
{
    bool is_browser = false;
    WS_EACH (image, &tables->images) {
        is_browser |= image->kind == WS_IMAGE_LABEL && strcmp(image->name, WS_LABEL_BROWSER) == 0;
        if (is_browser && image->kind == WS_IMAGE_FILE)
            WS_PUSH(browsers, ws_strdup(image->name));
    }
}

static void add_tables(ws_analysis *analysis, ws_sample_tables *tables, const ws_text_vec *browsers)
{
    ws_match_v8_code(analysis, tables);
    builder b = {analysis, &analysis->profile, tables, browsers};
    uint32_t *locations = ws_alloc(tables->places.len, sizeof *locations);
    ownership *place_owners = ws_alloc(tables->places.len, sizeof *place_owners);
    for (size_t i = 0; i < tables->places.len; i++) {
        place_owners[i] = owner_of(&b, &tables->places.items[i]);
        if (place_owners[i] == THEIRS)
            locations[i] = location_of(&b, &tables->places.items[i]);
    }
    uint32_t *stacks = ws_alloc(tables->stacks.len, sizeof *stacks);
    ownership *owners = ws_alloc(tables->stacks.len, sizeof *owners);
    for (size_t i = 0; i < tables->stacks.len; i++) {
        ws_table_stack stack = tables->stacks.items[i];
        bool root = stack.parent == WS_NONE;
        owners[i] = !root && owners[stack.parent] == OURS ? OURS : place_owners[stack.place];
        stacks[i] = root ? WS_NONE : stacks[stack.parent];
        if (owners[i] != THEIRS)
            continue;
        if (stacks[i] != WS_NONE && is_go_loop(&b, b.profile->stacks.items[stacks[i]].location))
            stacks[i] = under_unknown_callers(&b, stacks[i]);
        uint32_t import = called_import(&b, stack);
        stacks[i] = ws_profile_stack(b.profile, stacks[i],
                                     import != WS_NONE ? import : locations[stack.place]);
    }
    WS_EACH (sample, &tables->samples) {
        ws_sample added = {stacks[sample->stack], sample->thread, WS_NONE, sample->time};
        if (owners[sample->stack] == THEIRS)
            ws_profile_add(b.profile, added, &sample->weight);
    }
    free(place_owners);
    free(owners);
    free(locations);
    free(stacks);
    ws_map_free(&b.v8_modules);
    ws_buf_free(&b.name);
    ws_buf_free(&b.library);
}

static bool build(ws_analysis *analysis, ws_error *err)
{
    (void)err;
    ws_recording *recording = analysis->recording;
    analysis->profile.has_stacks = true;
    ws_profile_metric(&analysis->profile, "time", WS_UNIT_TIME);

    WS_VEC(ws_sample_tables) writers = {0};
    ws_map writer_of = {0}; /* by the chunk's process and thread: an index plus 1 */
    for (uint32_t i = 0; i < recording->chunks.len; i++) {
        const ws_chunk_head *head = &recording->chunks.items[i].head;
        if (head->type != WS_CHUNK_SAMPLES)
            continue;
        uint64_t *writer =
            ws_map_at(&writer_of, ws_pair(head->origin.process, head->origin.thread), NULL);
        if (!*writer || head->position == 0) {
            WS_PUSH(&writers, (ws_sample_tables){0});
            *writer = writers.len;
        }
        ws_sample_tables_read(&writers.items[*writer - 1], recording, i);
    }
    ws_text_vec browsers = {0};
    WS_EACH (tables, &writers)
        list_browsers(tables, &browsers);
    WS_EACH (tables, &writers) {
        add_tables(analysis, tables, &browsers);
        ws_sample_tables_free(tables);
    }
    WS_EACH (browser, &browsers)
        free((void *)*browser);
    WS_FREE(&browsers);
    WS_FREE(&writers);
    ws_map_free(&writer_of);
    if (!analysis->profile.samples.len)
        ws_recording_warn(recording, "the run has no samples, so it may have been too short; try "
                                     "a higher --rate, or `wasmscope count`, which is exact");
    return true;
}

const ws_analyzer ws_samples_analyzer = {build, .is_summed = true};
