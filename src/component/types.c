#include "component/types.h"

#include "component/core_types.h"

enum {
    FIRST_PRIMITIVE = 0x7f, /* down from here, in the order of ws_wit_kind */
    RECORD = 0x72,
    VARIANT = 0x71,
    LIST = 0x70,
    TUPLE = 0x6f,
    FLAGS = 0x6e,
    ENUM = 0x6d,
    OPTION = 0x6b,
    RESULT = 0x6a,
    OWN = 0x69,
    BORROW = 0x68,
    FIXED_LIST = 0x67,
    STREAM = 0x66,
    FUTURE = 0x65,
    ERROR_CONTEXT = 0x64,
    MAP = 0x63,
    ASYNC_FUNC = 0x43,
    INSTANCE = 0x42,
    COMPONENT = 0x41,
    FUNC = 0x40,
    RESOURCE = 0x3f,
};

typedef struct reader {
    ws_wiring *w;
    ws_cursor *in;
    const ws_scope *scope;
} reader;

static ws_arena *kept(const reader *r)
{
    return &r->w->component->arena;
}

static const ws_wit_type *scalar(const reader *r, ws_wit_kind kind)
{
    const ws_wit_type **made = &r->w->scalars[kind];
    return *made ? *made : (*made = ws_wit_make(kept(r), kind, NULL, 0, NULL));
}

/* Decoding goes on after a type that we lack, to find the name of the import that needs it. */
static const ws_wit_type *lacking(const reader *r, const char *extension)
{
    ws_need_extension(r->w, r->in, extension);
    return scalar(r, WS_WIT_U32);
}

static const ws_wit_type *make(const reader *r, ws_wit_kind kind, const ws_wit_member *members,
                               uint32_t count)
{
    const ws_wit_type *type =
        r->in->error ? NULL : ws_wit_make(kept(r), kind, members, count, NULL);
    if (!type)
        ws_cursor_fail(r->in, "a type is too large or too deeply nested");
    return type ? type : scalar(r, WS_WIT_U32);
}

static bool is_primitive(uint8_t code)
{
    return (code <= FIRST_PRIMITIVE && code > RECORD) || code == ERROR_CONTEXT;
}

static const ws_wit_type *primitive(const reader *r, uint8_t code)
{
    return code == ERROR_CONTEXT ? lacking(r, WS_NEEDS_ASYNC) : scalar(r, FIRST_PRIMITIVE - code);
}

static const ws_wit_type *read_value_type(const reader *r)
{
    if (is_primitive(ws_cursor_peek(r->in)))
        return primitive(r, ws_cursor_u8(r->in));
    const ws_wit_type *type = ws_item_at(r->w, r->in, r->scope, WS_SORT_TYPE)->value;
    if (!type)
        ws_cursor_fail(r->in, "a value type is expected");
    return type ? type : scalar(r, WS_WIT_U32);
}

static const ws_wit_type *read_optional_type(const reader *r)
{
    return ws_cursor_u8(r->in) ? read_value_type(r) : NULL;
}

static const ws_wit_type *read_members(const reader *r, ws_wit_kind kind)
{
    uint32_t count = ws_cursor_count(r->in);
    if (!ws_spend(r->w, r->in, count))
        return scalar(r, WS_WIT_U32);
    ws_wit_member *members = WS_NEW(kept(r), ws_wit_member, count);
    for (uint32_t i = 0; i < count && !r->in->error; i++) {
        if (kind != WS_WIT_TUPLE)
            members[i].name = ws_cursor_name(r->in);
        if (kind == WS_WIT_RECORD || kind == WS_WIT_TUPLE) {
            members[i].type = read_value_type(r);
        } else if (kind == WS_WIT_VARIANT) {
            members[i].type = read_optional_type(r);
            ws_cursor_u8(r->in);
        }
    }
    return make(r, kind, members, count);
}

/* A list, an option or a result. */
static const ws_wit_type *read_wrapper(const reader *r, ws_wit_kind kind)
{
    ws_wit_member *members = WS_NEW(kept(r), ws_wit_member, 2);
    if (kind == WS_WIT_LIST) {
        members[0].type = read_value_type(r);
        return make(r, kind, members, 1);
    }
    bool option = kind == WS_WIT_OPTION;
    members[0] =
        (ws_wit_member){ws_str_of(option ? "none" : "ok"), option ? NULL : read_optional_type(r)};
    members[1] = (ws_wit_member){ws_str_of(option ? "some" : "err"),
                                 option ? read_value_type(r) : read_optional_type(r)};
    return make(r, kind, members, 2);
}

static const ws_wit_type *read_handle(const reader *r, ws_wit_kind kind)
{
    const ws_wit_name *resource = ws_read_resource(r->w, r->in, r->scope);
    return ws_wit_make(kept(r), kind, NULL, 0, resource);
}

static const ws_wit_type *read_unsupported(const reader *r, uint8_t code)
{
    const ws_wit_type *type = lacking(r, code == FIXED_LIST ? "lists of a fixed length"
                                         : code == MAP      ? "the map type"
                                                            : WS_NEEDS_ASYNC);
    if (code == STREAM || code == FUTURE)
        read_optional_type(r);
    else
        read_value_type(r);
    if (code == FIXED_LIST)
        ws_cursor_uleb32(r->in);
    if (code == MAP)
        read_value_type(r);
    return type;
}

static const ws_wit_type *read_defined_type(const reader *r, uint8_t code)
{
    switch (code) {
    case RECORD:
        return read_members(r, WS_WIT_RECORD);
    case VARIANT:
        return read_members(r, WS_WIT_VARIANT);
    case TUPLE:
        return read_members(r, WS_WIT_TUPLE);
    case FLAGS:
        return read_members(r, WS_WIT_FLAGS);
    case ENUM:
        return read_members(r, WS_WIT_ENUM);
    case LIST:
        return read_wrapper(r, WS_WIT_LIST);
    case OPTION:
        return read_wrapper(r, WS_WIT_OPTION);
    case RESULT:
        return read_wrapper(r, WS_WIT_RESULT);
    case OWN:
    case BORROW:
        return read_handle(r, code == OWN ? WS_WIT_OWN : WS_WIT_BORROW);
    case FIXED_LIST:
    case STREAM:
    case FUTURE:
    case MAP:
        return read_unsupported(r, code);
    default:
        if (is_primitive(code))
            return primitive(r, code);
        ws_cursor_fail(r->in, "unknown kind of type");
        return NULL;
    }
}

static ws_wit_func *read_func_type(const reader *r)
{
    ws_wit_func *func = WS_NEW(kept(r), ws_wit_func, 1);
    func->params = read_members(r, WS_WIT_RECORD);
    if (!ws_cursor_u8(r->in))
        func->result = read_value_type(r);
    else if (ws_cursor_u8(r->in))
        ws_cursor_fail(r->in, "a function has named results, which WASI 0.2 does not allow");
    return func;
}

static void read_resource_type(const reader *r, ws_item *item)
{
    enum { I32 = 0x7f };
    if (ws_cursor_u8(r->in) != I32)
        ws_need_extension(r->w, r->in, "64-bit resources");
    if (ws_cursor_u8(r->in))
        ws_item_at(r->w, r->in, r->scope, WS_SORT_CORE_FUNC);
    item->resource = WS_NEW(kept(r), ws_wit_name, 1);
}

// NOLINTBEGIN(misc-no-recursion): ws_new_scope limits the depth.

/* The declarations of a component type or an instance type. */
static ws_item *read_declarations(const reader *r)
{
    enum { CORE_TYPE, TYPE, ALIAS, IMPORT, EXPORT };
    ws_scope *scope = ws_new_scope(r->w, r->in, r->scope, r->scope->depth + 1);
    for (uint32_t left = ws_cursor_count(r->in); left && !r->in->error; left--) {
        uint8_t kind = ws_cursor_u8(r->in);
        if (kind == CORE_TYPE) {
            ws_read_core_type(r->w, r->in, scope);
        } else if (kind == TYPE) {
            ws_read_component_type(r->w, r->in, scope);
        } else if (kind == ALIAS) {
            ws_read_alias(r->w, r->in, scope);
        } else if (kind == IMPORT || kind == EXPORT) {
            ws_str name = ws_read_extern_name(r->in);
            ws_item *item = ws_read_extern_type(r->w, r->in, scope);
            ws_name_item(r->w, r->in, item, name);
            ws_define(scope, item);
            if (kind == EXPORT)
                ws_add_item_export(r->w, r->in, scope->self, name, item);
        } else {
            ws_cursor_fail(r->in, "unknown kind of declaration");
        }
    }
    scope->self->sort = WS_SORT_TYPE;
    return scope->self;
}

void ws_read_component_type(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    const reader r = {w, in, scope};
    uint8_t code = ws_cursor_u8(in);
    if (code == COMPONENT || code == INSTANCE) {
        ws_define(scope, read_declarations(&r));
        return;
    }
    ws_item *item = ws_new_item(w, in, WS_SORT_TYPE);
    if (code == ASYNC_FUNC)
        ws_need_extension(w, in, WS_NEEDS_ASYNC);
    if (code == FUNC || code == ASYNC_FUNC)
        item->func = read_func_type(&r);
    else if (code == RESOURCE)
        read_resource_type(&r, item);
    else
        item->value = read_defined_type(&r, code);
    ws_define(scope, item);
}

// NOLINTEND(misc-no-recursion)

void ws_read_core_type(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    uint32_t count = ws_skip_core_type(in);
    while (count-- && !in->error)
        ws_define(scope, ws_new_item(w, in, WS_SORT_CORE_TYPE));
}

const ws_wit_name *ws_read_resource(ws_wiring *w, ws_cursor *in, const ws_scope *scope)
{
    static const ws_wit_name unknown;
    const ws_item *type = ws_item_at(w, in, scope, WS_SORT_TYPE);
    if (!type->resource && !type->opaque)
        ws_cursor_fail(in, "a resource type is expected");
    return type->resource ? type->resource : &unknown;
}

/* Each function has a name of its own, whatever others have its type. */
static ws_item *func_of_type(ws_wiring *w, ws_cursor *in, const ws_wit_func *type)
{
    ws_item *item = ws_new_item(w, in, WS_SORT_FUNC);
    if (type)
        item->func = ws_arena_copy(&w->component->arena, type, 1, sizeof *type);
    else
        ws_cursor_fail(in, "a function type is expected");
    return item;
}

ws_item *ws_read_typed_func(ws_wiring *w, ws_cursor *in, const ws_scope *scope)
{
    return func_of_type(w, in, ws_item_at(w, in, scope, WS_SORT_TYPE)->func);
}

static ws_item *instance_of_type(ws_wiring *w, ws_cursor *in, const ws_item *type)
{
    ws_item *item = ws_new_item(w, in, WS_SORT_INSTANCE);
    for (const ws_named_item *at = type->exports; at && !in->error; at = at->next) {
        bool is_func = at->item->sort == WS_SORT_FUNC;
        ws_add_item_export(w, in, item, at->name,
                           is_func ? func_of_type(w, in, at->item->func) : at->item);
    }
    return item;
}

ws_item *ws_read_extern_type(ws_wiring *w, ws_cursor *in, const ws_scope *scope)
{
    enum { OF_MODULE, OF_FUNC, OF_VALUE, OF_TYPE, OF_COMPONENT, OF_INSTANCE };
    uint8_t kind = ws_cursor_u8(in);
    if (kind == OF_FUNC)
        return ws_read_typed_func(w, in, scope);
    if (kind == OF_INSTANCE)
        return instance_of_type(w, in, ws_item_at(w, in, scope, WS_SORT_TYPE));
    if (kind == OF_TYPE && !ws_cursor_u8(in))
        return ws_item_at(w, in, scope, WS_SORT_TYPE);
    ws_item *item = ws_new_item(w, in, WS_SORT_TYPE);
    if (kind == OF_TYPE) {
        item->resource = WS_NEW(&w->component->arena, ws_wit_name, 1);
    } else if (kind == OF_MODULE || kind == OF_COMPONENT) {
        if (kind == OF_MODULE)
            ws_cursor_u8(in);
        ws_cursor_uleb32(in);
        *item = (ws_item){kind == OF_MODULE ? WS_SORT_MODULE : WS_SORT_COMPONENT, .opaque = true};
    } else {
        if (kind == OF_VALUE)
            ws_need_extension(w, in, WS_NEEDS_VALUES);
        ws_cursor_fail(in, "unknown kind of import or export");
    }
    return item;
}
