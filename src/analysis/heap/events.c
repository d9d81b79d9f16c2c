/* What each event does to the figures. */
#include <string.h>

#include "analysis/heap/replay.h"
#include "symbols/variables/storage.h"

enum { MAX_POINTS = 4096 };

static const char *const notes[WS_NOTE_COUNT] = {
    [WS_NOTE_WRONG_GUESS] =
        "code that looked like the allocator did not behave like it, so the heap was not "
        "checked or profiled; name the allocator with --allocator",
    [WS_NOTE_UNKNOWN_FREE] = "some freed pointers came from no known call to the allocator, so "
                             "their blocks were not checked",
    [WS_NOTE_FINDINGS_FULL] = "there were too many distinct findings; the rest are left out",
    [WS_NOTE_STACKS_FULL] = "there were too many distinct stacks; later ones are cut short",
    [WS_NOTE_OUT_OF_MEMORY] =
        "the probes ran out of memory, so the rest of the run was not checked",
    [WS_NOTE_HIGH_ADDRESS] = "blocks above 4 GiB are left out, and were not checked",
    [WS_NOTE_REWOUND] = "the host put the module's memory back to an earlier state; blocks from "
                        "before that were no longer checked",
    [WS_NOTE_ZONES_SPENT] =
        "some blocks got no red zone, so that the program would still fit its "
        "memory; raise the memory's maximum, or give --red-zone to pad them all",
    [WS_NOTE_LOCK_LOST] = "a thread was stopped in the middle of an allocation, so the rest of the "
                          "run was not checked",
    [WS_NOTE_CORRUPTED] = "a fault damaged the allocator, which then gave out memory that was in "
                          "use; the heap was not checked after that",
    [WS_NOTE_GREW_ITSELF] =
        "the program also took memory without the allocator; if it has a second "
        "one, its blocks were not seen: name it with --allocator",
};

static void show(ws_replay *r, const ws_replayed_heap *heap, const ws_heap_log *log,
                 ws_heap_row row)
{
    if (!r->visit)
        return;
    row.time = heap->time;
    row.stack = ws_replay_stack(r, heap, log->event.head >> 8);
    r->stopped = !r->visit(r->context, &row);
}

static void add_block(ws_replay *r, ws_replayed_heap *heap, const ws_heap_event *event)
{
    ws_heap_site *site = ws_replay_site_of(r, heap, event->head >> 8);
    site->weights[WS_METRIC_BYTES] += event->size;
    site->weights[WS_METRIC_ALLOCATIONS]++;
    r->out->bytes += event->size;
    site->collected = heap->plan.flags & WS_PLAN_TRACED;
    if (heap->plan.flags & WS_PLAN_NO_FREES)
        return;
    ws_replay_put_block(r, heap, event->address,
                        ws_block_info(r, site, heap->between, event->size));
    heap->newest = event->address;
}

static void on_free(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log, uint32_t address,
                    uint64_t info)
{
    if (!info)
        return;
    r->out->frees++;
    if (address == heap->newest) {
        ws_site_in(r, info)->weights[WS_METRIC_SHORT_LIVED]++;
        r->out->short_lived++;
    }
    show(r, heap, log, (ws_heap_row){"free", .address = address, .bytes = (uint32_t)info});
}

/* An inlined memalign allocates a block that is too large, moves its start forwards unless it is
 * aligned already, and trims its end. Those steps are part of the one allocation. */
static bool is_aligning(ws_replay *r, const ws_replayed_heap *heap, ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    uint32_t skipped = event->address - log->resizing, bytes = (uint32_t)log->resizing_info;
    if (log->resizing != log->fresh || skipped >= bytes || event->size > bytes)
        return false;
    uint64_t place = ws_pair(heap->index, event->head >> 8);
    if (log->aligning && (event->head & 0xff) == WS_EVENT_ADJUST)
        ws_map_at(&r->trims, place, NULL);
    log->aligning = skipped != 0;
    return skipped || ws_map_find(&r->trims, place);
}

static void amend_block(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log)
{
    uint32_t excess = (uint32_t)log->resizing_info - log->event.size;
    ws_site_in(r, log->resizing_info)->weights[WS_METRIC_BYTES] -= excess;
    r->out->bytes -= excess;
    ws_replay_put_block(r, heap, log->event.address, log->resizing_info - excess);
    heap->newest = log->event.address;
}

static void on_resize(ws_replay *r, ws_replayed_heap *heap, ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    if (!event->address) {
        if (!event->size)
            on_free(r, heap, log, log->resizing, log->resizing_info);
        else if (log->resizing_info)
            ws_replay_put_block(r, heap, log->resizing, log->resizing_info);
        return;
    }
    bool moved = event->address != log->resizing;
    if (is_aligning(r, heap, log)) {
        amend_block(r, heap, log);
    } else {
        r->out->resizes += log->resizing_info != 0;
        r->out->moves += log->resizing_info && moved;
        r->out->allocations += !log->resizing_info;
        add_block(r, heap, event);
        log->aligning = false;
    }
    log->fresh = log->aligning ? event->address : 0;
    show(r, heap, log,
         (ws_heap_row){moved ? "move" : "resize", .address = event->address,
                       .old_address = log->resizing, .bytes = event->size});
}

static void on_joined(ws_heap *out)
{
    if (!out->allocations || !out->frees)
        return;
    out->allocations--;
    out->frees--;
    out->resizes++;
    out->moves++;
}

void ws_replay_point(ws_replay *r, uint64_t time, bool always)
{
    ws_heap *out = r->out;
    if (out->timeline.len) {
        uint64_t last = WS_LAST(&out->timeline).time;
        time = WS_MAX(time, last);
        if (!always && time - last < r->point_gap)
            return;
    }
    if (out->timeline.len == MAX_POINTS) {
        ws_heap_point *points = out->timeline.items;
        for (size_t i = 1; i < MAX_POINTS / 2; i++) {
            uint64_t most = WS_MAX(points[2 * i - 1].most_bytes, points[2 * i].most_bytes);
            points[i] = points[2 * i];
            points[i].most_bytes = most;
        }
        r->most_bytes = WS_MAX(r->most_bytes, points[MAX_POINTS - 1].most_bytes);
        out->timeline.len = MAX_POINTS / 2;
        r->point_gap = (time - points[0].time) / (MAX_POINTS / 2);
    }
    WS_PUSH(&out->timeline,
            (ws_heap_point){time, ws_replay_live_bytes(r), r->memory_bytes, r->most_bytes});
    r->most_bytes = ws_replay_live_bytes(r);
}

static void on_memory(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log)
{
    ws_heap *out = r->out;
    uint64_t from = heap->pages * WS_PAGE, to = (uint64_t)log->event.size * WS_PAGE;
    if (to <= from)
        return;
    heap->pages = log->event.size;
    r->memory_bytes += to - from;
    if (log->event.address == 0 && log->event.head >> 8 == 0) {
        heap->first_pages += (to - from) / WS_PAGE;
        r->first_memory_bytes += to - from;
    } else if (heap->plan.flags & WS_PLAN_TRACED) {
        r->collected_growth += to - from;
        WS_PUSH(&out->growths,
                (ws_heap_growth){heap->time, from, to, ws_replay_live_bytes(r), WS_NONE});
        show(r, heap, log, (ws_heap_row){"grow", .address = from, .bytes = to - from});
    } else {
        ws_heap_site *site = ws_replay_site_of(r, heap, log->event.head >> 8);
        heap->grew = true;
        site->weights[WS_METRIC_GROWTH] += to - from;
        WS_PUSH(&out->growths, (ws_heap_growth){heap->time, from, to, ws_replay_live_bytes(r),
                                                log->event.head >> 8 ? site->stack : WS_NONE});
        show(r, heap, log, (ws_heap_row){"grow", .address = from, .bytes = to - from});
    }
    if (r->memory_bytes > out->memory_bytes) {
        out->memory_bytes = r->memory_bytes;
        out->first_memory_bytes = r->first_memory_bytes;
    }
    ws_replay_point(r, heap->time, true);
}

static void on_mark(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log)
{
    heap->clock += log->event.address != 0;
    const uint64_t *index = ws_map_find(&r->marks, ws_pair(heap->process, log->event.address));
    if (!index)
        return;
    const ws_recorded_mark *mark = &r->analysis->recording->marks.items[*index];
    heap->between = mark->chunk == r->from_mark || (heap->between && mark->chunk != r->to_mark);
    if (mark->chunk == r->from_mark && !heap->from_clock)
        heap->from_clock = heap->clock;
    if (mark->chunk == r->to_mark && !heap->to_clock)
        heap->to_clock = heap->clock;
    bool added;
    ws_map_at(&r->marks_seen, mark->chunk, &added);
    if (added) {
        WS_PUSH(&r->out->marks, (ws_heap_mark){mark->name, heap->time, ws_replay_live_bytes(r)});
        show(r, heap, log, (ws_heap_row){"mark", .name = mark->name});
    }
}

static void on_time(ws_replay *r, ws_replayed_heap *heap, uint64_t time)
{
    heap->time = WS_MAX(heap->time, time);
    heap->clock = WS_MAX(heap->clock, time);
    if (heap->cut)
        ws_ledger_pass_time(r, heap);
    ws_replay_point(r, heap->time, false);
}

static void on_cut(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    uint32_t kind = event->head & 0xff;
    if (kind == WS_EVENT_CUT && !heap->was_cut) {
        heap->was_cut = true;
        show(r, heap, log,
             (ws_heap_row){"cut", .is_cut = true, .left_out = ws_ledger_open(r, heap)});
    } else if (kind == WS_EVENT_LEVEL && heap->cut) {
        ws_ledger_level(r, heap, event);
    } else if (kind == WS_EVENT_RESUMED && heap->cut) {
        ws_ledger_close(r, heap);
    }
}

static void on_start(const ws_replay *r, ws_replayed_heap *heap)
{
    const ws_chunk *chunks = r->analysis->recording->chunks.items;
    if (!heap->pages && r->from_mark != WS_NONE)
        heap->between = heap->time >= chunks[r->from_mark].head.time &&
                        (r->to_mark == WS_NONE || heap->time < chunks[r->to_mark].head.time);
}

ws_finding ws_finding_of(const ws_replay *r, const ws_replayed_heap *heap,
                         const ws_heap_finding *raw, uint32_t stack)
{
    return (ws_finding){.kind = raw->kind,
                        .action = raw->action,
                        .address = raw->address,
                        .bytes = raw->bytes,
                        .first_bad = raw->first_bad,
                        .has_block = raw->block || raw->block_size,
                        .block = raw->block,
                        .block_size = raw->block_size,
                        .stack = ws_replay_stack(r, heap, stack),
                        .allocated = ws_replay_stack(r, heap, raw->allocated),
                        .freed = ws_replay_stack(r, heap, raw->freed),
                        .module = heap->module,
                        .detail = {raw->detail[0], raw->detail[1], raw->detail[2]}};
}

static void name_static(const ws_replay *r, uint32_t module, ws_finding *finding)
{
    const ws_loaded_module *loaded = ws_modules_get(r->analysis->modules, module);
    ws_variables *variables = loaded ? ws_symbols_variables(loaded->symbols) : NULL;
    ws_stored_vec statics = {0};
    if (variables)
        ws_list_statics(variables, &statics);
    WS_EACH (each, &statics) {
        if (!each->name || finding->address - each->address >= each->size)
            continue;
        finding->storage = WS_IN_STATICS;
        finding->variable = each->name;
        finding->declared = each->declared;
        finding->block_size = each->size;
    }
    WS_FREE(&statics);
}

static void on_finding(ws_replay *r, const ws_replayed_heap *heap, ws_heap_log *log)
{
    ws_heap_finding raw;
    memcpy(&raw, log->payload, sizeof raw);
    if (raw.kind >= WS_UNINITIALISED || raw.action > WS_PUSHES ||
        log->event.address >= WS_HEAP_MAX_FINDINGS)
        return;
    uint64_t count;
    if (!log->counts.len)
        ws_snapshot_read(r->analysis->recording, log->instance, WS_HEAP_REGION_COUNTS,
                         WS_HEAP_MAX_FINDINGS * sizeof count, &log->counts);
    memcpy(&count, log->counts.data + log->event.address * sizeof count, sizeof count);
    WS_PUSH(&r->out->findings, ws_finding_of(r, heap, &raw, log->event.head >> 8));
    WS_LAST(&r->out->findings).count = WS_MAX(count, 1);
    if ((raw.kind == WS_WRITE_TO_CONSTANT || raw.kind == WS_INVALID_FREE) && !raw.block)
        name_static(r, log->module, &WS_LAST(&r->out->findings));
    if (raw.kind <= WS_USE_AFTER_FREE && !(heap->plan.flags & WS_PLAN_ASSEMBLYSCRIPT) &&
        raw.detail[WS_DETAIL_NOTICED] <= WS_NOTICED_AT_END)
        WS_LAST(&r->out->findings).noticed = raw.detail[WS_DETAIL_NOTICED];
    if (heap->plan.flags & WS_PLAN_ASSEMBLYSCRIPT && raw.detail[WS_DETAIL_COLOUR] & WS_HAS_HEADER)
        WS_LAST(&r->out->findings).class_name =
            ws_replay_class_name(r, heap, raw.detail[WS_DETAIL_CLASS]);
}

/* The module of a tag may be missing from a damaged recording. */
static uint32_t tagged_module(const ws_replayed_heap *heap, uint32_t tag)
{
    WS_EACH (log, &heap->logs)
        if (!((log->module_tag ^ tag) & WS_SITE_TAG))
            return log->module;
    return WS_NONE;
}

static void on_stack(ws_replay *r, const ws_replayed_heap *heap, ws_heap_log *log)
{
    ws_profile *profile = &r->analysis->profile;
    uint32_t site = log->event.size, marks = heap->plan.flags & WS_PLAN_TRACED ? 0 : site;
    uint64_t id = ws_pair(heap->index, log->event.head >> 8);
    uint32_t stack = ws_replay_stack(r, heap, log->event.address);
    const uint64_t *other = ws_map_find(&r->modules, ws_pair(heap->index, log->event.address));
    uint32_t module = other ? (uint32_t)*other : log->module;
    if (marks & WS_SITE_CALLERS)
        stack = ws_replay_callers(r, heap, log);
    else if (marks & WS_SITE_MODULE)
        *ws_map_at(&r->modules, id, NULL) = tagged_module(heap, site);
    else if (module != WS_NONE)
        stack = ws_profile_stack(
            profile, stack,
            ws_profile_wasm_location(profile, module, ws_replay_call_offset(r, heap, site)));
    *ws_map_at(&r->stacks, id, NULL) = ws_pair(stack, 0);
}

static void on_failure(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log)
{
    heap->called = true;
    if (!r->out->failures++) {
        r->out->failed_bytes = log->event.size;
        r->out->failed_stack = ws_replay_stack(r, heap, log->event.head >> 8);
    }
    show(r, heap, log, (ws_heap_row){"failed", .bytes = log->event.size});
}

/* A block met in a walk has no stack, so its class stands in for one. */
static void on_found(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    ws_profile *profile = &r->analysis->profile;
    const char *name = ws_replay_classify(r, heap, event);
    if (!name)
        return;
    uint32_t id = 2 * WS_HEAP_MAX_STACKS + heap->class_number;
    if (ws_replay_stack(r, heap, id) == WS_NONE) {
        uint32_t function = ws_profile_function(profile, WS_FUNCTION_HOST, name, NULL);
        uint32_t location = ws_profile_location(profile, function, WS_NO_ADDRESS);
        *ws_map_at(&r->stacks, ws_pair(heap->index, id), NULL) =
            ws_pair(ws_profile_stack(profile, WS_NONE, location), 0);
    }
    ws_heap_site *site = ws_replay_site_of(r, heap, id);
    site->weights[WS_METRIC_BYTES] += event->size;
    ws_replay_put_block(r, heap, event->address, ws_block_info(r, site, false, event->size));
    show(
        r, heap, log,
        (ws_heap_row){"live", .address = event->address, .bytes = event->size, .class_name = name});
}

static void on_collected_heap(ws_replay *r, ws_replayed_heap *heap, const ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    const uint64_t *info;
    switch (event->head & 0xff) {
    case WS_EVENT_CLASS:
        ws_replay_class(r, heap, event->address);
        break;
    case WS_EVENT_PAYLOAD:
        if ((info = ws_map_find(&r->blocks, ws_pair(heap->index, event->address))))
            ws_replay_put_block(r, heap, event->address,
                                ws_pair((uint32_t)(*info >> 32), event->size));
        break;
    case WS_EVENT_MOVED:
        r->out->moves++;
        info = ws_map_find(&r->blocks, ws_pair(heap->index, event->address));
        show(r, heap, log,
             (ws_heap_row){"move", .address = event->address, .old_address = event->size,
                           .bytes = info ? (uint32_t)*info : 0});
        break;
    case WS_EVENT_COLLECTOR:
        show(r, heap, log,
             (ws_heap_row){ws_replay_collector(r, heap, event), .bytes = event->size});
        break;
    case WS_EVENT_FOUND:
        on_found(r, heap, log);
        break;
    case WS_EVENT_WALKED:
        heap->scanned = event->address != 0;
        heap->walk_cut = !event->size;
        break;
    default:
        break;
    }
}

/* A guess is tested on the first block, which by then has been logged. */
static void on_wrong_guess(ws_replay *r, ws_replayed_heap *heap)
{
    heap->distrusted = true;
    uint64_t info = heap->cut ? 0 : ws_replay_take_block(r, heap, heap->newest);
    if (!info)
        return;
    uint32_t bytes = (uint32_t)info;
    uint64_t *weights = ws_site_in(r, info)->weights;
    weights[WS_METRIC_BYTES] -= bytes;
    weights[WS_METRIC_PEAK] -= WS_MIN(weights[WS_METRIC_PEAK], bytes);
    weights[WS_METRIC_ALLOCATIONS]--;
    r->out->bytes -= bytes;
    r->out->allocations--;
}

static void on_interim(ws_replayed_heap *heap, bool begins)
{
    heap->interim = begins ? WS_INTERIM_STANDS : WS_INTERIM_WITHDRAWN;
    heap->interim_verdicts.len = 0;
    heap->scanned = false;
}

static bool is_allocator_call(uint32_t kind)
{
    return kind == WS_EVENT_ALLOC || kind == WS_EVENT_FREE || kind == WS_EVENT_RESIZE_FROM ||
           kind == WS_EVENT_RESIZE_TO || kind == WS_EVENT_ADJUST || kind == WS_EVENT_FAILED;
}

void ws_replay_event(ws_replay *r, ws_replayed_heap *heap, ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    uint64_t blocks;
    bool is_call = is_allocator_call(event->head & 0xff);
    if (heap->distrusted && is_call)
        return;
    heap->called |= is_call && event->address;
    /* Another module can call this one without the host. */
    if (heap->interim == WS_INTERIM_STANDS && is_call)
        on_interim(heap, false);
    switch (event->head & 0xff) {
    case WS_EVENT_START:
        on_start(r, heap);
        break;
    case WS_EVENT_STACK:
        on_stack(r, heap, log);
        break;
    case WS_EVENT_TIME:
        on_time(r, heap, ws_pair(event->size, event->address));
        break;
    case WS_EVENT_MEMORY:
        on_memory(r, heap, log);
        break;
    case WS_EVENT_ALLOC:
        r->out->allocations++;
        log->fresh = event->address;
        log->aligning = false;
        blocks = r->out->live_blocks;
        add_block(r, heap, event);
        heap->reissued |= r->out->live_blocks == blocks;
        show(r, heap, log,
             (ws_heap_row){"alloc", .address = event->address, .bytes = event->size,
                           .class_name = ws_replay_classify(r, heap, event)});
        break;
    case WS_EVENT_FREE:
        on_free(r, heap, log, event->address, ws_replay_take_block(r, heap, event->address));
        break;
    case WS_EVENT_JOINED:
        on_joined(r->out);
        break;
    case WS_EVENT_RESIZE_FROM:
    case WS_EVENT_ADJUST:
        log->resizing = event->address;
        log->resizing_info = ws_replay_take_block(r, heap, event->address);
        if ((event->head & 0xff) == WS_EVENT_ADJUST && log->resizing_info)
            on_resize(r, heap, log);
        break;
    case WS_EVENT_RESIZE_TO:
        on_resize(r, heap, log);
        break;
    case WS_EVENT_FAILED:
        on_failure(r, heap, log);
        break;
    case WS_EVENT_FINDING:
        on_finding(r, heap, log);
        break;
    case WS_EVENT_LOST:
    case WS_EVENT_HELD:
        if (heap->interim == WS_INTERIM_STANDS)
            WS_PUSH(&heap->interim_verdicts, *event);
        else if (heap->cut)
            WS_PUSH(&heap->cut->verdicts, *event);
        else
            ws_replay_verdict(r, heap, event);
        break;
    case WS_EVENT_CUT:
    case WS_EVENT_LEVEL:
    case WS_EVENT_RESUMED:
        on_cut(r, heap, log);
        break;
    case WS_EVENT_INTERIM:
        on_interim(heap, event->address != 0);
        break;
    case WS_EVENT_SCANNED:
        heap->library = event->address != 0;
        heap->scanned = true;
        heap->exit_stack = ws_replay_stack(r, heap, event->head >> 8);
        break;
    case WS_EVENT_NOTE:
        if (event->address == WS_NOTE_WRONG_GUESS)
            on_wrong_guess(r, heap);
        if (event->address < WS_NOTE_COUNT) {
            heap->notes |= 1u << event->address;
            ws_recording_warn(r->analysis->recording, "%s", notes[event->address]);
        }
        break;
    case WS_EVENT_HANDLE:
        ws_replay_handle(r, heap, log);
        break;
    case WS_EVENT_MARK:
        on_mark(r, heap, log);
        break;
    default:
        on_collected_heap(r, heap, log);
        break;
    }
}
