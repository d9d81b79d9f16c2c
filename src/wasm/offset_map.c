#include "wasm/offset_map.h"

#include "base/cursor.h"
#include "base/vec.h"

/* `at` counts from the function's first instruction. */
static uint64_t lookup_in_function(ws_bytes points, uint64_t body_offset, uint64_t at)
{
    ws_cursor c = ws_cursor_of(points, 0);
    uint64_t point_at = 0, offset = body_offset;
    bool copy = false;
    while (ws_cursor_left(&c)) {
        uint64_t step = ws_cursor_uleb(&c);
        if (step >> 1 > at - point_at)
            break;
        point_at += step >> 1;
        copy = step & 1;
        offset += (uint64_t)ws_cursor_sleb(&c);
    }
    return c.error ? WS_NONE : offset + (copy ? at - point_at : 0);
}

uint32_t ws_offset_map_lookup(ws_bytes map, uint32_t rewritten)
{
    ws_cursor c = ws_cursor_of(map, 0);
    while (ws_cursor_left(&c)) {
        uint64_t start = ws_cursor_uleb32(&c);
        uint64_t insns_start = start + ws_cursor_uleb32(&c);
        uint64_t end = insns_start + ws_cursor_uleb32(&c);
        uint32_t original = ws_cursor_uleb32(&c);
        ws_bytes points = ws_cursor_sized(&c);
        if (c.error || rewritten < start)
            break;
        if (rewritten < insns_start)
            return original;
        if (rewritten < end) {
            uint64_t found = lookup_in_function(points, original, rewritten - insns_start);
            return (uint32_t)WS_MIN(found, WS_NONE);
        }
    }
    return WS_NONE;
}
