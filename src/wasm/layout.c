#include "wasm/layout.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/map.h"

enum { LAYOUT_VERSION = 1 };

static const char *const sharing_names[] = {"instance", "pool", "guest"};
static const char *const kind_names[] = {"snapshot", "stream", "ledger"};

uint64_t ws_module_id(ws_bytes original)
{
    return ws_hash(original.data, original.len, 0);
}

static void write_limits(ws_json *json, const ws_limits *limits)
{
    ws_json_u64(json, "min", limits->min);
    if (limits->has_max)
        ws_json_u64(json, "max", limits->max);
    ws_json_bool(json, "shared", limits->shared);
    ws_json_bool(json, "is64", limits->is64);
}

static void write_lists(ws_json *json, const ws_layout *layout)
{
    ws_json_array(json, "regions");
    WS_EACH (region, &layout->regions) {
        ws_json_object(json, NULL);
        ws_json_u64(json, "id", region->id);
        ws_json_text(json, "kind", kind_names[region->kind]);
        ws_json_u64(json, "begin", region->begin);
        ws_json_u64(json, "end", region->end);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_array(json, "guest_memories");
    WS_EACH (memory, &layout->guest_memories) {
        ws_json_object(json, NULL);
        ws_json_u64(json, "index", memory->index);
        write_limits(json, &memory->limits);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_array(json, "served");
    WS_EACH (import, &layout->served) {
        ws_json_object(json, NULL);
        ws_json_u64(json, "position", import->position);
        ws_json_str(json, "module", import->module);
        ws_json_str(json, "name", import->name);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_array(json, "warnings");
    WS_EACH (warning, &layout->warnings)
        ws_json_text(json, NULL, *warning);
    ws_json_array_end(json);
}

void ws_layout_write(const ws_layout *layout, ws_buf *json)
{
    char id[17];
    snprintf(id, sizeof id, "%016" PRIx64, layout->module);
    ws_json writer = {.out = json};
    ws_json_object(&writer, NULL);
    ws_json_u64(&writer, "version", LAYOUT_VERSION);
    ws_json_text(&writer, "tool", layout->tool);
    ws_json_text(&writer, "module", id);
    if (layout->has_memory) {
        ws_json_object(&writer, "memory");
        write_limits(&writer, &layout->memory);
        ws_json_object_end(&writer);
    }
    ws_json_text(&writer, "sharing", sharing_names[layout->sharing]);
    ws_json_u64(&writer, "instance_pages", layout->instance_pages);
    ws_json_u64(&writer, "slots", layout->slots);
    ws_json_u64(&writer, "imported_functions", layout->imported_functions);
    ws_json_bool(&writer, "guarded", layout->guarded);
    ws_json_bool(&writer, "passes_functions", layout->passes_functions);
    ws_json_bool(&writer, "stack_frames", layout->stack_frames);
    ws_json_u64(&writer, "js_stacks", layout->js_stacks);
    write_lists(&writer, layout);
    ws_json_object_end(&writer);
}

/* A missing or mistyped member reads as 0, as "" or as the first choice. */
static uint64_t number(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static ws_str text(ws_layout *layout, const json_t *value)
{
    ws_str borrowed = {json_string_value(value), json_string_length(value)};
    return (ws_str){ws_arena_str(&layout->arena, borrowed), borrowed.len};
}

static uint32_t choice(const json_t *object, const char *key, const char *const *names,
                       size_t count)
{
    ws_str given = ws_str_of(json_string_value(json_object_get(object, key)));
    for (uint32_t i = 0; i < count; i++) {
        if (ws_str_is(given, names[i]))
            return i;
    }
    return 0;
}

static ws_limits read_limits(const json_t *object)
{
    return (ws_limits){.min = number(object, "min"),
                       .max = number(object, "max"),
                       .has_max = json_object_get(object, "max") != NULL,
                       .shared = json_is_true(json_object_get(object, "shared")),
                       .is64 = json_is_true(json_object_get(object, "is64"))};
}

static void read_lists(ws_layout *layout, const json_t *root)
{
    const json_t *item = NULL;
    for (size_t i = 0; (item = json_array_get(json_object_get(root, "regions"), i)); i++) {
        WS_PUSH(&layout->regions,
                (ws_region){.id = (uint32_t)number(item, "id"),
                            .kind = choice(item, "kind", kind_names, WS_COUNT_OF(kind_names)),
                            .begin = (uint32_t)number(item, "begin"),
                            .end = (uint32_t)number(item, "end")});
    }
    for (size_t i = 0; (item = json_array_get(json_object_get(root, "guest_memories"), i)); i++)
        WS_PUSH(&layout->guest_memories,
                (ws_guest_memory){(uint32_t)number(item, "index"), read_limits(item)});
    for (size_t i = 0; (item = json_array_get(json_object_get(root, "served"), i)); i++) {
        WS_PUSH(&layout->served, (ws_served_import){(uint32_t)number(item, "position"),
                                                    text(layout, json_object_get(item, "module")),
                                                    text(layout, json_object_get(item, "name"))});
    }
    for (size_t i = 0; (item = json_array_get(json_object_get(root, "warnings"), i)); i++)
        WS_PUSH(&layout->warnings, text(layout, item).data);
}

bool ws_layout_read(ws_layout *layout, ws_bytes json, ws_error *err)
{
    *layout = (ws_layout){0};
    json_t *root = json_loadb((const char *)json.data, json.len, JSON_ALLOW_NUL, NULL);
    bool known = number(root, "version") == LAYOUT_VERSION;
    if (known) {
        const json_t *memory = json_object_get(root, "memory");
        layout->tool = text(layout, json_object_get(root, "tool")).data;
        layout->module = strtoull(text(layout, json_object_get(root, "module")).data, NULL, 16);
        layout->has_memory = memory != NULL;
        layout->memory = read_limits(memory);
        layout->sharing = choice(root, "sharing", sharing_names, WS_COUNT_OF(sharing_names));
        layout->instance_pages = (uint32_t)number(root, "instance_pages");
        layout->slots = (uint32_t)number(root, "slots");
        read_lists(layout, root);
    }
    json_decref(root);
    if (!known || layout->regions.len > WS_MAX_REGIONS)
        return ws_fail(err, "its " WS_SECTION_LAYOUT " section is damaged or from a later release; "
                            "instrument the original module again");
    return true;
}

void ws_layout_free(ws_layout *layout)
{
    WS_FREE(&layout->regions);
    WS_FREE(&layout->guest_memories);
    WS_FREE(&layout->served);
    WS_FREE(&layout->warnings);
    ws_arena_free(&layout->arena);
}
