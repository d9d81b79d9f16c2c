#include "component/wit.h"

#include "base/vec.h"

static void add_flat(ws_wit_type *type, uint32_t at, ws_type core)
{
    if (at >= WS_WIT_MAX_FLAT) {
        type->flat_count = WS_WIT_MAX_FLAT + 1;
    } else if (at == type->flat_count) {
        type->flat[type->flat_count++] = core;
    } else if (type->flat[at] != core) {
        /* Cases share their places, each of the smallest type that holds the bits of all. */
        bool narrow = ws_type_size(type->flat[at]) == 4 && ws_type_size(core) == 4;
        type->flat[at] = narrow ? WS_I32 : WS_I64;
    }
}

static void add_flats(ws_wit_type *type, uint32_t at, const ws_wit_type *member)
{
    for (uint32_t i = 0; i < member->flat_count; i++)
        add_flat(type, at + i, i < WS_WIT_MAX_FLAT ? member->flat[i] : WS_I32);
}

static void lay_out_scalar(ws_wit_type *type, uint32_t size, ws_type core)
{
    type->size = type->align = size;
    add_flat(type, 0, core);
}

static void lay_out_fields(ws_wit_type *type)
{
    type->align = 1;
    for (uint32_t i = 0; i < type->count; i++) {
        const ws_wit_type *field = type->members[i].type;
        type->size = ws_wit_place(type->size, field) + field->size;
        type->align = WS_MAX(type->align, field->align);
        add_flats(type, type->flat_count, field);
    }
    type->size = ws_wit_place(type->size, type);
}

static void lay_out_cases(ws_wit_type *type)
{
    uint32_t largest = 0;
    type->tag_size = type->count <= 1 << 8 ? 1 : type->count <= 1 << 16 ? 2 : 4;
    lay_out_scalar(type, type->tag_size, WS_I32);
    for (uint32_t i = 0; i < type->count; i++) {
        const ws_wit_type *payload = type->members[i].type;
        if (!payload)
            continue;
        largest = WS_MAX(largest, payload->size);
        type->align = WS_MAX(type->align, payload->align);
        add_flats(type, 1, payload);
    }
    type->size = ws_wit_place(ws_wit_payload_offset(type) + largest, type);
}

static void lay_out(ws_wit_type *type)
{
    ws_wit_kind kind = type->kind;
    if (ws_wit_has_fields(type)) {
        lay_out_fields(type);
    } else if (ws_wit_has_cases(type)) {
        lay_out_cases(type);
    } else if (kind == WS_WIT_STRING || kind == WS_WIT_LIST) {
        lay_out_scalar(type, 4, WS_I32);
        add_flat(type, 1, WS_I32);
        type->size = 8;
    } else if (kind == WS_WIT_FLAGS) {
        lay_out_scalar(type, type->count <= 8 ? 1 : type->count <= 16 ? 2 : 4, WS_I32);
    } else if (kind == WS_WIT_S64 || kind == WS_WIT_U64 || kind == WS_WIT_F64) {
        lay_out_scalar(type, 8, kind == WS_WIT_F64 ? WS_F64 : WS_I64);
    } else {
        uint32_t size = kind <= WS_WIT_U8 ? 1 : kind <= WS_WIT_U16 ? 2 : 4;
        lay_out_scalar(type, size, kind == WS_WIT_F32 ? WS_F32 : WS_I32);
    }
}

static bool is_well_formed(const ws_wit_type *type)
{
    enum { MOST_FLAGS = 32 };
    bool needs_types = type->kind == WS_WIT_LIST || ws_wit_has_fields(type);
    for (uint32_t i = 0; needs_types && i < type->count; i++) {
        if (!type->members[i].type)
            return false;
    }
    return type->kind == WS_WIT_LIST    ? type->count == 1
           : type->kind == WS_WIT_FLAGS ? type->count <= MOST_FLAGS
                                        : type->kind < WS_WIT_KIND_COUNT;
}

const ws_wit_type *ws_wit_make(ws_arena *arena, ws_wit_kind kind, const ws_wit_member *members,
                               uint32_t count, const ws_wit_name *resource)
{
    ws_wit_type type = {kind,
                        members,
                        count,
                        resource,
                        .depth = 1,
                        .owns = kind == WS_WIT_OWN,
                        .points = kind == WS_WIT_STRING || kind == WS_WIT_LIST};
    uint64_t weight = 1;
    for (uint32_t i = 0; i < count; i++) {
        const ws_wit_type *member = members[i].type;
        weight += member ? member->weight : 1;
        type.depth = WS_MAX(type.depth, member ? member->depth + 1 : 0);
        type.owns |= member && member->owns;
        type.points |= member && member->points;
    }
    if (weight > WS_WIT_MAX_WEIGHT || type.depth > WS_WIT_MAX_DEPTH || !is_well_formed(&type))
        return NULL;
    type.weight = (uint32_t)weight;
    lay_out(&type);
    return ws_arena_copy(arena, &type, 1, sizeof type);
}

// NOLINTBEGIN(misc-no-recursion): no type is deeper than WS_WIT_MAX_DEPTH.

static void print_members(ws_buf *out, const ws_wit_type *type, bool named)
{
    for (uint32_t i = 0; i < type->count; i++) {
        const ws_wit_member *member = &type->members[i];
        ws_buf_put_text(out, i ? ", " : "");
        if (named)
            ws_buf_printf(out, "%.*s%s", WS_STR_ARGS(member->name), member->type ? ": " : "");
        if (member->type)
            ws_wit_print_type(out, member->type);
        else if (!named)
            ws_buf_put_u8(out, '_');
    }
}

void ws_wit_print_type(ws_buf *out, const ws_wit_type *type)
{
    static const char *const words[WS_WIT_KIND_COUNT] = {
        "bool",    "s8",   "u8",     "s16",    "u16",    "s32",  "u32",    "s64",
        "u64",     "f32",  "f64",    "char",   "string", "list", "record", "tuple",
        "variant", "enum", "option", "result", "flags",  "own",  "borrow"};
    ws_wit_kind kind = type->kind;
    bool named = kind == WS_WIT_RECORD || kind == WS_WIT_VARIANT || kind == WS_WIT_ENUM ||
                 kind == WS_WIT_FLAGS;
    ws_buf_put_text(out, words[kind]);
    if (kind <= WS_WIT_STRING)
        return;
    ws_buf_put_text(out, named ? " {" : "<");
    if (type->resource)
        ws_buf_put(out, type->resource->item.data, type->resource->item.len);
    else if (kind == WS_WIT_OPTION)
        ws_wit_print_type(out, type->members[1].type);
    else
        print_members(out, type, named);
    ws_buf_put_u8(out, named ? '}' : '>');
}

void ws_wit_print_params(ws_buf *out, const ws_wit_func *func)
{
    print_members(out, func->params, true);
}

static void write_name(ws_buf *out, const ws_wit_name *name)
{
    ws_buf_put_sized(out, name->interface.data, name->interface.len);
    ws_buf_put_sized(out, name->item.data, name->item.len);
}

static void write_type(ws_buf *out, const ws_wit_type *type)
{
    ws_buf_put_uleb(out, type ? type->kind + 1 : 0);
    if (!type || type->kind <= WS_WIT_STRING)
        return;
    if (type->resource) {
        write_name(out, type->resource);
        return;
    }
    ws_buf_put_uleb(out, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        ws_buf_put_sized(out, type->members[i].name.data, type->members[i].name.len);
        write_type(out, type->members[i].type);
    }
}

void ws_wit_write(ws_buf *out, const ws_wit_func *func)
{
    write_name(out, &func->name);
    write_type(out, func->params);
    write_type(out, func->result);
}

static void read_name(ws_cursor *in, ws_wit_name *name)
{
    name->interface = ws_cursor_name(in);
    name->item = ws_cursor_name(in);
}

static const ws_wit_type *read_type(ws_cursor *in, ws_arena *arena, uint32_t depth)
{
    uint32_t code = ws_cursor_uleb32(in), count = 0;
    if (!code)
        return NULL;
    ws_wit_kind kind = WS_MIN(code - 1, WS_WIT_KIND_COUNT);
    ws_wit_name *resource = NULL;
    if (kind == WS_WIT_OWN || kind == WS_WIT_BORROW)
        read_name(in, resource = WS_NEW(arena, ws_wit_name, 1));
    else if (kind > WS_WIT_STRING)
        count = ws_cursor_count(in);
    if (depth > WS_WIT_MAX_DEPTH)
        ws_cursor_fail(in, "a type is nested too deeply");
    WS_VEC(ws_wit_member) members = {0};
    while (members.len < count && !in->error) {
        ws_str name = ws_cursor_name(in);
        ws_wit_member member = {name, read_type(in, arena, depth + 1)};
        WS_PUSH(&members, member);
    }
    const ws_wit_type *type =
        in->error ? NULL
                  : ws_wit_make(arena, kind,
                                ws_arena_copy(arena, members.items, count, sizeof *members.items),
                                count, resource);
    WS_FREE(&members);
    if (!type || (kind == WS_WIT_OPTION && (count != 2 || !type->members[1].type)))
        ws_cursor_fail(in, "a type is malformed");
    return type;
}

// NOLINTEND(misc-no-recursion)

const ws_wit_func *ws_wit_read(ws_cursor *in, ws_arena *arena)
{
    ws_wit_func *func = WS_NEW(arena, ws_wit_func, 1);
    read_name(in, &func->name);
    func->params = read_type(in, arena, 0);
    func->result = read_type(in, arena, 0);
    if (!func->params || func->params->kind != WS_WIT_RECORD)
        ws_cursor_fail(in, "a function's parameters are malformed");
    return in->error ? NULL : func;
}
