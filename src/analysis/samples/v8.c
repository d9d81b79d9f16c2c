#include "analysis/samples/v8.h"

#include <math.h>
#include <string.h>

#include "symbols/jit.h"
#include "wasm/names.h"

/* V8 packs the code of one module closely, and starts the next on a new page, behind tables. */
enum { WIDEST_GAP = 256, LONGEST_COMPARED = 200, CODE_OVERHEAD = 100 };

typedef struct matcher {
    ws_analysis *analysis;
    ws_str **names; /* by module, on first use: its name section's */
    ws_map loaded;  /* pairs of a process and a module that it recorded */
} matcher;

static int by_place(const void *left, const void *right)
{
    const ws_table_code *a = left, *b = right;
    if (a->image != b->image)
        return WS_ORDER(a->image, b->image);
    return a->start != b->start ? WS_ORDER(a->start, b->start) : strcmp(a->name, b->name);
}

static bool is_plain(ws_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < ' ' || text.data[i] > '~' || text.data[i] == '\\')
            return false;
    }
    return true;
}

/* V8 shortens long names, and may escape odd ones. */
static bool names_agree(ws_str in_module, ws_str from_v8)
{
    if (!in_module.len)
        return !from_v8.len || ws_str_starts(from_v8, "wasm-function[") ||
               ws_str_starts(from_v8, "$func") || ws_str_is(from_v8, "<wasm-unnamed>");
    if (from_v8.len == in_module.len + 1 && from_v8.data[0] == '$')
        from_v8 = (ws_str){from_v8.data + 1, in_module.len};
    in_module.len = WS_MIN(in_module.len, LONGEST_COMPARED);
    from_v8.len = WS_MIN(from_v8.len, LONGEST_COMPARED);
    return ws_str_equal(in_module, from_v8) || !is_plain(in_module);
}

/* How badly the sizes of some code fit those of a module's functions; infinite if an index or a
 * name rules it out. Baseline code is a few bytes for each byte of wasm. */
static double misfit(matcher *m, uint32_t index, const ws_table_code *codes, size_t count)
{
    const ws_loaded_module *loaded = ws_modules_get(m->analysis->modules, index);
    if (!loaded)
        return INFINITY;
    const ws_module *module = loaded->module;
    if (!m->names[index])
        m->names[index] = ws_names_read(module, WS_NAMES_FUNC, module->funcs.len, NULL);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        ws_jit_name name = ws_jit_parse_name(ws_str_of(codes[i].name));
        if (name.index < module->imported[WS_FUNC] || name.index >= module->funcs.len ||
            !names_agree(m->names[index][name.index], name.function))
            return INFINITY;
        double expected = (double)CODE_OVERHEAD + 3.0 * module->funcs.items[name.index].body.size;
        double error = log(((double)codes[i].size + 1) / expected);
        /* Optimised code also holds what was inlined into it. */
        sum += error * error * (name.baseline || error < 0 ? 1 : 0.25);
    }
    return sum;
}

static bool may_have_loaded(const matcher *m, uint32_t process, uint32_t module)
{
    return ws_map_find(&m->loaded, ws_pair(process, module)) != NULL;
}

static matcher new_matcher(ws_analysis *analysis)
{
    ws_recording *recording = analysis->recording;
    matcher m = {analysis, ws_alloc(recording->modules.len, sizeof *m.names)};
    WS_EACH (chunk, &recording->chunks) {
        if (chunk->head.type != WS_CHUNK_MODULE && chunk->head.type != WS_CHUNK_MODULE_INFO)
            continue;
        uint32_t module = ws_recording_module(recording, chunk->head.origin.module);
        ws_map_at(&m.loaded, ws_pair(chunk->head.origin.process, module), NULL);
    }
    return m;
}

static void free_matcher(matcher *m)
{
    for (size_t i = 0; i < m->analysis->recording->modules.len; i++)
        free(m->names[i]);
    free(m->names);
    ws_map_free(&m->loaded);
}

static void match_run(matcher *m, uint32_t process, ws_table_code *codes, size_t count)
{
    ws_recording *recording = m->analysis->recording;
    uint32_t best = WS_NONE, second = WS_NONE;
    double best_misfit = INFINITY, second_misfit = INFINITY;
    for (uint32_t module = 0; module < recording->modules.len; module++) {
        if (!may_have_loaded(m, process, module) && !may_have_loaded(m, 0, module))
            continue;
        double own = misfit(m, module, codes, count);
        if (own < best_misfit) {
            second = best, second_misfit = best_misfit;
            best = module, best_misfit = own;
        } else if (own < second_misfit) {
            second = module, second_misfit = own;
        }
    }
    if (second != WS_NONE && second_misfit < best_misfit * 1.2 + 0.5)
        ws_recording_warn(recording,
                          "V8 does not say which module a function is from, and some of those "
                          "shown in %s may belong to %s",
                          ws_modules_name(m->analysis->modules, best),
                          ws_modules_name(m->analysis->modules, second));
    for (size_t i = 0; i < count; i++)
        codes[i].module = best;
}

void ws_match_v8_code(ws_analysis *analysis, ws_sample_tables *tables)
{
    if (!tables->codes.len)
        return;
    WS_SORT(&tables->codes, by_place);
    matcher m = new_matcher(analysis);
    ws_table_code *codes = tables->codes.items;
    for (size_t first = 0, next; first < tables->codes.len; first = next) {
        for (next = first + 1; next < tables->codes.len; next++) {
            const ws_table_code *last = &codes[next - 1];
            if (codes[next].image != last->image ||
                codes[next].start > last->start + last->size + WIDEST_GAP)
                break;
        }
        uint32_t process = tables->images.items[codes[first].image].process;
        match_run(&m, process, codes + first, next - first);
        /* A module that was freed may have left its addresses to another. */
        for (size_t i = first; codes[first].module == WS_NONE && i < next; i++)
            match_run(&m, process, &codes[next - 1 - (i - first)], 1);
    }
    free_matcher(&m);
}

uint32_t ws_v8_code_module(const ws_sample_tables *tables, uint32_t image, uint64_t start,
                           const char *name)
{
    ws_table_code key = {.start = start, .name = name, .image = image};
    const ws_table_code *code = tables->codes.len ? bsearch(&key, tables->codes.items,
                                                            tables->codes.len, sizeof key, by_place)
                                                  : NULL;
    return code ? code->module : WS_NONE;
}

static bool starts_function(const ws_module *module, uint64_t offset)
{
    uint32_t func = offset < WS_NONE ? ws_module_func_at(module, (uint32_t)offset) : WS_NONE;
    return func != WS_NONE && module->funcs.items[func].body.offset == offset;
}

uint32_t ws_match_v8_image(ws_analysis *analysis, const ws_sample_tables *tables, uint32_t image)
{
    for (uint32_t module = 0; module < analysis->recording->modules.len; module++) {
        const ws_loaded_module *loaded = ws_modules_get(analysis->modules, module);
        bool fits = loaded != NULL;
        WS_EACH (named, &tables->places) {
            fits = fits && (named->place.image != image ||
                            starts_function(loaded->module, named->place.address));
        }
        if (fits)
            return module;
    }
    return WS_NONE;
}
