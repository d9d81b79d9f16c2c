/* The type section: recursive groups, their equality, and declared subtypes. */
#include "base/map.h"
#include "wasm/decode.h"
#include "wasm/limits.h"

enum { CODE_REC = 0x4e, CODE_SUB_FINAL = 0x4f, CODE_SUB = 0x50 };

ws_type ws_decode_value_type(ws_cursor *c, size_t type_count)
{
    ws_type type = ws_type_read(c);
    uint32_t heap = ws_type_heap(type);
    if (!ws_type_is_ref(type) || heap >= WS_HEAP_ABSTRACT || heap < type_count)
        return type;
    ws_cursor_fail(c, "unknown type");
    return WS_I32;
}

static ws_types read_types(ws_module *module, ws_cursor *c, size_t type_count)
{
    uint32_t count = ws_cursor_count(c);
    if (count > WS_MAX_PARAMS) {
        ws_cursor_fail(c, "more than our limit of 1,000 parameters or results");
        count = 0;
    }
    ws_type *types = WS_NEW(&module->arena, ws_type, count);
    for (uint32_t i = 0; i < count; i++)
        types[i] = ws_decode_value_type(c, type_count);
    return (ws_types){types, count};
}

static void read_fields(ws_module *module, ws_cursor *c, size_t type_count, ws_type_def *def)
{
    uint32_t count = def->kind == WS_DEF_ARRAY ? 1 : ws_cursor_count(c);
    if (count > WS_MAX_FIELDS) {
        ws_cursor_fail(c, "more than our limit of 10,000 fields");
        count = 0;
    }
    ws_field *fields = WS_NEW(&module->arena, ws_field, count);
    for (uint32_t i = 0; i < count; i++) {
        bool packed = ws_cursor_peek(c) == WS_I8 || ws_cursor_peek(c) == WS_I16;
        fields[i].type = packed ? ws_cursor_u8(c) : ws_decode_value_type(c, type_count);
        uint8_t mutability = ws_cursor_u8(c);
        if (mutability > 1)
            ws_cursor_fail(c, "malformed mutability");
        fields[i].is_mutable = mutability;
    }
    def->fields = fields;
    def->field_count = count;
}

/* `group_end` bounds the type indices that the definition may use. */
static void read_def(ws_module *module, ws_cursor *c, size_t group_end)
{
    ws_type_def def = {.is_final = true, .super = WS_NONE};
    uint8_t code = ws_cursor_u8(c);
    if (code == CODE_SUB || code == CODE_SUB_FINAL) {
        def.is_final = code == CODE_SUB_FINAL;
        uint32_t supers = ws_cursor_uleb32(c);
        if (supers)
            def.super = ws_cursor_uleb32(c);
        if (supers > 1 || (supers && def.super >= module->types.len))
            ws_cursor_fail(c, "a type may have one supertype, defined before it");
        code = ws_cursor_u8(c);
    }
    def.kind = code;
    if (code == WS_DEF_FUNC) {
        def.params = read_types(module, c, group_end);
        def.results = read_types(module, c, group_end);
    } else if (code == WS_DEF_STRUCT || code == WS_DEF_ARRAY) {
        read_fields(module, c, group_end, &def);
    } else {
        ws_cursor_fail(c, "unknown kind of type");
    }
    WS_PUSH(&module->types, def);
}

/* Groups are equal if their keys are: a key names the group's own types by their place in it, and
 * earlier ones by their canonical index. */
typedef struct group_key {
    const ws_module *module;
    uint32_t first;
    ws_buf bytes;
} group_key;

static void key_heap(group_key *key, uint32_t heap)
{
    bool inside = heap >= key->first && heap < WS_HEAP_ABSTRACT;
    ws_buf_put_u8(&key->bytes, inside);
    if (heap < key->first)
        heap = key->module->types.items[heap].canonical;
    ws_buf_put_uleb(&key->bytes, inside ? heap - key->first : heap);
}

static void key_type(group_key *key, ws_type type)
{
    ws_buf_put_u8(&key->bytes, (uint8_t)type);
    if (ws_type_is_ref(type))
        key_heap(key, ws_type_heap(type));
}

static void key_types(group_key *key, ws_types types)
{
    ws_buf_put_uleb(&key->bytes, types.len);
    for (size_t i = 0; i < types.len; i++)
        key_type(key, types.items[i]);
}

static void key_def(group_key *key, const ws_type_def *def)
{
    ws_buf_put(&key->bytes, (uint8_t[]){(uint8_t)def->kind, def->is_final}, 2);
    key_heap(key, def->super);
    key_types(key, def->params);
    key_types(key, def->results);
    ws_buf_put_uleb(&key->bytes, def->field_count);
    for (uint32_t i = 0; i < def->field_count; i++) {
        ws_buf_put_u8(&key->bytes, def->fields[i].is_mutable);
        key_type(key, def->fields[i].type);
    }
}

typedef struct groups {
    ws_interner keys;
    ws_u32_vec firsts; /* for each key, the first type of the first group that has it */
} groups;

static void canonicalise(ws_module *module, groups *seen, uint32_t first)
{
    group_key key = {.module = module, .first = first};
    for (size_t i = first; i < module->types.len; i++)
        key_def(&key, &module->types.items[i]);
    uint32_t id = ws_intern(&seen->keys, (ws_str){ws_buf_text(&key.bytes), key.bytes.len});
    if (id == seen->firsts.len)
        WS_PUSH(&seen->firsts, first);
    for (uint32_t i = first; i < module->types.len; i++)
        module->types.items[i].canonical = seen->firsts.items[id] + (i - first);
    ws_buf_free(&key.bytes);
}

static bool def_matches(const ws_module *module, const ws_type_def *sub, const ws_type_def *super)
{
    if (sub->kind != super->kind || sub->field_count < super->field_count)
        return false;
    for (uint32_t i = 0; i < super->field_count; i++) {
        ws_field a = sub->fields[i], b = super->fields[i];
        if (a.is_mutable != b.is_mutable || !ws_type_matches(module, a.type, b.type) ||
            (a.is_mutable && !ws_type_matches(module, b.type, a.type)))
            return false;
    }
    return ws_types_match(module, super->params, sub->params) &&
           ws_types_match(module, sub->results, super->results);
}

static void check_depths(const ws_module *module, ws_cursor *c, size_t first)
{
    for (size_t i = first; i < module->types.len && !c->error; i++) {
        size_t depth = 0;
        for (uint32_t at = module->types.items[i].super; at != WS_NONE; depth++)
            at = module->types.items[at].super;
        if (depth > WS_MAX_SUBTYPE_DEPTH)
            ws_cursor_fail(c, "subtypes nest deeper than our limit of 63");
    }
}

static void check_supers(const ws_module *module, ws_cursor *c, size_t first)
{
    check_depths(module, c, first);
    for (size_t i = first; i < module->types.len && !c->error; i++) {
        const ws_type_def *def = &module->types.items[i];
        if (def->super == WS_NONE)
            continue;
        const ws_type_def *super = &module->types.items[def->super];
        if (super->is_final || !def_matches(module, def, super))
            ws_cursor_fail(c, "a type does not match its supertype, or that is final");
    }
}

void ws_decode_types(ws_module *module, ws_cursor *c)
{
    groups seen = {0};
    for (uint32_t left = ws_cursor_count(c); left && !c->error; left--) {
        uint32_t first = (uint32_t)module->types.len;
        size_t size = 1;
        if (ws_cursor_peek(c) == CODE_REC) {
            c->pos++;
            size = ws_cursor_count(c);
        }
        if (first + size > WS_MAX_TYPES)
            ws_cursor_fail(c, "more than our limit of 1,000,000 types");
        for (size_t i = 0; i < size && !c->error; i++)
            read_def(module, c, first + size);
        if (!c->error) {
            canonicalise(module, &seen, first);
            check_supers(module, c, first);
        }
    }
    ws_interner_free(&seen.keys);
    WS_FREE(&seen.firsts);
}
