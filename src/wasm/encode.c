/* Writes the rewritten module's sections. */
#include <string.h>

#include "wasm/limits.h"
#include "wasm/rewriter_state.h"

typedef struct encoder {
    const ws_rewriter *rw;
    const ws_module *module;
    ws_buf *file, *map;
    ws_buf items;        /* of the section being written */
    size_t next_section; /* the first of module->sections not yet passed */
} encoder;

static void put_span(encoder *en, ws_span span)
{
    ws_buf_put(&en->items, en->module->bytes.data + span.offset, span.size);
}

static void put_name(encoder *en, ws_str name)
{
    ws_buf_put_sized(&en->items, name.data, name.len);
}

static void put_func(encoder *en, uint32_t func, ws_route route)
{
    ws_buf_put_uleb(&en->items,
                    ws_final_index(en->rw, WS_FUNC, ws_redirected(en->rw, func, route)));
}

static void put_init(encoder *en, ws_span init)
{
    ws_cursor c = ws_module_cursor(en->module, init);
    ws_branch_vec none = {0}; /* a valid initialiser has no branches */
    while (ws_cursor_left(&c)) {
        ws_insn insn;
        ws_insn_read(&c, &insn, &none);
        if (insn.op == WS_OP_REF_FUNC)
            insn.index = ws_redirected(en->rw, insn.index, WS_ROUTE_REFS);
        /* Older engines let an initialiser read only a global that is imported. */
        if (insn.op == WS_OP_GLOBAL_GET && en->rw->firsts &&
            insn.index < en->module->imported[WS_GLOBAL])
            insn = ws_constant_insn(en->rw->globals.items[insn.index].type,
                                    en->rw->globals.items[insn.index].bits);
        ws_renumber_insn(en->rw, &insn);
        ws_insn_write(&en->items, &insn, NULL);
    }
}

static void put_constant(encoder *en, ws_type type, uint64_t bits)
{
    ws_insn constant = ws_constant_insn(type, bits);
    ws_insn_write(&en->items, &constant, NULL);
    ws_insn_write(&en->items, &(ws_insn){.op = WS_OP_END}, NULL);
}

static void put_limits(encoder *en, const ws_limits *limits)
{
    ws_buf_put_u8(&en->items, (uint8_t)(limits->has_max | limits->shared << 1 | limits->is64 << 2));
    ws_buf_put_uleb(&en->items, limits->min);
    if (limits->has_max)
        ws_buf_put_uleb(&en->items, limits->max);
}

/* The next few write one thing's type, as its import and its definition both have it. */
static void put_table_type(encoder *en, const ws_table *table)
{
    ws_type_write(&en->items, table->element);
    put_limits(en, &table->limits);
}

static void put_global_type(encoder *en, uint32_t index)
{
    const ws_rw_global *added = &en->rw->globals.items[index];
    bool own = index < en->module->globals.len;
    ws_type_write(&en->items, own ? en->module->globals.items[index].type : added->type);
    ws_buf_put_u8(&en->items,
                  own ? en->module->globals.items[index].is_mutable : added->is_mutable);
}

static void put_tag_type(encoder *en, uint32_t type)
{
    ws_buf_put_u8(&en->items, 0);
    ws_buf_put_uleb(&en->items, type);
}

static void put_import(encoder *en, ws_str from, ws_str name, ws_kind kind, uint32_t index)
{
    put_name(en, from);
    put_name(en, name);
    ws_buf_put_u8(&en->items, (uint8_t)kind);
    if (kind == WS_FUNC) {
        ws_buf_put_uleb(&en->items, en->rw->funcs.items[index].type);
    } else if (kind == WS_TABLE) {
        put_table_type(en, &en->module->tables.items[index]);
    } else if (kind == WS_MEMORY) {
        put_limits(en, &en->rw->memories.items[index].limits);
    } else if (kind == WS_GLOBAL) {
        put_global_type(en, index);
    } else {
        put_tag_type(en, en->module->tags.items[index]);
    }
}

/* Each of the writers below fills `items`, and returns how many it wrote. */

static size_t copy_items(encoder *en, ws_section_id id)
{
    const ws_section *section = ws_module_section(en->module, id);
    if (!section)
        return 0;
    ws_cursor c = ws_module_cursor(en->module, section->payload);
    uint32_t count = ws_cursor_uleb32(&c);
    ws_buf_put(&en->items, c.data + c.pos, ws_cursor_left(&c));
    return count;
}

static size_t write_types(encoder *en)
{
    size_t groups = copy_items(en, WS_SECTION_TYPE);
    WS_EACH (encoded, &en->rw->type_keys.strings)
        ws_buf_put(&en->items, encoded->data, encoded->len);
    return groups + en->rw->types.len;
}

static size_t write_imports(encoder *en)
{
    size_t count = en->rw->imports.len;
    WS_EACH (import, &en->module->imports) {
        if (import->kind == WS_FUNC ? en->rw->funcs.items[import->index].imported
                                    : !en->rw->firsts) {
            put_import(en, import->module, import->name, import->kind, import->index);
            count++;
        }
    }
    WS_EACH (import, &en->rw->imports)
        put_import(en, ws_str_of(import->from), ws_str_of(import->name), import->kind,
                   import->index);
    return count;
}

static size_t write_funcs(encoder *en)
{
    size_t count = 0;
    WS_EACH (index, &en->rw->order[WS_FUNC]) {
        if (!en->rw->funcs.items[*index].imported) {
            ws_buf_put_uleb(&en->items, en->rw->funcs.items[*index].type);
            count++;
        }
    }
    return count;
}

static size_t write_tables(encoder *en)
{
    size_t imported = en->module->imported[WS_TABLE], first = en->rw->firsts ? 0 : imported;
    for (size_t i = first; i < en->module->tables.len; i++) {
        ws_table table = en->module->tables.items[i];
        if (i < imported)
            table.limits.min = en->rw->firsts[WS_TABLE].items[i];
        if (table.init.size)
            ws_buf_put(&en->items, "\x40\x00", 2);
        put_table_type(en, &table);
        put_init(en, table.init);
    }
    return en->module->tables.len - first;
}

static size_t write_memories(encoder *en)
{
    size_t count = 0;
    WS_EACH (memory, &en->rw->memories) {
        if (!memory->imported) {
            put_limits(en, &memory->limits);
            count++;
        }
    }
    return count;
}

static size_t write_tags(encoder *en)
{
    size_t first = en->rw->firsts ? 0 : en->module->imported[WS_TAG];
    for (size_t i = first; i < en->module->tags.len; i++)
        put_tag_type(en, en->module->tags.items[i]);
    WS_EACH (type, &en->rw->tags)
        put_tag_type(en, *type);
    return en->module->tags.len - first + en->rw->tags.len;
}

static size_t write_globals(encoder *en)
{
    size_t count = 0;
    for (uint32_t i = 0; i < en->rw->globals.len; i++) {
        const ws_rw_global *global = &en->rw->globals.items[i];
        if (global->imported)
            continue;
        put_global_type(en, i);
        if (i >= en->module->imported[WS_GLOBAL] && i < en->module->globals.len)
            put_init(en, en->module->globals.items[i].init);
        else
            put_constant(en, global->type, global->bits);
        count++;
    }
    return count;
}

static void put_export(encoder *en, ws_str name, const ws_export *export, uint32_t index)
{
    put_name(en, name);
    ws_buf_put_u8(&en->items, (uint8_t)export->kind);
    ws_buf_put_uleb(&en->items, ws_final_index(en->rw, export->kind, index));
}

static size_t write_exports(encoder *en)
{
    WS_EACH (export, &en->module->exports) {
        bool func = export->kind == WS_FUNC;
        put_export(en, en->rw->export_names.items[export - en->module->exports.items], export,
                   func ? ws_redirected(en->rw, export->index, WS_ROUTE_EXPORTS) : export->index);
    }
    WS_EACH (export, &en->rw->exports)
        put_export(en, export->name, export, export->index);
    return en->module->exports.len + en->rw->exports.len;
}

static size_t write_start(encoder *en)
{
    if (en->rw->start == WS_NONE)
        return 0;
    if (en->rw->start_replaced)
        ws_buf_put_uleb(&en->items, ws_final_index(en->rw, WS_FUNC, en->rw->start));
    else
        put_func(en, en->rw->start, WS_ROUTE_EXPORTS);
    return 1;
}

static void put_elem(encoder *en, const ws_elem *elem)
{
    /* The shortest form, which is the one that every engine reads. */
    bool implied =
        elem->table == 0 && (!elem->exprs || elem->type == ws_ref_type(WS_HEAP_FUNC, true));
    uint8_t flags = elem->mode == WS_PASSIVE ? 1 : elem->mode == WS_DECLARED ? 3 : implied ? 0 : 2;
    ws_buf_put_u8(&en->items, elem->exprs ? flags | 4 : flags);
    if (flags == 2)
        ws_buf_put_uleb(&en->items, elem->table);
    put_init(en, elem->offset);
    if (flags && elem->exprs)
        ws_type_write(&en->items, elem->type);
    else if (flags)
        ws_buf_put_u8(&en->items, 0);
    ws_buf_put_uleb(&en->items, elem->count);
    for (uint32_t i = 0; i < elem->count; i++) {
        if (elem->exprs)
            put_init(en, elem->exprs[i]);
        else
            put_func(en, elem->funcs[i], WS_ROUTE_REFS);
    }
}

static bool needs_declaring(const ws_rewriter *rw, uint32_t func)
{
    const ws_func *own = func < rw->module->funcs.len ? &rw->module->funcs.items[func] : NULL;
    return rw->funcs.items[func].declare &&
           (rw->redirects || !own || !(own->exported || own->referenced));
}

static size_t write_elems(encoder *en)
{
    WS_EACH (elem, &en->module->elems)
        put_elem(en, elem);
    size_t undeclared = 0;
    for (uint32_t func = 0; func < en->rw->funcs.len; func++)
        undeclared += needs_declaring(en->rw, func);
    if (!undeclared)
        return en->module->elems.len;
    ws_buf_put(&en->items, "\x03\x00", 2);
    ws_buf_put_uleb(&en->items, undeclared);
    for (uint32_t func = 0; func < en->rw->funcs.len; func++) {
        if (needs_declaring(en->rw, func))
            ws_buf_put_uleb(&en->items, ws_final_index(en->rw, WS_FUNC, func));
    }
    return en->module->elems.len + 1;
}

static size_t write_data_count(encoder *en)
{
    bool needed = en->module->data_count != WS_NONE;
    WS_EACH (data, &en->rw->datas)
        needed |= data->memory == WS_NONE;
    ws_buf_put_uleb(&en->items, en->module->datas.len + en->rw->datas.len);
    return needed;
}

static void put_data_mode(encoder *en, uint32_t memory)
{
    uint32_t index = ws_final_index(en->rw, WS_MEMORY, memory);
    ws_buf_put_u8(&en->items, memory == WS_NONE ? 1 : index ? 2 : 0);
    if (memory != WS_NONE && index)
        ws_buf_put_uleb(&en->items, index);
}

static size_t write_datas(encoder *en)
{
    WS_EACH (data, &en->module->datas) {
        put_data_mode(en, data->mode == WS_ACTIVE ? data->memory : WS_NONE);
        put_init(en, data->offset);
        ws_buf_put_uleb(&en->items, data->bytes.size);
        put_span(en, data->bytes);
    }
    WS_EACH (data, &en->rw->datas) {
        put_data_mode(en, data->memory);
        if (data->memory != WS_NONE)
            put_constant(en, WS_I32, data->address);
        ws_buf_put_sized(&en->items, data->bytes.data, data->bytes.len);
    }
    return en->module->datas.len + en->rw->datas.len;
}

static size_t uleb_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static void flush_custom(encoder *en, const char *name)
{
    if (en->items.len)
        ws_append_custom(en->file, name, ws_buf_bytes(&en->items));
    en->items.len = 0;
}

static void map_function(encoder *en, uint32_t func, const ws_code *code)
{
    if (!en->map || func >= en->module->funcs.len || func < en->module->imported[WS_FUNC])
        return;
    ws_buf_put_uleb(en->map, en->file->len);
    ws_buf_put_uleb(en->map, code->locals.len);
    ws_buf_put_uleb(en->map, code->insns.len);
    ws_buf_put_uleb(en->map, en->module->funcs.items[func].body.offset);
    ws_buf_put_sized(en->map, code->map.data, code->map.len);
}

/* The one large section goes straight to the file. */
static size_t write_code(encoder *en)
{
    ws_write_branch_hints(en->rw, &en->items);
    flush_custom(en, WS_BRANCH_HINTS);
    size_t count = 0, bytes = 0, points = 0;
    WS_EACH (func, &en->rw->funcs) {
        size_t size = func->code.locals.len + func->code.insns.len;
        count += !func->imported;
        bytes += func->imported ? 0 : uleb_size(size) + size;
        points += func->code.map.len + 2 * (size_t)WS_LEB_MAX;
    }
    if (!count)
        return 0;
    ws_buf_put_u8(en->file, WS_SECTION_CODE);
    ws_buf_put_uleb(en->file, uleb_size(count) + bytes);
    ws_buf_put_uleb(en->file, count);
    /* With room for what follows, and for a copy of the original: growing would move it all. */
    ws_buf_room(en->file, bytes + en->module->bytes.len);
    if (en->map)
        ws_buf_room(en->map, points);
    WS_EACH (index, &en->rw->order[WS_FUNC]) {
        const ws_code *code = &en->rw->funcs.items[*index].code;
        if (en->rw->funcs.items[*index].imported)
            continue;
        ws_buf_put_uleb(en->file, code->locals.len + code->insns.len);
        map_function(en, *index, code);
        ws_buf_put(en->file, code->locals.data, code->locals.len);
        ws_buf_put(en->file, code->insns.data, code->insns.len);
    }
    return 0;
}

static void write_section(encoder *en, ws_section_id id)
{
    static size_t (*const writers[WS_SECTION_COUNT])(encoder *) = {
        [WS_SECTION_TYPE] = write_types,
        [WS_SECTION_IMPORT] = write_imports,
        [WS_SECTION_FUNC] = write_funcs,
        [WS_SECTION_TABLE] = write_tables,
        [WS_SECTION_MEMORY] = write_memories,
        [WS_SECTION_TAG] = write_tags,
        [WS_SECTION_GLOBAL] = write_globals,
        [WS_SECTION_EXPORT] = write_exports,
        [WS_SECTION_START] = write_start,
        [WS_SECTION_ELEM] = write_elems,
        [WS_SECTION_DATA_COUNT] = write_data_count,
        [WS_SECTION_CODE] = write_code,
        [WS_SECTION_DATA] = write_datas,
    };
    size_t count = writers[id](en);
    if (count) {
        bool counted = id != WS_SECTION_START && id != WS_SECTION_DATA_COUNT;
        ws_buf_put_u8(en->file, (uint8_t)id);
        ws_buf_put_uleb(en->file, en->items.len + (counted ? uleb_size(count) : 0));
        if (counted)
            ws_buf_put_uleb(en->file, count);
        ws_buf_put(en->file, en->items.data, en->items.len);
    }
    en->items.len = 0;
}

static bool goes_stale(ws_str name)
{
    static const char *const patterns[] = {".debug_*", "metadata.code.*",  "reloc.*",
                                           "linking",  "sourceMappingURL", "external_debug_info",
                                           "build_id"};
    for (size_t i = 0; i < WS_COUNT_OF(patterns); i++) {
        if (ws_str_glob(ws_str_of(patterns[i]), name))
            return true;
    }
    return false;
}

static void append_named(ws_buf *module, ws_str name, ws_bytes payload)
{
    ws_buf_put_u8(module, WS_SECTION_CUSTOM);
    ws_buf_put_uleb(module, uleb_size(name.len) + name.len + payload.len);
    ws_buf_put_sized(module, name.data, name.len);
    ws_buf_put(module, payload.data, payload.len);
}

void ws_append_custom(ws_buf *module, const char *name, ws_bytes payload)
{
    append_named(module, ws_str_of(name), payload);
}

/* Carries over the custom sections that come next in the original, up to `end`. */
static void carry_customs(encoder *en, size_t end)
{
    for (; en->next_section < end; en->next_section++) {
        const ws_section *section = &en->module->sections.items[en->next_section];
        if (section->id != WS_SECTION_CUSTOM)
            return;
        if (!ws_str_is(section->name, "name") && !goes_stale(section->name))
            append_named(en->file, section->name, ws_module_span(en->module, section->payload));
    }
}

/* The sections from here on are custom ones that go last, after any that a pass adds. */
static size_t trailer_start(const ws_module *module)
{
    size_t start = module->sections.len;
    while (start && module->sections.items[start - 1].id == WS_SECTION_CUSTOM &&
           !ws_str_starts(module->sections.items[start - 1].name, "dylink"))
        start--;
    return start;
}

static bool check_count(size_t count, size_t limit, const char *what, ws_error *err)
{
    return count <= limit ||
           ws_fail(err, "with probes the module would have %zu %s, and engines load at most %zu",
                   count, what, limit) ||
           ws_advise(err, "profile adds none");
}

bool ws_rewriter_encode(ws_rewriter *rw, ws_buf *out, ws_buf *map, ws_error *err)
{
    if (!ws_rewriter_finish_funcs(rw, err) ||
        !check_count(rw->funcs.len, WS_ENGINE_FUNCS, "functions", err) ||
        !check_count(rw->module->types.len + rw->types.len, WS_ENGINE_TYPES, "types", err) ||
        !check_count(rw->globals.len, WS_ENGINE_GLOBALS, "globals", err) ||
        !check_count(rw->memories.len, WS_ENGINE_MEMORIES, "memories", err))
        return false;
    const ws_module *module = rw->module;
    encoder en = {.rw = rw, .module = module, .file = out, .map = map};
    size_t trailer = trailer_start(module);
    ws_buf_put(out, module->bytes.data, 8);
    for (size_t i = 0; i < WS_COUNT_OF(ws_section_order); i++) {
        carry_customs(&en, trailer);
        write_section(&en, ws_section_order[i]);
        if (en.next_section < trailer &&
            module->sections.items[en.next_section].id == ws_section_order[i])
            en.next_section++;
    }
    ws_write_names(rw, &en.items);
    flush_custom(&en, "name");
    carry_customs(&en, module->sections.len);
    WS_EACH (custom, &rw->customs)
        ws_append_custom(out, custom->name, custom->payload);
    ws_buf_free(&en.items);
    return check_count(out->len, WS_ENGINE_MODULE_BYTES, "bytes", err);
}
