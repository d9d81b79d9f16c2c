/* Takes over from a heap's event log where that was cut, with the ledger that the run-time kept. */
#include <string.h>

#include "analysis/heap/replay.h"

/* No run-time's array is larger. The size of a region comes from the file. */
#define LARGEST_REGION (UINT64_C(1) << 31)

static void read_array(const ws_replay *r, const ws_replayed_heap *heap, uint32_t region,
                       size_t record_size, ws_buf *out)
{
    ws_recording *recording = r->analysis->recording;
    uint64_t size = ws_region_size(recording, heap->cut->instance, region);
    if (size > LARGEST_REGION) {
        ws_recording_damaged(recording, "the totals of a heap are damaged");
        size = 0;
    }
    ws_snapshot_read(recording, heap->cut->instance, region, size - size % record_size, out);
}

/* The instance that changed the ledger last has the latest copy, and all of it. */
static uint32_t last_writer(const ws_replay *r, const ws_replayed_heap *heap)
{
    uint32_t writer = WS_NONE;
    uint64_t latest = 0;
    ws_buf saved = {0};
    WS_EACH (log, &heap->logs) {
        uint64_t turn;
        ws_snapshot_read(r->analysis->recording, log->instance, WS_LEDGER_TURN, sizeof turn,
                         &saved);
        memcpy(&turn, saved.data, sizeof turn);
        writer = turn > latest ? log->instance : writer;
        latest = WS_MAX(latest, turn);
    }
    ws_buf_free(&saved);
    return writer;
}

static void warn_if_stale(const ws_replay *r, const ws_replayed_heap *heap)
{
    ws_recording *recording = r->analysis->recording;
    const ws_heap_cut *cut = heap->cut;
    if (cut->instance != WS_NONE && recording->instances.items[cut->instance].ended)
        return;
    uint64_t time = cut->instance == WS_NONE ? heap->time : cut->totals.time;
    ws_recording_warn(recording,
                      "the heap's totals are saved less often as a run goes on, and those of %s "
                      "are as of %.1f s; --events=all saves every second",
                      ws_modules_name(r->analysis->modules, heap->module),
                      (double)(time - WS_MIN(time, recording->start_time)) / 1e9);
}

uint64_t ws_ledger_open(ws_replay *r, ws_replayed_heap *heap)
{
    ws_heap_cut *cut = heap->cut = ws_alloc(1, sizeof *cut);
    ws_buf saved = {0};
    cut->instance = last_writer(r, heap);
    if (cut->instance != WS_NONE && ws_snapshot_read(r->analysis->recording, cut->instance,
                                                     WS_LEDGER_TOTALS, sizeof cut->totals, &saved))
        memcpy(&cut->totals, saved.data, sizeof cut->totals);
    else
        cut->instance = WS_NONE;
    ws_buf_free(&saved);
    warn_if_stale(r, heap);
    cut->peak_is_due = cut->totals.peaks != cut->totals.earlier_peaks;
    cut->level = heap->live_bytes;
    uint64_t left_out = cut->totals.events - cut->totals.logged_events;
    r->out->is_cut = true;
    r->out->events_left_out += left_out;
    return left_out;
}

static void set_level(ws_replay *r, ws_replayed_heap *heap, uint64_t level)
{
    ws_heap_cut *cut = heap->cut;
    r->unplaced_bytes -= cut->unplaced_bytes;
    cut->level = level;
    cut->unplaced_bytes = level - heap->live_bytes;
    r->unplaced_bytes += cut->unplaced_bytes;
}

void ws_ledger_level(ws_replay *r, ws_replayed_heap *heap, const ws_heap_event *event)
{
    set_level(r, heap, event->address);
    r->most_bytes = WS_MAX(r->most_bytes, ws_replay_live_bytes(r) - event->address + event->size);
}

static void drop_blocks(ws_replay *r, ws_replayed_heap *heap)
{
    ws_u32_vec addresses = {0};
    WS_EACH (block, &r->blocks.entries)
        if (block->key >> 32 == heap->index)
            WS_PUSH(&addresses, (uint32_t)block->key);
    WS_EACH (address, &addresses)
        ws_replay_take_block(r, heap, *address);
    WS_FREE(&addresses);
}

static size_t stack_count(const ws_replay *r, const ws_replayed_heap *heap)
{
    if (!heap->cut->stacks.data)
        read_array(r, heap, WS_LEDGER_STACKS, sizeof(ws_ledger_stack), &heap->cut->stacks);
    return heap->cut->stacks.len / sizeof(ws_ledger_stack);
}

static const ws_ledger_stack *stack_at(const ws_replayed_heap *heap, uint32_t id)
{
    const ws_ledger_stack *stacks = (const void *)heap->cut->stacks.data;
    return stacks + id;
}

/* `sign` is 1, or -1 as an unsigned number. */
static void count_peak(ws_replay *r, ws_replayed_heap *heap, uint64_t sign)
{
    for (uint32_t id = 0, count = (uint32_t)stack_count(r, heap); id < count; id++) {
        const ws_ledger_stack *stack = stack_at(heap, id);
        uint64_t bytes = sign * (stack->peaks == heap->cut->totals.peaks ? stack->peak_bytes
                                                                         : stack->live_bytes);
        if (!bytes)
            continue;
        ws_heap_site *site = ws_replay_site_of(r, heap, id);
        ws_replay_settle(r, site);
        site->weights[WS_METRIC_LIVE] += bytes;
        heap->live_bytes += bytes;
        r->out->live_bytes += bytes;
    }
}

/* From its peak to its end, the heap counts with what it held at that peak. */
static void reach_peak(ws_replay *r, ws_replayed_heap *heap)
{
    ws_heap_cut *cut = heap->cut;
    drop_blocks(r, heap);
    count_peak(r, heap, 1);
    ws_replay_raise_peak(r, cut->totals.peak_time);
    set_level(r, heap, cut->level);
    cut->peak_is_due = false;
    cut->is_at_peak = true;
}

void ws_ledger_pass_time(ws_replay *r, ws_replayed_heap *heap)
{
    if (heap->cut->peak_is_due && heap->time > heap->cut->totals.peak_time)
        reach_peak(r, heap);
}

/* The ledger counts its own heap's allocations, and a site's trend goes by those of all heaps. */
static uint64_t rescaled(const ws_replay *r, const ws_ledger_totals *totals, uint64_t allocations)
{
    uint64_t own = totals->earlier_allocations + totals->counts.allocations;
    return own ? (uint64_t)((long double)WS_MIN(allocations, own) * r->out->allocations / own) : 0;
}

/* Of the stacks that make up a site, the one with the most blocks gives its trend. */
static void add_stacks(ws_replay *r, ws_replayed_heap *heap)
{
    const ws_ledger_totals *totals = &heap->cut->totals;
    ws_map leaders = {0}; /* by site: (the most of any one stack, the sum) */
    for (uint32_t id = 0, count = (uint32_t)stack_count(r, heap); id < count; id++) {
        const ws_ledger_stack *stack = stack_at(heap, id);
        if (!stack->allocations && !stack->most_blocks)
            continue;
        ws_heap_site *site = ws_replay_site_of(r, heap, id);
        site->weights[WS_METRIC_BYTES] += stack->bytes;
        site->weights[WS_METRIC_ALLOCATIONS] += stack->allocations;
        site->weights[WS_METRIC_SHORT_LIVED] += stack->short_lived;
        site->collected = heap->plan.flags & WS_PLAN_TRACED;
        r->out->bytes += stack->bytes;
        r->out->short_lived += stack->short_lived;
        uint64_t *leader = ws_map_at(&leaders, (uint64_t)(site - r->out->sites.items), NULL);
        if (stack->most_blocks > *leader >> 32) {
            site->rose_first = rescaled(r, totals, stack->rose_first);
            site->rose_last = rescaled(r, totals, stack->rose_last);
        }
        *leader = ws_pair(WS_MAX((uint32_t)(*leader >> 32), stack->most_blocks),
                          (uint32_t)*leader + stack->most_blocks);
        site->most_blocks =
            WS_MAX(site->most_blocks, site->weights[WS_METRIC_LIVE_BLOCKS] + (uint32_t)*leader);
    }
    ws_map_free(&leaders);
}

static void add_tallies(ws_replay *r, ws_replayed_heap *heap)
{
    ws_buf saved = {0};
    read_array(r, heap, WS_LEDGER_TALLIES, sizeof(ws_ledger_tally), &saved);
    for (size_t at = 0; at < saved.len; at += sizeof(ws_ledger_tally)) {
        ws_ledger_tally tally;
        memcpy(&tally, saved.data + at, sizeof tally);
        if (tally.kind == WS_LEDGER_HANDLE) {
            ws_replay_handles_opened(r, heap, tally.class_id, tally.stack, tally.count);
        } else if (tally.kind == WS_LEDGER_OBJECT) {
            ws_replay_class(r, heap, tally.class_id);
            r->out->gc.classes.items[heap->class_number - 1].allocations += tally.count;
            r->out->gc.classes.items[heap->class_number - 1].bytes += tally.bytes;
        }
    }
    ws_buf_free(&saved);
}

/* A mark that the heap's own log lacks goes by the clock. */
static bool is_past(const ws_replay *r, uint32_t mark, uint64_t own_time, uint64_t time)
{
    if (mark == WS_NONE)
        return false;
    return own_time ? time >= own_time
                    : time > r->analysis->recording->chunks.items[mark].head.time;
}

static void add_blocks(ws_replay *r, ws_replayed_heap *heap)
{
    ws_buf saved = {0};
    read_array(r, heap, WS_LEDGER_BLOCKS, sizeof(ws_ledger_block), &saved);
    for (size_t at = 0; at < saved.len; at += sizeof(ws_ledger_block)) {
        ws_ledger_block block;
        memcpy(&block, saved.data + at, sizeof block);
        if (block.kind == WS_LEDGER_HANDLE)
            ws_replay_handle_is_open(r, heap, block.class_id, block.stack, block.size);
        if (block.kind != WS_LEDGER_BLOCK && block.kind != WS_LEDGER_OBJECT)
            continue;
        bool between = is_past(r, r->from_mark, heap->from_clock, block.time) &&
                       !is_past(r, r->to_mark, heap->to_clock, block.time);
        const ws_heap_site *site = ws_replay_site_of(r, heap, block.stack);
        ws_replay_put_block(r, heap, block.address, ws_block_info(r, site, between, block.size));
        if (block.kind == WS_LEDGER_OBJECT) {
            ws_replay_class(r, heap, block.class_id);
            *ws_map_at(&r->block_classes, ws_pair(heap->index, block.address), NULL) =
                heap->class_number - 1;
        }
    }
    ws_buf_free(&saved);
}

static void add_pauses(ws_replay *r, const ws_replayed_heap *heap)
{
    const ws_ledger_counts *counts = &heap->cut->totals.counts;
    ws_gc *gc = &r->out->gc;
    gc->collections += counts->collections;
    gc->later.total += counts->pause_total;
    for (size_t i = 0; i < WS_PAUSE_RANGES; i++) {
        gc->later.by_length[i] += counts->pauses[i];
        gc->later.count += counts->pauses[i];
    }
    if (counts->longest_pause > gc->later.longest) {
        gc->later.longest = counts->longest_pause;
        gc->later.longest_stack = ws_replay_stack(r, heap, (uint32_t)counts->longest_pause_stack);
    }
    if (gc->later.count)
        ws_recording_warn(r->analysis->recording,
                          "the collector's later pauses are counted but not listed, so percentiles "
                          "may be 6%% off; --events=all lists them");
}

static void add_ledger(ws_replay *r, ws_replayed_heap *heap)
{
    const ws_heap_cut *cut = heap->cut;
    const ws_ledger_totals *totals = &cut->totals;
    ws_heap *out = r->out;
    if (cut->peak_is_due)
        reach_peak(r, heap);
    if (cut->is_at_peak)
        count_peak(r, heap, UINT64_MAX);
    drop_blocks(r, heap);
    ws_replay_drop_handles(r, heap);
    out->allocations += totals->counts.allocations;
    out->frees += totals->counts.frees;
    out->resizes += totals->counts.resizes;
    out->moves += totals->counts.moves;
    out->failures += totals->counts.failures;
    heap->called |= totals->counts.allocations != 0;
    heap->reissued |= totals->reissued != 0;
    heap->time = WS_MAX(heap->time, totals->time);
    add_stacks(r, heap);
    add_tallies(r, heap);
    add_blocks(r, heap);
    add_pauses(r, heap);
    if (heap->class_number)
        ws_replay_class(r, heap, totals->class_id);
}

void ws_ledger_close(ws_replay *r, ws_replayed_heap *heap)
{
    ws_heap_cut *cut = heap->cut;
    if (cut->instance != WS_NONE)
        add_ledger(r, heap);
    r->unplaced_bytes -= cut->unplaced_bytes;
    WS_EACH (event, &cut->verdicts)
        ws_replay_verdict(r, heap, event);
    ws_ledger_free(heap);
}

void ws_ledger_free(ws_replayed_heap *heap)
{
    if (!heap->cut)
        return;
    ws_buf_free(&heap->cut->stacks);
    WS_FREE(&heap->cut->verdicts);
    free(heap->cut);
    heap->cut = NULL;
}
