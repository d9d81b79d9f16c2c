/* What JavaScript's stacks add to a replay. */
#include "format/callers.h"
#include "analysis/heap/replay.h"

enum { FEWEST_GROWING = 8 };

uint32_t ws_replay_callers(ws_replay *r, const ws_replayed_heap *heap, ws_heap_log *log)
{
    ws_profile *profile = &r->analysis->profile;
    uint32_t number = log->event.size & ~WS_SITE_CALLERS;
    uint32_t bare = ws_replay_stack(r, heap, log->event.address);
    ws_callers_read(&log->callers, profile, r->analysis->recording, log->instance);
    uint32_t stack = ws_callers_join(&log->callers, profile, number, bare);
    if (stack != bare)
        *ws_map_at(&r->bare_stacks, stack, NULL) = ws_pair(bare, number == WS_CALLERS_NOT_TAKEN);
    r->out->has_callers |= stack != bare;
    return stack;
}

/* A site grows if it reached a new high in the last tenth of the run, and not in one burst. */
static bool is_growing(const ws_heap *heap, const ws_heap_site *site)
{
    uint64_t live = site->weights[WS_METRIC_LIVE_BLOCKS], run = heap->allocations;
    return live >= FEWEST_GROWING && live >= site->most_blocks - site->most_blocks / 4 &&
           site->rose_last >= run - run / 10 && site->rose_last - site->rose_first >= run / 4;
}

/* Moves what is live from a site that was not sampled to the one that all its samples came from. */
static void adopt(ws_heap_site *to, ws_heap_site *from)
{
    static const ws_heap_metric moved[] = {WS_METRIC_LIVE, WS_METRIC_LIVE_BLOCKS};
    for (size_t i = 0; i < WS_COUNT_OF(moved); i++) {
        to->weights[moved[i]] += from->weights[moved[i]];
        from->weights[moved[i]] = 0;
    }
    to->held_bytes += from->held_bytes;
    to->held_blocks += from->held_blocks;
    to->between_bytes += from->between_bytes;
    to->between_blocks += from->between_blocks;
    to->growing |= from->growing;
    from->held_bytes = from->held_blocks = from->between_bytes = from->between_blocks = 0;
    from->growing = false;
}

void ws_replay_finish_callers(ws_replay *r)
{
    ws_heap_site *sites = r->out->sites.items;
    ws_map since = {0};   /* by bare stack: when its first block that was not sampled came */
    ws_map sources = {0}; /* by bare stack: the one site with later samples live, or WS_NONE */
    WS_EACH (site, &r->out->sites) {
        site->growing = is_growing(r->out, site);
        if (site->unsampled && site->weights[WS_METRIC_ALLOCATIONS])
            *ws_map_at(&since, site->bare, NULL) = site->rose_first;
    }
    if (since.entries.len)
        ws_recording_warn(r->analysis->recording,
                          "JavaScript's stacks were sampled, to save time: totals are exact, but "
                          "a line's share of them is an estimate; --js-stacks takes more");
    WS_EACH (site, &r->out->sites) {
        const uint64_t *start = ws_map_find(&since, site->bare);
        if (!start || site->unsampled || site->stack == site->bare ||
            !site->weights[WS_METRIC_LIVE_BLOCKS] || site->rose_last < *start)
            continue;
        bool added;
        uint64_t *source = ws_map_at(&sources, site->bare, &added);
        bool rose = site->weights[WS_METRIC_LIVE_BLOCKS] >= FEWEST_GROWING;
        *source = added && rose ? (uint64_t)(site - sites) : WS_NONE;
    }
    WS_EACH (site, &r->out->sites) {
        const uint64_t *source = site->unsampled ? ws_map_find(&sources, site->bare) : NULL;
        if (source && *source != WS_NONE)
            adopt(&sites[*source], site);
    }
    ws_map_free(&since);
    ws_map_free(&sources);
}
