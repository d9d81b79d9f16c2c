/* Finds the site of an allocation stack. Stacks whose frames have the same functions, files and
 * lines are one site, as when the compiler has unrolled a loop. Code without a line is told apart
 * by its offset. */
#include "analysis/heap/replay.h"

uint32_t ws_replay_stack(const ws_replay *r, const ws_replayed_heap *heap, uint32_t id)
{
    const uint64_t *known = ws_map_find(&r->stacks, ws_pair(heap->index, id));
    return known ? (uint32_t)(*known >> 32) : WS_NONE;
}

static bool same_frames(ws_profile *profile, uint32_t a, uint32_t b)
{
    size_t count, other;
    ws_profile_frames(profile, a, &count);
    ws_profile_frames(profile, b, &other);
    const ws_frame *left = ws_profile_frames(profile, a, &count);
    const ws_frame *right = ws_profile_frames(profile, b, &other);
    for (size_t i = 0; count == other && i < count; i++) {
        if (left[i].function != right[i].function || left[i].file != right[i].file ||
            left[i].line != right[i].line)
            return false;
    }
    return count == other;
}

/* The first location seen with the same frames. Lines are much cheaper to look up than frames, so
 * only locations on one line of one function are compared. */
static uint32_t first_alike(ws_site_index *index, ws_profile *profile, uint32_t location)
{
    const uint64_t *known = ws_map_find(&index->alike, location);
    if (known)
        return (uint32_t)*known;
    ws_location at = profile->locations.items[location];
    ws_frame line = ws_profile_line(profile, at.function, at.address);
    uint32_t first = location;
    for (uint32_t key[] = {at.function, line.line, 0}; line.line; key[2]++) {
        uint32_t slot = ws_intern(&index->lines, (ws_str){(const char *)key, sizeof key});
        if (slot == index->firsts.len)
            WS_PUSH(&index->firsts, location);
        first = index->firsts.items[slot];
        if (first == location || same_frames(profile, first, location))
            break;
    }
    *ws_map_at(&index->alike, location, NULL) = first;
    return first;
}

/* A stack's index is greater than its parent's, so shapes are numbered in that order. */
static uint32_t shape_of(ws_site_index *index, ws_profile *profile, uint32_t stack)
{
    while (index->shape_of_stack.len <= stack) {
        ws_stack next = profile->stacks.items[index->shape_of_stack.len];
        uint32_t outer =
            next.parent == WS_NONE ? WS_NONE : index->shape_of_stack.items[next.parent];
        uint64_t key = ws_pair(outer, first_alike(index, profile, next.location));
        uint32_t shape = ws_map_number(&index->shapes, key, index->shapes.entries.len);
        WS_PUSH(&index->shape_of_stack, shape);
    }
    return index->shape_of_stack.items[stack];
}

uint32_t ws_replay_site(ws_replay *r, uint32_t stack)
{
    uint32_t shape = shape_of(&r->sites, &r->analysis->profile, stack);
    uint32_t site = ws_map_number(&r->sites.site_of_shape, shape, r->out->sites.len);
    if (site < r->out->sites.len)
        return site;
    const uint64_t *bare = ws_map_find(&r->bare_stacks, stack);
    WS_PUSH(&r->out->sites, (ws_heap_site){.stack = stack,
                                           .bare = bare ? (uint32_t)(*bare >> 32) : stack,
                                           .unsampled = bare && *bare & 1});
    return site;
}

void ws_site_index_free(ws_site_index *index)
{
    ws_map_free(&index->alike);
    ws_map_free(&index->shapes);
    ws_map_free(&index->site_of_shape);
    ws_interner_free(&index->lines);
    WS_FREE(&index->firsts);
    WS_FREE(&index->shape_of_stack);
}
