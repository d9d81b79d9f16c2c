#include "base/map.h"

#include <xxhash.h>

uint64_t ws_hash(const void *data, size_t len, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, len, seed);
}

static size_t home_of(const ws_map *map, uint64_t key)
{
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 29) * UINT64_C(0xd6e8feb86659fd93);
    return (size_t)(key >> 32) & (map->slot_count - 1);
}

/* The slot that holds `key`, or the free one where it belongs. */
static size_t slot_of(const ws_map *map, uint64_t key)
{
    size_t slot = home_of(map, key);
    while (map->slots[slot] && map->entries.items[map->slots[slot] - 1].key != key)
        slot = (slot + 1) & (map->slot_count - 1);
    return slot;
}

uint64_t *ws_map_find(const ws_map *map, uint64_t key)
{
    uint32_t held = map->slots ? map->slots[slot_of(map, key)] : 0;
    return held ? &map->entries.items[held - 1].value : NULL;
}

static void grow(ws_map *map)
{
    if (map->entries.len >= UINT32_MAX / 2)
        ws_out_of_memory();
    free(map->slots);
    map->slot_count = WS_MAX(map->slot_count * 2, 16);
    map->slots = ws_alloc(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < map->entries.len; i++)
        map->slots[slot_of(map, map->entries.items[i].key)] = (uint32_t)i + 1;
}

uint64_t *ws_map_at(ws_map *map, uint64_t key, bool *added)
{
    if (map->entries.len * 2 >= map->slot_count)
        grow(map);
    uint32_t *slot = &map->slots[slot_of(map, key)];
    if (added)
        *added = *slot == 0;
    if (*slot == 0) {
        WS_PUSH(&map->entries, (ws_map_entry){.key = key});
        *slot = (uint32_t)map->entries.len;
    }
    return &map->entries.items[*slot - 1].value;
}

bool ws_map_remove(ws_map *map, uint64_t key)
{
    if (!ws_map_find(map, key))
        return false;
    size_t mask = map->slot_count - 1;
    size_t hole = slot_of(map, key);
    uint32_t held = map->slots[hole];
    /* The last entry takes the removed one's place. */
    map->slots[slot_of(map, WS_LAST(&map->entries).key)] = held;
    map->entries.items[held - 1] = WS_LAST(&map->entries);
    map->entries.len--;
    /* Later members of the run move back, so that no lookup stops early at the hole. */
    for (size_t next = (hole + 1) & mask; map->slots[next]; next = (next + 1) & mask) {
        size_t home = home_of(map, map->entries.items[map->slots[next] - 1].key);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole] = 0;
    return true;
}

void ws_map_free(ws_map *map)
{
    WS_FREE(&map->entries);
    free(map->slots);
    *map = (ws_map){0};
}

int ws_map_largest_first(const void *left, const void *right)
{
    const ws_map_entry *a = left, *b = right;
    return a->value != b->value ? WS_ORDER(b->value, a->value) : WS_ORDER(a->key, b->key);
}

/* Leaves `*hash` at the key that holds `text`, or at a free one. Colliding strings take the next
 * key up. */
static uint32_t find_hashed(const ws_interner *interner, ws_str text, uint64_t *hash)
{
    for (*hash = ws_hash(text.data, text.len, 0);; ++*hash) {
        const uint64_t *id = ws_map_find(&interner->by_hash, *hash);
        if (!id)
            return WS_NONE;
        if (ws_str_equal(interner->strings.items[*id], text))
            return (uint32_t)*id;
    }
}

uint32_t ws_interner_find(const ws_interner *interner, ws_str text)
{
    uint64_t hash = 0;
    return find_hashed(interner, text, &hash);
}

uint32_t ws_intern(ws_interner *interner, ws_str text)
{
    uint64_t hash = 0;
    uint32_t id = find_hashed(interner, text, &hash);
    if (id == WS_NONE) {
        id = (uint32_t)interner->strings.len;
        WS_PUSH(&interner->strings, (ws_str){ws_arena_str(&interner->arena, text), text.len});
        *ws_map_at(&interner->by_hash, hash, NULL) = id;
    }
    return id;
}

void ws_interner_free(ws_interner *interner)
{
    WS_FREE(&interner->strings);
    ws_map_free(&interner->by_hash);
    ws_arena_free(&interner->arena);
}
