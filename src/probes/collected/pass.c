#include "probes/collected/pass.h"

#include "format/collected.h"
#include "format/heap.h"
#include "plans/heap.h"
#include "probes/collected/job.h"

bool ws_is_collected(const ws_probe *probe)
{
    return ws_uses_wasm_gc(probe->module) || ws_can_watch_go(probe) ||
           ws_tinygo_allocator(probe) != WS_NONE;
}

static void add_log(ws_probe *probe, const ws_linked *runtime, const ws_heap_plan *plan,
                    uint32_t limit)
{
    uint32_t events = ws_probe_reserve(probe, WS_COLLECTED_EVENT_BYTES);
    ws_probe_region(probe, WS_HEAP_REGION_EVENTS, WS_REGION_STREAM, events, events);
    uint32_t start = ws_add_func(probe->rw, ws_add_type(probe->rw, WS_NO_TYPES, WS_NO_TYPES),
                                 "wasmscope.start_heap");
    ws_emitter *e = ws_begin_func(probe->rw, start);
    ws_emit_i32(e, plan->module_tag);
    ws_emit_i32(e, limit);
    ws_emit_i32(e, !(plan->flags & WS_PLAN_NO_FREES));
    ws_emit_call(e, ws_linked_func(runtime, "collected_start"));
    ws_end_func(e);
    ws_probe_on_start(probe, start);
    ws_probe_on_finish(probe, ws_linked_func(runtime, "collected_finish"));
    if (probe->request->host == WS_HOST_JS)
        ws_add_export(probe->rw, "wasmscope.mark", WS_FUNC,
                      ws_linked_func(runtime, "collected_mark"));
}

bool ws_collected_run(ws_probe *probe, uint32_t events, ws_error *err)
{
    bool is_go = ws_can_watch_go(probe);
    ws_heap_plan plan = {WS_PLAN_WATCHED, (uint32_t)ws_module_id(probe->module->bytes)};
    if (is_go) {
        plan.flags |= WS_PLAN_GO | WS_PLAN_FREES_SEEN | WS_PLAN_PAUSES_SEEN;
        plan.allocator = ws_str_of("Go");
    } else if (ws_uses_wasm_gc(probe->module)) {
        plan.flags |= WS_PLAN_WASM_GC;
        plan.allocator = ws_str_of("wasm GC");
    } else {
        plan.flags |= WS_PLAN_TINYGO;
        plan.allocator = ws_str_of("TinyGo");
    }
    ws_heap_plan_write(&plan, &probe->plan);
    ws_linked runtime;
    bool ok = ws_link(&runtime, probe, "collected", NULL, NULL, err);
    if (ok) {
        add_log(probe, &runtime, &plan, events);
        ok = (is_go ? ws_watch_go : ws_watch_with_shadow)(probe, &runtime, err);
    }
    ws_linked_free(&runtime);
    return ok;
}
