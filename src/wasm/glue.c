#include "wasm/glue.h"

#include "wasm/names.h"

uint32_t ws_shim_slot(const ws_module *module, uint32_t func)
{
    enum { LOCAL_GET = 0x20, I32_CONST = 0x41, CALL_INDIRECT = 0x11, END = 0x0b };
    ws_cursor in = ws_module_cursor(module, module->funcs.items[func].body);
    bool forwards = module->tables.len && !ws_cursor_uleb32(&in);
    for (uint32_t i = 0; forwards && i < ws_func_type(module, func)->params.len; i++)
        forwards = ws_cursor_u8(&in) == LOCAL_GET && ws_cursor_uleb32(&in) == i;
    if (!forwards || ws_cursor_u8(&in) != I32_CONST)
        return WS_NONE;
    uint32_t slot = (uint32_t)ws_cursor_sleb(&in);
    forwards = ws_cursor_u8(&in) == CALL_INDIRECT;
    ws_cursor_uleb32(&in);
    return forwards && !ws_cursor_uleb32(&in) && ws_cursor_u8(&in) == END ? slot : WS_NONE;
}

/* The shim exports its table under this name, and a second module imports it and fills it. */
#define SHIM_TABLE "$imports"

/* A dynamically linked component has a module that holds the memory, and stands in for functions
 * of libraries that are instantiated later. */
static bool only_forwards(const ws_module *module)
{
    bool forwards = ws_module_export(module, WS_FUNC, "cabi_realloc") != WS_NONE;
    for (uint32_t func = module->imported[WS_FUNC]; forwards && func < module->funcs.len; func++)
        forwards = ws_shim_slot(module, func) != WS_NONE;
    return forwards && module->funcs.len > module->imported[WS_FUNC];
}

ws_glue ws_glue_of(const ws_module *module, ws_str name)
{
    ws_cursor own = ws_names_subsection(module, WS_NAMES_MODULE);
    name = name.len ? name : ws_cursor_name(&own);
    bool borrows_memory = module->imported[WS_MEMORY] > 0;
    if (ws_str_starts(name, "wit-component:adapter:") ||
        (borrows_memory && ws_module_export(module, WS_FUNC, "cabi_import_realloc") != WS_NONE))
        return WS_GLUE_ADAPTER;
    /* __init lays out and starts the shared libraries of a dynamically linked component. */
    bool links =
        ws_str_starts(name, "wit-component") || (borrows_memory && ws_str_is(name, "__init"));
    return links || only_forwards(module) ||
                   ws_module_export(module, WS_TABLE, SHIM_TABLE) != WS_NONE ||
                   ws_module_import(module, WS_TABLE, "", SHIM_TABLE) != WS_NONE
               ? WS_GLUE_SHIM
               : WS_GLUE_NONE;
}

void ws_put_wit_name(ws_buf *out, ws_str interface, ws_str function)
{
    ws_str bare = {0}, kind;
    ws_str_split(&interface, '@', &bare);
    if (ws_str_starts(function, "[method]") || ws_str_starts(function, "[static]"))
        ws_str_split(&function, ']', &kind);
    ws_buf_printf(out, "%.*s%s%.*s", WS_STR_ARGS(bare), bare.len ? "#" : "", WS_STR_ARGS(function));
}
