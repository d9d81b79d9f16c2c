#include "symbols/symbols.h"

#include <string.h>

#include "base/map.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_params.h"
#include "symbols/inferred.h"
#include "symbols/source_map.h"
#include "symbols/symbol_map.h"
#include "symbols/twin.h"
#include "symbols/wasm_dwarf.h"
#include "wasm/glue.h"
#include "wasm/names.h"

typedef struct func_info {
    ws_str spelling; /* from the best of the sources that are read all at once */
    ws_name_origin origin;
    bool has_params; /* `params` is filled in */
    const char *name, *raw_name;
    const ws_param *params;
    ws_go_code *go_code; /* on first use */
} func_info;

struct ws_symbols {
    const ws_module *module;
    ws_twin twin;
    const ws_str *mapped_names; /* from a symbol map */
    ws_inferred_name *inferred; /* by function, or NULL */
    ws_bytes dwarf_file;        /* what `dwarf` is opened from, on first use */
    bool dwarf_is_twins;
    ws_wasm_dwarf dwarf;
    ws_variables *variables; /* on first use */
    ws_source_map *source_map;
    bool sought_go;
    ws_go_table *go;
    ws_source_frames go_frames;

    func_info *funcs; /* on first use */
    size_t named_count;
    ws_interner strings;
    ws_text_vec warnings;
    bool told_damage;
    ws_buf scratch;
    ws_arena arena;
};

ws_symbols *ws_symbols_new(const ws_module *module)
{
    ws_symbols *symbols = ws_alloc(1, sizeof *symbols);
    symbols->module = module;
    if (ws_module_custom(module, ".debug_info"))
        symbols->dwarf_file = module->bytes;
    return symbols;
}

void ws_symbols_free(ws_symbols *symbols)
{
    if (!symbols)
        return;
    ws_variables_free(symbols->variables);
    ws_wasm_dwarf_close(&symbols->dwarf);
    ws_source_map_free(symbols->source_map);
    ws_twin_close(&symbols->twin);
    for (size_t func = 0; symbols->funcs && func < symbols->module->funcs.len; func++) {
        if (symbols->funcs[func].go_code)
            ws_go_code_free(symbols->funcs[func].go_code);
    }
    ws_go_table_free(symbols->go);
    WS_FREE(&symbols->go_frames);
    free(symbols->funcs);
    free(symbols->inferred);
    ws_interner_free(&symbols->strings);
    WS_FREE(&symbols->warnings);
    ws_buf_free(&symbols->scratch);
    ws_arena_free(&symbols->arena);
    free(symbols);
}

static bool is_wasm(ws_bytes bytes)
{
    return bytes.len >= 4 && !memcmp(bytes.data, "\0asm", 4);
}

static bool add_twin(ws_symbols *symbols, ws_bytes bytes, ws_error *err)
{
    ws_twin twin;
    if (!ws_twin_open(&twin, bytes, symbols->module, err))
        return false;
    bool has_dwarf = ws_module_custom(twin.module, ".debug_info") != NULL;
    if (!has_dwarf && !ws_names_subsection(twin.module, WS_NAMES_FUNC).len) {
        ws_twin_close(&twin);
        return ws_fail(err, "it is stripped too: it has neither function names nor DWARF");
    }
    if (symbols->twin.module) {
        ws_twin_close(&twin);
        return true;
    }
    symbols->twin = twin;
    if (has_dwarf) {
        symbols->dwarf_file = bytes;
        symbols->dwarf_is_twins = true;
    }
    return true;
}

/* Whether both files have the section, with different contents. */
static bool sections_differ(ws_bytes a, ws_bytes b, ws_section_id id, const char *name)
{
    a = ws_wasm_file_section(a, id, name);
    b = ws_wasm_file_section(b, id, name);
    return a.len && b.len && (a.len != b.len || memcmp(a.data, b.data, a.len) != 0);
}

static bool add_dwarf_file(ws_symbols *symbols, ws_bytes bytes, ws_error *err)
{
    if (!is_wasm(bytes) || !ws_wasm_file_section(bytes, WS_SECTION_CUSTOM, ".debug_info").len)
        return ws_fail(err, "it is not a wasm file with DWARF");
    if (sections_differ(bytes, symbols->module->bytes, WS_SECTION_CUSTOM, "build_id"))
        return ws_fail(err, "its build id differs, so it is the output of another build");
    if (sections_differ(bytes, symbols->module->bytes, WS_SECTION_CODE, NULL))
        return ws_fail(err, "its code differs, so it is the output of another build");
    if (!symbols->dwarf_is_twins)
        symbols->dwarf_file = bytes;
    return true;
}

bool ws_symbols_add(ws_symbols *symbols, const ws_debug_file *file, ws_error *err)
{
    if (file->kind == WS_DEBUG_DWARF)
        return add_dwarf_file(symbols, file->bytes, err);
    if (file->kind == WS_DEBUG_SOURCE_MAP) {
        ws_source_map *map = ws_source_map_read(file, symbols->module, err);
        if (map) {
            ws_source_map_free(symbols->source_map);
            symbols->source_map = map;
        }
        return map != NULL;
    }
    if (is_wasm(file->bytes))
        return add_twin(symbols, file->bytes, err);
    const ws_str *names = ws_symbol_map_read(file->bytes, symbols->module, &symbols->arena, err);
    if (names)
        symbols->mapped_names = names;
    return names != NULL;
}

static ws_inferred_name *inferred_names(ws_symbols *symbols)
{
    if (!symbols->inferred)
        symbols->inferred = ws_alloc(symbols->module->funcs.len + 1, sizeof *symbols->inferred);
    return symbols->inferred;
}

void ws_symbols_infer(ws_symbols *symbols, ws_bytes json)
{
    ws_inferred_read(inferred_names(symbols), symbols->module, json, &symbols->arena);
}

void ws_symbols_infer_name(ws_symbols *symbols, uint32_t func, ws_str name)
{
    ws_inferred_name *known = &inferred_names(symbols)[func];
    if (!known->registered)
        known->registered = ws_arena_str(&symbols->arena, name);
}

/* NULL if there is none that can be used. */
static ws_dwarf *dwarf_of(ws_symbols *symbols)
{
    if (symbols->dwarf_file.len) {
        ws_error err;
        const ws_module *described =
            symbols->dwarf_is_twins ? symbols->twin.module : symbols->module;
        if (!ws_wasm_dwarf_open(&symbols->dwarf, symbols->dwarf_file, described, &err))
            WS_PUSH(&symbols->warnings,
                    ws_arena_format(&symbols->arena, "its DWARF was not used, because %s",
                                    ws_explain(&err).text));
        symbols->dwarf_file = (ws_bytes){0};
    }
    return symbols->dwarf.index;
}

ws_go_table *ws_symbols_go(ws_symbols *symbols)
{
    if (!symbols->sought_go)
        symbols->go = ws_go_table_new(symbols->module);
    symbols->sought_go = true;
    return symbols->go;
}

/* An offset before the code gives an address that nothing covers. */
static uint64_t address_of(ws_symbols *symbols, uint32_t offset)
{
    if (symbols->dwarf_is_twins)
        offset = ws_twin_offset(&symbols->twin, offset);
    return (uint64_t)offset - symbols->dwarf.code;
}

static bool has_body(const ws_symbols *symbols, uint32_t func)
{
    return func < symbols->module->funcs.len && func >= symbols->module->imported[WS_FUNC];
}

static uint64_t func_address(ws_symbols *symbols, uint32_t func)
{
    return address_of(symbols, symbols->module->funcs.items[func].body.offset);
}

static void offer_name(ws_symbols *symbols, size_t func, ws_str name, ws_name_origin origin)
{
    func_info *info = &symbols->funcs[func];
    /* Of a function's exports the first names it, unless a later one was spared by the minifier. */
    bool is_better = origin == WS_NAME_EXPORT && info->origin == origin && info->spelling.len < 3 &&
                     name.len >= 3;
    if (!name.len || (info->spelling.len && !is_better))
        return;
    info->spelling = name;
    info->origin = origin;
    symbols->named_count += origin == WS_NAME_DEBUG;
}

/* wasm-opt gives a function that has no name its number as one. */
static bool is_number(ws_str name)
{
    uint64_t ignored;
    return ws_str_to_u64(name, &ignored);
}

static void offer_names(ws_symbols *symbols, const ws_str *names)
{
    const ws_module *module = symbols->module;
    for (size_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        if (!is_number(names[func]))
            offer_name(symbols, func, names[func], WS_NAME_DEBUG);
    }
    /* An import keeps its own name, which is what its host knows it by, unless that is minified. */
    for (size_t func = 0; func < module->imported[WS_FUNC]; func++) {
        if (module->imports.items[module->funcs.items[func].import].name.len < 3 &&
            !ws_str_starts(names[func], "fimport$") && !is_number(names[func]))
            offer_name(symbols, func, names[func], WS_NAME_IMPORT);
    }
}

static void offer_name_section(ws_symbols *symbols, const ws_module *module)
{
    bool damaged = false;
    ws_str *names = ws_names_read(module, WS_NAMES_FUNC, module->funcs.len, &damaged);
    offer_names(symbols, names);
    free(names);
    if (damaged)
        WS_PUSH(&symbols->warnings, "its name section is damaged, so some names may be missing");
}

/* Many interfaces of WASI 0.2 have a function `now` or `subscribe`. */
static ws_str name_of_import(ws_symbols *symbols, const ws_import *import)
{
    if (!ws_is_interface(import->module))
        return import->name;
    ws_buf name = {0};
    ws_put_wit_name(&name, import->module, import->name);
    ws_str kept = ws_str_of(ws_arena_str(&symbols->arena, ws_str_of(ws_buf_text(&name))));
    ws_buf_free(&name);
    return kept;
}

static void offer_inferred(ws_symbols *symbols, size_t func)
{
    func_info *info = &symbols->funcs[func];
    const ws_inferred_name *found = &symbols->inferred[func];
    const char *name = found->exported ? found->exported : found->registered;
    bool minified = found->exported && info->origin == WS_NAME_EXPORT && info->spelling.len <= 3;
    if (name && *name && (info->origin == WS_NAME_INDEX || minified)) {
        info->spelling = ws_str_of(name);
        info->origin = WS_NAME_INFERRED;
    }
}

static void read_names(ws_symbols *symbols)
{
    const ws_module *module = symbols->module;
    if (symbols->funcs)
        return;
    symbols->funcs = ws_alloc(module->funcs.len + 1, sizeof *symbols->funcs);
    if (symbols->mapped_names)
        offer_names(symbols, symbols->mapped_names);
    for (uint32_t func = 0; ws_symbols_go(symbols) && func < module->funcs.len; func++)
        offer_name(symbols, func, ws_go_name(symbols->go, func), WS_NAME_DEBUG);
    if (symbols->twin.module)
        offer_name_section(symbols, symbols->twin.module);
    offer_name_section(symbols, module);
    WS_EACH (import, &module->imports) {
        if (import->kind == WS_FUNC)
            offer_name(symbols, import->index, name_of_import(symbols, import), WS_NAME_IMPORT);
    }
    WS_EACH (export, &module->exports) {
        if (export->kind == WS_FUNC)
            offer_name(symbols, export->index, export->name, WS_NAME_EXPORT);
    }
    for (size_t func = 0; symbols->inferred && func < module->funcs.len; func++)
        offer_inferred(symbols, func);
}

/* Keeps what is in the scratch buffer. A NUL would cut it short, so it is written out. */
static const char *keep_scratch(ws_symbols *symbols)
{
    ws_str text = {ws_buf_text(&symbols->scratch), symbols->scratch.len};
    ws_buf escaped = {0};
    if (memchr(text.data, 0, text.len)) {
        ws_buf_put_printable(&escaped, text);
        text = ws_str_of(ws_buf_text(&escaped));
    }
    uint32_t id = ws_intern(&symbols->strings, text);
    ws_buf_free(&escaped);
    symbols->scratch.len = 0;
    return symbols->strings.strings.items[id].data;
}

static const char *keep(ws_symbols *symbols, ws_str text)
{
    ws_buf_put(&symbols->scratch, text.data, text.len);
    return keep_scratch(symbols);
}

static const char *index_name(ws_symbols *symbols, uint32_t func)
{
    ws_buf_printf(&symbols->scratch, "func[%u]", func);
    return keep_scratch(symbols);
}

/* NULL for an index out of range. */
static func_info *named(ws_symbols *symbols, uint32_t func)
{
    if (func >= symbols->module->funcs.len)
        return NULL;
    read_names(symbols);
    func_info *info = &symbols->funcs[func];
    if (info->name)
        return info;
    if (info->origin != WS_NAME_DEBUG && has_body(symbols, func) && dwarf_of(symbols)) {
        const char *name =
            ws_dwarf_function(symbols->dwarf.index, func_address(symbols, func)).function;
        if (name && *name) {
            info->spelling = ws_str_of(name);
            info->origin = WS_NAME_DEBUG;
        }
    }
    ws_demangle(&symbols->scratch, info->spelling);
    info->name = symbols->scratch.len ? keep_scratch(symbols) : index_name(symbols, func);
    return info;
}

const char *ws_symbols_name(ws_symbols *symbols, uint32_t func)
{
    const func_info *info = named(symbols, func);
    return info ? info->name : index_name(symbols, func);
}

const char *ws_symbols_raw_name(ws_symbols *symbols, uint32_t func)
{
    func_info *info = named(symbols, func);
    if (!info || !info->spelling.len)
        return ws_symbols_name(symbols, func);
    if (!info->raw_name)
        info->raw_name = keep(symbols, info->spelling);
    return info->raw_name;
}

ws_name_origin ws_symbols_name_origin(ws_symbols *symbols, uint32_t func)
{
    const func_info *info = named(symbols, func);
    return info ? info->origin : WS_NAME_INDEX;
}

bool ws_symbols_has_names(ws_symbols *symbols)
{
    read_names(symbols);
    size_t bodies = symbols->module->funcs.len - symbols->module->imported[WS_FUNC];
    return symbols->named_count * 2 >= bodies || dwarf_of(symbols);
}

size_t ws_symbols_named_count(ws_symbols *symbols)
{
    read_names(symbols);
    return symbols->named_count;
}

bool ws_symbols_has_lines(ws_symbols *symbols)
{
    return symbols->source_map || dwarf_of(symbols) || ws_symbols_go(symbols);
}

const ws_go_code *ws_symbols_go_code(ws_symbols *symbols, uint32_t func)
{
    if (!ws_symbols_go(symbols) || ws_go_number(symbols->go, func) == WS_NONE)
        return NULL;
    read_names(symbols);
    func_info *info = &symbols->funcs[func];
    if (!info->go_code) {
        info->go_code = WS_NEW(&symbols->arena, ws_go_code, 1);
        *info->go_code = ws_go_code_read(symbols->go, symbols->module, func);
    }
    return info->go_code;
}

static void find_go_frames(ws_symbols *symbols, uint32_t offset, ws_source_frames *frames)
{
    uint32_t func = ws_module_func_at(symbols->module, offset);
    const ws_go_code *code = ws_symbols_go_code(symbols, func);
    ws_go_frames(symbols->go, func, code ? ws_go_pc_at(code, offset) : 0, frames);
}

ws_source_line ws_symbols_line(ws_symbols *symbols, uint32_t offset)
{
    if (dwarf_of(symbols))
        return ws_dwarf_line(symbols->dwarf.index, address_of(symbols, offset));
    if (ws_symbols_go(symbols)) {
        find_go_frames(symbols, offset, &symbols->go_frames);
        return symbols->go_frames.items[0].at;
    }
    return symbols->source_map ? ws_source_map_line(symbols->source_map, offset)
                               : (ws_source_line){0};
}

void ws_symbols_frames(ws_symbols *symbols, uint32_t offset, ws_source_frames *frames)
{
    uint32_t func = ws_module_func_at(symbols->module, offset);
    frames->len = 0;
    if (func == WS_NONE)
        return;
    if (dwarf_of(symbols))
        ws_dwarf_frames(symbols->dwarf.index, address_of(symbols, offset), frames);
    else if (ws_symbols_go(symbols))
        find_go_frames(symbols, offset, frames);
    else
        WS_PUSH(frames, (ws_source_frame){.at = ws_symbols_line(symbols, offset)});
    for (size_t i = 0; i + 1 < frames->len; i++) {
        const char *name = frames->items[i].function;
        frames->items[i].function = keep(symbols, ws_str_of(name && *name ? name : "[inlined]"));
    }
    WS_LAST(frames).function = ws_symbols_name(symbols, func);
}

ws_source_line ws_symbols_declaration(ws_symbols *symbols, uint32_t func)
{
    if (!has_body(symbols, func) || !ws_symbols_has_lines(symbols))
        return (ws_source_line){0};
    if (!dwarf_of(symbols) && ws_symbols_go(symbols))
        return ws_go_declaration(symbols->go, func);
    if (!dwarf_of(symbols))
        return ws_source_map_first_line(symbols->source_map, func);
    uint64_t address = func_address(symbols, func);
    ws_source_line declared = ws_dwarf_function(symbols->dwarf.index, address).at;
    return declared.line ? declared : ws_dwarf_line(symbols->dwarf.index, address);
}

const ws_source_functions *ws_symbols_functions(ws_symbols *symbols)
{
    static const ws_source_functions none;
    if (dwarf_of(symbols))
        return ws_dwarf_functions(symbols->dwarf.index);
    return ws_symbols_go(symbols) ? ws_go_functions(symbols->go) : &none;
}

bool ws_symbols_is_toolchain_file(ws_symbols *symbols, const char *path)
{
    return ws_symbols_go(symbols) && ws_go_is_standard(symbols->go, path);
}

ws_str ws_symbols_source_text(ws_symbols *symbols, const char *file)
{
    return symbols->source_map && file ? ws_source_map_text(symbols->source_map, file)
                                       : (ws_str){0};
}

ws_variables *ws_symbols_variables(ws_symbols *symbols)
{
    if (!symbols->variables && dwarf_of(symbols))
        symbols->variables = ws_variables_new(&symbols->dwarf);
    return symbols->variables;
}

ws_scope ws_symbols_scope(ws_symbols *symbols, uint32_t offset)
{
    ws_variables *variables = ws_symbols_variables(symbols);
    return (ws_scope){variables, variables ? address_of(symbols, offset) : UINT64_MAX};
}

const ws_param *ws_symbols_params(ws_symbols *symbols, uint32_t func)
{
    if (!has_body(symbols, func) || !dwarf_of(symbols))
        return NULL;
    read_names(symbols);
    func_info *info = &symbols->funcs[func];
    Dwarf_Die die;
    if (!info->has_params &&
        ws_dwarf_function_die(symbols->dwarf.index, func_address(symbols, func), &die))
        info->params = ws_dwarf_params(&die, ws_func_type(symbols->module, func), &symbols->arena);
    info->has_params = true;
    return info->params;
}

const ws_text_vec *ws_symbols_warnings(ws_symbols *symbols)
{
    const char *damage = symbols->dwarf.index ? ws_dwarf_damage(symbols->dwarf.index) : NULL;
    if (damage && !symbols->told_damage) {
        symbols->told_damage = true;
        WS_PUSH(&symbols->warnings,
                ws_arena_format(&symbols->arena,
                                "its DWARF is damaged, so some lines may be missing: %s", damage));
    }
    return &symbols->warnings;
}
