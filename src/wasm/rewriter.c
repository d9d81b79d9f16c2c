/* What a pass adds to a module, and the numbering of it all. */
#include <assert.h>

#include "wasm/names.h"
#include "wasm/rewriter_state.h"

static uint32_t push_func(ws_rewriter *rw, uint32_t type, bool imported)
{
    uint32_t index = (uint32_t)rw->funcs.len;
    WS_PUSH(&rw->funcs,
            (ws_rw_func){.type = type, .redirects = {index, index, index}, .imported = imported});
    return index;
}

ws_rewriter *ws_rewriter_new(const ws_module *module)
{
    ws_rewriter *rw = ws_alloc(1, sizeof *rw);
    rw->module = module;
    rw->start = module->start;
    rw->before_unreachable = rw->memory_size = rw->memory_grow = WS_NONE;
    WS_EACH (func, &module->funcs)
        push_func(rw, func->type, func->import != WS_NONE);
    WS_EACH (limits, &module->memories)
        WS_PUSH(&rw->memories,
                (ws_rw_memory){*limits, rw->memories.len < module->imported[WS_MEMORY]});
    for (size_t i = 0; i < module->globals.len; i++)
        WS_PUSH(&rw->globals, (ws_rw_global){.imported = i < module->imported[WS_GLOBAL]});
    WS_EACH (export, &module->exports)
        WS_PUSH(&rw->export_names, export->name);
    ws_read_branch_hints(rw);
    ws_cursor label_names = ws_names_subsection(module, WS_NAMES_LABEL);
    rw->names_labels = ws_cursor_left(&label_names) > 0;
    return rw;
}

static const char *keep(ws_rewriter *rw, const char *text)
{
    return text ? ws_arena_str(&rw->arena, ws_str_of(text)) : NULL;
}

static ws_bytes keep_bytes(ws_rewriter *rw, ws_bytes bytes)
{
    return (ws_bytes){ws_arena_copy(&rw->arena, bytes.data, bytes.len, 1), bytes.len};
}

static ws_types keep_types(ws_rewriter *rw, ws_types types)
{
    return (ws_types){ws_arena_copy(&rw->arena, types.items, types.len, sizeof(ws_type)),
                      types.len};
}

static void put_types(ws_buf *out, ws_types types)
{
    ws_buf_put_uleb(out, types.len);
    for (size_t i = 0; i < types.len; i++)
        ws_type_write(out, types.items[i]);
}

uint32_t ws_add_type(ws_rewriter *rw, ws_types params, ws_types results)
{
    ws_buf encoded = {0}; /* the key is also what goes into the type section */
    ws_buf_put_u8(&encoded, WS_DEF_FUNC);
    put_types(&encoded, params);
    put_types(&encoded, results);
    uint32_t id = ws_intern(&rw->type_keys, (ws_str){(const char *)encoded.data, encoded.len});
    ws_buf_free(&encoded);
    uint32_t index = (uint32_t)rw->module->types.len + id;
    if (id == rw->types.len) {
        ws_type_def *def = WS_NEW(&rw->arena, ws_type_def, 1);
        *def = (ws_type_def){.kind = WS_DEF_FUNC,
                             .is_final = true,
                             .super = WS_NONE,
                             .canonical = index,
                             .params = keep_types(rw, params),
                             .results = keep_types(rw, results)};
        WS_PUSH(&rw->types, def);
    }
    return index;
}

uint32_t ws_rewriter_func_type_index(const ws_rewriter *rw, uint32_t func)
{
    return rw->funcs.items[func].type;
}

const ws_type_def *ws_rewriter_func_type(const ws_rewriter *rw, uint32_t func)
{
    uint32_t type = rw->funcs.items[func].type;
    size_t original = rw->module->types.len;
    return type < original ? &rw->module->types.items[type] : rw->types.items[type - original];
}

static void number_next(ws_rewriter *rw, ws_kind kind, uint32_t index)
{
    if (index >= rw->final[kind].len)
        WS_RESIZE(&rw->final[kind], (size_t)index + 1);
    rw->final[kind].items[index] = (uint32_t)rw->order[kind].len;
    WS_PUSH(&rw->order[kind], index);
}

static bool is_imported(const ws_rewriter *rw, ws_kind kind, size_t index)
{
    return kind == WS_FUNC     ? rw->funcs.items[index].imported
           : kind == WS_MEMORY ? rw->memories.items[index].imported
                               : rw->globals.items[index].imported;
}

/* Imports, then the module's own definitions, then the passes'. */
static void number_kind(ws_rewriter *rw, ws_kind kind, size_t count)
{
    size_t own_first = kind == WS_FUNC ? rw->module->imported[kind] : 0;
    size_t own_end = ws_module_count(rw->module, kind);
    for (int group = 0; group < 3; group++) {
        for (uint32_t i = 0; i < count; i++) {
            bool own = i >= own_first && i < own_end;
            if (group == (is_imported(rw, kind, i) ? 0 : own ? 1 : 2))
                number_next(rw, kind, i);
        }
    }
}

void ws_rewriter_number(ws_rewriter *rw)
{
    if (rw->numbered)
        return;
    rw->numbered = true;
    number_kind(rw, WS_FUNC, rw->funcs.len);
    number_kind(rw, WS_MEMORY, rw->memories.len);
    number_kind(rw, WS_GLOBAL, rw->globals.len);
}

static uint32_t defined(ws_rewriter *rw, ws_kind kind, size_t index)
{
    if (rw->numbered)
        number_next(rw, kind, (uint32_t)index);
    return (uint32_t)index;
}

static uint32_t imported(ws_rewriter *rw, const char *from, const char *name, ws_kind kind,
                         size_t index)
{
    assert(!rw->numbered && "imports come before the bodies");
    WS_PUSH(&rw->imports, (ws_rw_import){keep(rw, from), keep(rw, name), kind, (uint32_t)index});
    return (uint32_t)index;
}

uint32_t ws_import_func(ws_rewriter *rw, const char *from, const char *name, uint32_t type)
{
    return imported(rw, from, name, WS_FUNC, push_func(rw, type, true));
}

uint32_t ws_import_memory(ws_rewriter *rw, const char *from, const char *name, ws_limits limits)
{
    WS_PUSH(&rw->memories, (ws_rw_memory){limits, true});
    return imported(rw, from, name, WS_MEMORY, rw->memories.len - 1);
}

uint32_t ws_import_global(ws_rewriter *rw, const char *from, const char *name, ws_type type,
                          bool is_mutable)
{
    WS_PUSH(&rw->globals, (ws_rw_global){.type = type, .is_mutable = is_mutable, .imported = true});
    return imported(rw, from, name, WS_GLOBAL, rw->globals.len - 1);
}

void ws_set_memory_limits(ws_rewriter *rw, uint32_t memory, ws_limits limits)
{
    rw->memories.items[memory].limits = limits;
}

void ws_import_own_memories(ws_rewriter *rw, const char *from, const char *prefix)
{
    assert(rw->memories.len == rw->module->memories.len && "imports are listed in index order");
    for (size_t i = rw->module->imported[WS_MEMORY]; i < rw->memories.len; i++) {
        rw->memories.items[i].imported = true;
        imported(rw, from, ws_arena_format(&rw->arena, "%s%zu", prefix, i), WS_MEMORY, i);
    }
}

void ws_define_import(ws_rewriter *rw, uint32_t func)
{
    assert(!rw->numbered && func < rw->module->imported[WS_FUNC]);
    rw->funcs.items[func].imported = false;
}

void ws_define_all_imports(ws_rewriter *rw, const ws_u64_vec *firsts)
{
    rw->firsts = firsts;
    WS_EACH (import, &rw->module->imports) {
        uint32_t i = import->index;
        if (import->kind == WS_FUNC) {
            ws_define_import(rw, i);
        } else if (import->kind == WS_MEMORY) {
            rw->memories.items[i].imported = false;
            rw->memories.items[i].limits.min = firsts[WS_MEMORY].items[i];
        } else if (import->kind == WS_GLOBAL) {
            rw->globals.items[i] = (ws_rw_global){.type = rw->module->globals.items[i].type,
                                                  .bits = firsts[WS_GLOBAL].items[i]};
        }
    }
}

uint32_t ws_add_func(ws_rewriter *rw, uint32_t type, const char *name)
{
    uint32_t func = push_func(rw, type, false);
    rw->funcs.items[func].name = keep(rw, name);
    return defined(rw, WS_FUNC, func);
}

uint32_t ws_add_global(ws_rewriter *rw, ws_type type, uint64_t bits)
{
    WS_PUSH(&rw->globals, (ws_rw_global){.type = type, .is_mutable = true, .bits = bits});
    return defined(rw, WS_GLOBAL, rw->globals.len - 1);
}

void ws_set_global_bits(ws_rewriter *rw, uint32_t global, uint64_t bits)
{
    rw->globals.items[global].bits = bits;
}

uint32_t ws_add_memory(ws_rewriter *rw, ws_limits limits)
{
    WS_PUSH(&rw->memories, (ws_rw_memory){limits, false});
    return defined(rw, WS_MEMORY, rw->memories.len - 1);
}

uint32_t ws_add_data(ws_rewriter *rw, uint32_t memory, uint32_t address, ws_bytes bytes)
{
    WS_PUSH(&rw->datas, (ws_rw_data){memory, address, keep_bytes(rw, bytes)});
    return (uint32_t)(rw->module->datas.len + rw->datas.len - 1);
}

void ws_add_export(ws_rewriter *rw, const char *name, ws_kind kind, uint32_t index)
{
    WS_PUSH(&rw->exports, (ws_export){ws_str_of(keep(rw, name)), kind, index});
}

void ws_rename_export(ws_rewriter *rw, const char *name, const char *to)
{
    WS_EACH (export, &rw->export_names) {
        if (ws_str_is(*export, name))
            *export = ws_str_of(keep(rw, to));
    }
}

uint32_t ws_add_tag(ws_rewriter *rw, uint32_t type)
{
    WS_PUSH(&rw->tags, type);
    return (uint32_t)(rw->module->tags.len + rw->tags.len - 1);
}

void ws_add_custom(ws_rewriter *rw, const char *name, ws_bytes payload)
{
    WS_PUSH(&rw->customs, (ws_rw_custom){keep(rw, name), keep_bytes(rw, payload)});
}

void ws_set_start(ws_rewriter *rw, uint32_t func)
{
    rw->start = func;
    rw->start_replaced = true;
}

void ws_redirect(ws_rewriter *rw, uint32_t func, uint32_t to, unsigned routes)
{
    for (unsigned i = 0; i < WS_ROUTE_COUNT; i++) {
        if (routes >> i & 1)
            rw->funcs.items[func].redirects[i] = to;
    }
    rw->redirects = true;
}

void ws_call_before_unreachable(ws_rewriter *rw, uint32_t func)
{
    rw->before_unreachable = func;
    rw->redirects = true;
}

void ws_replace_memory_ops(ws_rewriter *rw, uint32_t size, uint32_t grow)
{
    rw->memory_size = size;
    rw->memory_grow = grow;
    rw->redirects = true;
}

uint32_t ws_redirected(const ws_rewriter *rw, uint32_t func, ws_route route)
{
    return rw->funcs.items[func].redirects[__builtin_ctz(route)];
}

bool ws_renumber_insn(const ws_rewriter *rw, ws_insn *insn)
{
    uint32_t index = insn->index, index2 = insn->index2;
    switch (ws_insn_info(insn)->imm) {
    case WS_IMM_FUNC:
        insn->index = ws_final_index(rw, WS_FUNC, index);
        break;
    case WS_IMM_GLOBAL:
        insn->index = ws_final_index(rw, WS_GLOBAL, index);
        break;
    case WS_IMM_MEMORY_MEMORY:
        insn->index2 = ws_final_index(rw, WS_MEMORY, index2);
        __attribute__((fallthrough));
    case WS_IMM_MEMORY:
    case WS_IMM_MEMARG:
    case WS_IMM_MEMARG_LANE:
        insn->index = ws_final_index(rw, WS_MEMORY, index);
        break;
    case WS_IMM_DATA_MEMORY:
        insn->index2 = ws_final_index(rw, WS_MEMORY, index2);
        break;
    default:
        break;
    }
    return insn->index != index || insn->index2 != index2;
}
