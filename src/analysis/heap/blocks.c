/* The live blocks of a replay, and what each site holds of them. */
#include "analysis/heap/replay.h"

/* A request with no wasm frame under it came straight from the host. */
static uint32_t host_stack(ws_profile *profile)
{
    uint32_t host = ws_profile_function(profile, WS_FUNCTION_HOST, "[called by the host]", NULL);
    return ws_profile_stack(profile, WS_NONE, ws_profile_location(profile, host, WS_NO_ADDRESS));
}

ws_heap_site *ws_replay_site_of(ws_replay *r, const ws_replayed_heap *heap, uint32_t id)
{
    bool added;
    uint64_t *known = ws_map_at(&r->stacks, ws_pair(heap->index, id), &added);
    if (added)
        *known = ws_pair(WS_NONE, 0);
    if (!(uint32_t)*known) {
        uint32_t stack = (uint32_t)(*known >> 32);
        if (stack == WS_NONE)
            stack = host_stack(&r->analysis->profile);
        *known |= ws_replay_site(r, stack) + 1;
    }
    return &r->out->sites.items[(uint32_t)*known - 1];
}

/* A site that has not changed since the peak held then what it holds now. */
void ws_replay_settle(const ws_replay *r, ws_heap_site *site)
{
    if (site->peak_epoch != r->peak_epoch)
        site->weights[WS_METRIC_PEAK] = site->weights[WS_METRIC_LIVE] - site->ended_bytes;
    site->peak_epoch = r->peak_epoch;
}

/* `sign` is 1, or -1 as an unsigned number. */
static void count_live(ws_replay *r, ws_replayed_heap *heap, uint64_t info, uint64_t sign)
{
    ws_heap_site *site = ws_site_in(r, info);
    uint64_t bytes = sign * (uint32_t)info;
    ws_replay_settle(r, site);
    site->weights[WS_METRIC_LIVE] += bytes;
    site->weights[WS_METRIC_LIVE_BLOCKS] += sign;
    if (site->weights[WS_METRIC_LIVE_BLOCKS] > site->most_blocks) {
        site->rose_first = site->most_blocks++ ? site->rose_first : r->out->allocations;
        site->rose_last = r->out->allocations;
    }
    if (info >> 32 & 1) {
        site->between_bytes += bytes;
        site->between_blocks += sign;
    }
    if (r->heaps.len > 1)
        *ws_map_at(&heap->by_site, (uint64_t)(site - r->out->sites.items), NULL) += bytes;
    heap->live_bytes += bytes;
    r->out->live_bytes += bytes;
    r->out->live_blocks += sign;
}

void ws_replay_end_heap(ws_replay *r, ws_replayed_heap *heap)
{
    WS_EACH (share, &heap->by_site.entries) {
        ws_heap_site *site = &r->out->sites.items[share->key];
        ws_replay_settle(r, site);
        site->ended_bytes += share->value;
    }
    r->ending_bytes = WS_MAX(r->ending_bytes, r->out->live_bytes - r->ended_bytes);
    r->ended_bytes += heap->live_bytes;
    r->memory_bytes -= heap->pages * WS_PAGE;
    r->first_memory_bytes -= heap->first_pages * WS_PAGE;
}

void ws_replay_raise_peak(ws_replay *r, uint64_t time)
{
    ws_heap *out = r->out;
    if (out->live_bytes - r->ended_bytes > out->peak_bytes) {
        out->peak_bytes = out->live_bytes - r->ended_bytes;
        out->peak_time = time;
        r->peak_epoch++;
    }
}

void ws_replay_put_block(ws_replay *r, ws_replayed_heap *heap, uint32_t address, uint64_t info)
{
    uint64_t *slot = ws_map_at(&r->blocks, ws_pair(heap->index, address), NULL);
    if (*slot)
        count_live(r, heap, *slot, UINT64_MAX);
    *slot = info;
    count_live(r, heap, info, 1);
    if (!heap->cut)
        r->most_bytes = WS_MAX(r->most_bytes, ws_replay_live_bytes(r));
    ws_replay_raise_peak(r, heap->time);
}

uint64_t ws_replay_take_block(ws_replay *r, ws_replayed_heap *heap, uint32_t address)
{
    const uint64_t *known = ws_map_find(&r->blocks, ws_pair(heap->index, address));
    if (!known)
        return 0;
    uint64_t info = *known;
    ws_map_remove(&r->blocks, ws_pair(heap->index, address));
    count_live(r, heap, info, UINT64_MAX);
    return info;
}

static void on_held(ws_replay *r, ws_replayed_heap *heap, uint64_t info)
{
    ws_site_in(r, info)->held_bytes += (uint32_t)info;
    ws_site_in(r, info)->held_blocks++;
    r->out->held_bytes += (uint32_t)info;
    r->out->held_blocks++;
    heap->held_blocks++;
}

void ws_replay_verdict(ws_replay *r, ws_replayed_heap *heap, const ws_heap_event *event)
{
    const uint64_t *info = ws_map_find(&r->blocks, ws_pair(heap->index, event->address));
    if (info && (event->head & 0xff) == WS_EVENT_HELD)
        on_held(r, heap, *info);
    else if (info)
        ws_replay_loss(r, heap->index, event->address, *info, event->size != 0);
}
