#include "plans/heap.h"

#include <string.h>

#include "base/cursor.h"

enum { VERSION = 1 };

void ws_heap_plan_write(const ws_heap_plan *plan, ws_buf *out)
{
    ws_buf_put_uleb(out, VERSION);
    ws_buf_put_uleb(out, plan->flags);
    ws_buf_put_uleb(out, plan->module_tag);
    ws_buf_put_sized(out, plan->allocator.data, plan->allocator.len);
    ws_buf_put_uleb(out, plan->leaks);
    ws_buf_put_sized(out, plan->suppressions.data, plan->suppressions.len);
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
    return version == VERSION && !c.error;
}
