/* The sections of a module: https://webassembly.github.io/spec/core/binary/modules.html */
#include "wasm/decode.h"

#include "base/map.h"
#include "wasm/limits.h"
#include "wasm/validate.h"

typedef struct decoder {
    ws_module *module;
    ws_cursor *c; /* on the current section */
    ws_body init; /* the last initialiser */
    ws_interner export_names;
    size_t bodies;
} decoder;

static void require(decoder *d, bool holds, const char *otherwise)
{
    if (!holds)
        ws_cursor_fail(d->c, otherwise);
}

static uint32_t read_index(decoder *d, size_t count, const char *unknown)
{
    uint32_t index = ws_cursor_uleb32(d->c);
    require(d, index < count, unknown);
    return index;
}

static ws_type read_ref_type(decoder *d)
{
    ws_type type = ws_decode_value_type(d->c, d->module->types.len);
    require(d, ws_type_is_ref(type), "a reference type is required");
    return type;
}

static uint32_t read_func_type(decoder *d)
{
    uint32_t index = read_index(d, d->module->types.len, "unknown type");
    if (!d->c->error)
        require(d, d->module->types.items[index].kind == WS_DEF_FUNC,
                "a function type is required");
    return index;
}

static ws_span read_init(decoder *d, ws_type type)
{
    size_t start = ws_cursor_offset(d->c);
    if (!d->c->error)
        ws_validate_init(&d->init, d->module, d->c, type);
    if (d->c->error)
        return (ws_span){0};
    WS_EACH (insn, &d->init.insns) {
        if (insn->op == WS_OP_REF_FUNC)
            d->module->funcs.items[insn->index].referenced = true;
    }
    return (ws_span){(uint32_t)start, (uint32_t)(ws_cursor_offset(d->c) - start)};
}

static ws_span read_sized(ws_cursor *c)
{
    size_t size = ws_cursor_sized(c).len;
    return (ws_span){(uint32_t)(ws_cursor_offset(c) - size), (uint32_t)size};
}

static ws_limits read_limits(decoder *d, uint64_t largest32, uint64_t largest64)
{
    uint8_t flags = ws_cursor_u8(d->c);
    require(d, flags < 8, "malformed limits flags");
    ws_limits limits = {.has_max = flags & 1, .shared = flags & 2, .is64 = flags & 4};
    limits.min = ws_cursor_uleb(d->c);
    limits.max = limits.has_max ? ws_cursor_uleb(d->c) : 0;
    require(d, WS_MAX(limits.min, limits.max) <= (limits.is64 ? largest64 : largest32),
            "a size is too large for its address type");
    require(d, !limits.has_max || limits.min <= limits.max, "a minimum size is above the maximum");
    return limits;
}

static ws_table read_table_type(decoder *d)
{
    ws_table table = {.element = read_ref_type(d)};
    table.limits = read_limits(d, UINT32_MAX, UINT64_MAX);
    require(d, !table.limits.shared, "a table cannot be shared");
    return table;
}

static ws_global read_global_type(decoder *d)
{
    ws_global global = {.type = ws_decode_value_type(d->c, d->module->types.len)};
    uint8_t mutability = ws_cursor_u8(d->c);
    require(d, mutability <= 1, "malformed mutability");
    global.is_mutable = mutability;
    return global;
}

static void read_memory(decoder *d)
{
    ws_limits limits = read_limits(d, UINT64_C(1) << 16, UINT64_C(1) << 48);
    require(d, !limits.shared || limits.has_max, "a shared memory must have a maximum");
    WS_PUSH(&d->module->memories, limits);
}

static void read_tag(decoder *d)
{
    require(d, ws_cursor_u8(d->c) == 0, "unknown kind of tag");
    uint32_t type = read_func_type(d);
    if (!d->c->error)
        require(d, d->module->types.items[type].results.len == 0, "a tag cannot have results");
    WS_PUSH(&d->module->tags, type);
}

static void read_func(decoder *d)
{
    WS_PUSH(&d->module->funcs, (ws_func){.type = read_func_type(d), .import = WS_NONE});
}

static ws_kind read_kind(decoder *d)
{
    uint8_t kind = ws_cursor_u8(d->c);
    require(d, kind < WS_KIND_COUNT, "unknown kind of import or export");
    return d->c->error ? WS_FUNC : kind;
}

static void read_import(decoder *d)
{
    ws_module *module = d->module;
    ws_import import = {.module = ws_cursor_name(d->c)};
    import.name = ws_cursor_name(d->c);
    import.kind = read_kind(d);
    import.index = module->imported[import.kind]++;
    if (import.kind == WS_FUNC) {
        read_func(d);
        WS_LAST(&module->funcs).import = (uint32_t)module->imports.len;
    } else if (import.kind == WS_TABLE) {
        WS_PUSH(&module->tables, read_table_type(d));
    } else if (import.kind == WS_MEMORY) {
        read_memory(d);
    } else if (import.kind == WS_GLOBAL) {
        WS_PUSH(&module->globals, read_global_type(d));
    } else {
        read_tag(d);
    }
    WS_PUSH(&module->imports, import);
}

static void read_table(decoder *d)
{
    bool has_init = ws_cursor_peek(d->c) == 0x40;
    if (has_init) {
        d->c->pos++;
        require(d, ws_cursor_u8(d->c) == 0, "malformed table");
    }
    ws_table table = read_table_type(d);
    if (has_init)
        table.init = read_init(d, table.element);
    require(d, has_init || ws_type_has_default(table.element), "a table needs a first value");
    WS_PUSH(&d->module->tables, table);
}

static void read_global(decoder *d)
{
    ws_global global = read_global_type(d);
    global.init = read_init(d, global.type);
    WS_PUSH(&d->module->globals, global);
}

static void read_export(decoder *d)
{
    ws_module *module = d->module;
    ws_export export = {.name = ws_cursor_name(d->c)};
    require(d, ws_intern(&d->export_names, export.name) == module->exports.len,
            "duplicate export name");
    export.kind = read_kind(d);
    export.index = read_index(d, ws_module_count(module, export.kind), "unknown exported index");
    if (!d->c->error && export.kind == WS_FUNC)
        module->funcs.items[export.index].exported = true;
    WS_PUSH(&module->exports, export);
}

static void read_start(decoder *d)
{
    d->module->start = read_index(d, d->module->funcs.len, "unknown start function");
    if (d->c->error)
        return;
    const ws_type_def *type = ws_func_type(d->module, d->module->start);
    require(d, !type->params.len && !type->results.len, "a start function takes and gives nothing");
}

static void read_elem_items(decoder *d, ws_elem *elem, bool has_exprs)
{
    ws_module *module = d->module;
    elem->count = ws_cursor_count(d->c);
    uint32_t *funcs = WS_NEW(&module->arena, uint32_t, elem->count);
    ws_span *exprs = has_exprs ? WS_NEW(&module->arena, ws_span, elem->count) : NULL;
    for (uint32_t i = 0; i < elem->count && !d->c->error; i++) {
        if (exprs) {
            exprs[i] = read_init(d, elem->type);
            const ws_insn *first = d->init.insns.items;
            bool plain = !d->c->error && d->init.insns.len == 2 && first->op == WS_OP_REF_FUNC;
            funcs[i] = plain ? first->index : WS_NONE;
        } else {
            funcs[i] = read_index(d, module->funcs.len, "unknown function");
            if (!d->c->error)
                module->funcs.items[funcs[i]].referenced = true;
        }
    }
    elem->funcs = funcs;
    elem->exprs = exprs;
}

static void read_elem(decoder *d)
{
    ws_module *module = d->module;
    uint32_t flags = read_index(d, 8, "unknown kind of element segment");
    bool has_exprs = flags & 4;
    ws_elem elem = {.type = ws_ref_type(WS_HEAP_FUNC, has_exprs)};
    elem.mode = !(flags & 1) ? WS_ACTIVE : flags & 2 ? WS_DECLARED : WS_PASSIVE;
    const ws_table *table = NULL;
    if (elem.mode == WS_ACTIVE) {
        elem.table = flags & 2 ? ws_cursor_uleb32(d->c) : 0;
        require(d, elem.table < module->tables.len, "unknown table");
        if (d->c->error)
            return;
        table = &module->tables.items[elem.table];
        elem.offset = read_init(d, ws_address_type(&table->limits));
    }
    if (flags & 3 && has_exprs)
        elem.type = read_ref_type(d);
    else if (flags & 3)
        require(d, ws_cursor_u8(d->c) == 0, "unknown kind of element");
    if (table && !d->c->error)
        require(d, ws_type_matches(module, elem.type, table->element),
                "type mismatch between a segment and its table");
    read_elem_items(d, &elem, has_exprs);
    WS_PUSH(&module->elems, elem);
}

static void read_data_count(decoder *d)
{
    d->module->data_count = read_index(d, WS_MAX_ITEMS + 1, "more data segments than our limit");
}

static void read_body(decoder *d)
{
    size_t func = d->module->imported[WS_FUNC] + d->bodies++;
    require(d, func < d->module->funcs.len, "there are more bodies than functions");
    ws_span body = read_sized(d->c);
    require(d, body.size <= WS_MAX_BODY_BYTES, "a function is larger than our limit of 32 MiB");
    if (!d->c->error)
        d->module->funcs.items[func].body = body;
}

static void read_data(decoder *d)
{
    uint32_t flags = read_index(d, 3, "unknown kind of data segment");
    ws_data data = {.mode = flags == 1 ? WS_PASSIVE : WS_ACTIVE};
    if (data.mode == WS_ACTIVE) {
        data.memory = flags == 2 ? ws_cursor_uleb32(d->c) : 0;
        require(d, data.memory < d->module->memories.len, "unknown memory");
        if (d->c->error)
            return;
        data.offset = read_init(d, ws_address_type(&d->module->memories.items[data.memory]));
    }
    data.bytes = read_sized(d->c);
    WS_PUSH(&d->module->datas, data);
}

static void read_types(decoder *d)
{
    ws_decode_types(d->module, d->c);
}

static const struct {
    void (*read)(decoder *d);
    bool repeats; /* the section is a vector of what `read` reads */
} readers[WS_SECTION_COUNT] = {
    [WS_SECTION_TYPE] = {read_types, false},
    [WS_SECTION_IMPORT] = {read_import, true},
    [WS_SECTION_FUNC] = {read_func, true},
    [WS_SECTION_TABLE] = {read_table, true},
    [WS_SECTION_MEMORY] = {read_memory, true},
    [WS_SECTION_TAG] = {read_tag, true},
    [WS_SECTION_GLOBAL] = {read_global, true},
    [WS_SECTION_EXPORT] = {read_export, true},
    [WS_SECTION_START] = {read_start, false},
    [WS_SECTION_ELEM] = {read_elem, true},
    [WS_SECTION_DATA_COUNT] = {read_data_count, false},
    [WS_SECTION_CODE] = {read_body, true},
    [WS_SECTION_DATA] = {read_data, true},
};

const ws_section_id ws_section_order[WS_SECTION_COUNT - 1] = {
    WS_SECTION_TYPE,   WS_SECTION_IMPORT, WS_SECTION_FUNC,       WS_SECTION_TABLE,
    WS_SECTION_MEMORY, WS_SECTION_TAG,    WS_SECTION_GLOBAL,     WS_SECTION_EXPORT,
    WS_SECTION_START,  WS_SECTION_ELEM,   WS_SECTION_DATA_COUNT, WS_SECTION_CODE,
    WS_SECTION_DATA,
};

/* `*next` is the first place in ws_section_order that may still come. */
static void read_section(decoder *d, ws_section *section, size_t *next)
{
    ws_cursor *c = d->c;
    if (section->id == WS_SECTION_CUSTOM) {
        section->name = ws_cursor_name(c);
        section->payload = (ws_span){(uint32_t)ws_cursor_offset(c), (uint32_t)ws_cursor_left(c)};
        return;
    }
    while (*next < WS_COUNT_OF(ws_section_order) && ws_section_order[*next] != section->id)
        ++*next;
    if ((*next)++ == WS_COUNT_OF(ws_section_order)) {
        ws_cursor_fail(c, "a section is unknown, repeated or out of order");
        return;
    }
    uint32_t count = readers[section->id].repeats ? ws_cursor_count(c) : 1;
    require(d, count <= WS_MAX_ITEMS, "more than our limit of 10,000,000 items in a section");
    for (; count && !c->error; count--)
        readers[section->id].read(d);
    require(d, ws_cursor_left(c) == 0, "a section is longer than its contents");
}

/* Leaves `*c` as the cursor that failed, if one did. */
static void read_sections(decoder *d, ws_cursor *c)
{
    ws_module *module = d->module;
    ws_cursor file = *c;
    size_t next = 0;
    while (ws_cursor_left(&file)) {
        ws_section section = {.id = ws_cursor_u8(&file)};
        section.payload = read_sized(&file);
        *c = file.error ? file : ws_module_cursor(module, section.payload);
        if (!c->error)
            read_section(d, &section, &next);
        if (c->error)
            return;
        WS_PUSH(&module->sections, section);
    }
    *c = file;
    require(d, module->imported[WS_FUNC] + d->bodies == module->funcs.len,
            "there are fewer bodies than functions");
    require(d, module->data_count == WS_NONE || module->data_count == module->datas.len,
            "the data count and the data section disagree");
}

ws_module *ws_module_decode(ws_bytes bytes, ws_error *err)
{
    if (!ws_decode_header(bytes, err))
        return NULL;
    ws_module *module = ws_alloc(1, sizeof *module);
    *module = (ws_module){.bytes = bytes, .start = WS_NONE, .data_count = WS_NONE};
    ws_cursor c = ws_cursor_of(bytes, 0);
    c.pos = 8;
    decoder d = {.module = module, .c = &c};
    read_sections(&d, &c);
    if (c.error) {
        bool cut = c.origin == 0 && ws_str_starts(ws_str_of(c.error), "unexpected end");
        ws_fail(err, "offset 0x%zx: %s%s", c.error_at, c.error,
                cut ? "; the file may have been cut short" : "");
        ws_module_free(module);
        module = NULL;
    }
    ws_body_free(&d.init);
    ws_interner_free(&d.export_names);
    return module;
}
