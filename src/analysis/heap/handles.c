/* The resource handles that a component's modules own, from the events that open and close them. */
#include <string.h>

#include "analysis/heap/replay.h"

void ws_replay_handle(ws_replay *r, const ws_replayed_heap *heap, const ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    size_t at = WS_MIN(event->size >> 1, log->resources.len);
    ws_str rest = {log->resources.data + at, log->resources.len - at}, name = {0};
    ws_str_split(&rest, '\n', &name);
    uint64_t key = ws_hash(name.data, name.len, ws_pair(heap->index, event->address));
    r->out->has_handles = true;
    if (!(event->size & 1)) {
        ws_map_remove(&r->handles, key);
        return;
    }
    uint32_t stack = ws_replay_stack(r, heap, event->head >> 8);
    uint32_t site =
        ws_map_number(&r->handle_sites, ws_hash(name.data, name.len, stack), r->out->handles.len);
    if (site == r->out->handles.len)
        WS_PUSH(&r->out->handles, (ws_handle_site){ws_arena_str(&r->analysis->arena, name), stack});
    r->out->handles.items[site].opened++;
    *ws_map_at(&r->handles, key, NULL) = site;
}

static int most_first(const void *left, const void *right)
{
    const ws_handle_site *a = left, *b = right;
    return a->open != b->open     ? WS_ORDER(b->open, a->open)
           : a->stack != b->stack ? WS_ORDER(a->stack, b->stack)
                                  : strcmp(a->resource, b->resource);
}

void ws_replay_finish_handles(ws_replay *r)
{
    ws_heap *out = r->out;
    WS_EACH (handle, &r->handles.entries)
        out->handles.items[handle->value].open++;
    WS_SORT(&out->handles, most_first);
    while (out->handles.len && !WS_LAST(&out->handles).open)
        out->handles.len--;
    ws_map_free(&r->handles);
    ws_map_free(&r->handle_sites);
}
