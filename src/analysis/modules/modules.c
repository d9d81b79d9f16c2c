#include "analysis/modules/modules.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/modules/assertions.h"
#include "analysis/modules/attach.h"
#include "analysis/modules/script_places.h"
#include "symbols/path.h"
#include "wasm/offset_map.h"

typedef struct entry {
    ws_loaded_module loaded;
    ws_module *module;
    ws_debug_files files;
    uint64_t built_ms; /* 0 until it is asked for */
    bool tried;
    bool has_given; /* a --symbols file applies to it */
} entry;

struct ws_modules {
    ws_recording *recording;
    entry *entries;
    size_t count;
    ws_debug_files given;
    ws_script_places places;
    ws_source_frames scratch;
    ws_arena arena;
};

/* Modules with one name, such as two packages' index.wasm, get the start of their ids as well. */
static void name_modules(ws_modules *modules)
{
    const ws_recorded_module *recorded = modules->recording->modules.items;
    ws_map uses = {0};
    for (size_t i = 0; i < modules->count; i++)
        ++*ws_map_at(&uses, ws_hash(recorded[i].name, strlen(recorded[i].name), 0), NULL);
    for (size_t i = 0; i < modules->count; i++) {
        const char *name = recorded[i].name;
        if (*ws_map_find(&uses, ws_hash(name, strlen(name), 0)) > 1)
            name = ws_arena_format(&modules->arena, "%s#%08" PRIx64, name, recorded[i].id >> 32);
        modules->entries[i].loaded = (ws_loaded_module){
            .index = (uint32_t)i, .name = name, .file_offset = recorded[i].offset};
    }
    ws_map_free(&uses);
}

ws_modules *ws_modules_new(ws_recording *recording)
{
    ws_modules *modules = ws_alloc(1, sizeof *modules);
    modules->recording = recording;
    modules->count = recording->modules.len;
    modules->entries = ws_alloc(modules->count + 1, sizeof *modules->entries);
    name_modules(modules);
    return modules;
}

void ws_modules_free(ws_modules *modules)
{
    if (!modules)
        return;
    for (size_t i = 0; i < modules->count; i++) {
        ws_symbols_free(modules->entries[i].loaded.symbols);
        ws_module_free(modules->entries[i].module);
        ws_debug_files_free(&modules->entries[i].files);
    }
    free(modules->entries);
    ws_debug_files_free(&modules->given);
    ws_script_places_free(&modules->places);
    WS_FREE(&modules->scratch);
    ws_arena_free(&modules->arena);
    free(modules);
}

ws_source_line ws_modules_script_source(ws_modules *modules, ws_source_line place)
{
    return ws_script_source(&modules->places, modules->recording, place);
}

static void list_attachments(ws_modules *modules, entry *e)
{
    for (ws_debug_kind kind = WS_DEBUG_DWARF; kind <= WS_DEBUG_SYMBOLS; kind++) {
        ws_str name;
        ws_bytes bytes;
        if (ws_recording_attachment(modules->recording, e->loaded.index, (ws_attachment_kind)kind,
                                    &name, &bytes))
            WS_PUSH(&e->files.found,
                    (ws_debug_file){kind, ws_arena_str(&e->files.arena, name), bytes});
    }
}

/* Whether the file at `path` is still the module that ran, so that the files beside it are its. */
static bool is_unchanged(const ws_loaded_module *loaded, const char *path)
{
    ws_bytes bytes = loaded->module->bytes;
    size_t end = loaded->file_offset + bytes.len;
    ws_buf local = {0};
    ws_put_local_path(&local, ws_str_of(path));
    struct stat info;
    ws_file file = {0};
    ws_error ignored;
    bool same = stat(ws_buf_text(&local), &info) == 0 && S_ISREG(info.st_mode) &&
                (loaded->file_offset || (size_t)info.st_size == end) &&
                ws_file_open(&file, ws_buf_text(&local), &ignored) && file.bytes.len >= end &&
                !memcmp(file.bytes.data + loaded->file_offset, bytes.data, bytes.len);
    ws_file_close(&file);
    ws_buf_free(&local);
    return same;
}

/* For a recording whose host could not attach them, or that was made before they were in place. */
static void find_files(entry *e, const char *path)
{
    ws_debug_files_find(&e->files, e->module, path);
    if (e->files.found.len && path && !is_unchanged(&e->loaded, path)) {
        e->files.found.len = e->files.warnings.len = 0;
        ws_debug_files_find(&e->files, e->module, NULL);
    }
    /* A page's module has no files beside it, and the run has said what became of its server's. */
    if (path && ws_is_web_url(ws_str_of(path)))
        e->files.warnings.len = 0;
}

static void load(ws_modules *modules, entry *e)
{
    ws_recording *recording = modules->recording;
    const ws_recorded_module *recorded = &recording->modules.items[e->loaded.index];
    ws_bytes bytes = ws_recording_payload(recording, recorded->original);
    ws_error err = {.message = "it is missing"};
    e->module = bytes.data ? ws_module_decode(bytes, &err) : NULL;
    if (!e->module) {
        ws_recording_damaged(recording, "the recording's copy of %s cannot be read: %s",
                             e->loaded.name, ws_explain(&err).text);
        return;
    }
    e->loaded.module = e->module;
    e->loaded.symbols = ws_symbols_new(e->module);
    e->loaded.plan = ws_recording_payload(recording, recorded->plan);
    e->loaded.offset_map = ws_recording_payload(recording, recorded->offset_map);
    for (uint32_t i = 0; i < recording->chunks.len; i++) {
        const ws_chunk_head *head = &recording->chunks.items[i].head;
        if (head->type == WS_CHUNK_NAMES && head->origin.module == recorded->id)
            ws_symbols_infer(e->loaded.symbols, ws_recording_payload(recording, i));
    }
    ws_name_by_assertions(e->loaded.symbols, e->module);
    list_attachments(modules, e);
    if (!e->files.found.len)
        find_files(e, recorded->path);
    ws_use_found_files(e->loaded.symbols, &e->files);
}

const ws_loaded_module *ws_modules_get(ws_modules *modules, uint32_t index)
{
    if (index >= modules->count)
        return NULL;
    entry *e = &modules->entries[index];
    if (!e->tried)
        load(modules, e);
    e->tried = true;
    return e->module ? &e->loaded : NULL;
}

uint32_t ws_modules_count(const ws_modules *modules)
{
    return (uint32_t)modules->recording->modules.len;
}

const char *ws_modules_name(ws_modules *modules, uint32_t index)
{
    return index < modules->count ? modules->entries[index].loaded.name : "?";
}

/* Since 1970; UINT64_MAX if there is no such file. */
static uint64_t modified_ms(const char *path)
{
    ws_buf local = {0};
    ws_put_local_path(&local, ws_str_of(path));
    struct stat info;
    bool exists = stat(ws_buf_text(&local), &info) == 0;
    ws_buf_free(&local);
    return exists ? (uint64_t)info.st_mtim.tv_sec * 1000 + (uint64_t)info.st_mtim.tv_nsec / 1000000
                  : UINT64_MAX;
}

bool ws_modules_built_before(ws_modules *modules, uint32_t index, const char *path)
{
    if (!ws_modules_get(modules, index))
        return false;
    const ws_recording *recording = modules->recording;
    const char *origin = recording->modules.items[index].path;
    entry *e = &modules->entries[index];
    if (!e->built_ms) {
        e->built_ms = recording->started_ms ? recording->started_ms : modified_ms(recording->path);
        if (origin && is_unchanged(&e->loaded, origin))
            e->built_ms = WS_MIN(e->built_ms, modified_ms(origin));
    }
    return modified_ms(path) > e->built_ms;
}

bool ws_modules_use_symbols(ws_modules *modules, const char *path, ws_error *err)
{
    ws_debug_file file;
    if (!ws_debug_files_open(&modules->given, path, &file, err))
        return false;
    const ws_loaded_module *largest = NULL;
    bool matched = false;
    for (uint32_t i = 0; i < modules->count; i++) {
        const ws_loaded_module *loaded = ws_modules_get(modules, i);
        ws_error why;
        if (loaded && ws_symbols_add(loaded->symbols, &file, &why)) {
            matched = modules->entries[i].has_given = true;
        } else if (loaded && (!largest || loaded->module->bytes.len > largest->module->bytes.len)) {
            largest = loaded;
            *err = why;
        }
    }
    if (matched)
        return true;
    if (!largest)
        return ws_fail(err, "%s: the recording has no wasm module to apply it to", path);
    if (modules->count == 1)
        return ws_fail_in(err, "%s does not match %s", path, largest->name);
    return ws_fail_in(err, "%s does not match any of the %zu modules; as for the largest, %s", path,
                      modules->count, largest->name);
}

uint32_t ws_original_offset(const ws_loaded_module *loaded, uint32_t offset)
{
    return loaded->offset_map.data ? ws_offset_map_lookup(loaded->offset_map, offset) : offset;
}

void ws_modules_frames(ws_modules *modules, uint32_t module, uint32_t offset,
                       ws_stack_frames *frames)
{
    const ws_loaded_module *loaded = ws_modules_get(modules, module);
    if (!loaded)
        return;
    ws_source_frames *found = &modules->scratch;
    ws_symbols_frames(loaded->symbols, offset, found);
    uint32_t func = ws_module_func_at(loaded->module, offset);
    for (size_t i = 0; i < found->len; i++)
        WS_PUSH(frames,
                (ws_stack_frame){
                    found->items[i], module, func, offset, i + 1 < found->len, loaded->file_offset,
                    .inferred = ws_symbols_name_origin(loaded->symbols, func) == WS_NAME_INFERRED});
}

void ws_modules_trap_frames(ws_modules *modules, const ws_recorded_trap *trap,
                            ws_stack_frames *frames)
{
    for (size_t i = 0; i < trap->frame_count; i++) {
        const ws_recorded_frame *frame = &trap->frames[i];
        const ws_loaded_module *loaded = ws_modules_get(modules, frame->module);
        if (loaded)
            ws_modules_frames(modules, frame->module, ws_original_offset(loaded, frame->offset),
                              frames);
    }
}

static void pass_on(ws_modules *modules, const entry *e, const ws_text_vec *warnings)
{
    WS_EACH (warning, warnings)
        ws_recording_warn(modules->recording, "%s: %s", e->loaded.name, *warning);
}

void ws_modules_collect_warnings(ws_modules *modules)
{
    for (entry *e = modules->entries; e < modules->entries + modules->count; e++) {
        if (!e->module)
            continue;
        if (!e->has_given || !ws_symbols_has_lines(e->loaded.symbols))
            pass_on(modules, e, &e->files.warnings);
        pass_on(modules, e, ws_symbols_warnings(e->loaded.symbols));
    }
}
