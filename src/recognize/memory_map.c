#include "recognize/memory_map.h"

#include "wasm/names.h"

enum { USUAL_DATA_START = 1024, NULL_PAGE = 4096, LARGEST_ACCESS = 4, DYLINK_MEMORY_INFO = 1 };

uint32_t ws_relocatable_size(const ws_module *module)
{
    const ws_section *section = ws_module_custom(module, "dylink.0");
    ws_cursor c = ws_module_cursor(module, section ? section->payload : (ws_span){0});
    while (c.pos < c.len) {
        uint8_t kind = ws_cursor_u8(&c);
        ws_cursor part = ws_cursor_of(ws_cursor_sized(&c), 0);
        if (kind == DYLINK_MEMORY_INFO)
            return ws_cursor_uleb32(&part);
    }
    return 0;
}

static uint32_t segment_end(const ws_facts *facts, size_t segment)
{
    uint64_t end =
        (uint64_t)facts->data_addresses[segment] + facts->module->datas.items[segment].bytes.size;
    return (uint32_t)WS_MIN(end, UINT32_MAX);
}

static void widen(uint32_t *start, uint32_t *end, uint32_t from, uint32_t to)
{
    *start = *end ? WS_MIN(*start, from) : from;
    *end = WS_MAX(*end, to);
}

/* The linker names its segments. Binaryen splits them, and numbers the pieces. */
static void find_data(const ws_facts *facts, ws_memory_map *map)
{
    const ws_module *module = facts->module;
    ws_str *names = ws_names_read(module, WS_NAMES_DATA, module->datas.len, NULL);
    for (size_t i = 0; i < module->datas.len; i++) {
        uint32_t at = facts->data_addresses[i];
        if (at == WS_NONE)
            continue;
        widen(&map->data_start, &map->data_end, at, segment_end(facts, i));
        if (ws_str_starts(names[i], ".rodata"))
            widen(&map->constants_start, &map->constants_end, at, segment_end(facts, i));
    }
    for (size_t i = 0; i < module->datas.len; i++)
        if (!ws_str_starts(names[i], ".rodata") && facts->data_addresses[i] - map->constants_start <
                                                       map->constants_end - map->constants_start)
            map->constants_start = map->constants_end = 0;
    free(names);
}

/* The stack lies below the data, from 0, or above the statics. Nothing records where those that
 * start as zero end, so the stack's end is taken to be the last one that the code names. */
static void find_stack(const ws_facts *facts, ws_memory_map *map, uint32_t top)
{
    const ws_u32_vec *statics = &facts->statics;
    size_t below = WS_COUNT_WHILE(at, statics->items, statics->len, *at < top);
    uint32_t static_end = below ? statics->items[below - 1] + LARGEST_ACCESS : 0;
    /* Data on both sides is a snapshot of a run, as Wizer makes, which includes the stack. */
    bool data_above = map->data_end > top;
    if (!data_above)
        static_end = WS_MAX(static_end, map->data_end);
    /* With no data at all, only the linker's usual sum for the stack's top tells the layout. */
    bool stack_first = map->data_end
                           ? map->data_start >= top || (data_above && below < statics->len)
                           : top % NULL_PAGE == 0;
    map->stack_top = top;
    if (stack_first) {
        map->null_end = WS_MIN(top / 4, NULL_PAGE);
        return;
    }
    map->null_end = map->data_end ? WS_MIN(map->data_start, USUAL_DATA_START) : USUAL_DATA_START;
    map->stack_low = WS_MIN(WS_MAX(static_end, map->null_end), top);
    uint32_t spare = (top - map->stack_low) % WS_PAGE;
    if (spare < NULL_PAGE && top - map->stack_low >= WS_PAGE)
        map->stack_low += spare;
}

/* wasm-bindgen's glue passed address 8 for results, until it took to using the stack. By the time
 * it stopped exporting a function for that, its malloc had a second parameter. */
static bool has_return_area(const ws_module *module)
{
    uint32_t func = ws_module_export(module, WS_FUNC, "__wbindgen_malloc");
    return func != WS_NONE && ws_func_type(module, func)->params.len == 1 &&
           ws_module_export(module, WS_FUNC, "__wbindgen_add_to_stack_pointer") == WS_NONE;
}

ws_memory_map ws_map_memory(const ws_facts *facts)
{
    const ws_module *module = facts->module;
    ws_memory_map map = {.relocatable_size = ws_relocatable_size(module),
                         .has_return_area = has_return_area(module)};
    find_data(facts, &map);
    uint32_t top = facts->stack_pointer == WS_NONE
                       ? WS_NONE
                       : ws_initial_value(module, module->globals.items[facts->stack_pointer].init);
    if (top != WS_NONE && top % 16 == 0 && top >= 2 * USUAL_DATA_START)
        find_stack(facts, &map, top);
    return map;
}
