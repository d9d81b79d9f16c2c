/* Questions about a decoded module. */
#include "wasm/module.h"

#include "wasm/insn.h"

void ws_module_free(ws_module *module)
{
    if (!module)
        return;
    WS_FREE(&module->sections);
    WS_FREE(&module->types);
    WS_FREE(&module->imports);
    WS_FREE(&module->funcs);
    WS_FREE(&module->tables);
    WS_FREE(&module->memories);
    WS_FREE(&module->globals);
    WS_FREE(&module->tags);
    WS_FREE(&module->exports);
    WS_FREE(&module->elems);
    WS_FREE(&module->datas);
    ws_arena_free(&module->arena);
    free(module);
}

size_t ws_module_count(const ws_module *module, ws_kind kind)
{
    const size_t counts[] = {module->funcs.len, module->tables.len, module->memories.len,
                             module->globals.len, module->tags.len};
    return counts[kind];
}

const ws_section *ws_module_section(const ws_module *module, ws_section_id id)
{
    WS_EACH (section, &module->sections) {
        if (section->id == id)
            return section;
    }
    return NULL;
}

const ws_section *ws_module_custom(const ws_module *module, const char *name)
{
    WS_EACH (section, &module->sections) {
        if (section->id == WS_SECTION_CUSTOM && ws_str_is(section->name, name))
            return section;
    }
    return NULL;
}

uint32_t ws_module_export(const ws_module *module, ws_kind kind, const char *name)
{
    WS_EACH (export, &module->exports) {
        if (export->kind == kind && ws_str_is(export->name, name))
            return export->index;
    }
    return WS_NONE;
}

uint32_t ws_module_import(const ws_module *module, ws_kind kind, const char *from, const char *name)
{
    WS_EACH (import, &module->imports) {
        if (import->kind == kind && ws_str_is(import->name, name) &&
            ws_str_is(import->module, from))
            return import->index;
    }
    return WS_NONE;
}

uint32_t ws_module_func_at(const ws_module *module, uint32_t offset)
{
    size_t low = module->imported[WS_FUNC], high = module->funcs.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        ws_span body = module->funcs.items[middle].body;
        if (offset < body.offset)
            high = middle;
        else if (offset - body.offset >= body.size)
            low = middle + 1;
        else
            return (uint32_t)middle;
    }
    return WS_NONE;
}

bool ws_module_eval(const ws_module *module, ws_span init, uint64_t *constant, uint32_t *global)
{
    *constant = 0;
    *global = WS_NONE;
    ws_cursor c = ws_module_cursor(module, init);
    ws_branch_vec none = {0}; /* a valid initialiser has no branches */
    while (ws_cursor_left(&c)) {
        ws_insn insn;
        ws_insn_read(&c, &insn, &none);
        if (insn.op == WS_OP_I32_CONST || insn.op == WS_OP_I64_CONST)
            *constant += insn.value;
        else if (insn.op == WS_OP_GLOBAL_GET && *global == WS_NONE)
            *global = insn.index;
        else if (insn.op == WS_OP_I32_ADD)
            *constant &= UINT32_MAX;
        else if (insn.op != WS_OP_I64_ADD)
            return insn.op == WS_OP_END;
    }
    return false;
}

void ws_block_signature(const ws_module *module, ws_block_type block, ws_type *single,
                        ws_types *params, ws_types *results)
{
    if (ws_block_is_indexed(block)) {
        const ws_type_def *def = &module->types.items[(uint32_t)block];
        *params = def->params;
        *results = def->results;
    } else {
        *single = (ws_type)block;
        *params = WS_NO_TYPES;
        *results = (ws_types){single, block != WS_BLOCK_VOID};
    }
}
