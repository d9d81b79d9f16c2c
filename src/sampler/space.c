#include "sampler/space.h"

#include <string.h>

/* The index of the first mapping that ends after `address`. */
static size_t first_after(const ws_space *space, uint64_t address)
{
    return WS_COUNT_WHILE(at, space->mappings.items, space->mappings.len, at->end <= address);
}

const ws_mapping *ws_space_find(const ws_space *space, uint64_t address)
{
    size_t at = first_after(space, address);
    bool inside = at < space->mappings.len && space->mappings.items[at].start <= address;
    return inside ? &space->mappings.items[at] : NULL;
}

void ws_space_add(ws_space *space, ws_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    size_t old_len = space->mappings.len;
    WS_RESERVE(&space->mappings, old_len + 2);
    ws_mapping *all = space->mappings.items;
    size_t first = first_after(space, mapping.start), last = first;
    while (last < old_len && all[last].start < mapping.end)
        last++;

    ws_mapping pieces[3];
    size_t count = 0;
    if (first < last && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < last && all[last - 1].end > mapping.end) {
        pieces[count] = all[last - 1];
        pieces[count].offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    memmove(all + first + count, all + last, (old_len - last) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.len = old_len - (last - first) + count;
}

void ws_space_copy(ws_space *to, const ws_space *from)
{
    to->mappings.len = 0;
    WS_EACH (mapping, &from->mappings)
        WS_PUSH(&to->mappings, *mapping);
}

void ws_space_free(ws_space *space)
{
    WS_FREE(&space->mappings);
}
