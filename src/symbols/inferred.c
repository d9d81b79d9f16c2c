#include "symbols/inferred.h"

#include <jansson.h>
#include <string.h>

#include "base/cursor.h"
#include "wasm/opcode.h"

static void read_exports(ws_inferred_name *names, const ws_module *module, const json_t *exports,
                         ws_arena *arena)
{
    WS_EACH (export, &module->exports) {
        const char *name =
            json_string_value(json_object_getn(exports, export->name.data, export->name.len));
        if (name && export->kind == WS_FUNC && !names[export->index].exported)
            names[export->index].exported = ws_arena_str(arena, ws_str_of(name));
    }
}

/* WS_NONE unless a segment at a constant offset puts a function there. */
static uint32_t func_in_slot(const ws_module *module, uint64_t slot)
{
    uint32_t func = WS_NONE;
    WS_EACH (elem, &module->elems) {
        if (elem->mode != WS_ACTIVE || elem->table)
            continue;
        ws_cursor c = ws_cursor_of(
            (ws_bytes){module->bytes.data + elem->offset.offset, elem->offset.size}, 0);
        if (ws_cursor_u8(&c) != ws_ops[WS_OP_I32_CONST].code)
            return WS_NONE;
        uint64_t position = slot - (uint64_t)ws_cursor_sleb(&c);
        if (position < elem->count)
            func = elem->funcs[position];
    }
    return func;
}

/* A class may have one function both as its constructor and as a static method. */
static bool is_constructor_beside(const char *name, const char *other)
{
    return ws_str_ends(ws_str_of(name), ".constructor") &&
           strncmp(name, other, strlen(name) - strlen("constructor")) == 0;
}

static void read_entry(ws_inferred_name *names, const ws_module *module, const json_t *entry,
                       ws_arena *arena)
{
    uint32_t func = func_in_slot(module, (uint64_t)json_integer_value(json_array_get(entry, 0)));
    const char *name = json_string_value(json_array_get(entry, 1));
    uint64_t params = (uint64_t)json_integer_value(json_array_get(entry, 2));
    if (func >= module->funcs.len || !name || ws_func_type(module, func)->params.len - params > 1)
        return;
    const char **known = &names[func].registered;
    if (!*known || is_constructor_beside(*known, name))
        *known = ws_arena_str(arena, ws_str_of(name));
    else if (strcmp(*known, name) != 0 && !is_constructor_beside(name, *known))
        *known = "";
}

void ws_inferred_read(ws_inferred_name *names, const ws_module *module, ws_bytes json,
                      ws_arena *arena)
{
    json_t *root = json.len ? json_loadb((const char *)json.data, json.len, 0, NULL) : NULL;
    const json_t *exports = json_object_get(root, "exports"),
                 *table = json_object_get(root, "table");
    if (exports)
        read_exports(names, module, exports, arena);
    for (size_t i = 0; i < json_array_size(table); i++)
        read_entry(names, module, json_array_get(table, i), arena);
    json_decref(root);
}
