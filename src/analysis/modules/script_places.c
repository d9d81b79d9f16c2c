#include "analysis/modules/script_places.h"

#include <jansson.h>

static ws_source_line line_in(const json_t *object)
{
    return (ws_source_line){json_string_value(json_object_get(object, "file")),
                            (uint32_t)json_integer_value(json_object_get(object, "line")),
                            (uint32_t)json_integer_value(json_object_get(object, "column"))};
}

static char *key_of(ws_source_line place)
{
    return ws_format("%u:%u:%s", place.line, place.column, place.file);
}

static void add_place(ws_script_places *places, ws_bytes payload)
{
    json_t *json =
        payload.len ? json_loadb((const char *)payload.data, payload.len, 0, NULL) : NULL;
    ws_source_line place = line_in(json), source = line_in(json_object_get(json, "source"));
    if (place.file && source.file) {
        char *key = key_of(place);
        source.file = ws_arena_str(&places->arena, ws_str_of(source.file));
        if (ws_intern(&places->keys, ws_str_of(key)) == places->sources.len)
            WS_PUSH(&places->sources, source);
        free(key);
    }
    json_decref(json);
}

ws_source_line ws_script_source(ws_script_places *places, ws_recording *recording,
                                ws_source_line place)
{
    for (uint32_t i = 0; !places->read && i < recording->chunks.len; i++) {
        if (recording->chunks.items[i].head.type == WS_CHUNK_PLACE)
            add_place(places, ws_recording_payload(recording, i));
    }
    places->read = true;
    if (!place.file || !places->sources.len)
        return place;
    char *key = key_of(place);
    uint32_t found = ws_interner_find(&places->keys, ws_str_of(key));
    free(key);
    return found == WS_NONE ? place : places->sources.items[found];
}

void ws_script_places_free(ws_script_places *places)
{
    ws_interner_free(&places->keys);
    WS_FREE(&places->sources);
    ws_arena_free(&places->arena);
}
