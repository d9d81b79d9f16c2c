/* The resource handles that a component's modules own, from the events that open and close them. */
#include <string.h>

#include "analysis/heap/replay.h"

static uint64_t key_of(const ws_replayed_heap *heap, ws_str name, uint32_t handle)
{
    return ws_hash(name.data, name.len, ws_pair(heap->index, handle));
}

/* An index into ws_heap.handles. */
static uint32_t site_of(ws_replay *r, const ws_replayed_heap *heap, ws_str name, uint32_t id)
{
    uint32_t stack = ws_replay_stack(r, heap, id);
    uint32_t site =
        ws_map_number(&r->handle_sites, ws_hash(name.data, name.len, stack), r->out->handles.len);
    if (site == r->out->handles.len)
        WS_PUSH(&r->out->handles, (ws_handle_site){ws_arena_str(&r->analysis->arena, name), stack});
    r->out->has_handles = true;
    return site;
}

void ws_replay_handle(ws_replay *r, const ws_replayed_heap *heap, const ws_heap_log *log)
{
    const ws_heap_event *event = &log->event;
    ws_str name = ws_resource_at(log->resources, event->size >> 1);
    r->out->has_handles = true;
    if (!(event->size & 1)) {
        ws_map_remove(&r->handles, key_of(heap, name, event->address));
        return;
    }
    uint32_t site = site_of(r, heap, name, event->head >> 8);
    r->out->handles.items[site].opened++;
    *ws_map_at(&r->handles, key_of(heap, name, event->address), NULL) = ws_pair(heap->index, site);
}

void ws_replay_drop_handles(ws_replay *r, const ws_replayed_heap *heap)
{
    ws_u64_vec keys = {0};
    WS_EACH (handle, &r->handles.entries)
        if (handle->value >> 32 == heap->index)
            WS_PUSH(&keys, handle->key);
    WS_EACH (key, &keys)
        ws_map_remove(&r->handles, *key);
    WS_FREE(&keys);
}

static ws_str name_with_hash(const ws_replayed_heap *heap, uint32_t hash)
{
    WS_EACH (log, &heap->logs)
        for (ws_str rest = log->resources, name; ws_str_split(&rest, '\n', &name);)
            if (ws_resource_hash(name) == hash)
                return name;
    return ws_str_of("");
}

void ws_replay_handles_opened(ws_replay *r, const ws_replayed_heap *heap, uint32_t name,
                              uint32_t stack, uint64_t count)
{
    uint32_t site = site_of(r, heap, name_with_hash(heap, name), stack);
    r->out->handles.items[site].opened += count;
}

void ws_replay_handle_is_open(ws_replay *r, const ws_replayed_heap *heap, uint32_t name,
                              uint32_t stack, uint32_t handle)
{
    ws_str text = name_with_hash(heap, name);
    uint32_t site = site_of(r, heap, text, stack);
    *ws_map_at(&r->handles, key_of(heap, text, handle), NULL) = ws_pair(heap->index, site);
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
        out->handles.items[(uint32_t)handle->value].open++;
    WS_SORT(&out->handles, most_first);
    while (out->handles.len && !WS_LAST(&out->handles).open)
        out->handles.len--;
    ws_map_free(&r->handles);
    ws_map_free(&r->handle_sites);
}
