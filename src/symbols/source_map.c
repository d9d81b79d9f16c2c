/* The format is ECMA-426. */
#include "symbols/source_map.h"

#include <jansson.h>
#include <string.h>

#include "base/map.h"
#include "symbols/base64.h"
#include "symbols/path.h"
#include "wasm/body.h"

enum { MAX_SOURCE_ROOT = 4096, SAMPLED_FUNCS = 64 };

typedef struct mapping {
    uint32_t row, offset; /* the generated line and column, from 0 */
    uint32_t file;        /* in ws_source_map.paths, or WS_NONE for code with no source */
    uint32_t line, column;
    uint32_t order; /* in the file: of several for one offset, the last holds */
} mapping;

struct ws_source_map {
    const ws_module *module;
    json_t *json;
    ws_interner paths;
    ws_u32_vec files;     /* each source's path */
    WS_VEC(ws_str) texts; /* each path's content */
    WS_VEC(mapping) mappings;
};

/* Without the line that some servers put first, so that it cannot be run as a script. */
static ws_str json_text(ws_bytes bytes)
{
    ws_str text = ws_str_trim((ws_str){(const char *)bytes.data, bytes.len}), line;
    if (ws_str_starts(text, ")]}'"))
        ws_str_split(&text, '\n', &line);
    return ws_str_trim(text);
}

bool ws_is_source_map(ws_bytes bytes)
{
    return ws_str_starts(json_text(bytes), "{");
}

static ws_str string_of(const json_t *value)
{
    return (ws_str){json_string_value(value), json_string_length(value)};
}

/* Each source is a URL, even a relative one, so it is percent-decoded. */
static void follow_url(ws_buf *path, ws_str url)
{
    ws_buf local = {0};
    if (ws_str_starts(url, "file:///"))
        ws_put_local_path(&local, url);
    else
        ws_put_unescaped(&local, url, '%');
    ws_path_follow(path, ws_str_of(ws_buf_text(&local)));
    ws_buf_free(&local);
}

/* AssemblyScript makes up a root from the module's name, "./app" for app.wasm. Its sources are
 * really relative to where the compiler ran, which the map does not say. */
static bool is_made_up(ws_str root, const char *map_path)
{
    char *expected = ws_format("./%s", ws_path_base(map_path));
    char *given = ws_format("%.*s.wasm.map", WS_STR_ARGS(root));
    bool same = !strcmp(expected, given);
    free(expected);
    free(given);
    return same;
}

static void read_sources(ws_source_map *map, const char *map_path)
{
    const json_t *sources = json_object_get(map->json, "sources");
    const json_t *contents = json_object_get(map->json, "sourcesContent");
    ws_str root = string_of(json_object_get(map->json, "sourceRoot"));
    ws_buf path = {0};
    ws_path_follow(&path, ws_path_dir(ws_str_of(map_path)));
    follow_url(&path, (ws_str){root.data, WS_MIN(root.len, (size_t)MAX_SOURCE_ROOT)});
    char *base = ws_strdup(is_made_up(root, map_path) ? "" : ws_buf_text(&path));
    for (size_t i = 0; i < json_array_size(sources); i++) {
        ws_str source = string_of(json_array_get(sources, i));
        path.len = 0;
        /* AssemblyScript's library is in the compiler, not in any directory. */
        if (!ws_str_starts(source, "~lib/"))
            ws_buf_put_text(&path, base);
        follow_url(&path, source);
        uint32_t file =
            source.len ? ws_intern(&map->paths, ws_str_of(ws_buf_text(&path))) : WS_NONE;
        WS_PUSH(&map->files, file);
        WS_RESIZE(&map->texts, map->paths.strings.len);
        if (file != WS_NONE && !map->texts.items[file].data)
            map->texts.items[file] = string_of(json_array_get(contents, i));
    }
    free(base);
    ws_buf_free(&path);
}

/* Adds each number of a segment to its running total. Gives how many it has, or 0 if it is bad. */
static size_t read_segment(ws_str text, int64_t totals[5])
{
    enum { MORE = 32, DIGIT_BITS = 5, MAX_SHIFT = 30 };
    size_t count = 0;
    int64_t value = 0;
    int shift = 0;
    for (size_t i = 0; i < text.len; i++) {
        int digit = ws_base64_digit(text.data[i]);
        if (digit < 0 || shift > MAX_SHIFT || count == 5)
            return 0;
        value |= (int64_t)(digit % MORE) << shift;
        shift += DIGIT_BITS;
        if (digit >= MORE)
            continue;
        totals[count] += value & 1 ? -(value >> 1) : value >> 1;
        /* Emscripten writes DWARF's line 0 as -1. */
        if (totals[count] < -1 || totals[count] > INT32_MAX)
            return 0;
        count++;
        value = shift = 0;
    }
    return shift || count == 2 || count == 3 ? 0 : count;
}

static uint64_t position_of(const mapping *m)
{
    return ws_pair(m->row, m->offset);
}

static int compare_mappings(const void *left, const void *right)
{
    const mapping *a = left, *b = right;
    int order = WS_ORDER(position_of(a), position_of(b));
    return order ? order : WS_ORDER(a->order, b->order);
}

static bool read_row(ws_source_map *map, uint32_t row, ws_str rest, int64_t totals[5],
                     ws_error *err)
{
    totals[0] = 0;
    for (ws_str segment; ws_str_split(&rest, ',', &segment);) {
        size_t count = read_segment(segment, totals);
        if (!count || totals[0] < 0)
            return ws_fail(err, "its mapping number %zu is malformed", map->mappings.len + 1);
        if (count > 1 && (uint64_t)totals[1] >= map->files.len)
            return ws_fail(err,
                           "it is malformed: it maps code to more sources than the %zu it lists",
                           map->files.len);
        mapping next = {row,
                        (uint32_t)totals[0],
                        count > 1 ? map->files.items[totals[1]] : WS_NONE,
                        (uint32_t)(totals[2] + 1),
                        (uint32_t)(totals[3] + 1),
                        (uint32_t)map->mappings.len};
        WS_PUSH(&map->mappings, next);
    }
    return true;
}

static bool read_mappings(ws_source_map *map, ws_error *err)
{
    ws_str rest = string_of(json_object_get(map->json, "mappings"));
    if (!rest.data)
        return ws_fail(err, "it has no \"mappings\"");
    while (ws_str_ends(rest, ";"))
        rest.len--;
    if (map->module && memchr(rest.data, ';', rest.len))
        return ws_fail(err, "it maps lines of text, as for JavaScript, not offsets in a module");
    int64_t totals[5] = {0};
    ws_str text;
    for (uint32_t row = 0; ws_str_split(&rest, ';', &text); row++) {
        if (!read_row(map, row, text, totals, err))
            return false;
    }
    bool sorted = true;
    for (size_t i = 1; sorted && i < map->mappings.len; i++)
        sorted = position_of(&map->mappings.items[i - 1]) <= position_of(&map->mappings.items[i]);
    if (!sorted)
        WS_SORT(&map->mappings, compare_mappings);
    return true;
}

/* How many mappings lie before an offset. */
static size_t count_before(const ws_source_map *map, uint32_t offset)
{
    return WS_COUNT_WHILE(at, map->mappings.items, map->mappings.len, at->offset < offset);
}

/* A map names no module, but one left from another build points into the middle of instructions
 * about half of the time, or beside the code altogether. */
static bool fits_code(const ws_source_map *map)
{
    const ws_module *module = map->module;
    const ws_section *code = ws_module_section(module, WS_SECTION_CODE);
    size_t inside = code ? count_before(map, code->payload.offset + code->payload.size + 1) -
                               count_before(map, code->payload.offset)
                         : 0;
    size_t seen = 0, misplaced = 0;
    ws_body body = {0};
    ws_error ignored;
    for (size_t func = module->imported[WS_FUNC]; func < module->funcs.len;
         func += module->funcs.len / SAMPLED_FUNCS + 1) {
        if (!ws_body_read(&body, module, (uint32_t)func, &ignored))
            continue;
        size_t end = count_before(map, WS_LAST(&body.insns).offset + 1);
        for (size_t i = count_before(map, body.insns.items[0].offset); i < end; i++, seen++) {
            uint32_t offset = map->mappings.items[i].offset;
            misplaced += body.insns.items[ws_body_find(&body, offset)].offset != offset;
        }
    }
    ws_body_free(&body);
    return inside * 10 >= map->mappings.len * 9 && misplaced * 10 <= seen;
}

static bool read_map(ws_source_map *map, const ws_debug_file *file, ws_error *err)
{
    ws_str text = json_text(file->bytes);
    json_error_t fault;
    map->json = json_loadb(text.len ? text.data : "", text.len, JSON_ALLOW_NUL, &fault);
    if (!map->json)
        return ws_fail(err, "it is not JSON: %s, on line %d", fault.text, fault.line);
    read_sources(map, file->path);
    return read_mappings(map, err) &&
           (!map->module || fits_code(map) ||
            ws_fail(err, "its offsets do not fall on the module's instructions, "
                         "so it is the output of another build"));
}

ws_source_map *ws_source_map_read(const ws_debug_file *file, const ws_module *module, ws_error *err)
{
    ws_source_map *map = ws_alloc(1, sizeof *map);
    map->module = module;
    if (read_map(map, file, err))
        return map;
    ws_source_map_free(map);
    return NULL;
}

void ws_source_map_free(ws_source_map *map)
{
    if (!map)
        return;
    json_decref(map->json);
    ws_interner_free(&map->paths);
    WS_FREE(&map->files);
    WS_FREE(&map->texts);
    WS_FREE(&map->mappings);
    free(map);
}

static ws_source_line line_of(const ws_source_map *map, const mapping *m)
{
    if (m->file == WS_NONE)
        return (ws_source_line){0};
    return (ws_source_line){map->paths.strings.items[m->file].data, m->line, m->column};
}

ws_source_line ws_source_map_line(const ws_source_map *map, uint32_t offset)
{
    uint32_t func = ws_module_func_at(map->module, offset);
    size_t count = func == WS_NONE ? 0 : count_before(map, offset + 1);
    const mapping *m = count ? &map->mappings.items[count - 1] : NULL;
    return m && m->offset >= map->module->funcs.items[func].body.offset ? line_of(map, m)
                                                                        : (ws_source_line){0};
}

ws_source_line ws_source_map_first_line(const ws_source_map *map, uint32_t func)
{
    ws_span body = map->module->funcs.items[func].body;
    size_t end = count_before(map, body.offset + body.size);
    for (size_t i = count_before(map, body.offset); i < end; i++) {
        ws_source_line at = line_of(map, &map->mappings.items[i]);
        if (at.line)
            return at;
    }
    return (ws_source_line){0};
}

ws_source_line ws_source_map_place(const ws_source_map *map, uint32_t line, uint32_t column)
{
    size_t count = WS_COUNT_WHILE(at, map->mappings.items, map->mappings.len,
                                  position_of(at) < ws_pair(line - 1, column));
    const mapping *m = count ? &map->mappings.items[count - 1] : NULL;
    return m && m->row == line - 1 ? line_of(map, m) : (ws_source_line){0};
}

ws_str ws_source_map_text(const ws_source_map *map, const char *file)
{
    uint32_t index = ws_interner_find(&map->paths, ws_str_of(file));
    return index == WS_NONE ? (ws_str){0} : map->texts.items[index];
}
