/* Many allocations with one lifetime. A zeroed ws_arena is ready to use. Not thread-safe. */
#ifndef WS_BASE_ARENA_H
#define WS_BASE_ARENA_H

#include "base/mem.h"
#include "base/str.h"

typedef struct ws_arena {
    struct ws_arena_block *block;
    size_t used, capacity; /* of `block` */
} ws_arena;

/* `count` zeroed items, aligned for any type. */
void *ws_arena_alloc(ws_arena *arena, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
#define WS_NEW(arena, type, count) ((type *)ws_arena_alloc((arena), (count), sizeof(type)))

void *ws_arena_copy(ws_arena *arena, const void *items, size_t count, size_t item_size);
/* A NUL-terminated copy. */
char *ws_arena_str(ws_arena *arena, ws_str text);
char *ws_arena_format(ws_arena *arena, const char *format, ...) WS_PRINTF(2, 3);

/* Releases everything, and leaves the arena ready for reuse. */
void ws_arena_free(ws_arena *arena);

#endif
