#include "plans/heap.h"

#include <string.h>

#include "base/cursor.h"
#include "base/map.h"

enum { VERSION = 1 };

void ws_heap_plan_write(const ws_heap_plan *plan, ws_buf *out)
{
    ws_buf_put_uleb(out, VERSION);
    ws_buf_put_uleb(out, plan->flags);
    ws_buf_put_uleb(out, plan->module_tag);
    ws_buf_put_sized(out, plan->allocator.data, plan->allocator.len);
    ws_buf_put_uleb(out, plan->leaks);
    ws_buf_put_sized(out, plan->suppressions.data, plan->suppressions.len);
    ws_buf_put_uleb(out, plan->entry_count);
    for (const ws_plan_entry *e = plan->entries; e < plan->entries + plan->entry_count; e++) {
        ws_buf_put_uleb(out, e->func);
        ws_buf_put_uleb(out, e->family);
        ws_buf_put_uleb(out, e->role);
        ws_buf_put_uleb(out, e->evidence);
        ws_buf_put_sized(out, e->params.data, e->params.len);
    }
    if (plan->resources.len)
        ws_buf_put_sized(out, plan->resources.data, plan->resources.len);
}

ws_str ws_resource_at(ws_str resources, size_t position)
{
    size_t at = WS_MIN(position, resources.len);
    ws_str rest = {resources.data + at, resources.len - at}, name = {0};
    ws_str_split(&rest, '\n', &name);
    return name;
}

uint32_t ws_resource_hash(ws_str name)
{
    return (uint32_t)ws_hash(name.data, name.len, 0);
}

bool ws_heap_plan_read(ws_heap_plan *plan, ws_bytes bytes)
{
    ws_cursor c = ws_cursor_of(bytes, 0);
    uint32_t version = ws_cursor_uleb32(&c);
    plan->flags = ws_cursor_uleb32(&c);
    plan->module_tag = ws_cursor_uleb32(&c);
    plan->allocator = ws_cursor_name(&c);
    plan->leaks = ws_cursor_uleb32(&c);
    ws_bytes rules = ws_cursor_sized(&c);
    plan->suppressions = (ws_str){(const char *)rules.data, rules.len};
    /* The first release ended the plan here. */
    uint32_t count = c.pos < c.len ? ws_cursor_uleb32(&c) : 0;
    plan->entry_count = WS_MIN(count, WS_MAX_ENTRIES);
    for (ws_plan_entry *e = plan->entries; e < plan->entries + plan->entry_count; e++) {
        e->func = ws_cursor_uleb32(&c);
        e->family = ws_cursor_uleb32(&c);
        e->role = ws_cursor_uleb32(&c);
        e->evidence = ws_cursor_uleb32(&c);
        e->params = ws_cursor_name(&c);
    }
    plan->resources = ws_cursor_left(&c) ? ws_cursor_name(&c) : ws_str_of("");
    return version == VERSION && !c.error;
}
