/* What `heap` and `check` add to a page: the heap over time, and the findings. */
#include "analysis/heap/heap.h"
#include "analysis/model/callers.h"

#include "report/sections.h"
#include "report/view/parts.h"

enum { MAX_FINDINGS = 2000 };

static void put_timeline(ws_view *view, const ws_heap *heap)
{
    ws_series times = {0}, live = {0}, most = {0}, memory = {0};
    WS_EACH (point, &heap->timeline) {
        ws_series_delta(&times, ws_view_time(view, point->time));
        ws_series_number(&live, point->live_bytes);
        ws_series_number(&most, point->most_bytes);
        ws_series_number(&memory, point->memory_bytes);
    }
    ws_json_object(view->json, "points");
    ws_payload_series(view->payload, "time", &times);
    ws_payload_series(view->payload, "live", &live);
    ws_payload_series(view->payload, "most", &most);
    ws_payload_series(view->payload, "memory", &memory);
    ws_json_object_end(view->json);
    ws_json_array(view->json, "marks");
    WS_EACH (mark, &heap->marks) {
        ws_json_object(view->json, NULL);
        ws_json_text(view->json, "name", mark->name);
        ws_json_i64(view->json, "time", ws_view_time(view, mark->time));
        ws_json_object_end(view->json);
    }
    ws_json_array_end(view->json);
}

static void put_pauses(ws_view *view, const ws_gc *gc)
{
    ws_series starts = {0}, lengths = {0};
    WS_EACH (pause, &gc->pauses) {
        ws_series_delta(&starts, ws_view_time(view, pause->start));
        ws_series_number(&lengths, pause->end - WS_MIN(pause->start, pause->end));
    }
    ws_pause_summary summary = ws_summarize_pauses(gc);
    ws_json_object(view->json, "gc");
    ws_json_u64(view->json, "collections", gc->collections);
    ws_json_u64(view->json, "pauses", summary.count);
    ws_json_u64(view->json, "longest", summary.longest);
    ws_payload_series(view->payload, "start", &starts);
    ws_payload_series(view->payload, "length", &lengths);
    ws_json_object_end(view->json);
}

static void put_classes(ws_view *view, const ws_gc *gc)
{
    ws_json_array(view->json, "classes");
    WS_EACH (each, &gc->classes) {
        ws_json_object(view->json, NULL);
        ws_json_text(view->json, "name", each->name);
        ws_json_u64(view->json, "allocations", each->allocations);
        ws_json_u64(view->json, "bytes", each->bytes);
        ws_json_u64(view->json, "liveBlocks", each->live_blocks);
        ws_json_u64(view->json, "liveBytes", each->live_bytes);
        ws_json_object_end(view->json);
    }
    ws_json_array_end(view->json);
}

/* The position of the innermost frame that is the program's own. */
static uint32_t own_frame(ws_view *view, const ws_finding *finding)
{
    ws_stack_frames frames = {0};
    ws_finding_frames(view->profile, finding, &frames);
    size_t own = ws_shown_frame(view->profile, &frames);
    WS_FREE(&frames);
    return (uint32_t)own;
}

static uint32_t own_frame_of(ws_view *view, uint32_t stack)
{
    return own_frame(view, &(ws_finding){.kind = WS_LEAK, .allocated = stack});
}

static void put_stack(ws_view *view, const char *key, uint32_t stack)
{
    if (stack == WS_NONE)
        return;
    ws_json_object(view->json, key);
    ws_view_stack(view, "stack", stack);
    ws_json_u64(view->json, "own", own_frame_of(view, stack));
    ws_json_object_end(view->json);
}

bool ws_view_heap(ws_view *view, ws_error *err)
{
    (void)err;
    const ws_heap *heap = view->analysis->results;
    if (!heap->watched && !heap->walked && !heap->timeline.len)
        return true;
    ws_json_object(view->json, "heap");
    ws_json_u64(view->json, "allocations", heap->allocations);
    ws_json_u64(view->json, "frees", heap->frees);
    ws_json_u64(view->json, "resizes", heap->resizes);
    ws_json_u64(view->json, "bytes", heap->bytes);
    ws_json_u64(view->json, "peakBytes", heap->peak_bytes);
    ws_json_i64(view->json, "peakTime", ws_view_time(view, heap->peak_time));
    ws_json_u64(view->json, "liveBytes", heap->live_bytes);
    ws_json_u64(view->json, "liveBlocks", heap->live_blocks);
    ws_json_u64(view->json, "memoryBytes", heap->memory_bytes);
    ws_json_u64(view->json, "growths", heap->growths.len);
    ws_json_bool(view->json, "watched", heap->watched);
    ws_json_bool(view->json, "allocationsOnly", heap->allocations_only);
    ws_json_bool(view->json, "walked", heap->walked);
    put_timeline(view, heap);
    put_classes(view, &heap->gc);
    if (heap->gc.present)
        put_pauses(view, &heap->gc);
    ws_series own = {0};
    WS_EACH (sample, &view->profile->samples)
        ws_series_id(&own, own_frame_of(view, sample->stack));
    ws_payload_series(view->payload, "own", &own);
    ws_json_object_end(view->json);
    return true;
}

static void put_finding(ws_view *view, const ws_finding *finding)
{
    static const char *const actions[] = {
        [WS_READS] = "read", [WS_WRITES] = "write", [WS_FREES] = "free", [WS_PUSHES] = "frame"};
    ws_buf text = {0};
    ws_finding_describe(finding, &text);
    ws_json_object(view->json, NULL);
    ws_json_text(view->json, "kind", ws_finding_name(finding->kind));
    bool accesses = (finding->kind < WS_DUPLICATE_ALLOC || finding->kind > WS_UNINITIALISED) &&
                    finding->action < WS_COUNT_OF(actions);
    ws_json_text(view->json, "action", accesses ? actions[finding->action] : "chunk");
    ws_json_text(view->json, "text", ws_buf_text(&text));
    ws_json_u64(view->json, "count", finding->count);
    ws_json_u64(view->json, "address", finding->address);
    ws_json_u64(view->json, "bytes", finding->bytes);
    ws_json_u64(view->json, "firstBad", finding->first_bad);
    if (finding->has_block || finding->kind == WS_STACK_OVERFLOW) {
        ws_json_u64(view->json, "block", finding->block);
        ws_json_u64(view->json, "blockSize", finding->block_size);
    }
    if (finding->has_step)
        ws_json_u64(view->json, "step", finding->step);
    if (finding->storage != WS_IN_HEAP)
        ws_json_text(view->json, "variable", finding->variable ? finding->variable : "variable");
    put_stack(view, "at", finding->stack);
    put_stack(view, "allocated", finding->allocated);
    put_stack(view, "freed", finding->freed);
    ws_json_object_end(view->json);
    ws_buf_free(&text);
}

bool ws_view_check(ws_view *view, ws_error *err)
{
    const ws_heap *heap = view->analysis->results;
    ws_json_object(view->json, "check");
    ws_json_text(view->json, "verdict", ws_check_verdict(heap));
    ws_json_texts(view->json, "checked", &heap->checked);
    ws_json_texts(view->json, "unchecked", &heap->unchecked);
    ws_json_u64(view->json, "suppressed", heap->suppressed);
    ws_json_array(view->json, "findings");
    for (size_t i = 0; i < WS_MIN(heap->findings.len, MAX_FINDINGS); i++)
        put_finding(view, &heap->findings.items[i]);
    ws_json_array_end(view->json);
    ws_json_object_end(view->json);
    if (heap->findings.len > MAX_FINDINGS)
        ws_view_note(view, "the page has the first %d of %s; `wasmscope report` lists them all",
                     MAX_FINDINGS, ws_quantity(heap->findings.len, "findings").text);
    return ws_view_heap(view, err);
}
