/* Hash tables. Zeroed ones are empty. Lookups only read, so threads may share them. */
#ifndef WS_BASE_MAP_H
#define WS_BASE_MAP_H

#include "base/arena.h"
#include "base/vec.h"

typedef struct ws_map_entry {
    uint64_t key, value;
} ws_map_entry;

/* From any u64 to a u64. `entries` is in order of insertion until something is removed, so output
 * made by walking it is the same on every run. */
typedef struct ws_map {
    WS_VEC(ws_map_entry) entries;
    uint32_t *slots; /* index into entries, plus 1; 0 is free */
    size_t slot_count;
} ws_map;

static inline uint64_t ws_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* The pointers that these return last until the map next changes. */
uint64_t *ws_map_find(const ws_map *map, uint64_t key);
/* Adds the key with the value 0 if it is missing. `added` may be NULL. */
uint64_t *ws_map_at(ws_map *map, uint64_t key, bool *added);
bool ws_map_remove(ws_map *map, uint64_t key);
void ws_map_free(ws_map *map);
/* To sort `entries` by value, after which nothing can be looked up. */
int ws_map_largest_first(const void *left, const void *right);

/* For a map to indices: the key's index, which becomes `next` if the key is new. */
static inline uint32_t ws_map_number(ws_map *map, uint64_t key, size_t next)
{
    bool added;
    uint64_t *index = ws_map_at(map, key, &added);
    if (added)
        *index = next;
    return (uint32_t)*index;
}

/* Numbers distinct byte strings from 0 up, and keeps a NUL-terminated copy of each. */
typedef struct ws_interner {
    WS_VEC(ws_str) strings;
    ws_map by_hash;
    ws_arena arena;
} ws_interner;

uint32_t ws_intern(ws_interner *interner, ws_str text);
/* WS_NONE if `text` was never interned. */
uint32_t ws_interner_find(const ws_interner *interner, ws_str text);
void ws_interner_free(ws_interner *interner);

/* XXH3: stable across runs and machines, and not cryptographic. */
uint64_t ws_hash(const void *data, size_t len, uint64_t seed);

#endif
